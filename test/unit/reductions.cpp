#include <array>
#include <cstdint>

#include "support/plain.hpp"
#include "support/values.hpp"

using namespace weft::literals;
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

TEST_CASE("running products") {
  constexpr auto x = weft::placeholder<"x", double, inner>;
  const auto got =
      tested_session{}.run(weft::stack(weft::cumprod(x), weft::cumprod<0, weft::exclusive, weft::reversed>(x)),
                           x = tensor<double, inner>{0x1p600, 0x1p600, -0x1p-1000, 3});
  CHECK(flat(got) == values{0x1p600, inf, -0x1p200, -0x3p200, -0x3p-400, -0x3p-1000, 3, 1});
  CHECK(flat(weft::cumprod<1>(tensor<std::int32_t, 2, 2>{{-2, 3}, {65536, 65537}})) == values{-2, -6, 65536, 65536});
}

TEST_CASE("an offset costs a variance and a normalization no digits") {
  constexpr auto x = weft::placeholder<"x", float, 999, 1>;
  tensor<float, 999, 1> fed;
  for (int i = 0; i < 999; ++i) fed(i, 0) = i % 3 == 0 ? 1000001 : 1000000;
  constexpr auto first = [](auto y) { return weft::strided_slice<0, 0>(y); };
  constexpr auto moments = weft::nn::moments<weft::keepdims, 0>(weft::tile<1, 2>(x));
  constexpr auto got =
      weft::stack(first(moments.first) - 1000000_k, first(moments.second),
                  first(weft::gradient(weft::reduce_variance(x), x)) * 999_k,
                  first(weft::layers::layer_norm(weft::scope<"layer">, weft::transpose(x), 0_k)),
                  first(weft::layers::batch_normalization(weft::scope<"batch">, x, weft::training, 0.9_k, 0_k)));
  tested_session session;
  session.run(weft::global_variables_initializer(got));
  CHECK(flat(session.run(got, x = fed)) ==
        values{0.3125, 2.0 / 9, 4.0 / 3, std::sqrt(2.0), std::sqrt(2.0)}.within(1e-5));
}

TEST_CASE_TEMPLATE("long scatters keep their digits", T, float, double) {
  constexpr auto x = weft::placeholder<"x", T, inner, 9>;
  constexpr auto ids = weft::placeholder<"ids", std::int32_t, inner>;
  constexpr auto table = weft::variable<"table", T, 20000, 9>(weft::ones_initializer);
  tensor<T, inner, 9> terms(5000);
  terms = T(0.1);
  tensor<std::int32_t, inner> rows(5000);
  for (int i = 0; i < 5000; ++i) rows(i) = i % 2 == 0 ? 0 : 2 * i;
  const double tenth = T(0.1), epsilon = std::numeric_limits<T>::epsilon();
  for (const int threads : {1, 3}) {
    tested_session session({.threads = threads});
    session.run(weft::global_variables_initializer(table));
    const auto [few, many] = session.run(
        weft::fetch(weft::unsorted_segment_sum<2>(x, weft::minimum(ids, 1_k)), weft::scatter_sub(table, ids, x)),
        x = terms, ids = rows);
    CHECK(values{few(0, 0), few(1, 8), many(0, 0), many(0, 8), many(1, 0), many(2, 8)} ==
          values{2500 * tenth, 2500 * tenth, 1 - 2500 * tenth, 1 - 2500 * tenth, 1, 1 - tenth}.within(epsilon));
  }
}

TEST_CASE("a segment's mean of integers does not wrap") {
  CHECK(flat(weft::segment_mean<1>(weft::fill<256>(weft::cast<std::uint8_t>(200_k)),
                                   weft::zeros<std::int32_t, 256>())) == values{200});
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
