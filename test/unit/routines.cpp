// Sorting, running sums and factorizations, at sizes on both sides of their blocks and thresholds.
#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include "support/values.hpp"

using weft::tensor;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<20>>;
constexpr auto rows = weft::dim<"rows", weft::up_to<6000>>;
constexpr auto columns = weft::dim<"columns", weft::up_to<200>>;
constexpr auto order = weft::dim<"order", weft::up_to<300>>;

// The simulator takes long over each barrier.
constexpr bool on_cpu = std::is_same_v<tested_backend, weft::cpu>;

// The first `count` positions of a stable sort, in which NaN is the largest.
template <class T> values sorted_positions(const tensor<T, rows>& x, bool descending, std::size_t count) {
  std::vector<int> positions(x.size());
  std::iota(positions.begin(), positions.end(), 0);
  const auto is_less = [&](int i, int j) { return x(i) < x(j) || (x(i) == x(i) && x(j) != x(j)); };
  std::sort(positions.begin(), positions.end(),
            [&](int i, int j) { return is_less(i, j) || is_less(j, i) ? is_less(i, j) != descending : i < j; });
  return values(std::vector<double>(positions.begin(), positions.begin() + static_cast<std::ptrdiff_t>(count)));
}

using matrix = std::vector<std::vector<double>>;

matrix matrix_of(const auto& x, auto element) {
  matrix result(static_cast<std::size_t>(x.extent(0)));
  for (int i = 0; i < x.extent(0); ++i) {
    for (int j = 0; j < x.extent(1); ++j) result[static_cast<std::size_t>(i)].push_back(element(i, j));
  }
  return result;
}
matrix matrix_of(const auto& x) {
  return matrix_of(x, [&](int i, int j) { return x(i, j); });
}

// The largest magnitude in A B - C, or with `transposed`, in A' B - C.
double residual(const matrix& a, const matrix& b, auto c, bool transposed = false) {
  double largest = 0;
  for (std::size_t i = 0; i < (transposed ? a[0].size() : a.size()); ++i) {
    for (std::size_t j = 0; j < b[0].size(); ++j) {
      double sum = -c(i, j);
      for (std::size_t k = 0; k < b.size(); ++k) sum += (transposed ? a[k][i] : a[i][k]) * b[k][j];
      largest = std::isnan(sum) ? HUGE_VAL : std::max(largest, std::abs(sum));
    }
  }
  return largest;
}

constexpr auto identity = [](std::size_t i, std::size_t j) { return i == j ? 1.0 : 0.0; };

}  // namespace

TEST_CASE_TEMPLATE("argsort and top_k agree with a stable sort", T, float, std::int64_t) {
  constexpr auto x = weft::placeholder<"x", T, rows>;
  using limits = std::numeric_limits<T>;
  const std::array<T, 6> edges{limits::quiet_NaN(), limits::lowest(), -T{0}, T{0}, limits::infinity(), limits::max()};
  tested_session session;
  std::mt19937 random(1);
  const auto make = [&](int kind, int i) {
    const auto drawn = static_cast<T>(random() % 1000000) - 500000;
    const std::array<T, 6> kinds{drawn,
                                 static_cast<T>(random() % 3),
                                 static_cast<T>(i),
                                 static_cast<T>(-i),
                                 edges[random() % 6],
                                 i % 50 == 7 ? edges[random() % 6] : drawn};
    return kinds[static_cast<std::size_t>(kind)];
  };
  for (const int length : {9, 36, 37, 100, 1031, 5000}) {
    for (int kind = 0; kind < 6 && (on_cpu || length < 5000); ++kind) {
      CAPTURE(length);
      CAPTURE(kind);
      tensor<T, rows> fed(length);
      for (int i = 0; i < length; ++i) fed(i) = make(kind, i);
      const auto [all, top] = session.run(weft::fetch(weft::argsort(x), weft::top_k<9>(x).second), x = fed);
      CHECK(flat(all) == sorted_positions(fed, false, fed.size()));
      CHECK(flat(top) == sorted_positions(fed, true, 9));
    }
  }
}

TEST_CASE_TEMPLATE("a running sum is the exact one, rounded once", T, float, double) {
  constexpr auto x = weft::placeholder<"x", T, batch, rows, columns>;
  tested_session session({.threads = 3});
  for (const auto [a, b, c] :
       {std::array{1, 1, 1}, {1, 200, 1}, {19, 2, 1}, {19, 5, 1}, {17, 67, 1}, {2, 70, 2}, {2, 130, 3}, {1, 9, 67}}) {
    // Integers with all of the type's digits, whose sums have more.
    constexpr int digits = std::numeric_limits<T>::digits;
    std::mt19937_64 random(1);
    tensor<T, batch, rows, columns> fed(a, b, c), forward(a, b, c), backward(a, b, c);
    for (T& term : fed) term = static_cast<T>(static_cast<std::int64_t>(random()) >> (63 - digits));
    for (int i = 0; i < a * c; ++i) {
      std::int64_t before = 0, after = 0;
      for (int r = 0; r < b; ++r) {
        forward(i / c, r, i % c) = static_cast<T>(before += static_cast<std::int64_t>(fed(i / c, r, i % c)));
        backward(i / c, b - 1 - r, i % c) = static_cast<T>(after);
        after += static_cast<std::int64_t>(fed(i / c, b - 1 - r, i % c));
      }
    }
    const auto [sums, rests] =
        session.run(weft::fetch(weft::cumsum<1>(x), weft::cumsum<1, weft::exclusive, weft::reversed>(x)), x = fed);
    CHECK(flat(sums) == flat(forward));
    CHECK(flat(rests) == flat(backward));
  }
}

TEST_CASE("a running product of floats comes back from far beyond a double's range") {
  constexpr auto x = weft::placeholder<"x", float, batch, rows, columns>;
  for (const auto [a, c] : {std::array{19, 1}, {1, 19}}) {
    tensor<float, batch, rows, columns> fed(a, 60, c), expected(a, 60, c);
    for (int i = 0; i < 19; ++i) {
      for (int r = 0, exponent = 0; r < 60; ++r) {
        const int step = (i - 9) * (r < 30 ? 14 : -14);
        fed(i / c, r, i % c) = std::ldexp(r == 0 ? -1.5F : 1.0F, step);
        expected(i / c, r, i % c) = std::ldexp(-1.5F, exponent += step);
      }
    }
    const auto products = tested_session().run(weft::cumprod<1>(x), x = fed);
    CHECK(std::ranges::equal(products, expected));
  }
}

TEST_CASE("the factors, the inverse and the cofactors give the matrix back") {
  constexpr auto x = weft::placeholder<"x", double, order, order>;
  constexpr auto determinant = weft::matrix_determinant(x);
  tested_session session;
  for (const int n : {1, 2, 7, 8, 9, 17, 37, on_cpu ? 100 : 3, on_cpu ? 267 : 4}) {
    CAPTURE(n);
    auto fed = uniformly_filled(tensor<double, order, order>(n, n), 1);
    const auto [sign, logarithm] = session.run(weft::linalg::slogdet(x), x = fed);
    const auto [factored, inverse, value, cofactors] = session.run(
        weft::fetch(weft::linalg::lu(x), weft::matrix_inverse(x), determinant, weft::gradient(determinant, x)),
        x = fed);
    const auto& lu = factored.first;
    const auto& source = factored.second;
    const matrix lower = matrix_of(lu, [&](int i, int j) { return j < i ? lu(i, j) : (i == j ? 1.0 : 0.0); });
    const matrix upper = matrix_of(lu, [&](int i, int j) { return j < i ? 0 : lu(i, j); });
    CHECK(residual(lower, upper, [&](auto i, auto j) { return fed(source(i), j); }) < 1e-15 * n);
    CHECK(std::ranges::all_of(lower,
                              [](auto& row) { return std::ranges::max(row) <= 1 && std::ranges::min(row) >= -1; }));
    CHECK(residual(matrix_of(fed), matrix_of(inverse), identity) < 1e-13 * n);
    const auto& slope = cofactors;
    const double scale = value;
    CHECK(sign() * std::exp(logarithm()) == doctest::Approx(scale).epsilon(1e-12));
    const matrix relative = matrix_of(slope, [&](int i, int j) { return slope(i, j) / scale; });
    CHECK(residual(relative, matrix_of(fed), identity, true) < 1e-13 * n);

    // A repeated row cancels exactly, wherever the blocks end.
    for (int copied = 0; copied + 1 < n; copied += 1 + n / 8) {
      auto singular = fed;
      for (int j = 0; j < n; ++j) singular(n - 1, j) = fed(copied, j);
      CHECK(flat(session.run(determinant, x = singular)) == values{0});
    }
  }
}

TEST_CASE("a small matrix has the same results in a batch as alone") {
  constexpr auto x = weft::placeholder<"x", double, batch, order, order>;
  constexpr auto lu = weft::linalg::lu(x);
  constexpr auto all = weft::fetch(weft::matrix_inverse(x), lu.first, lu.second);
  tested_session session({.threads = 3});
  for (const int n : {1, 3, 8, 11}) {
    auto fed = uniformly_filled(tensor<double, batch, order, order>(19, n, n), 3);
    const auto [inverses, factors, orders] = session.run(all, x = fed);
    const auto determinants = session.run(weft::matrix_determinant(x), x = fed);
    for (int i = 0; i < 19; i += 3) {
      const weft::tensor_view<double, batch, order, order> one(&fed(i, 0, 0), 1, n, n);
      const auto [inverse, factored, rows_order] = session.run(all, x = one);
      CHECK(std::equal(inverse.begin(), inverse.end(), &inverses(i, 0, 0)));
      CHECK(std::equal(factored.begin(), factored.end(), &factors(i, 0, 0)));
      CHECK(std::equal(rows_order.begin(), rows_order.end(), &orders(i, 0)));
      CHECK(flat(session.run(weft::matrix_determinant(x), x = one)) == values{determinants(i)});
    }
    for (int j = 0; j < n; ++j) fed(1, 0, j) = n == 1 ? 0 : fed(1, 1, j);
    values expected = flat(determinants);
    expected.items[1] = 0;
    CHECK(flat(session.run(weft::matrix_determinant(x), x = fed)) == expected);
    CHECK_FAILS(session.run(all, x = fed), "not invertible");
  }
}

TEST_CASE("Q is orthonormal and Q R is the matrix, at any scale and rank") {
  constexpr auto x = weft::placeholder<"x", double, rows, columns>;
  tested_session session;
  for (const auto [m, n] : {std::array{1, 1}, {5, 3}, {8, 8}, {9, 9}, {7, 20}, {45, 37}, {on_cpu ? 300 : 20, 70}}) {
    for (const double scale : {1.0, 0x1p900, 0x1p-900, 0.0}) {
      CAPTURE(m);
      CAPTURE(scale);
      auto fed = uniformly_filled(tensor<double, rows, columns>(m, n), 2);
      // The first column ends early, and the second differs from it by little or, at the scale 0, by nothing.
      for (int i = 0; i < m && n > 1 && scale != 1; ++i) {
        fed(i, 0) = i == 0 ? 1 : 0;
        fed(i, 1) = i == 0 ? 1 : fed(i, 1) * (scale > 1 ? 0x1p-700 : scale);
      }
      const double unit = scale == 0 ? 1 : scale;
      for (double& element : fed) element *= unit;
      const auto [q, r] = session.run(weft::qr(x), x = fed);
      CHECK(residual(matrix_of(q), matrix_of(q), identity, true) < 1e-14);
      CHECK(residual(matrix_of(q), matrix_of(r), [&](auto i, auto j) { return fed(i, j); }) < 1e-13 * unit);
      if (m > 1 && scale == 1) CHECK(r(0, 0) * fed(0, 0) < 0);  // LAPACK's sign
    }
  }
}

TEST_CASE("a tall matrix of floats has the Q of its doubles, however near to dependent its columns are") {
  constexpr auto x = weft::placeholder<"x", float, rows, columns>;
  tested_session session;
  for (const auto [m, n] : {std::array{128, 1}, {200, 5}, {300, 30}}) {
    for (const float difference : {1.0F, 1e-2F, 1e-5F, 0.0F}) {
      CAPTURE(n);
      CAPTURE(difference);
      auto fed = uniformly_filled(tensor<float, rows, columns>(m, n), 4);
      for (int i = 0; i < m; ++i) {
        if (n > 1 && difference > 0) fed(i, n - 1) = fed(i, 0) + difference * fed(i, n - 1);
        if (difference == 0 && i > 0) fed(i, 0) = 0;  // this column needs no reflection
      }
      const auto [q, exact] =
          session.run(weft::fetch(weft::qr(x).first, weft::qr(weft::cast<double>(x)).first), x = fed);
      CHECK(flat(q) == flat(exact).within(2e-8));
    }
  }
}
