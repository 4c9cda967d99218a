// The kinds of things that operations take.
#pragma once

#include <cstdint>
#include <type_traits>
#include <weft/core/invalid.hpp>

namespace weft {
namespace detail {

// The base of tensors, views and lazy expressions.
struct concrete_tag {};

enum class operand_kind : std::uint8_t { foreign, refused, node, literal, scalar, concrete };

template <class A> inline constexpr operand_kind kind_of = std::is_arithmetic_v<A> ? operand_kind::scalar
                                                           : std::is_convertible_v<A*, concrete_tag*>
                                                               ? operand_kind::concrete
                                                               : operand_kind::foreign;
// What was refused might have been of any kind, so it is both symbolic and concrete.
template <> inline constexpr operand_kind kind_of<invalid> = operand_kind::refused;

// Compared as integers: == on enumerators would consider weft's own operator, whose constraints lead back here.
template <class A, operand_kind Kind> inline constexpr bool is_kind =
    static_cast<int>(kind_of<std::remove_cvref_t<A>>) == static_cast<int>(Kind);

}  // namespace detail

// Anything that an operation takes, plain numbers included.
template <class A>
concept operand = !detail::is_kind<A, detail::operand_kind::foreign>;

// An operand that is not a plain number.
template <class A>
concept tensor_operand = operand<A> && !detail::is_kind<A, detail::operand_kind::scalar>;

// A node or a literal.
template <class A>
concept symbolic = tensor_operand<A> && !detail::is_kind<A, detail::operand_kind::concrete>;

// A tensor, a view or a lazy expression.
template <class A>
concept concrete =
    detail::is_kind<A, detail::operand_kind::concrete> || detail::is_kind<A, detail::operand_kind::refused>;

}  // namespace weft
