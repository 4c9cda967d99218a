#include <cstdint>
#include <string>

#include "support/values.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;

namespace {

constexpr auto w = weft::variable<"w", float>(1_k);

values trajectory(auto step, auto variable, int steps) {
  tested_session session;
  session.run(weft::global_variables_initializer(step));
  values path;
  for (int i = 0; i < steps; ++i) path.items.push_back(session.run(weft::sequence(step, variable)));
  return path;
}

}  // namespace

TEST_CASE("optimizers take TensorFlow's steps") {
  CHECK(trajectory(weft::train::sgd(0.25_k).minimize(w * w), w, 3) == values{0.5, 0.25, 0.125});
  CHECK(trajectory(weft::train::adam(0.1_k, 0.9_k, 0.999_k, 0.1_k).minimize(w), w, 2) ==
        values{0.975975, 0.945079}.within(1e-6));
}

TEST_CASE("Adam agrees with a plain loop") {
  constexpr auto z = weft::variable<"z", double>(2_k);
  values wanted;
  double value = 2, m = 0, v = 0;
  for (int t = 1; t <= 30; ++t) {
    const double g = std::cos(value);
    m = 0.9 * m + 0.1 * g;
    v = 0.999 * v + 0.001 * g * g;
    wanted.items.push_back(value -= 0.2 * std::sqrt(1 - std::pow(0.999, t)) / (1 - std::pow(0.9, t)) * m /
                                    (std::sqrt(v) + 1e-8));
  }
  CHECK(trajectory(weft::train::adam(0.2_k).minimize(weft::sin(z)), z, 30) == wanted.within(1e-12));
}

TEST_CASE("scopes name, share and select variables") {
  constexpr auto x = weft::placeholder<"x", float, 2>;
  constexpr auto layer = [](auto prefix, auto h) { return weft::layers::dense<2>(prefix, h, weft::ones_initializer); };
  constexpr auto y = layer(scope<"layers">, layer(scope<"layers">, weft::unroll<2>(scope<"layer">, x, layer)));
  static_assert(std::tuple_size_v<decltype(weft::variables(y))> == 6);
  static_assert(std::tuple_size_v<decltype(weft::trainable_variables(scope<"layer">, y))> == 4);
  constexpr auto bias =
      weft::get_variable<float, 2>(scope<"layer"> / weft::nth<1> / scope<"bias">, weft::zeros_initializer);
  constexpr auto other_bias = weft::variable<"layers/bias", float, 2>(weft::zeros_initializer);
  constexpr auto step =
      weft::train::adam(1_k).named(scope<"first">).minimize(y, weft::trainable_variables(scope<"layer">, y));
  tested_session session;
  session.run(weft::global_variables_initializer(step));
  session.run(step, x = tensor<float, 2>{1, 2});
  CHECK(flat(session.run(weft::concat<0>(bias, other_bias))) == values{-1, -1, 0, 0}.within(1e-6));
  CHECK(weft::explain(step).find("write layer/1/bias/first/m") != std::string::npos);
}

TEST_CASE("gradients can be changed before they are applied") {
  constexpr auto fixed = weft::variable<"fixed", float>(3_k, weft::untrainable);
  constexpr auto gradients = weft::train::compute_gradients(w * fixed);
  static_assert(std::tuple_size_v<decltype(gradients)> == 1);
  constexpr auto clipped = weft::train::transform(gradients, [](auto g) { return weft::clip_by_value(g, -1_k, 1_k); });
  CHECK(trajectory(weft::train::sgd(w * 0.5_k).apply_gradients(clipped), w * fixed, 2) == values{1.5, 0.75});
}

TEST_CASE("one name means one variable in a session") {
  tested_session session;
  session.run(weft::global_variables_initializer(w));
  constexpr auto longer = weft::variable<"w", float, 2>(1_k);
  constexpr auto other = weft::variable<"w", float>(2_k);
  CHECK_FAILS(session.run(weft::global_variables_initializer(longer)),
              "\"w\" is already in this session as float32[], not float32[2]");
  CHECK_FAILS(session.run(other), "another initializer");
  CHECK(float(session.run(w)) == 1);
  CHECK_FAILS(tested_session({.threads = -1}), "threads");
}

TEST_CASE("results take the form of the fetches") {
  constexpr auto x = weft::placeholder<"x", float, 100>;
  tested_session session;
  auto t = counting(tensor<float, 100>{});
  const auto [pair, stored] = session.run(
      weft::fetch(weft::fetch(weft::reduce_max(x), x), weft::into(t, weft::strided_slice<weft::every<-1>>(x))), x = t);
  static_assert(std::is_same_v<decltype(stored), const weft::done>);
  CHECK(values{std::get<0>(pair), std::get<1>(pair)(1), t(1), t(99)} == values{99, 1, 98, 0});
}
