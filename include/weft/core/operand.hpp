/// @file
/// Concepts for the things that operations take.
#pragma once

#include <cstdint>
#include <type_traits>
#include <weft/core/detail/invalid.hpp>

namespace weft {
namespace detail {

// The base of tensors, views and lazy expressions.
struct concrete_tag {};

enum class operand_kind : std::uint8_t {
  unrelated,  // no operand at all
  diagnosed,  // `invalid`: the result of an operation that gave a diagnostic
  node,
  literal,
  scalar,  // a plain C++ number
  concrete,
};

template <class A> inline constexpr operand_kind kind_of = std::is_arithmetic_v<A> ? operand_kind::scalar
                                                           : std::is_convertible_v<A*, concrete_tag*>
                                                               ? operand_kind::concrete
                                                               : operand_kind::unrelated;
// `invalid` may stand for a result of any kind, so it is both symbolic and concrete.
template <> inline constexpr operand_kind kind_of<invalid> = operand_kind::diagnosed;

// Compared as integers: == on enumerators would consider weft's own operator, whose constraints lead back here.
template <class A, operand_kind Kind> inline constexpr bool is_kind =
    static_cast<int>(kind_of<std::remove_cvref_t<A>>) == static_cast<int>(Kind);

}  // namespace detail

/// Anything that an operation takes, plain numbers included.
template <class A>
concept operand = !detail::is_kind<A, detail::operand_kind::unrelated>;

/// An operand that is not a plain number.
template <class A>
concept tensor_operand = operand<A> && !detail::is_kind<A, detail::operand_kind::scalar>;

/// A node of a graph (an `expr`) or a literal. It holds no data: its type says all.
template <class A>
concept symbolic = tensor_operand<A> && !detail::is_kind<A, detail::operand_kind::concrete>;

/// An operand that has data: a tensor, a view, or a lazy expression of them.
template <class A>
concept concrete =
    detail::is_kind<A, detail::operand_kind::concrete> || detail::is_kind<A, detail::operand_kind::diagnosed>;

}  // namespace weft
