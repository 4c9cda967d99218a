// Programs that between them take each path through the GPU's kernels, and what compares them with the CPU.
#pragma once

#include <cstdint>
#include <tuple>

#include "support/values.hpp"

namespace programs {

using namespace weft::literals;
using weft::placeholder, weft::tensor;

inline constexpr auto n = weft::dim<"n", weft::up_to<70'000>>;
inline constexpr auto m = weft::dim<"m", weft::up_to<20'000>>;

inline values joined(const auto& results) {
  values all;
  std::apply([&](const auto&... t) { (all.items.insert(all.items.end(), t.begin(), t.end()), ...); }, results);
  return all;
}

struct outcome {
  values on_gpu, on_cpu;
};

// The CPU's kernels share no code with the GPU's, and are themselves tested against TensorFlow and plain loops.
template <class... Fetched>
outcome on_both(const std::tuple<Fetched...>& fetches, double tolerance, const auto&... feeds) {
  return {joined(weft::session<weft::cuda>().run(fetches, feeds...)),
          joined(weft::session<>({.threads = 1}).run(fetches, feeds...)).within(tolerance)};
}

template <class T, auto... E> tensor<T, E...> noise(unsigned seed, auto... sizes) {
  return uniformly_filled(tensor<T, E...>(sizes...), seed);
}

inline constexpr auto few = weft::dim<"few", weft::up_to<600>>;

inline outcome row_passes(int rows, int length) {
  constexpr auto x = placeholder<"x", double, few, m>;
  constexpr auto centred = x - weft::reduce_mean<weft::keepdims, 1>(x);
  return on_both(std::tuple(weft::nn::softmax(weft::tanh(centred) * 3_k)), 1e-12,
                 x = noise<double, few, m>(1, rows, length));
}

// One kernel reads a value for each row, and replaces it.
inline outcome replaced_row_values(int length) {
  constexpr auto x = placeholder<"x", double, 3, few>;
  constexpr auto scale = weft::variable<"scale", double, 3>(weft::ones_initializer);
  constexpr auto both = weft::fetch(weft::reduce_sum<0>(x * weft::expand_dims<1>(weft::assign(scale, scale * 2_k))));
  static_assert(weft::kernel_count(both) == 1);
  const auto results = [&](auto session) {
    session.run(weft::global_variables_initializer(scale));
    return joined(session.run(both, x = noise<double, 3, few>(1, length)));
  };
  return {results(weft::session<weft::cuda>()), results(weft::session<>({.threads = 1})).within(1e-12)};
}

inline outcome long_sums(int rows, int length) {
  constexpr auto three = weft::dim<"three", weft::up_to<3>>;
  constexpr auto x = placeholder<"x", double, three, n>;
  return on_both(std::tuple(weft::reduce_mean<1>(x), weft::reduce_max(x)), 1e-12,
                 x = noise<double, three, n>(2, rows, length));
}

inline outcome column_sums(int rows, int length) {
  constexpr auto x = placeholder<"x", double, 2, m, few>;
  return on_both(std::tuple(weft::reduce_sum<1>(x * x), weft::reduce_min<1>(x)), 1e-11,
                 x = noise<double, 2, m, few>(3, rows, length));
}

inline outcome gemm(int rows, int k, int columns) {
  constexpr auto wide = weft::dim<"wide", weft::up_to<300>>;
  constexpr auto a = placeholder<"a", double, few, m>;
  constexpr auto b = placeholder<"b", double, m, wide>;
  constexpr auto scale = placeholder<"scale", double>;
  return on_both(std::tuple(weft::tanh(weft::matmul(a, b) * weft::exp(scale))), 1e-11,
                 a = noise<double, few, m>(4, rows, k), b = noise<double, m, wide>(5, k, columns), scale = -2.0);
}

inline outcome sorted(int length) {
  constexpr auto x = placeholder<"x", float, 3, few>;
  return on_both(std::tuple(weft::argsort(weft::round(x * 20_k)), weft::cumsum<1>(weft::round(x * 9_k))), 0,
                 x = noise<float, 3, few>(6, length));
}

namespace attention {

inline constexpr auto heads = weft::dim<"heads", weft::up_to<600>>;
inline constexpr auto query_dim = weft::dim<"asked", weft::up_to<140>>;
inline constexpr auto key_dim = weft::dim<"known", weft::up_to<1'100>>;
inline constexpr auto q = placeholder<"q", float, heads, query_dim, 6>;
inline constexpr auto k = placeholder<"k", float, heads, key_dim, 6>;
inline constexpr auto v = placeholder<"v", float, heads, key_dim, 70>;
inline constexpr auto mask = placeholder<"mask", float, query_dim, key_dim>;
inline constexpr auto result =
    weft::matmul(weft::nn::softmax(weft::matmul(q, weft::matrix_transpose(k)) * 0.5_k + mask), v);

inline outcome of(int batches, int queries, int keys) {
  return on_both(std::tuple(result), 1e-5, q = noise<float, heads, query_dim, 6>(7, batches, queries),
                 k = noise<float, heads, key_dim, 6>(8, batches, keys),
                 v = noise<float, heads, key_dim, 70>(9, batches, keys),
                 mask = noise<float, query_dim, key_dim>(10, queries, keys));
}

}  // namespace attention

}  // namespace programs

#define CHECK_AGREES(...)                                    \
  do {                                                       \
    const programs::outcome both = __VA_ARGS__;              \
    CHECK_MESSAGE(both.on_gpu == both.on_cpu, #__VA_ARGS__); \
  } while (false)
