// The compile errors that operations share.
#pragma once

#include <cstdint>
#include <weft/shape/refuse.hpp>

namespace weft::detail {

// The mistakes that any operation can meet.
enum class fault : std::uint8_t {
  ok,
  passed_on,
  no_value,
  plain_scalar,
  mixed_kinds,
  mixed_types,
  needs_numeric,
  needs_signed,
  needs_floating,
  needs_integer,
  needs_boolean,
  needs_variable,
  literal_misfit,
  broadcast,
  unequal_shapes,
  unequal_other_axes,
  axis,
  empty_axis,
  empty_list,
  needs_symbolic,
  state_changes,
  unequal_lengths,
  rank,
  coordinates,
  prefix,
  unequal_paired_axes,
  not_square,
  window_settings,
  window_too_large,
  needs_static,
  channels,
  output_size,
  weights,
  lengths,
};

#define WEFT_DETAIL_FAULT(code, message) \
  else if constexpr (F == fault::code) static_assert(accepted<S>, "weft: " message);

#define WEFT_DETAIL_OPERAND_FAULTS(operation)                                                                          \
  WEFT_DETAIL_FAULT(no_value, operation ": an operand has effects but no value")                                       \
  WEFT_DETAIL_FAULT(                                                                                                   \
      plain_scalar, operation                                                                                          \
      ": a graph is a type, so it cannot hold a plain number; write 0.5_k or constant<0.5>, or feed a placeholder")    \
  WEFT_DETAIL_FAULT(mixed_kinds,                                                                                       \
                    operation ": a concrete tensor cannot meet a placeholder or a variable; feed it to a placeholder") \
  WEFT_DETAIL_FAULT(mixed_types, operation ": element types must be equal; convert one with cast")                     \
  WEFT_DETAIL_FAULT(needs_numeric, operation ": needs numbers, not bool; convert with cast")                           \
  WEFT_DETAIL_FAULT(needs_signed, operation ": needs a signed element type; convert with cast")                        \
  WEFT_DETAIL_FAULT(needs_floating, operation ": needs a floating-point element type; convert with cast")              \
  WEFT_DETAIL_FAULT(needs_integer, operation ": needs an integer element type")                                        \
  WEFT_DETAIL_FAULT(needs_boolean, operation ": needs the element type bool")                                          \
  WEFT_DETAIL_FAULT(literal_misfit, operation ": the number does not fit the tensor's element type")                   \
  WEFT_DETAIL_FAULT(broadcast, operation ": shapes must broadcast: from the last axis, equal or 1")

#define WEFT_DETAIL_SHAPE_FAULTS(operation)                                                                       \
  WEFT_DETAIL_FAULT(needs_variable, operation ": the first operand must be a variable")                           \
  WEFT_DETAIL_FAULT(unequal_shapes, operation ": shapes must be equal")                                           \
  WEFT_DETAIL_FAULT(unequal_other_axes, operation ": shapes must be equal on every other axis")                   \
  WEFT_DETAIL_FAULT(axis, operation ": each axis must be in [-rank, rank) and appear once")                       \
  WEFT_DETAIL_FAULT(empty_axis, operation ": the axis must not be empty")                                         \
  WEFT_DETAIL_FAULT(empty_list, operation ": needs at least one tensor")                                          \
  WEFT_DETAIL_FAULT(needs_symbolic, operation ": the function must return symbolic tensors")                      \
  WEFT_DETAIL_FAULT(state_changes, operation ": the state must keep its nesting, element types and shapes")       \
  WEFT_DETAIL_FAULT(rank, operation ": an operand has the wrong rank")                                            \
  WEFT_DETAIL_FAULT(coordinates, operation ": the last axis of the indices must be static, and at most the rank") \
  WEFT_DETAIL_FAULT(prefix, operation ": the second operand must have the first axes of the first")               \
  WEFT_DETAIL_FAULT(unequal_paired_axes, operation ": axes that are paired must be equal")                        \
  WEFT_DETAIL_FAULT(not_square, operation ": the last two axes must be equal")                                    \
  WEFT_DETAIL_FAULT(window_settings,                                                                              \
                    operation ": sizes, strides and dilations must be positive, and one or one for each axis")    \
  WEFT_DETAIL_FAULT(window_too_large, operation ": without padding, the window must fit in the input")            \
  WEFT_DETAIL_FAULT(needs_static, operation ": the axes that size its variables or its window must be static")    \
  WEFT_DETAIL_FAULT(channels, operation ": the operands must agree on the number of channels")                    \
  WEFT_DETAIL_FAULT(output_size,                                                                                  \
                    operation ": needs an output size for each spatial axis, which convolves to the input's")     \
  WEFT_DETAIL_FAULT(weights,                                                                                      \
                    operation ": the weights must be a scalar, or have the values' rank and broadcast to them")   \
  WEFT_DETAIL_FAULT(lengths, operation ": needs one integer length for each sequence")                            \
  WEFT_DETAIL_FAULT(unequal_lengths, operation ": the first axes must be equal")

// A static_assert takes only a literal, so each operation gets its own copy of the messages.
#define WEFT_DETAIL_COMPLAINTS(faults)                                                      \
  template <fault F, class S> static constexpr void complain() {                            \
    if constexpr (F == fault::passed_on) {                                                  \
    }                                                                                       \
    faults else static_assert(accepted<S>, "weft: the operands do not suit the operation"); \
  }

#define WEFT_DETAIL_NAMED(operation)             \
  static constexpr const char* name = operation; \
  WEFT_DETAIL_COMPLAINTS(WEFT_DETAIL_OPERAND_FAULTS(operation) WEFT_DETAIL_SHAPE_FAULTS(operation))

// For element-wise operations, which can meet no other faults. Every program parses each copy.
#define WEFT_DETAIL_NAMED_MAP(operation)         \
  static constexpr const char* name = operation; \
  WEFT_DETAIL_COMPLAINTS(WEFT_DETAIL_OPERAND_FAULTS(operation))

}  // namespace weft::detail
