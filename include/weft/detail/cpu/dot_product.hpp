// A gemm with one column, as a dot product for each row. One chain of multiply-adds would leave all lanes but one
// empty, and wait for each in turn. The order of summation does not depend on the number of rows.
#pragma once

#include <weft/detail/cpu/known_tail.hpp>
#include <weft/detail/plan/step_sizes.hpp>

namespace weft::detail::cpu_backend {

// For operands that have the type of the sums.
constexpr bool sums_in_lanes(index_t n, const plan::gemm_axes<index_t>& axes) {
  const auto is_contiguous = [](const plan::operand_axis<index_t>& axis) {
    return axis.modes == 1 && axis.stride(0) == 1;
  };
  return n == 1 && is_contiguous(axes.a_k) && is_contiguous(axes.b_k);
}

// If Static, k is a constant.
template <class T, class Arch, bool Static> class dot_product {
  using simd_ops = simd<T, Arch>;
  using vector = typename simd_ops::vector;
  static constexpr index_t lanes = simd_ops::lanes;

 public:
  // The sum is in lane 0.
  WEFT_DETAIL_INLINE static vector of(const T* a, const T* b, index_t k) { return halved(in_lanes(a, b, k), k); }

  // Element i goes to lane i % lanes of one of four accumulators, which take turns.
  WEFT_DETAIL_INLINE static vector in_lanes(const T* a, const T* b, index_t k) {
    vector first{}, second{}, third{}, fourth{};
    index_t at = 0;
    for (; at + 4 * lanes <= k; at += 4 * lanes) {
      first = add_some(first, a, b, at, lanes);
      second = add_some(second, a, b, at + lanes, lanes);
      third = add_some(third, a, b, at + 2 * lanes, lanes);
      fourth = add_some(fourth, a, b, at + 3 * lanes, lanes);
    }
    if (at < k) {
      first = add_some(first, a, b, at, k - at);
      second = add_some(second, a, b, at + lanes, k - at - lanes);
      third = add_some(third, a, b, at + 2 * lanes, k - at - 2 * lanes);
      fourth = add_some(fourth, a, b, at + 3 * lanes, k - at - 3 * lanes);
    }
    if (k > lanes) first += second;
    if (k > 2 * lanes) first += third + fourth;
    return first;
  }

  // Adds the upper half of the lanes to the lower, and so on. Those from k on hold nothing.
  template <int Distance = lanes / 2> WEFT_DETAIL_INLINE static vector halved(vector x, [[maybe_unused]] index_t k) {
    if constexpr (Distance == 0) {
      return x;
    } else {
      if (k > Distance) x += simd_ops::template shuffled<butterfly<Distance>>(x, x);
      return halved<Distance / 2>(x, k);
    }
  }

 private:
  // Adds the products of up to `count` elements.
  WEFT_DETAIL_INLINE static vector add_some(vector sum, const T* a, const T* b, index_t at, index_t count) {
    if (count <= 0) return sum;
    if (count >= lanes) return simd_ops::add_product(sum, simd_ops::load(a + at), simd_ops::load(b + at));
    return simd_ops::add_product(sum, load_tail(a + at, static_cast<int>(count)),
                                 load_tail(b + at, static_cast<int>(count)));
  }

  WEFT_DETAIL_INLINE static vector load_tail(const T* from, int count) {
    if constexpr (Static) {
      return vector_prefix<T, lanes, Arch>::load(from, count);
    } else {
      return simd_ops::load_first(from, count);
    }
  }
};

}  // namespace weft::detail::cpu_backend
