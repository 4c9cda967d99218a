/// @file
/// Writes to variables. Each is an effect, and as a tensor it is the variable's new value.
#pragma once

#include <weft/graph/detail/declaration.hpp>
#include <weft/ops/control/detail/check.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft {
namespace detail {

// What all writes of one kind share. Rule::combine is the element-wise operation on the old value and the operand, or
// void to replace the old value.
template <class Rule> inline constexpr operation any_write = [] {
  operation info{.kind = Rule::kind, .name = Rule::name, .traits = trait::writes | trait::needs_session};
  if constexpr (!std::is_void_v<typename Rule::combine>) {
    info.options = option::additive;
    info.to_apply = &described<typename Rule::combine>::info;
  }
  return info;
}();

template <class Rule, class Declaration> struct write_op {
  static constexpr operation describe() { return on_variable(&any_write<Rule>, &Declaration::info); }
};

template <class Derived, class Combine> struct write_rule : rule {
  using combine = Combine;
  static constexpr bool widens = false;
  static constexpr domain accepts = std::is_void_v<Combine> ? domain::any : domain::numeric;

  // Builds the node without checks. The write takes its effect token from the read `variable`.
  template <class V> static constexpr auto write(V variable, auto... operands) {
    return make<write_op<Derived, declaration_of<V>>, dtype_of<V>, shape_of<V>>(input_of<0>(variable), operands...);
  }

  // A literal fills any shape; a tensor never broadcasts.
  template <class Shape, class X> static constexpr bool fits =
      info_of<X>.kind == op_kind::constant || common_of<Shape, shape_of<X>>::possible;

  template <class Shape> static constexpr auto fitted(auto x) {
    return broadcast_unchecked<Shape>(conform<Derived, Shape>(x));
  }
};

template <class Derived, class Combine> struct assign_rule_base : write_rule<Derived, Combine> {
  static constexpr op_kind kind = op_kind::write;

  template <class V, class X> static constexpr auto build(V variable, X value) {
    if constexpr (!is_variable_node<V>()) {
      return diagnose<Derived, diagnostic::needs_variable, V>();
    } else if constexpr (!Derived::template fits<shape_of<V>, X>) {
      return diagnose<Derived, diagnostic::unequal_shapes, quoted<typename declaration_of<V>::name_type>, shape_of<V>,
                      shape_of<X>>();
    } else {
      return Derived::write(variable, Derived::template fitted<shape_of<V>>(value));
    }
  }
};

template <class Derived, class Combine> struct scatter_rule_base : write_rule<Derived, Combine> {
  static constexpr op_kind kind = op_kind::scatter;
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "index {} is outside [0, {})";

  template <class V, class I> using rows_shape = spliced<shape_of<V>, 0, 1, shape_of<I>>;

  template <class V, class I, class X> static constexpr auto build(V variable, I indices, X rows) {
    if constexpr (!is_variable_node<V>()) {
      return diagnose<Derived, diagnostic::needs_variable, V>();
    } else if constexpr (shape_of<V>::rank == 0) {
      return diagnose<Derived, diagnostic::axis, shape_of<V>>();
    } else if constexpr (!Derived::template fits<rows_shape<V, I>, X>) {
      return diagnose<Derived, diagnostic::unequal_shapes, rows_shape<V, I>, shape_of<X>>();
    } else {
      constexpr auto limit = axis_of<shape_of<V>, 0>();
      const auto checked = with_effects(indices, check_indices<Derived, limit>(indices));
      return Derived::write(variable, checked, Derived::template fitted<rows_shape<V, I>>(rows));
    }
  }
};

struct assign_rule : assign_rule_base<assign_rule, void> {
  WEFT_DETAIL_NAMED("assign")
};
struct assign_add_rule : assign_rule_base<assign_add_rule, add_op> {
  WEFT_DETAIL_NAMED("assign_add")
};
struct assign_sub_rule : assign_rule_base<assign_sub_rule, subtract_op> {
  WEFT_DETAIL_NAMED("assign_sub")
};
struct scatter_update_rule : scatter_rule_base<scatter_update_rule, void> {
  WEFT_DETAIL_NAMED("scatter_update")
};
struct scatter_add_rule : scatter_rule_base<scatter_add_rule, add_op> {
  WEFT_DETAIL_NAMED("scatter_add")
};
struct scatter_sub_rule : scatter_rule_base<scatter_sub_rule, subtract_op> {
  WEFT_DETAIL_NAMED("scatter_sub")
};

}  // namespace detail

/// Replaces a variable's value. The variable need not be initialized.
/// @param variable the variable to write
/// @param value a tensor of its shape and element type, or a literal, which fills it
/// @return an effect, whose value is the variable's new one
/// @refuses a first operand that is no variable, another shape (a tensor never broadcasts), another element type
template <symbolic V, operand X> constexpr auto assign(V variable, X&& value) {
  return detail::call<detail::assign_rule>(variable, static_cast<X&&>(value));
}

/// Adds to a variable.
/// @param variable the variable to write
/// @param value a tensor of its shape and element type, or a literal, which fills it
/// @return an effect, whose value is the variable's new one
/// @refuses a first operand that is no variable, another shape (a tensor never broadcasts), another element type,
///   `bool`
template <symbolic V, operand X> constexpr auto assign_add(V variable, X&& value) {
  return detail::call<detail::assign_add_rule>(variable, static_cast<X&&>(value));
}

/// Subtracts from a variable.
/// @param variable the variable to write
/// @param value a tensor of its shape and element type, or a literal, which fills it
/// @return an effect, whose value is the variable's new one
/// @refuses a first operand that is no variable, another shape (a tensor never broadcasts), another element type,
///   `bool`
template <symbolic V, operand X> constexpr auto assign_sub(V variable, X&& value) {
  return detail::call<detail::assign_sub_rule>(variable, static_cast<X&&>(value));
}

/// Replaces some rows of a variable. Of repeated indices, the last one wins.
/// @param variable [n, row...]
/// @param indices integers, of any shape [i...]
/// @param rows [i..., row...], or a literal
/// @return an effect, whose value is the variable's new one, [n, row...]
/// @refuses a first operand that is no variable or is a scalar, rows of another shape or element type
/// @throws weft::error if an index is outside [0, n)
template <symbolic V, operand I, operand X> constexpr auto scatter_update(V variable, I&& indices, X&& rows) {
  return detail::call<detail::scatter_update_rule>(variable, static_cast<I&&>(indices), static_cast<X&&>(rows));
}

/// Adds to some rows of a variable. Rows with one index are summed before they are rounded.
/// @param variable [n, row...]
/// @param indices integers, of any shape [i...]
/// @param rows [i..., row...], or a literal
/// @return an effect, whose value is the variable's new one, [n, row...]
/// @refuses a first operand that is no variable or is a scalar, rows of another shape or element type, `bool`
/// @throws weft::error if an index is outside [0, n)
template <symbolic V, operand I, operand X> constexpr auto scatter_add(V variable, I&& indices, X&& rows) {
  return detail::call<detail::scatter_add_rule>(variable, static_cast<I&&>(indices), static_cast<X&&>(rows));
}

/// Subtracts from some rows of a variable. Rows with one index are summed before they are rounded.
/// @param variable [n, row...]
/// @param indices integers, of any shape [i...]
/// @param rows [i..., row...], or a literal
/// @return an effect, whose value is the variable's new one, [n, row...]
/// @refuses a first operand that is no variable or is a scalar, rows of another shape or element type, `bool`
/// @throws weft::error if an index is outside [0, n)
template <symbolic V, operand I, operand X> constexpr auto scatter_sub(V variable, I&& indices, X&& rows) {
  return detail::call<detail::scatter_sub_rule>(variable, static_cast<I&&>(indices), static_cast<X&&>(rows));
}

}  // namespace weft
