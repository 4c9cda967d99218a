/// @file
/// Element-wise operations on the bits of integers.
#pragma once

#include <weft/ops/elementwise/detail/map.hpp>

namespace weft {
namespace detail {

template <class Op> struct bitwise_op : elementwise<Op> {
  static constexpr domain accepts = domain::integer;
};

struct bitwise_and_op : bitwise_op<bitwise_and_op> {
  WEFT_DETAIL_NAMED_MAP("bitwise_and")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a & b; }
};

struct bitwise_or_op : bitwise_op<bitwise_or_op> {
  WEFT_DETAIL_NAMED_MAP("bitwise_or")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a | b; }
};

struct bitwise_xor_op : bitwise_op<bitwise_xor_op> {
  WEFT_DETAIL_NAMED_MAP("bitwise_xor")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a ^ b; }
};

struct invert_op : bitwise_op<invert_op> {
  WEFT_DETAIL_NAMED_MAP("invert")
  template <class P> WEFT_DETAIL_APPLY(P x) { return x ^ P(static_cast<typename P::value_type>(-1)); }
};

template <class P> WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE P shift_distance(P bits) {
  using T = typename P::value_type;
  return least(greatest(bits, P(0)), P(T{8 * sizeof(T) - 1}));
}

struct left_shift_op : bitwise_op<left_shift_op> {
  WEFT_DETAIL_NAMED_MAP("left_shift")
  WEFT_DETAIL_APPLY(auto x, auto bits) { return left_shifted(x, shift_distance(bits)); }
};

struct right_shift_op : bitwise_op<right_shift_op> {
  WEFT_DETAIL_NAMED_MAP("right_shift")
  WEFT_DETAIL_APPLY(auto x, auto bits) { return right_shifted(x, shift_distance(bits)); }
};

}  // namespace detail

namespace bitwise {

/// Gives the bitwise AND.
/// @param a,b integers of one element type, whose shapes broadcast
/// @refuses floating point, `bool`
WEFT_DETAIL_BINARY(bitwise_and, bitwise_and_op)

/// Gives the bitwise OR.
/// @param a,b integers of one element type, whose shapes broadcast
/// @refuses floating point, `bool`
WEFT_DETAIL_BINARY(bitwise_or, bitwise_or_op)

/// Gives the bitwise exclusive OR.
/// @param a,b integers of one element type, whose shapes broadcast
/// @refuses floating point, `bool`
WEFT_DETAIL_BINARY(bitwise_xor, bitwise_xor_op)

/// Flips every bit.
/// @param x integers
/// @refuses floating point, `bool`
WEFT_DETAIL_UNARY(invert, invert_op)

/// Shifts `a` left by `b` bits. The distance is clamped to [0, width - 1].
/// @param a,b integers of one element type, whose shapes broadcast
/// @refuses floating point, `bool`
WEFT_DETAIL_BINARY(left_shift, left_shift_op)

/// Shifts `a` right by `b` bits, and keeps its sign. The distance is clamped to [0, width - 1].
/// @param a,b integers of one element type, whose shapes broadcast
/// @refuses floating point, `bool`
WEFT_DETAIL_BINARY(right_shift, right_shift_op)

}  // namespace bitwise
}  // namespace weft
