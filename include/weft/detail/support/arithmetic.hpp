// Small arithmetic helpers. Device code cannot call the standard library's, and compilers evaluate these sooner.
#pragma once

#include <weft/detail/support/macros.hpp>

namespace weft::detail {

// The index of no item.
inline constexpr int none = -1;

constexpr int length_of(const auto& range) { return static_cast<int>(range.size()); }

template <class T> WEFT_HOST_DEVICE constexpr T max(T a, T b) { return a < b ? b : a; }
template <class T> WEFT_HOST_DEVICE constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> WEFT_HOST_DEVICE constexpr T divide_up(T a, T b) { return (a + b - 1) / b; }
template <class T> WEFT_HOST_DEVICE constexpr T round_up(T a, T multiple) { return divide_up(a, multiple) * multiple; }

}  // namespace weft::detail
