// Matrix products against a plain float64 loop.
#include <algorithm>
#include <array>
#include <cstdint>

#include "support/plain.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::matrix_transpose, weft::tensor;

namespace {
constexpr auto batch = weft::dim<"batch", weft::up_to<9>>;
constexpr auto rows = weft::dim<"rows", weft::up_to<600>>;
constexpr auto depth = weft::dim<"depth", weft::up_to<2100>>;
constexpr auto columns = weft::dim<"columns", weft::up_to<300>>;
}  // namespace

TEST_CASE_TEMPLATE("products of every size around the tile's edges", T, float, double) {
  constexpr auto a = weft::placeholder<"a", T, batch, rows, depth>;
  constexpr auto b = weft::placeholder<"b", T, batch, depth, columns>;
  constexpr auto at = weft::placeholder<"at", T, batch, depth, rows>;
  constexpr auto bt = weft::placeholder<"bt", T, batch, columns, depth>;
  constexpr auto bias = weft::placeholder<"bias", T, columns>;
  tested_session session({.threads = 3});
  for (const auto [count, m, k, n] : {std::array<int, 4>{1, 1, 1, 1},
                                      {1, 1, 70, 300},
                                      {2, 7, 3, 17},
                                      {9, 13, 33, 64},
                                      {1, 49, 130, 65},
                                      {3, 5, 0, 4},
                                      {1, 0, 3, 4},
                                      {1, 600, 17, 1},
                                      {1, 485, 1025, 3},
                                      {1, 14, 2100, 131},
                                      {2, 100, 40, 257},
                                      {9, 3, 3, 3},
                                      {9, 16, 20, 1},
                                      {9, 15, 32, 4},
                                      {1, 1, 2100, 1},
                                      {1, 590, 700, 1},
                                      {3, 300, 37, 2},
                                      {2, 2, 530, 290}}) {
    INFO(count, " x [", m, ", ", k, "] by [", k, ", ", n, "]");
    const auto left = uniformly_filled(tensor<T, batch, rows, depth>(count, m, k), 1);
    const auto right = uniformly_filled(tensor<T, batch, depth, columns>(count, k, n), 2);
    const auto offsets = uniformly_filled(tensor<T, columns>(n), 3);
    const plain::array product = plain::matmul(plain::from(left), plain::from(right));
    const double tolerance = std::is_same_v<T, float> ? 1e-4 : 1e-12;
    const values wanted(plain::zip(product, plain::from(offsets), std::plus<>()).items, tolerance);
    CHECK(flat(session.run(weft::matmul(a, b) + bias, a = left, b = right, bias = offsets)) == wanted);
    CHECK(flat(session.run(weft::matmul(matrix_transpose(at), matrix_transpose(bt)) + bias, at = matrix_transpose(left),
                           bt = matrix_transpose(right), bias = offsets)) == wanted);
    // With no batch and no epilogue, the sums go straight to the result.
    if (count != 1) continue;
    constexpr auto single = weft::placeholder<"single", T, rows, depth>;
    constexpr auto other = weft::placeholder<"other", T, depth, columns>;
    CHECK(flat(session.run(weft::matmul(single, other),
                           single = weft::tensor_view<const T, rows, depth>(left.data(), m, k),
                           other = weft::tensor_view<const T, depth, columns>(right.data(), k, n))) ==
          values(product.items, tolerance));
  }
}

TEST_CASE("a few rows by a matrix that exceeds the cache are summed as they are among many") {
  constexpr int k = 301, most = 100'003;
  constexpr auto wide = weft::dim<"wide", weft::up_to<most>>;
  const auto n = std::min<std::int64_t>(weft::detail::cpu_backend::machine_caches().last_level / 2 / 4 / k + 3, most);
  const auto many = uniformly_filled(tensor<float, batch, k>(9), 1);
  const auto right = uniformly_filled(tensor<float, k, wide>(n), 2);
  const auto product = [&](int m) {
    return weft::eval(weft::matmul(weft::tensor_view<const float, batch, k>(many.data(), m), right));
  };
  const auto few = product(2), all = product(9);
  CHECK(std::equal(few.data(), few.data() + few.size(), all.data()));
  for (const std::int64_t column : {std::int64_t{0}, n / 2, n - 1}) {
    double sum = 0;
    for (int i = 0; i < k; ++i) sum += double{many(1, i)} * right(i, column);
    CHECK(few(1, column) == doctest::Approx(sum).epsilon(1e-4));
  }
}

TEST_CASE("operands with any layout") {
  const auto x = uniformly_filled(tensor<float, 3, 4, 5, 6>{}, 4);
  const auto w = uniformly_filled(tensor<float, 48, 20>{}, 5);
  plain::array left = plain::transpose(plain::from(x), {2, 0, 3, 1});
  left.shape = {1, 15, 24};
  plain::array right = plain::from(weft::eval(weft::strided_slice<weft::every<-2>, weft::every<3>>(w)));
  right.shape = {1, 24, 7};
  CHECK(flat(weft::matmul(weft::reshape<15, 24>(weft::transpose<2, 0, 3, 1>(x)),
                          weft::strided_slice<weft::every<-2>, weft::every<3>>(w))) ==
        values(plain::matmul(left, right).items, 1e-5));
}

TEST_CASE("batch axes broadcast, and integers multiply exactly") {
  const tensor<std::int32_t, 2, 1, 1, 2> a{{{{1, 2}}}, {{{-3, 4}}}};
  const tensor<std::int32_t, 2, 2, 1> b{{{10}, {100}}, {{1}, {-1}}};
  CHECK(flat(weft::matmul(a, b)) == values{210, -1, 370, -7});
  CHECK(flat(weft::matmul(a, weft::ones<std::int32_t, 2, 3>())) == values{3, 3, 3, 1, 1, 1});
  CHECK(flat(weft::matmul(weft::cast<std::int64_t>(b) * 100000, weft::cast<std::int64_t>(matrix_transpose(b)) * 100000))
            .items[3] == 1e14);
  CHECK(flat(weft::matmul(tensor<float, 2, 0>{}, tensor<float, 0, 1>{})) == values{0, 0});
}

TEST_CASE("results do not depend on the number of threads") {
  constexpr auto m = weft::placeholder<"m", float, 444, 56>;
  constexpr auto v = weft::placeholder<"v", float, 56, 1>;
  constexpr auto line = weft::placeholder<"line", float, 1000000>;
  const auto matrix = uniformly_filled(tensor<float, 444, 56>{}, 6);
  const auto vector = uniformly_filled(tensor<float, 56, 1>{}, 7);
  const auto terms = uniformly_filled(tensor<float, 1000000>{}, 8);
  constexpr auto grid = weft::reshape<1000, 1000>(line);
  constexpr auto everything =
      weft::concat<0>(weft::reshape<-1>(weft::matmul(m, v)), weft::reshape<1>(weft::reduce_sum(line)),
                      weft::reduce_sum<0>(weft::nn::softmax(grid)));
  const auto on = [&](int threads) {
    return flat(tested_session({.threads = threads}).run(everything, m = matrix, v = vector, line = terms));
  };
  const values first = on(1);
  for (const int threads : {1, 2, 6}) CHECK(on(threads) == first);
}
