// What depends on the instruction set, against plain float64 loops. test/targets builds this for each one.
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "support/plain.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::matrix_transpose, weft::tensor;

namespace {

constexpr auto rows = weft::dim<"rows", weft::up_to<8192>>;
constexpr auto depth = weft::dim<"depth", weft::up_to<4200>>;
constexpr auto columns = weft::dim<"columns", weft::up_to<4096>>;
constexpr auto few = weft::dim<"few", weft::up_to<15>>;

// In units of epsilon, relative to the exact value.
double largest_error(const tensor<float, rows, columns>& x, const tensor<float, rows, columns>& y,
                     double (*exact)(double)) {
  double largest = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double wanted = exact(x.data()[i]);
    if (wanted > 1.2e-38 && wanted < 3.4e38) largest = std::max(largest, std::abs(y.data()[i] / wanted - 1) * 0x1p23);
  }
  return largest;
}

}  // namespace

TEST_CASE("exp, tanh and erf keep their stated errors") {
  tensor<float, rows, columns> x(100, 2001);
  for (std::size_t i = 0; i < x.size(); ++i)
    x.data()[i] = std::bit_cast<float>(static_cast<std::uint32_t>(0x38000000 + i * 907));
  REQUIRE(x(99, 2000) > 89);
  constexpr auto input = weft::placeholder<"input", float, rows, columns>;
  const auto [up, down, tanh, erf] = tested_session{}.run(
      weft::fetch(weft::exp(input), weft::exp(-input), -weft::tanh(-input), weft::erf(input)), input = x);
  CHECK(largest_error(x, up, [](double v) { return std::exp(v); }) < 1.5);
  CHECK(largest_error(x, down, [](double v) { return std::exp(-v); }) < 1.5);
  CHECK(largest_error(x, tanh, [](double v) { return std::tanh(v); }) < 3.5);
  CHECK(largest_error(x, erf, [](double v) { return std::erf(v); }) < 3.5);
  CHECK(*std::max_element(tanh.begin(), tanh.end()) == 1);
  CHECK(*std::max_element(erf.begin(), erf.end()) == 1);
}

TEST_CASE("roots of 0, of a square and of infinity are exact") {
  constexpr auto x = weft::placeholder<"x", float, rows>;
  const auto [root, power] =
      tested_session{}.run(weft::fetch(weft::sqrt(x), weft::pow(x, 0.5_k)), x = tensor<float, rows>{0, 49, inf});
  CHECK(flat(root) == values{0, 7, inf});
  CHECK(flat(power) == values{0, 7, inf}.within(std::is_same_v<tested_backend, weft::cpu> ? 0 : 1e-6));
}

TEST_CASE("gemms of every size around the edges of tiles, blocks and splits of k") {
  constexpr auto a = weft::placeholder<"a", float, rows, depth>;
  constexpr auto b = weft::placeholder<"b", float, depth, columns>;
  constexpr auto at = weft::placeholder<"at", float, depth, rows>;
  constexpr auto bt = weft::placeholder<"bt", float, columns, depth>;
  tested_session session({.threads = 3});
  std::vector<std::array<int, 3>> sizes{{1, 600, 300},  {3, 4200, 5},   {50, 1100, 17},
                                        {97, 130, 272}, {391, 513, 96}, {49, 70, 64}};
  for (int m = 1; m <= 14; ++m) sizes.push_back({m, 2 * m - 1, 11 * m % 80 + 1});
  for (const auto& [m, k, n] : sizes) {
    const std::string name = std::to_string(m) + " x " + std::to_string(k) + " x " + std::to_string(n);
    INFO(name);
    const auto left = uniformly_filled(tensor<float, rows, depth>(m, k), 1);
    const auto right = uniformly_filled(tensor<float, depth, columns>(k, n), 2);
    values wanted(std::vector<double>(m * n), 1e-4);
    tensor<float, depth, rows> left_transposed(k, m);
    tensor<float, columns, depth> right_transposed(n, k);
    const float *x = left.data(), *y = right.data();
    for (int d = 0; d < k; ++d) {
      for (int j = 0; j < n; ++j) right_transposed.data()[j * k + d] = y[d * n + j];
      for (int i = 0; i < m; ++i) {
        left_transposed.data()[d * m + i] = x[i * k + d];
        double* sums = &wanted.items[i * n];
        for (int j = 0; j < n; ++j) sums[j] += double{x[i * k + d]} * y[d * n + j];
      }
    }
    CHECK(flat(session.run(weft::matmul(a, b), a = left, b = right)) == wanted);
    CHECK(flat(session.run(weft::matmul(matrix_transpose(at), matrix_transpose(bt)) * 1_k, at = left_transposed,
                           bt = right_transposed)) == wanted);
  }
}

TEST_CASE("packed weights give the same bits") {
  constexpr auto x = weft::placeholder<"x", float, rows, 530>;
  constexpr auto w =
      weft::variable<"w", float, 530, 290>(weft::reshape<530, 290>(weft::sin(weft::range<530 * 290, float>())));
  constexpr auto y = weft::matmul(x, w);
  tested_session session({.threads = 2}), frozen({.threads = 2});
  for (auto* each : {&session, &frozen}) each->run(weft::global_variables_initializer(y));
  tested_session frozen_fork = session.fork();
  frozen.freeze();
  frozen_fork.freeze();
  for (const int size : {1, 40}) {
    const auto input = uniformly_filled(tensor<float, rows, 530>(size), 1);
    const values wanted = flat(session.run(y, x = input));
    CHECK(flat(frozen.run(y, x = input)) == wanted);
    CHECK(flat(frozen.fork().run(y, x = input)) == wanted);
    CHECK(flat(frozen_fork.run(y, x = input)) == wanted);
  }
  session.run(weft::assign(w, 0_k));  // a frozen fork's parent may go on writing
  CHECK(flat(frozen_fork.run(y, x = uniformly_filled(tensor<float, rows, 530>(1), 1))) ==
        values(std::vector<double>(290)));
}

TEST_CASE_TEMPLATE("rows, columns, selection and conversion at every width", T, float, double, std::int64_t) {
  constexpr auto x = weft::placeholder<"x", T, rows, columns>;
  constexpr auto kept = weft::where(x < 0_k, weft::cast<T>(weft::cast<std::uint8_t>(-x)), x * 2_k);
  tested_session session;
  for (int width = 1; width < 36; ++width) {
    const auto input = uniformly_filled(tensor<T, rows, columns>(5, width), width, -100, 100);
    const auto [largest, sums] =
        session.run(weft::fetch(weft::reduce_max<1>(kept), weft::reduce_sum<0>(kept)), x = input);
    const plain::array wanted = plain::map(plain::from(input), [](double v) { return v < 0 ? std::floor(-v) : 2 * v; });
    CHECK(flat(largest) == values(plain::max(wanted, 1).items));
    CHECK(flat(sums) == values(plain::sum(wanted, 0).items, 1e-6));
  }
}

TEST_CASE_TEMPLATE("transposed, reversed and strided rows of every length", T, std::uint8_t, float, double) {
  constexpr auto x = weft::placeholder<"x", T, rows, columns>;
  constexpr auto pixels = weft::placeholder<"pixels", T, rows, few>;
  constexpr auto planes = weft::placeholder<"planes", T, few, rows>;
  tested_session session({.threads = 2});
  for (const auto& [height, width] :
       {std::pair{1, 1}, {37, 2}, {2, 37}, {50, 3}, {16, 15}, {33, 17}, {70, 300}, {0, 5}}) {
    const auto input = uniformly_filled(tensor<T, rows, columns>(height, width), width, 0, 100);
    const plain::array given = plain::from(input), turned = plain::transpose(given, {1, 0});
    plain::index backwards(width), even((width + 1) / 2);
    for (int i = 0; i < width; ++i) backwards[i] = width - 1 - i, even[i / 2] = i - i % 2;
    const auto [transposed, reversed, strided] =
        session.run(weft::fetch(matrix_transpose(x), weft::reverse<1>(x) * 1_k,
                                weft::strided_slice<weft::whole, weft::every<2>>(x)),
                    x = input);
    CHECK(flat(transposed) == values(turned.items));
    CHECK(flat(reversed) == values(plain::take(given, 1, backwards).items));
    CHECK(flat(strided) == values(plain::take(given, 1, even).items));
    if (width > 15) continue;
    const weft::tensor_view<const T, few, rows> apart(transposed.data(), width, height);
    CHECK(flat(session.run(matrix_transpose(planes), planes = apart)) == flat(input));
    const weft::tensor_view<const T, rows, few> together(input.data(), height, width);
    CHECK(flat(session.run(weft::maximum(pixels, matrix_transpose(planes)), pixels = together, planes = apart)) ==
          flat(input));
  }
}

TEST_CASE("kernels of bytes alone") {
  constexpr auto x = weft::placeholder<"x", std::uint8_t, rows, columns>;
  constexpr auto on = weft::placeholder<"on", bool, rows, 1>;
  constexpr auto y = weft::where(on && x > 100_k, x * x, weft::cast<std::uint8_t>(weft::cast<bool>(x)));
  for (const int width : {5, 32, 77}) {
    const auto input = uniformly_filled(tensor<std::uint8_t, rows, columns>(2, width), width, 0, 256);
    tensor<bool, rows, 1> second(2);
    second(0, 0) = false, second(1, 0) = true;
    values wanted;
    for (int i = 0; i < 2 * width; ++i) {
      const int v = input.data()[i];
      wanted.items.push_back(i >= width && v > 100 ? v * v % 256 : std::min(v, 1));
    }
    CHECK(flat(tested_session{}.run(y, x = input, on = second)) == wanted);
  }
}

TEST_CASE_TEMPLATE("quotients and remainders round down", T, std::int32_t, std::int64_t) {
  constexpr auto a = weft::placeholder<"a", T, rows>;
  constexpr auto b = weft::placeholder<"b", T, rows>;
  auto dividends = uniformly_filled(tensor<T, rows>(100), 1, 0, 2e9),
       divisors = uniformly_filled(tensor<T, rows>(100), 2, 1, 50);
  for (int i = 48; i < 100; ++i) (i % 2 == 0 ? dividends : divisors)(i) *= -1;
  dividends(99) = std::numeric_limits<T>::max(), dividends(98) = std::numeric_limits<T>::lowest() + 50;
  const auto [q, r] = tested_session{}.run(weft::fetch(weft::floordiv(a, b), a % b), a = dividends, b = divisors);
  for (int i = 0; i < 100; ++i) {
    const T rest = (dividends(i) % divisors(i) + divisors(i)) % divisors(i);
    CHECK(r(i) == rest);
    CHECK(q(i) == dividends(i) / divisors(i) - (rest == dividends(i) % divisors(i) ? 0 : 1));
  }
}

TEST_CASE("short rows give the same bits as rows that might be long") {
  constexpr auto x = weft::placeholder<"x", float, rows, columns>;
  constexpr auto short_x = weft::placeholder<"short_x", float, rows, few>;
  constexpr auto results = [](auto v) {
    return weft::fetch(weft::nn::softmax(v), weft::argmax<1>(weft::gather<1>(v, weft::zeros<std::int32_t, 1>()) * v));
  };
  weft::session<weft::cpu> session({.threads = 2});
  for (int width = 1; width <= 15; ++width) {
    const int height = width % 2 == 0 ? 1001 : width;
    const auto input = uniformly_filled(tensor<float, rows, columns>(height, width), width, -4, 4);
    const auto [wanted, wanted_places] = session.run(results(x), x = input);
    const auto [got, places] =
        session.run(results(short_x), short_x = weft::tensor_view<const float, rows, few>(input.data(), height, width));
    CHECK(flat(got) == flat(wanted));
    CHECK(flat(places) == flat(wanted_places));
  }
}

TEST_CASE("a middle axis is summed in small groups, in turns and in strips") {
  constexpr auto x = weft::placeholder<"x", float, columns, depth, rows>;
  constexpr auto scale = weft::placeholder<"scale", float, rows>;
  tested_session session({.threads = 2});
  for (const auto& [groups, terms, width] :
       {std::array{700, 3, 7}, {5, 2, 19}, {2, 601, 32}, {1, 300, 3}, {1, 700, 21}, {2, 2, 4109}, {3, 0, 2}}) {
    const auto input = uniformly_filled(tensor<float, columns, depth, rows>(groups, terms, width), width, 1, 2);
    const values sums = flat(session.run(weft::reduce_sum<1>(x), x = input));
    CHECK(sums == values(plain::sum(plain::from(input), 1).items, 1e-6));
    // Rows that share an operand cannot run as one, and must still be summed in the same order.
    const auto ones = uniformly_filled(tensor<float, rows>(width), 1, 1, 1);
    CHECK(flat(session.run(weft::reduce_sum<1>(x * scale), x = input, scale = ones)) == sums);
  }
}

TEST_CASE("results that are larger than the caches, in aligned memory or not") {
  constexpr auto x = weft::placeholder<"x", float, rows, 4096>;
  const int height =
      static_cast<int>(std::min<std::int64_t>(weft::detail::cpu_backend::machine_caches().last_level / 4096 / 6, 8191));
  tensor<float, rows, 4096> input(height), room(height + 1);
  const std::size_t count = input.size();
  float* const from = input.data();
  for (std::size_t i = 0; i < count; ++i) from[i] = static_cast<float>(i % 1021);
  tested_session session({.threads = 2});
  for (float* const to : {room.data(), room.data() + 1}) {
    session.run(weft::into(weft::tensor_view<float, rows, 4096>(to, height), x + 1_k), x = input);
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < count; ++i) wrong += to[i] == from[i] + 1 ? 0 : 1;
    CHECK(wrong == 0);
  }
}
