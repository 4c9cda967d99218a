// The compile errors that operations share.
#pragma once
#pragma GCC system_header  // see core/detail/diagnose.hpp

#include <cstdint>
#include <initializer_list>
#include <weft/core/detail/diagnose.hpp>

namespace weft::detail {

// Each has its message in the macros below.
enum class diagnostic : std::uint8_t {
  ok,
  already_reported,  // an operand is `invalid`, so the error is already reported
  no_value,
  plain_scalar,
  mixed_kinds,
  mixed_types,
  needs_numeric,
  needs_signed,
  needs_floating,
  needs_integer,
  needs_boolean,
  literal_misfit,
  broadcast,
  needs_variable,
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

// Whether WEFT_DETAIL_NAMED_MAP's `report` handles it. `report_shapes` has the rest.
constexpr bool is_elementwise(diagnostic problem) {
  for (const diagnostic handled :
       {diagnostic::already_reported, diagnostic::no_value, diagnostic::plain_scalar, diagnostic::mixed_kinds,
        diagnostic::mixed_types, diagnostic::needs_numeric, diagnostic::needs_signed, diagnostic::needs_floating,
        diagnostic::needs_integer, diagnostic::needs_boolean, diagnostic::literal_misfit, diagnostic::broadcast}) {
    if (problem == handled) return true;
  }
  return false;
}

// A static_assert takes only a literal, so each operation gets its own copy of the messages. They are written out,
// since Clang quotes each macro that an error passes through.

// For element-wise operations, which need no other messages. Every program parses each copy.
#define WEFT_DETAIL_NAMED_MAP(operation)                                                                         \
  static constexpr const char* name = operation;                                                                 \
  template <diagnostic F, class S> static constexpr WEFT_DETAIL_AT_ONCE report() {                               \
    if constexpr (F == diagnostic::no_value)                                                                     \
      static_assert(accepted<S>, "weft: " operation ": an operand has effects but no value");                    \
    if constexpr (F == diagnostic::plain_scalar)                                                                 \
      static_assert(accepted<S>, "weft: " operation                                                              \
                                 ": a graph is a type, so it cannot hold a plain number; write 0.5_k or "        \
                                 "constant<0.5>, or feed a placeholder");                                        \
    if constexpr (F == diagnostic::mixed_kinds)                                                                  \
      static_assert(accepted<S>,                                                                                 \
                    "weft: " operation                                                                           \
                    ": a concrete tensor cannot meet a placeholder or a variable; feed it to a placeholder");    \
    if constexpr (F == diagnostic::mixed_types)                                                                  \
      static_assert(accepted<S>, "weft: " operation ": element types must be equal; convert one with cast");     \
    if constexpr (F == diagnostic::needs_numeric)                                                                \
      static_assert(accepted<S>, "weft: " operation ": needs numbers, not bool; convert with cast");             \
    if constexpr (F == diagnostic::needs_signed)                                                                 \
      static_assert(accepted<S>, "weft: " operation ": needs a signed element type; convert with cast");         \
    if constexpr (F == diagnostic::needs_floating)                                                               \
      static_assert(accepted<S>, "weft: " operation ": needs a floating-point element type; convert with cast"); \
    if constexpr (F == diagnostic::needs_integer)                                                                \
      static_assert(accepted<S>, "weft: " operation ": needs an integer element type");                          \
    if constexpr (F == diagnostic::needs_boolean)                                                                \
      static_assert(accepted<S>, "weft: " operation ": needs the element type bool");                            \
    if constexpr (F == diagnostic::literal_misfit)                                                               \
      static_assert(accepted<S>, "weft: " operation ": the number does not fit the tensor's element type");      \
    if constexpr (F == diagnostic::broadcast)                                                                    \
      static_assert(accepted<S>, "weft: " operation ": shapes must broadcast: from the last axis, equal or 1");  \
  }

// For all other operations.
#define WEFT_DETAIL_NAMED(operation)                                                                                \
  WEFT_DETAIL_NAMED_MAP(operation)                                                                                  \
  template <diagnostic F, class S> static constexpr WEFT_DETAIL_AT_ONCE report_shapes() {                           \
    if constexpr (F == diagnostic::needs_variable)                                                                  \
      static_assert(accepted<S>, "weft: " operation ": the first operand must be a variable");                      \
    if constexpr (F == diagnostic::unequal_shapes)                                                                  \
      static_assert(accepted<S>, "weft: " operation ": shapes must be equal");                                      \
    if constexpr (F == diagnostic::unequal_other_axes)                                                              \
      static_assert(accepted<S>, "weft: " operation ": shapes must be equal on every other axis");                  \
    if constexpr (F == diagnostic::axis)                                                                            \
      static_assert(accepted<S>, "weft: " operation ": each axis must be in [-rank, rank) and appear once");        \
    if constexpr (F == diagnostic::empty_axis)                                                                      \
      static_assert(accepted<S>, "weft: " operation ": the axis must not be empty");                                \
    if constexpr (F == diagnostic::empty_list)                                                                      \
      static_assert(accepted<S>, "weft: " operation ": needs at least one tensor");                                 \
    if constexpr (F == diagnostic::needs_symbolic)                                                                  \
      static_assert(accepted<S>, "weft: " operation ": the function must return symbolic tensors");                 \
    if constexpr (F == diagnostic::state_changes)                                                                   \
      static_assert(accepted<S>, "weft: " operation ": the state must keep its nesting, element types and shapes"); \
    if constexpr (F == diagnostic::rank)                                                                            \
      static_assert(accepted<S>, "weft: " operation ": an operand has the wrong rank");                             \
    if constexpr (F == diagnostic::coordinates)                                                                     \
      static_assert(accepted<S>,                                                                                    \
                    "weft: " operation ": the last axis of the indices must be static, and at most the rank");      \
    if constexpr (F == diagnostic::prefix)                                                                          \
      static_assert(accepted<S>, "weft: " operation ": the second operand must have the first axes of the first");  \
    if constexpr (F == diagnostic::unequal_paired_axes)                                                             \
      static_assert(accepted<S>, "weft: " operation ": axes that are paired must be equal");                        \
    if constexpr (F == diagnostic::not_square)                                                                      \
      static_assert(accepted<S>, "weft: " operation ": the last two axes must be equal");                           \
    if constexpr (F == diagnostic::window_settings)                                                                 \
      static_assert(accepted<S>, "weft: " operation                                                                 \
                                 ": sizes, strides and dilations must be positive, and one or one for each axis");  \
    if constexpr (F == diagnostic::window_too_large)                                                                \
      static_assert(accepted<S>, "weft: " operation ": without padding, the window must fit in the input");         \
    if constexpr (F == diagnostic::needs_static)                                                                    \
      static_assert(accepted<S>,                                                                                    \
                    "weft: " operation ": the axes that size its variables or its window must be static");          \
    if constexpr (F == diagnostic::channels)                                                                        \
      static_assert(accepted<S>, "weft: " operation ": the operands must agree on the number of channels");         \
    if constexpr (F == diagnostic::output_size)                                                                     \
      static_assert(accepted<S>, "weft: " operation                                                                 \
                                 ": needs an output size for each spatial axis, which convolves to the input's");   \
    if constexpr (F == diagnostic::weights)                                                                         \
      static_assert(accepted<S>, "weft: " operation                                                                 \
                                 ": the weights must be a scalar, or have the values' rank and broadcast to them"); \
    if constexpr (F == diagnostic::lengths)                                                                         \
      static_assert(accepted<S>, "weft: " operation ": needs one integer length for each sequence");                \
    if constexpr (F == diagnostic::unequal_lengths)                                                                 \
      static_assert(accepted<S>, "weft: " operation ": the first axes must be equal");                              \
  }

}  // namespace weft::detail
