// float16 and bfloat16: stored in 16 bits, computed in 32.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "support/exact_products.hpp"

using namespace weft::literals;
using weft::bfloat16, weft::cast, weft::float16, weft::scope, weft::tensor;

namespace {

// From the definition of the format.
template <int ExponentBits> double value_of(int bits) {
  constexpr int fraction_bits = 15 - ExponentBits, top = (1 << ExponentBits) - 1;
  const int exponent = (bits >> fraction_bits) & top, fraction = bits % (1 << fraction_bits);
  using limits = std::numeric_limits<double>;
  const double size = exponent == top ? (fraction == 0 ? limits::infinity() : limits::quiet_NaN())
                                      : std::ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0),
                                                   std::max(exponent, 1) - top / 2 - fraction_bits);
  return bits >= 0x8000 ? -size : size;
}

template <class T, int ExponentBits> void check_every_value() {
  tensor<T, 65536> all;
  values exact;
  for (int bits = 0; bits < 65536; ++bits) {
    all(bits) = std::bit_cast<T>(static_cast<std::uint16_t>(bits));
    exact.items.push_back(value_of<ExponentBits>(bits));
  }
  CHECK(flat(all) == exact);
  CHECK(flat(cast<float>(all)) == exact);

  // Just below, at and just above the middle between each two neighbours.
  constexpr int finite = ((1 << ExponentBits) - 1) << (15 - ExponentBits);
  tensor<float, finite - 1, 3> between;
  values wanted, by_constructor;
  for (int bits = 0; bits + 1 < finite; ++bits) {
    const auto middle = static_cast<float>(-(exact.items[bits] + exact.items[bits + 1]) / 2);
    between(bits, 0) = std::nextafter(middle, 0.0F), between(bits, 1) = middle,
                  between(bits, 2) = std::nextafter(middle, -inf);
    for (const int nearest : {bits, bits + bits % 2, bits + 1}) wanted.items.push_back(-exact.items[nearest]);
  }
  for (const float x : between) by_constructor.items.push_back(T(x));
  CHECK(flat(cast<T>(between)) == wanted);
  CHECK(by_constructor == wanted);
  const tensor<float, 3> odd{std::bit_cast<float>(0x7F800001), 3.4e38F, -inf};
  CHECK(flat(cast<T>(odd)) == values{not_a_number, inf, -inf});
  CHECK(std::isnan(float{T(odd(0))}));
}

}  // namespace

TEST_CASE("every value converts exactly, and rounds to nearest even") {
  check_every_value<float16, 5>();
  check_every_value<bfloat16, 8>();
}

TEST_CASE("sums and products accumulate in float32") {
  CHECK(flat(weft::reduce_mean(weft::ones<float16, 70000>())) == values{1});
  CHECK(flat(weft::reduce_sum<0>(weft::ones<bfloat16, 1024, 2>())) == values{1024, 1024});
  CHECK(flat(weft::matmul(weft::ones<float16, 1, 4096>(), weft::ones<float16, 4096, 1>())) == values{4096});
  CHECK(flat(weft::unsorted_segment_sum<1>(weft::ones<bfloat16, 512>(), weft::zeros<std::int32_t, 512>())) ==
        values{512});
  CHECK(flat(weft::nn::softmax(tensor<float16, 2>{60000, 60000})) == values{0.5, 0.5});
}

TEST_CASE("a product and its gradients read half floats as they are stored") {
  constexpr auto m = weft::dim<"m", weft::up_to<120>>;
  constexpr auto k = weft::dim<"k", weft::up_to<1'100>>;
  constexpr auto n = weft::dim<"n", weft::up_to<300>>;
  constexpr auto a = weft::placeholder<"a", bfloat16, m, k>;
  constexpr auto b = weft::placeholder<"b", bfloat16, k, n>;
  constexpr auto g = weft::placeholder<"g", bfloat16, m, n>;
  constexpr auto c = weft::matmul(a, b);
  constexpr auto all = weft::fetch(c, weft::gradient(c * g, a), weft::gradient(c * g, b));
  static_assert(weft::kernel_count(c) == 1);
  tested_session session;
  for (const auto& [rows, terms, columns] : {std::array{1, 37, 300}, {53, 1'100, 17}, {101, 70, 131}, {3, 0, 2}}) {
    const auto x = eighths<bfloat16, m, k>(1, rows, terms);
    const auto w = eighths<bfloat16, k, n>(2, terms, columns);
    const auto dy = eighths<bfloat16, m, n>(3, rows, columns);
    const auto [y, dx, dw] = session.run(all, a = x, b = w, g = dy);
    CHECK(flat(y) == product_of<bfloat16>(rows, terms, columns, x, w));
    CHECK(flat(dx) == product_of<bfloat16>(rows, columns, terms, dy, [&](int p, int j) { return w(j, p); }));
    CHECK(flat(dw) == product_of<bfloat16>(terms, rows, columns, [&](int i, int p) { return x(p, i); }, dy));
  }
}

TEST_CASE("narrow weights meet float32, also frozen, and their cast may have other readers") {
  constexpr auto x = weft::placeholder<"x", float, 7, 600>;
  constexpr auto given = weft::placeholder<"given", float16, 600, 70>;
  constexpr auto w = weft::variable<"w", float16, 600, 70>(given);
  constexpr auto y = weft::matmul(x, cast<float>(w));
  static_assert(weft::kernel_count(y) == 1);
  const auto input = eighths<float, 7, 600>(1);
  const auto weights = eighths<float16, 600, 70>(2);
  tested_session session;
  session.run(weft::global_variables_initializer(w), given = weights);
  for (int frozen = 0; frozen < 2; ++frozen, session.freeze()) {
    const auto [product, wide] = session.run(weft::fetch(y, cast<float>(w)), x = input);
    CHECK(flat(product) == product_of<float>(7, 600, 70, input, weights));
    CHECK(flat(wide) == flat(weights));
  }
}

TEST_CASE("a convolution pads its image and reads its windows in 16 bits") {
  const auto x = eighths<float16, 1, 17, 12, 14>(1);
  auto w = eighths<float16, 3, 3, 17, 16>(2);
  std::replace(w.begin(), w.end(), float16{0}, float16{1});  // which would rule out Winograd's method
  const auto patches = [&](int pixel, int tap) {
    const int row = pixel / 14 + tap / 51 - 1, column = pixel % 14 + tap / 17 % 3 - 1;
    return row < 0 || row >= 12 || column < 0 || column >= 14 ? float16{0} : x(0, tap % 17, row, column);
  };
  const auto filter = [&](int tap, int out) { return w(tap / 51, tap / 17 % 3, tap % 17, out); };
  CHECK(flat(weft::transpose<0, 2, 3, 1>(weft::nn::conv2d<weft::same, weft::channels_first>(x, w))) ==
        product_of<float16>(168, 153, 16, patches, filter));
}

TEST_CASE("a repeated row of a variable is rounded once") {
  constexpr auto table = weft::variable<"table", float16, 2>(weft::zeros_initializer);
  constexpr auto ids = weft::zeros<std::int32_t, 4096>();
  constexpr auto step = weft::train::sgd(weft::constant<0x1p-26>).minimize(weft::gather(table, ids));
  CHECK(flat(tested_session{}.run(weft::sequence(weft::global_variables_initializer(table), step,
                                                 weft::scatter_add(table, ids + 1_k, 1_k)))) == values{-0x1p-14, 4096});
}

TEST_CASE_TEMPLATE("draws stay within their bounds", T, float16, bfloat16) {
  constexpr auto low = weft::placeholder<"low", T>;
  constexpr auto high = weft::placeholder<"high", T>;
  constexpr auto ends = [](auto x) { return weft::stack(weft::reduce_min(x), weft::reduce_max(x)); };
  const auto neighbour = [](T x, int steps) { return T::from_bits(static_cast<std::uint16_t>(x.bits + steps)); };
  tested_session session;
  for (const auto& [from, to] :
       {std::pair<T, T>{1, 2}, {-2, -1}, {256, 260}, {T::from_bits(0x8003), T::from_bits(2)}}) {
    CHECK(flat(session.run(ends(weft::random::uniform<"u", T, 20000>(low, high)), low = tensor<T>(from),
                           high = tensor<T>(to))) == values{from, neighbour(to, to > 0 ? -1 : 1)});
  }
  constexpr auto even = weft::variable<"even", T, 20000>(weft::random_uniform_initializer(0.7_k, 0.8_k));
  constexpr auto cut = weft::variable<"cut", T, 20000>(weft::truncated_normal_initializer(1_k, 0.0033_k));
  const auto got = session.run(
      weft::sequence(weft::global_variables_initializer(even, cut), weft::concat<0>(ends(even), ends(cut))));
  CHECK((got(0) >= 0.7 && neighbour(got(0), -1) < 0.7 && got(1) == neighbour(T(0.8), -1)));
  CHECK((got(2) >= 0.9934 && got(3) <= 1.0066));
}

TEST_CASE("each operation rounds its result, fused or not") {
  const tensor<float16, 3> x{2048, 1, -3};
  static_assert(std::is_same_v<weft::dtype_of<decltype(x + 1)>, float16>);
  CHECK(flat(x + 1 + 1) == values{2048, 3, -1});
  CHECK(flat(weft::where(x == 1, weft::reverse<0>(x) * 0.5F, x)) == values{2048, 0.5, -3});
  CHECK(flat(weft::concat<0>(weft::gather(x, weft::range<2, -1, -2>()), weft::pad<1, 0>(x, 7))) ==
        values{-3, 2048, 7, 2048, 1, -3});
  CHECK(flat(weft::top_k<1>(-x).second) == values{2});
}

TEST_CASE("a 16-bit model trains, with float32 slots and a loss scale") {
  constexpr auto ids = weft::range<4>();
  constexpr auto hidden =
      weft::layers::layer_norm(scope<"norm">, weft::layers::embedding<4, 8, float16>(scope<"table">, ids));
  constexpr auto loss = weft::reduce_mean(
      weft::nn::sparse_softmax_cross_entropy_with_logits(ids, weft::layers::dense<4>(scope<"out">, hidden)));
  constexpr auto step = weft::train::dynamic_loss_scale(weft::train::lazy_adam(0.05_k), 1048576_k).minimize(loss);
  tested_session session;
  session.run(weft::global_variables_initializer(step));
  for (int i = 0; i < 60; ++i) session.run(step);
  CHECK(flat(session.run(loss)).items[0] < 0.02);
  CHECK(session.run(weft::variable<"loss_scale/scale", float>(1048576_k, weft::untrainable)) < 65536);
  CHECK(session.run(weft::variable<"out/bias/adam/m", float, 4>(weft::zeros_initializer, weft::untrainable)).size() ==
        4);
}
