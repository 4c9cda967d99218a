// Tensors as lists of doubles, for comparing and printing.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <ostream>
#include <random>
#include <string>
#include <type_traits>
#include <vector>
#include <weft/weft.hpp>

// Tests that use this run on each back end: on the CPU, in the simulator, and on a GPU.
#ifdef TEST_CUDA
using tested_backend = weft::cuda;
#else
using tested_backend = weft::cpu;
#endif
using tested_session = weft::session<tested_backend>;

inline constexpr float inf = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

// Equal if each pair is within the larger tolerance, relative or absolute. NaN equals NaN.
struct values {
  std::vector<double> items;
  double tolerance = 0;

  values() = default;
  values(std::initializer_list<double> list) : items(list) {}
  explicit values(std::vector<double> list, double within = 0) : items(std::move(list)), tolerance(within) {}

  [[nodiscard]] values within(double error) const { return values(items, error); }

  friend bool operator==(const values& a, const values& b) {
    const double tolerance = std::max(a.tolerance, b.tolerance);
    return std::equal(a.items.begin(), a.items.end(), b.items.begin(), b.items.end(), [&](double x, double y) {
      return x == y || (std::isnan(x) && std::isnan(y)) ||
             (std::isfinite(y) && std::abs(x - y) <= tolerance * std::max(1.0, std::abs(y)));
    });
  }

  friend std::ostream& operator<<(std::ostream& out, const values& v) {
    out.precision(10);
    for (std::size_t i = 0; i < v.items.size() && i < 40; ++i) out << v.items[i] << ' ';
    return out << "(" << v.items.size() << " values)";
  }
};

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

#define CHECK_FAILS(expression, words) CHECK_THROWS_WITH_AS(expression, doctest::Contains(words), weft::error)
