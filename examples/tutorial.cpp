// The code in docs/. Each `// [name]` pair marks an excerpt.
#include <cmath>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <tuple>
#include <weft/weft.hpp>

using namespace weft::literals;

namespace {

void expect(double got, double wanted) {
  if (std::abs(got - wanted) > 0.01)
    throw std::runtime_error(std::to_string(got) + " is not " + std::to_string(wanted));
}

void concrete() {
  // [concrete]
  weft::tensor<float, 2, 2> a{{1, 2}, {3, 4}};
  a += weft::transpose(a);                                          // the right side is read first
  const auto sums = weft::eval(weft::reduce_sum<0>(a * 2.0F + 1));  // one loop; a tensor<float, 2>

  float buffer[2] = {0, 0};
  weft::tensor_view<float, 2> view(buffer);
  view = sums / 2;  // {8, 14}
  // [concrete]
  expect(buffer[1], 14);

  // [fuse]
  const auto slope = weft::fuse([](auto x) { return weft::gradient(weft::tanh(x) * x, x); });
  view = slope(view);
  // [fuse]
  expect(buffer[0], 1);
}

// [graph]
constexpr auto points = weft::dim<"points", weft::up_to<100>>;
constexpr auto x = weft::placeholder<"x", float, points, 1>;
constexpr auto y = weft::placeholder<"y", float, points, 1>;
constexpr auto w = weft::variable<"w", float, 1, 1>(weft::glorot_uniform_initializer);
constexpr auto b = weft::variable<"b", float>(weft::zeros_initializer);

constexpr auto prediction = weft::matmul(x, w) + b;
constexpr auto loss = weft::losses::mean_squared_error(y, prediction);
constexpr auto step = weft::train::sgd(0.1_k).minimize(loss);
// [graph]

void training() {
  // [training]
  const weft::tensor<float, points, 1> inputs{{0}, {1}, {2}}, targets{{1}, {3}, {5}};
  weft::session session({.seed = 1});
  session.run(weft::global_variables_initializer(step));
  for (int i = 0; i < 200; ++i) session.run(step, x = inputs, y = targets);
  const auto [slope, offset] = session.run(weft::fetch(w, b));  // about 2 and 1
  // [training]
  expect(slope(0, 0), 2);
  expect(offset, 1);

  // [into]
  float input = 10, output = 0;
  using one_point = weft::tensor_view<float, 1, 1>;
  session.run(weft::into(one_point(&output), prediction), x = one_point(&input));
  // [into]
  expect(output, 21);
}

// [layers]
constexpr auto residual = [](auto prefix, auto h) { return h + weft::nn::relu(weft::layers::dense<8>(prefix, h)); };
constexpr auto features = weft::layers::dense<8>(weft::scope<"input">, x);
constexpr auto network = weft::unroll<3>(weft::scope<"block">, features, residual);  // block/0/kernel, ...
static_assert(weft::kernel_count(network) == 4);
// [layers]

// [repeat]
constexpr auto deep = weft::repeat<48>(weft::scope<"deep">, features, residual);  // deep/0/kernel, ..., deep/47/bias
// [repeat]
static_assert(std::tuple_size_v<decltype(weft::variables(weft::scope<"deep">, deep))> == 2);

// [recompute]
constexpr auto wide_block = [](auto prefix, auto h) {
  const auto wide = weft::nn::gelu(weft::layers::dense<1024>(prefix / weft::scope<"up">, h));
  return h + weft::layers::dense<64>(prefix / weft::scope<"down">, wide);
};
constexpr auto tokens = weft::placeholder<"tokens", float, 512, 64>;
constexpr auto lean = weft::repeat<24>(weft::scope<"lean">, tokens,
                                       [](auto prefix, auto h) { return weft::recompute(wide_block, prefix, h); });
// [recompute]
static_assert(std::tuple_size_v<decltype(weft::variables(lean))> == 4);

void loops() {
  // [loops]
  const auto forget = [](auto state, auto row) { return state * 0.5_k + row; };
  constexpr auto smoothed = weft::scan(forget, x, weft::zeros<float, 1>());  // [points, 1]
  constexpr auto influence = weft::gradient(smoothed, x);
  // [loops]
  expect(weft::session{}.run(influence, x = weft::tensor<float, points, 1>{{1}, {2}, {3}})(0, 0), 1.75);
}

// [custom]
constexpr auto rounded = weft::custom_gradient([](auto a) { return weft::round(a); },
                                               [](auto g, auto, auto) { return g; });  // straight through
// [custom]

// [operation]
struct hypotenuse {
  static constexpr const char* name = "hypotenuse";
  WEFT_HOST_DEVICE static auto apply(auto a, auto b) { return std::hypot(a, b); }
  static constexpr auto gradient(auto g, auto y, auto a, auto b) { return std::tuple(g * a / y, g * b / y); }
};
// [operation]

void user_operations() {
  const auto slope =
      weft::fuse([](auto a) { return weft::gradient(weft::elementwise<hypotenuse>(rounded(a), 4_k), a); });
  expect(weft::eval(slope(weft::tensor<float>(3.2F))), 0.6);
}

}  // namespace

int main() try {
  concrete();
  training();
  loops();
  user_operations();
  std::fputs(weft::explain(network).c_str(), stdout);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
