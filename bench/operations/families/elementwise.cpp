// Arithmetic with broadcasts, casts, elementary functions and activations.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  constexpr auto matrix = real<1000, 1000>;
  constexpr auto bytes = as<std::uint8_t>(ids<100, 1000, 1000>);
  constexpr auto halves = as<weft::float16>(matrix);

  constexpr auto multiply = [](auto a, auto b) { return a * b; };
  add(cases, "multiply", multiply, real<300000, 3>, real<3>);
  add_both(cases, "multiply", multiply, real<100000, 10>, real<100000, 1>);
  add(cases, "multiply", multiply, halves, halves);
  add(cases, "add", [](auto a, auto b) { return a + b; }, bytes, bytes);
  add(cases, "and", [](auto a, auto b) { return a && b; }, mask<1000, 1000>, mask<1000, 1000>);
  add(cases, "where", [](auto p, auto a, auto b) { return weft::where(p, a, b); }, mask<1000, 1000>, matrix, matrix);
  add(cases, "floordiv", [](auto a) { return weft::floordiv(a, 7_k); }, ids<100000, 250000>);
  add(cases, "floormod", [](auto a) { return a % 7_k; }, as<std::int64_t>(ids<100000, 250000>));
  add(cases, "floormod", [](auto a) { return a % 7_k; }, real<250000>);

  add(cases, "to_float16", [](auto x) { return weft::cast<weft::float16>(x); }, matrix);
  add(cases, "to_bfloat16", [](auto x) { return weft::cast<weft::bfloat16>(x); }, matrix);
  add(cases, "to_int64", [](auto x) { return weft::cast<std::int64_t>(x); }, real<500000>);
  constexpr auto to_float = [](auto x) { return weft::cast<float>(x); };
  add(cases, "to_float", to_float, bytes);
  add(cases, "to_float", to_float, halves);

  constexpr auto x = real<250000>, above_zero = positive<250000>;
  constexpr auto wide = as<double>(real<100000>), wide_above_zero = as<double>(positive<100000>);
  constexpr auto pow = [](auto a, auto b) { return weft::pow(a, b); };
  add(cases, "pow", pow, above_zero, x);
  add_both(cases, "pow", pow, above_zero, x);
  add(cases, "pow", pow, wide_above_zero, wide);
  add(cases, "pow", pow, ids<10, 250000>, ids<8, 250000>);
  add(cases, "pow_minus_half", [](auto a) { return weft::pow(a, -0.5_k); }, above_zero);
  constexpr auto exp = [](auto a) { return weft::exp(a); };
  add(cases, "exp", exp, x);
  add(cases, "exp", exp, wide);
  constexpr auto log = [](auto a) { return weft::log(a); };
  add(cases, "log", log, above_zero);
  add(cases, "log", log, wide_above_zero);
  add(cases, "log1p", [](auto a) { return weft::log1p(a); }, above_zero);
  add(cases, "rsqrt", [](auto a) { return weft::rsqrt(a); }, above_zero);
  constexpr auto sin = [](auto a) { return weft::sin(a); };
  add(cases, "sin", sin, as<float>(ids<10000, 250000>));
  add(cases, "sin", sin, wide);
  add(cases, "tanh", [](auto a) { return weft::tanh(a); }, wide);
  add(cases, "erf", [](auto a) { return weft::erf(a); }, wide);

  add_both(cases, "gelu", [](auto a) { return nn::gelu(a); }, x);
  add_both(cases, "elu", [](auto a) { return nn::elu(a); }, x);
  add_both(cases, "softplus", [](auto a) { return nn::softplus(a); }, x);
}
