// clang-format off
// Whole programs with one mistake, whose result is then used in every ordinary way. They are compiled as a user would,
// with no precompiled header and with source lines quoted. Otherwise the form is that of cases.cpp.
#include <weft/io.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>
#include <span>
#include <string>
#include <tuple>
#include <vector>

using namespace weft::literals;
using weft::tensor;

inline constexpr auto length = weft::dim<"length", weft::up_to<8>>;
inline constexpr auto x = weft::placeholder<"pixels", float, length, 3>;
inline constexpr auto again = weft::placeholder<"again", float, length, 4>;
using scores = tensor<float, length, 4>;

constexpr auto model(auto input) {
  const auto hidden = weft::layers::dense<4>(weft::scope<"hidden">, input);
#if defined(case_whole_broadcast)  // weft: add: shapes must broadcast | "length"
  return hidden + input;
#elif defined(case_whole_layer)  // weft: dense: the axes that size its variables | "head" | "length"
  return weft::layers::dense<4>(weft::scope<"head">, weft::transpose(hidden));
#else
  return weft::tanh(hidden);
#endif
}

inline float by_reference(const scores& given) { return given(0, 0); }
inline float by_value(scores given) { return given(0, 0); }
inline float by_view(weft::tensor_view<const float, length, 4> given) { return given(0, 0); }
inline float by_span(std::span<const float> given) { return given[0]; }
float by_concept(const weft::concrete auto& given) { return weft::eval(weft::reduce_sum(given)); }

template <class T, auto... Extents> T by_template(const tensor<T, Extents...>& given) {
  tensor<T, Extents...> copy = given;
  copy *= 2;
  return copy(0, 1) + static_cast<T>(copy.extent(-1) + copy.rank);
}

float use_tensor(auto& result) {
  float total = result(0, 1) + *result.data() + static_cast<float>(result.size());
  for (const float score : result) total += score;
  total += std::accumulate(result.begin(), result.end(), 0.0F) + *std::ranges::max_element(result);
  result(0, 0) = std::max(result(0, 1), 1.0F);
  result += 1;
  const scores copied = result;
  scores assigned(result);
  assigned = result * copied;
  weft::io::save_npy("result.npy", result);
  weft::io::save_npz("result.npz", {{"result", result}, {"twice", result * 2}});
  return total + by_reference(result) + by_value(result) + by_view(result) + by_span(result) + by_concept(result) + by_template(result);
}

double use_scalar(const auto& loss) {
  std::cout << loss << std::to_string(loss) << '\n';
  double total = loss;
  total += loss;
  const float rounded = loss;
  return loss < 0.5F || std::isnan(loss) ? total + std::sqrt(loss) + rounded : static_cast<int>(loss);
}

double program(weft::session<>& session, const tensor<float, length, 3>& given) {
  constexpr auto y = model(x);
  constexpr auto loss = weft::reduce_mean(weft::square(y + weft::zeros<float, weft::dim_of<decltype(y), 1>>()));
  constexpr auto step = weft::train::sgd(0.1_k).minimize(loss);
  session.run(weft::global_variables_initializer(step));
#if defined(case_whole_missing_feed)  // weft: run: a placeholder is not fed | "pixels"
  auto result = session.run(y);
#elif defined(case_whole_concrete)  // weft: matmul: the left operand needs as many columns | "length"
  auto result = weft::eval(weft::matmul(given, tensor<float, 4, 4>()));
#else
  auto result = session.run(y, x = given);
#endif
  session.run(weft::into(result, again * 2_k), again = result);
  const auto [slope, value, done] = session.run(weft::fetch(weft::gradient(loss, x), loss, step), x = given);
  const auto [best, places] = weft::top_k<2>(result);
  const auto [clipped, norm] = weft::clip_by_global_norm(weft::train::compute_gradients(loss), 1_k);
  std::cout << weft::explain(norm) << slope(0, 0) << weft::eval(best)(0, 0);
  return use_tensor(result) + use_scalar(value);
}
