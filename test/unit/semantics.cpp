// Results of TensorFlow's that are easy to get wrong, and small inputs that other libraries got wrong.
#include <cstdint>
#include <limits>

#include "support/differences.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::same, weft::strides, weft::tensor;
namespace nn = weft::nn;

namespace {

template <int N> auto line(const tensor<float, N>& x) { return weft::reshape<1, N, 1>(x); }
template <int N> auto taps(const tensor<float, N>& x) { return weft::reshape<N, 1, 1>(x); }

auto slope(auto f, const auto& x) {
  return flat(weft::fuse([=](auto a) { return weft::gradient(f(a), a); })(x));
}

}  // namespace

TEST_CASE("same padding puts the odd cell at the end, and the kernel is not flipped") {
  CHECK(flat(nn::conv1d<strides<2>, same>(line<4>({1, 2, 3, 4}), taps<3>({1, 10, 100}))) == values{321, 43});
  constexpr auto length = weft::dim<"length", weft::up_to<8>>;
  const auto summed = [](const tensor<float, length>& x) {
    return flat(nn::conv1d<strides<2>, same>(weft::reshape<1, -1, 1>(x), taps<3>({1, 1, 1})));
  };
  CHECK(summed({1, 2, 3, 4}) == values{6, 7});
  CHECK(summed({1, 2, 3, 4, 5}) == values{3, 9, 9});
  CHECK(summed(tensor<float, length>(0)) == values{});
  CHECK(flat(nn::avg_pool<2, same>(line<3>({1, 2, 3}))) == values{1.5, 3});
  CHECK(flat(nn::max_pool<2, same>(line<3>({-1, -2, -3}))) == values{-1, -3});
}

TEST_CASE("the output size of a transposed convolution sets its padding") {
  const auto x = line<2>({1, 2});
  const auto kernel = taps<3>({1, 10, 100});
  CHECK(flat(nn::conv1d_transpose<4, strides<2>, same>(x, kernel)) == values{1, 10, 102, 20});
  CHECK(flat(nn::conv1d_transpose<3, strides<2>, same>(x, kernel)) == values{10, 102, 20});
  CHECK(flat(nn::conv1d_transpose<strides<2>>(x, kernel)) == values{1, 10, 102, 20, 200});
}

TEST_CASE("a convolution that fills several tiles and blocks of depth agrees with a plain loop") {
  constexpr int side = 7, in = 130, out = 37;
  const auto x = uniformly_filled(tensor<float, 2, side, side, in>(), 1);
  const auto w = uniformly_filled(tensor<float, 3, 3, in, out>(), 2);
  values wanted;
  for (int place = 0; place < 2 * side * side * out; ++place) {
    const int f = place % out, column = place / out % side, row = place / out / side % side,
              image = place / out / side / side;
    double sum = 0;
    for (int tap = 0; tap < 9; ++tap) {
      const int r = row + tap / 3 - 1, c = column + tap % 3 - 1;
      for (int channel = 0; channel < in && r >= 0 && r < side && c >= 0 && c < side; ++channel)
        sum += double{x(image, r, c, channel)} * w(tap / 3, tap % 3, channel, f);
    }
    wanted.items.push_back(sum);
  }
  CHECK(flat(nn::conv2d<same>(x, w)) == wanted.within(1e-4));
}

TEST_CASE("first and second derivatives of convolutions and factorizations") {
  constexpr auto x = weft::placeholder<"x", double, 3, 3>;
  const tensor<double, 3, 3> at{{0.5, 1.2, -1}, {1.3, 0.2, 1}, {-1, 0.9, 1.4}};
  constexpr auto image = weft::reshape<1, 3, 3, 1>(x);
  constexpr auto kernel = weft::reshape<2, 2, 1, 1>(weft::slice<0, 0, 2, 2>(x));
  check_derivatives(x, at, nn::conv2d<strides<2, 1>, same>(image, kernel) * 0.3_k);
  check_derivatives(x, at, nn::avg_pool<2, strides<1>>(nn::depthwise_conv2d<same>(image, kernel)) * 0.3_k);
  constexpr auto row = weft::reshape<1, 3, 3>(x);
  check_derivatives(x, at, nn::max_pool<2, strides<1>>(nn::conv1d<same>(row, weft::reshape<3, 1, 3>(x))) * 0.3_k);
  check_derivatives(x, at, weft::linalg::lu(x).first * 0.3_k);
}

TEST_CASE("division rounds down, and the lowest integer does not trap") {
  using ints = tensor<std::int32_t, 3>;
  constexpr auto lowest = std::numeric_limits<std::int32_t>::lowest();
  CHECK(flat(weft::floordiv(ints{-7, 7, lowest}, ints{2, -2, -1})) == values{-4, -4, lowest});
  CHECK(flat(ints{-7, 7, lowest} % ints{2, -2, -1}) == values{1, -1, 0});
  CHECK(flat(tensor<float>(-7.5F) % 2) == values{0.5});
  CHECK(flat(tensor<std::uint8_t, 2>{255, 254} % 255) == values{0, 254});
}

TEST_CASE("statistics") {
  const tensor<float, 4, 1, 1, 1> x = weft::reshape<4, 1, 1, 1>(tensor<float, 4>{1, 2, 3, 4});
  const tensor<float, 1> one{1}, zero{0};
  const auto [y, mean, variance] = nn::fused_batch_norm(x, one, zero);
  CHECK(flat(y).items[0] == doctest::Approx(-1.341104));
  CHECK(flat(mean) == values{2.5});
  CHECK(flat(variance) == values{5.0 / 3}.within(1e-6));
  CHECK(flat(std::get<2>(nn::fused_batch_norm(weft::reshape<1, 1>(one), one, zero))) == values{0});
  CHECK(flat(nn::moments(x + 1e6F).second) == values{1.25});
  CHECK(flat(weft::strided_slice<-1>(weft::cumsum(weft::concat<0>(one * 0x1p24F, weft::ones<float, 4>())))) ==
        values{0x1p24 + 4});
}

TEST_CASE("ties, NaN and empty parts") {
  const auto [top, places] = weft::top_k<3>(tensor<float, 5>{2, not_a_number, 2, 3, -inf});
  CHECK(flat(top) == values{not_a_number, 3, 2});
  CHECK(flat(places) == values{1, 3, 0});
  CHECK(slope([](auto x) { return nn::max_pool<2>(weft::reshape<1, 2, 1>(x)); }, tensor<float, 2>{5, 5}) ==
        values{1, 0});
  CHECK(slope([](auto x) { return weft::maximum(x, x * 0.2_k) + nn::leaky_relu(x); }, tensor<float, 1>{0}) ==
        values{1.2}.within(1e-6));
  CHECK(flat(nn::gelu(tensor<float, 3>{-inf, inf, not_a_number})) == values{0, inf, not_a_number});
  CHECK(flat(nn::gelu_tanh(tensor<float, 3>{-inf, inf, not_a_number})) == values{0, inf, not_a_number});
  CHECK(slope([](auto x) { return nn::elu(x); }, tensor<float, 2>{1000, -1000}) == values{1, 0});
  const auto [coordinates, count] = weft::where(tensor<bool, 2, 2>{{false, true}, {true, false}});
  CHECK(flat(coordinates) == values{0, 1, 1, 0, 0, 0, 0, 0});
  CHECK(flat(count) == values{2});
  CHECK(flat(weft::matrix_determinant(tensor<float, 2, 2>{{1, 2}, {2, 4}})) == values{0});
  CHECK(flat(weft::einsum<"ij,jk">(weft::zeros<float, 2, 0>(), weft::zeros<float, 0, 1>())) == values{0, 0});
}

TEST_CASE("the edges of element-wise operations are as documented") {
  const tensor<float, 3> x{-1, 0, not_a_number};
  CHECK(flat(weft::sign(x)) == values{-1, 0, not_a_number});
  CHECK(flat(weft::clip_by_value(x, 2, 1)) == values{2, 2, not_a_number});
  CHECK(flat(x % 0) == values{not_a_number, not_a_number, not_a_number});
  CHECK(flat(weft::cast<std::int32_t>(x)) == values{-1, 0, -0x1p31});
  CHECK(flat(tensor<std::int32_t, 2>{1, 0} / 0) == values{inf, not_a_number});
  CHECK(slope([](auto a) { return weft::clip_by_value(a, 0_k, 1_k); }, tensor<float, 3>{-1, 0, 1}) == values{0, 1, 1});
  CHECK(slope([](auto a) { return weft::where(a > 0_k, weft::sqrt(a), 0_k); }, tensor<float, 3>{-1, 0, 4}) ==
        values{0, 0, 0.25});
}

TEST_CASE("the edges of reductions and determinants are as documented") {
  CHECK(flat(weft::count_nonzero(tensor<float, 3>{-1, 0, not_a_number})) == values{2});
  const tensor<float, 0> empty;
  CHECK(flat(weft::stack(weft::norm(empty), weft::reduce_variance(empty))) == values{0, not_a_number});
  const tensor<std::int32_t, 2, 1> hypotheses{{1}, {-1}}, truths{{-1}, {-1}};
  CHECK(flat(weft::edit_distance(hypotheses, truths)) == values{inf, 0});
  const auto [sign, logarithm] = weft::linalg::slogdet(tensor<float, 2, 2>{{1, 2}, {2, 4}});
  CHECK(flat(weft::stack(sign, logarithm)) == values{0, -inf});
}

TEST_CASE("Glow's squeeze keeps the original channel slowest") {
  const auto image = weft::reshape<1, 1, 2, 1, 2, 2>(counting(tensor<float, 1, 2, 2, 2>()));
  CHECK(flat(weft::reshape<1, 1, 1, 8>(weft::transpose<0, 1, 3, 5, 2, 4>(image))) == values{0, 2, 4, 6, 1, 3, 5, 7});
}

TEST_CASE("a run-time extent of 0 is ordinary") {
  constexpr auto batch = weft::dim<"batch", weft::up_to<4>>;
  constexpr auto length = weft::dim<"length", weft::up_to<4>>;
  constexpr auto x = weft::placeholder<"x", float, batch, length, 2>;
  constexpr auto pooled =
      nn::max_pool<2>(weft::layers::conv1d<2, 3, same>(weft::scope<"conv">, weft::cumsum<1>(weft::sort<1>(x))));
  constexpr auto state = nn::dynamic_rnn(weft::layers::basic_rnn_cell<1>(weft::scope<"cell">), pooled).second;
  constexpr auto slope = weft::gradient(state, weft::get_variable<float, 3, 2, 2>(weft::scope<"conv/kernel">));
  tested_session session;
  session.run(weft::global_variables_initializer(state));
  for (const auto& [rows, steps] : {std::pair(0, 4), std::pair(3, 0), std::pair(2, 1)}) {
    const auto [last, sum] = session.run(weft::fetch(state, weft::reduce_sum(weft::abs(slope))),
                                         x = uniformly_filled(tensor<float, batch, length, 2>(rows, steps), 1));
    CHECK(flat(last) == values(std::vector<double>(rows)));
    CHECK(sum == 0);
  }
}

TEST_CASE("what is made like a tensor does not evaluate it") {
  constexpr auto rows = weft::dim<"rows", weft::up_to<4>>;
  constexpr auto unfed = weft::placeholder<"unfed", double, 2, 3>;
  static_assert(weft::dim_of<decltype(unfed), -1> == 3);
  static_assert(
      has_shape<weft::shape<rows>>(weft::zeros<float, weft::dim_of<decltype(weft::zeros<float, 2, rows>()), 1>>()));

  constexpr auto w = weft::get_variable_like(weft::scope<"w">, unfed, weft::ones_initializer);
  constexpr auto slot = weft::get_variable_like(weft::scope_of(w) / weft::scope<"slot">, w, weft::untrainable);
  static_assert(std::is_same_v<weft::dtype_of<decltype(slot)>, double> && has_shape<weft::shape<2, 3>>(slot));
  static_assert(weft::name_of(slot) == "w/slot" &&
                std::tuple_size_v<decltype(weft::trainable_variables(w, slot))> == 1);
  tested_session session;
  session.run(weft::global_variables_initializer(w));
  CHECK(flat(session.run(weft::reduce_sum<1>(w + weft::reshape_like(weft::range<6, double>(), unfed)))) ==
        values{6, 15});

  const auto [uniform, normal] = session.run(
      weft::fetch(weft::random::uniform_like(weft::scope<"u">, unfed, 2_k, 3_k) -
                      weft::random::uniform<"u", double, 2, 3>(2_k, 3_k),
                  weft::random::normal_like(weft::scope<"n">, unfed) - weft::random::normal<"n", double, 2, 3>()));
  CHECK(flat(uniform) == values{0, 0, 0, 0, 0, 0});
  CHECK(flat(normal) == values{0, 0, 0, 0, 0, 0});
}

TEST_CASE("the edges of reshape, softmax, draws and scopes") {
  using weft::shape;
  constexpr auto nothing = weft::zeros<float, 0, 3>();
  static_assert(has_shape<shape<0, 2>>(weft::reshape<-1, 2>(nothing)) &&
                has_shape<shape<3, 0>>(weft::reshape<3, -1>(nothing)));
  static_assert(has_shape<shape<5, 0>>(weft::reshape<5, 0>(nothing)) &&
                has_shape<shape<>>(weft::reshape<>(weft::ones<float, 1, 1>())));
  static_assert(has_shape<shape<2, 0, 3>>(weft::parallel_stack(nothing, nothing)));
  const tensor<float, 2> odd{not_a_number, 5}, lowest{-inf, -inf};
  CHECK(flat(weft::clip_by_value(odd, 0, 1)) == values{not_a_number, 1});
  CHECK(flat(nn::softmax(lowest)) == values{not_a_number, not_a_number});
  CHECK(flat(weft::random::uniform<"flat", float, 2>(1_k, 1_k)) == values{1, 1});

  constexpr auto inside = weft::variable<"z/v", float>();
  constexpr auto beside = weft::variable<"z_1/v", std::int32_t>();
  static_assert(std::tuple_size_v<decltype(weft::variables(weft::scope<"z">, inside, beside))> == 1);
  tested_session session;
  float largest = 0;
  for (int i = 0; i < 300; ++i) {
    const auto [real, integer] =
        session.run(weft::fetch(weft::sequence(weft::global_variables_initializer(inside), inside),
                                weft::sequence(weft::global_variables_initializer(beside), beside)));
    largest = std::max(largest, std::abs(float{real}) + std::abs(static_cast<float>(integer)));
  }
  CHECK(values{largest} == values{std::sqrt(3)}.within(0.03));  // a scalar's fans are 1 and 1
}

TEST_CASE("literals reach their type without passing through float") {
  using std::int32_t, std::int64_t, weft::cast, weft::stack;
  constexpr auto first = weft::placeholder<"first", bool>;
  const auto [list, nested, chosen, padded, reals, typed, rounded] = tested_session().run(
      weft::fetch(cast<int32_t>(stack(16777217_k, 1_k)),
                  cast<int64_t>(weft::transpose(stack(stack(9007199254740993_k, 1_k), weft::fill<2>(-16777219_k)))),
                  cast<int32_t>(weft::cond(first, weft::where(first, 16777217_k, 0_k), 1_k)),
                  cast<int32_t>(weft::pad<1, 0>(stack(1_k, 2_k), 2147483647_k)), cast<double>(stack(0.1_k, 1_k / 3_k)),
                  weft::constant_tensor<int32_t, 2, 1>(16777217_k, -3_k), stack(16777217_k, 0.5_k) * 2_k),
      first = true);
  CHECK(flat(list) == values{16777217, 1});
  CHECK(nested(0, 0) == 9007199254740993);
  CHECK(nested(1, 1) == -16777219);
  CHECK(flat(chosen) == values{16777217});
  CHECK(flat(padded) == values{2147483647, 1, 2});
  CHECK(flat(reals) == values{0.1, 1.0 / 3});
  CHECK(values{1.0 * typed(0, 0), 1.0 * typed(1, 0)} == values{16777217, -3});
  CHECK(flat(rounded) == values{33554432, 1});
  CHECK(flat(cast<int32_t>(weft::where(tensor<bool, 2>{true, false}, 16777217_k, 1_k))) == values{16777217, 1});
}

TEST_CASE("a run takes any nest of pairs and tuples") {
  constexpr auto x = weft::placeholder<"x", float, 3>;
  tensor<float, 3> doubled;
  const auto [best, rest] =
      tested_session().run(std::pair(weft::top_k<2>(x), weft::fetch(std::pair(weft::into(doubled, x + x), -x))),
                           x = tensor<float, 3>{1, 3, 2});
  CHECK(flat(best.first) == values{3, 2});
  CHECK(flat(best.second) == values{1, 2});
  CHECK(flat(std::get<0>(rest).second) == values{-1, -3, -2});
  CHECK(flat(doubled) == values{2, 6, 4});
}

TEST_CASE("extents add and subtract, and pad_to takes a value") {
  constexpr auto length = weft::dim<"length", weft::up_to<6>>;
  constexpr auto past = weft::dim<"past", weft::up_to<4>>;
  constexpr auto x = weft::placeholder<"x", float, length>;
  constexpr auto cache = weft::placeholder<"cache", float, past>;
  static_assert(weft::dim<"heads", 12> - 2_k == 10);
  static_assert(has_shape<weft::shape<length + past>>(weft::concat<0>(x, cache)));
  const auto run = [&](const tensor<float, length>& given, int seen) {
    return flat(
        tested_session().run(weft::concat<0>(weft::range<length - past, float>(),
                                             weft::pad_to<0, 2_k * length - 1_k>(x, 7_k), weft::pad_to<0, past>(x, 8_k),
                                             weft::pad_to<0, 2>(x, -1_k), weft::pad_to_multiple<0, 2>(x, 9_k)),
                             x = given, cache = tensor<float, past>(seen)));
  };
  CHECK(run({4, 5, 6}, 1) == values{0, 1, /**/ 4, 5, 6, 7, 7, /**/ 4, /**/ 4, 5, /**/ 4, 5, 6, 9});
  CHECK(run({4}, 3) == values{4, /**/ 4, 8, 8, /**/ 4, -1, /**/ 4, 9});
}
