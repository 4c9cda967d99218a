// Tensors as lists of doubles, for comparing and printing.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <vector>
#include <weft/weft.hpp>

#include "value_list.hpp"

// Tests that use this run on each back end: on the CPU, in the simulator, and on a GPU.
#ifdef TEST_CUDA
using tested_backend = weft::cuda;
#else
using tested_backend = weft::cpu;
#endif
using tested_session = weft::session<tested_backend>;

inline constexpr float inf = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

template <class X> values flat(const X& x) {
  if constexpr (requires { x.data(); }) {
    return values(std::vector<double>(x.data(), x.data() + x.size()));
  } else {
    return flat(weft::eval(x));
  }
}

template <class Shape, class E> constexpr bool has_shape(const E&) { return std::is_same_v<weft::shape_of<E>, Shape>; }

template <class Tensor> Tensor uniformly_filled(Tensor t, unsigned seed, double low = -1, double high = 1) {
  std::mt19937 random(seed);
  for (auto& x : t)
    x = static_cast<weft::dtype_of<Tensor>>(low + (high - low) * (static_cast<double>(random()) / 0x1p32));
  return t;
}

template <class Tensor> Tensor counting(Tensor t) {
  weft::dtype_of<Tensor> next = 0;
  for (auto& x : t) x = next++;
  return t;
}

#define CHECK_FAILS(expression, words) CHECK_THROWS_WITH_AS((void)(expression), doctest::Contains(words), weft::error)
