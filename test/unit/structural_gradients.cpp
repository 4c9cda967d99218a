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

TEST_CASE("products with zeros") {
  constexpr auto m = weft::placeholder<"m", double, 3, 3>;
  check_derivatives(
      m, tensor<double, 3, 3>{{2, 3, 4}, {0, 3, 4}, {0, 0, 4}},
      weft::reduce_prod<1>(m) + weft::cumprod<1>(m) + weft::cumprod<0, weft::exclusive, weft::reversed>(m) + 1_k);
}

TEST_CASE("no derivative of a product divides, underflows or overflows on the way") {
  constexpr auto v = weft::placeholder<"v", double, batch, 2>;
  constexpr auto slope = [=](auto y) { return weft::gradient(y, v); };
  constexpr auto first = slope(weft::reduce_prod(v));
  const auto at = [&](const tensor<double, batch, 2>& point) {
    return flat(tested_session{}.run(weft::stack(first, slope(slope(first))), v = point)).within(1e-14);
  };
  // The third is twice the sum of the others.
  CHECK(at({{0, 0}, {0, 2}}) == values{0, 0, 0, 0, 4, 4, 4, 0});
  CHECK(at({{1e-20, 1}, {2, 3}}) == values{6, 0, 0, 0, 12, 10, 8, 6});
  CHECK(at({{1e200, 1e200}, {1e-200, 1e-200}}) == values{0, 0, 1e200, 1e200, 2e200, 2e200, 4e200, 4e200});
  CHECK(at(tensor<double, batch, 2>(0)) == values{});
}

TEST_CASE("a determinant's derivatives at singular matrices") {
  constexpr auto m = weft::placeholder<"m", double, batch, 3, 3>;
  using matrices = tensor<double, batch, 3, 3>;
  check_derivatives(m,
                    matrices{{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}},
                             {{0, 1, 2}, {0, 3, 1}, {0, 2, 2}},
                             {{1, 2, 3}, {2, 4, 6}, {3, 6, 9}},
                             {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}},
                             {{0, 1, 2}, {1, 0, 3}, {1, 1, 1}}},
                    weft::matrix_determinant(m) + 1_k);
  constexpr auto determinant = weft::matrix_determinant(m);
  const auto [value, slope] = tested_session{}.run(weft::fetch(determinant, weft::gradient(determinant, m)),
                                                   m = matrices{{{1e200, 0, 0}, {0, 0, 1e200}, {0, 1e-200, 0}}});
  CHECK(flat(value) == values{-1e200}.within(1e-14));
  CHECK(flat(slope) == values{-1, 0, 0, 0, 0, -1, 0, -inf, 0}.within(1e-14));
}

TEST_CASE("what has no gradient at a singular matrix throws, where it is selected") {
  constexpr auto m = weft::placeholder<"m", float, 3, 3>;
  constexpr auto taken = weft::placeholder<"taken", bool>;
  constexpr auto weight = weft::placeholder<"weight", float>;
  const tensor<float, 3, 3> singular{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
  const auto slope = [&](auto y, bool is_taken, float by) {
    return flat(tested_session{}.run(weft::gradient(weft::cond(taken, y * weight, 0_k), m), m = singular,
                                     taken = is_taken, weight = by));
  };
  constexpr auto size = weft::linalg::slogdet(m).second;
  CHECK_FAILS(slope(size, true, 1), "slogdet: the matrix is singular");
  CHECK(slope(size, false, 1) == values(std::vector<double>(9)));
  CHECK(slope(size, true, 0) == values(std::vector<double>(9)));
  CHECK_FAILS(slope(weft::qr(m).second, true, 1), "qr: the columns are linearly dependent");
  CHECK_FAILS(tested_session{}.run(weft::matrix_inverse(m), m = singular), "not invertible");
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
