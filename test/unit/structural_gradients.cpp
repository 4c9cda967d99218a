#include <cstdint>

#include "support/differences.hpp"

using namespace weft::literals;
using weft::strided_slice, weft::tensor;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<8>>;
constexpr auto x = weft::placeholder<"x", double, batch, 2, 3>;
constexpr auto labels = weft::cast<std::int32_t>(weft::range<batch>() > 1_k);

void check(auto y) { check_derivatives(x, uniformly_filled(tensor<double, batch, 2, 3>(5), 1), y); }

constexpr auto line(auto y) { return weft::reshape<-1>(y); }

}  // namespace

TEST_CASE("layout") {
  check(weft::concat<0>(line(weft::transpose<2, 0, 1>(x)), line(weft::stack<1>(weft::unstack<2>(x))),
                        line(weft::broadcast_to<2, batch, 2, 3>(x))));
  check(
      weft::concat<0>(line(strided_slice<weft::between<1, 9, 3>, -1, weft::every<-2>>(x)), line(strided_slice<-2>(x))));
}

TEST_CASE("reductions") {
  check(weft::reduce_sum<0, 2>(x) * weft::reduce_mean(x) +
        weft::reduce_max<0, 2>(x) * weft::reduce_min<1>(weft::reduce_prod<0>(x)));
  check(weft::norm<1>(x) + weft::reduce_logsumexp<1>(x));
}

TEST_CASE("a product with zeros") {
  constexpr auto m = weft::placeholder<"m", double, 3, 3>;
  check_derivatives(m, tensor<double, 3, 3>{{2, 3, 4}, {0, 3, 4}, {0, 0, 4}}, weft::reduce_prod<1>(m) + 1_k);
}

TEST_CASE("matmul") { check(weft::matmul(weft::matmul(x, weft::matrix_transpose(x)), strided_slice<0>(x))); }

TEST_CASE("gather") { check(weft::gather<1>(x, labels)); }

TEST_CASE("softmax and its losses") {
  check(weft::nn::softmax<1>(x) * weft::nn::log_softmax(x) + weft::nn::masked_softmax(x, weft::range<3>() > 0_k));
  constexpr auto logits = weft::reshape<-1, 6>(x);
  check(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, logits) +
        weft::nn::softmax_cross_entropy_with_logits(logits * logits, logits) +
        weft::reduce_sum<1>(weft::nn::sigmoid_cross_entropy_with_logits(logits * logits, logits)));
}

TEST_CASE("cond") {
  constexpr auto y = weft::tanh(x);
  check(weft::cond(weft::reduce_sum(x * x) > 0_k, weft::cond(weft::reduce_max(x) > 9_k, y, y * x), weft::log(x)) * y);
}

TEST_CASE("parallel_stack gives each input its own slot's gradient") {
  constexpr auto a = weft::placeholder<"a", float, 2>;
  constexpr auto upstream = weft::placeholder<"upstream", float, 3, 2>;
  constexpr auto y = weft::parallel_stack(weft::ones<float, 2>(), a, weft::zeros<float, 2>()) * upstream;
  CHECK(flat(tested_session{}.run(weft::gradient(y, a),
                                  upstream = tensor<float, 3, 2>{{10, 20}, {30, 40}, {50, 60}})) == values{30, 40});
}

TEST_CASE("a row that is all masked gives zeros, with a zero gradient") {
  constexpr auto logits = weft::placeholder<"logits", float, 2, 2>;
  constexpr auto keep = weft::placeholder<"keep", bool, 2, 2>;
  constexpr auto y = weft::nn::masked_softmax(logits, keep);
  const auto [value, slope] = tested_session{}.run(weft::fetch(y, weft::gradient(y * weft::range<2, float>(), logits)),
                                                   logits = tensor<float, 2, 2>{{1, 2}, {3, 3}},
                                                   keep = tensor<bool, 2, 2>{{false, false}, {true, true}});
  CHECK(flat(value) == values{0, 0, 0.5, 0.5});
  CHECK(flat(slope) == values{0, 0, -0.25, 0.25});
}
