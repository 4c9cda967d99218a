#include <array>
#include <cstdint>

#include "support/plain.hpp"
#include "support/values.hpp"

using weft::tensor;

namespace {
constexpr auto outer = weft::dim<"outer", weft::up_to<200>>;
constexpr auto middle = weft::dim<"middle", weft::up_to<200>>;
constexpr auto inner = weft::dim<"inner", weft::up_to<5000>>;
}  // namespace

TEST_CASE("sums and maxima over every choice of axes") {
  constexpr auto x = weft::placeholder<"x", float, outer, middle, inner>;
  tested_session session({.threads = 3});
  for (const auto [a, b, c] :
       {std::array{1, 1, 1}, {3, 5, 7}, {2, 130, 33}, {129, 3, 16}, {2, 3, 4999}, {70, 70, 31}}) {
    const auto fed = uniformly_filled(tensor<float, outer, middle, inner>(a, b, c), 1);
    const plain::array r = plain::from(fed);
    const auto [first, second, third, ends, everything] =
        session.run(weft::fetch(weft::reduce_sum<0>(x), weft::reduce_max<1>(x), weft::reduce_mean<-1>(x),
                                weft::reduce_sum<2, 0>(x), weft::reduce_mean(x)),
                    x = fed);
    CHECK(flat(first) == values(plain::sum(r, 0).items, 1e-5));
    CHECK(flat(second) == values(plain::max(r, 1).items));
    CHECK(flat(third) == values(plain::mean(r, 2).items, 1e-6));
    CHECK(flat(ends) == values(plain::sum(plain::sum(r, 0), 2).items, 1e-6 * std::sqrt(a * c)));
    CHECK(flat(everything) == values(plain::mean(plain::mean(plain::mean(r, 0), 1), 2).items, 1e-6));
  }
}

TEST_CASE_TEMPLATE("reductions of nothing", Empty, tensor<float, 0, 3>, tensor<float, outer, 3>) {
  const Empty x;
  CHECK(flat(weft::stack(weft::reduce_sum<0>(x), weft::reduce_prod<0>(x))) == values{0, 0, 0, 1, 1, 1});
  CHECK(flat(weft::reduce_mean<0>(x)) == values{not_a_number, not_a_number, not_a_number});
  CHECK(flat(weft::stack(weft::reduce_max(x), weft::reduce_min(x), weft::reduce_logsumexp(x))) ==
        values{-inf, inf, -inf});
  CHECK(flat(weft::stack(weft::reduce_any(x > 0), weft::reduce_all(x > 0))) == values{0, 1});
  CHECK(flat(weft::reduce_mean(weft::cast<std::int32_t>(x))) == values{0});
  CHECK(weft::eval(weft::reduce_sum<1>(x)).extent(0) == 0);
}

TEST_CASE("small reductions") {
  const tensor<std::int32_t, 2, 3> m{{1, 2, 3}, {-4, -5, -8}};
  CHECK(flat(weft::reduce_sum<weft::no_axes>(m)) == flat(m));
  CHECK(flat(m - weft::reduce_min<weft::keepdims, 1>(m)) == values{0, 1, 2, 4, 3, 0});
  CHECK(flat(weft::reduce_mean<1>(m)) == values{2, -5});
  CHECK(flat(weft::reduce_mean(tensor<std::uint8_t, 3>{200, 200, 203})) == values{201});
  CHECK(flat(weft::reduce_prod(tensor<float, 9>{2, 2, 2, 2, 2, 2, 2, 2, 2})) == values{512});
  CHECK(flat(weft::reduce_max<0>(tensor<float, 3, 2>{{1, 1}, {not_a_number, 2}, {3, 0}})) == values{not_a_number, 2});
  CHECK(flat(weft::norm(tensor<float, 2>{3e30F, 4e30F})) == values{5e30}.within(1e-6));
  CHECK(flat(weft::reduce_logsumexp(tensor<float, 2>{1000, 1000})) == values{1000.693147}.within(1e-6));
}

TEST_CASE("argmax takes the first of equals and skips NaN") {
  const tensor<float, 3, 3> x{{1, 3, 3}, {not_a_number, -1, 2}, {1, -inf, -inf}};
  static_assert(std::is_same_v<weft::dtype_of<decltype(weft::argmax<1>(x))>, std::int64_t>);
  CHECK(flat(weft::argmax<1>(x)) == values{1, 2, 0});
  CHECK(flat(weft::argmin<0>(x)) == values{0, 2, 2});
  tensor<float, 300000> line;
  line(234567) = line(299999) = 1;
  CHECK(flat(weft::argmax<0>(line)) == values{234567});
  CHECK_FAILS(weft::eval(weft::argmax<0>(tensor<float, outer>(0))), "weft: argmax: the axis is empty");
}

TEST_CASE("softmax and its losses") {
  CHECK(flat(weft::nn::softmax(tensor<float, 3>{0, -inf, 0})) == values{0.5, 0, 0.5});
  const tensor<float, 2, 2> logits{{1000, 1001}, {-3, -1}};
  const double near = std::log1p(std::exp(-1.0)), far = std::log1p(std::exp(-2.0));
  CHECK(flat(weft::nn::softmax<0>(logits)) == values{1, 1, 0, 0});
  CHECK(flat(weft::nn::log_softmax(logits)) == values{-1 - near, -near, -2 - far, -far}.within(1e-6));
  CHECK(flat(weft::nn::sparse_softmax_cross_entropy_with_logits(tensor<std::int32_t, 2>{0, 1}, logits)) ==
        values{1 + near, far}.within(1e-6));
  CHECK(flat(weft::nn::softmax_cross_entropy_with_logits(
            tensor<float, 3>{0.5, 0, 0.5}, tensor<float, 3>{1, -inf, 0})) == values{0.5 + near}.within(1e-6));
  CHECK(flat(weft::nn::sigmoid_cross_entropy_with_logits(tensor<float, 2>{0, 1}, tensor<float, 2>{1000, 2})) ==
        values{1000, far}.within(1e-6));
  CHECK(flat(weft::losses::mean_squared_error(tensor<float, 2>{1, 3}, tensor<float, 2>{1, 5})) == values{2});
  CHECK_FAILS(weft::eval(weft::nn::sparse_softmax_cross_entropy_with_logits(tensor<std::int32_t, 2>{0, 2}, logits)),
              "label 2 is outside [0, 2)");
}
