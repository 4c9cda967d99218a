// Writes to variables. As a tensor, each is the value that it wrote.
#pragma once

#include <weft/graph/detail/declaration.hpp>
#include <weft/ops/control/check.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft {
namespace detail {

// Rule::combine is the element-wise operation on the old value and the new one, or void to replace it.
template <class Rule> inline constexpr operation any_write = [] {
  operation info{.kind = Rule::kind, .name = Rule::name, .traits = trait::writes | trait::needs_session};
  if constexpr (!std::is_void_v<typename Rule::combine>) {
    info.options = option::additive;
    info.combine = &described<typename Rule::combine>::info;
  }
  return info;
}();

template <class Rule, class Declaration> struct write_op {
  static constexpr operation describe() { return on_variable(&any_write<Rule>, &Declaration::info); }
};

template <class Self, class Combine> struct write_rule : rule {
  using combine = Combine;
  static constexpr bool widens = false;
  static constexpr domain accepts = std::is_void_v<Combine> ? domain::any : domain::numeric;

  template <class V> static constexpr auto write(V variable, auto... operands) {
    return make<write_op<Self, declaration_of<V>>, dtype_of<V>, shape_of<V>>(input_of<0>(variable), operands...);
  }

  // A literal fills any shape; a tensor never broadcasts.
  template <class Shape, class X> static constexpr bool fits =
      info_of<X>.kind == op_kind::constant || common_of<Shape, shape_of<X>>::possible;

  template <class Shape> static constexpr auto fitted(auto x) { return spread_to<Shape>(conform<Self, Shape>(x)); }
};

template <class Self, class Combine> struct assignment : write_rule<Self, Combine> {
  static constexpr op_kind kind = op_kind::write;

  template <class V, class X> static constexpr auto build(V variable, X value) {
    if constexpr (!is_variable_node<V>()) {
      return diagnose<Self, diagnostic::needs_variable, V>();
    } else if constexpr (!Self::template fits<shape_of<V>, X>) {
      return diagnose<Self, diagnostic::unequal_shapes, quoted<typename declaration_of<V>::name_type>, shape_of<V>,
                      shape_of<X>>();
    } else {
      return Self::write(variable, Self::template fitted<shape_of<V>>(value));
    }
  }
};

template <class Self, class Combine> struct scattering : write_rule<Self, Combine> {
  static constexpr op_kind kind = op_kind::scatter;
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "index {} is outside [0, {})";

  template <class V, class I> using rows_shape = spliced<shape_of<V>, 0, 1, shape_of<I>>;

  template <class V, class I, class X> static constexpr auto build(V variable, I indices, X rows) {
    if constexpr (!is_variable_node<V>()) {
      return diagnose<Self, diagnostic::needs_variable, V>();
    } else if constexpr (shape_of<V>::rank == 0) {
      return diagnose<Self, diagnostic::axis, shape_of<V>>();
    } else if constexpr (!Self::template fits<rows_shape<V, I>, X>) {
      return diagnose<Self, diagnostic::unequal_shapes, rows_shape<V, I>, shape_of<X>>();
    } else {
      constexpr auto limit = axis_of<shape_of<V>, 0>();
      const auto checked = with_effects(indices, check_indices<Self, limit>(indices));
      return Self::write(variable, checked, Self::template fitted<rows_shape<V, I>>(rows));
    }
  }
};

struct assign_rule : assignment<assign_rule, void> {
  WEFT_DETAIL_NAMED("assign")
};
struct assign_add_rule : assignment<assign_add_rule, add_op> {
  WEFT_DETAIL_NAMED("assign_add")
};
struct assign_sub_rule : assignment<assign_sub_rule, subtract_op> {
  WEFT_DETAIL_NAMED("assign_sub")
};
struct scatter_update_rule : scattering<scatter_update_rule, void> {
  WEFT_DETAIL_NAMED("scatter_update")
};
struct scatter_add_rule : scattering<scatter_add_rule, add_op> {
  WEFT_DETAIL_NAMED("scatter_add")
};
struct scatter_sub_rule : scattering<scatter_sub_rule, subtract_op> {
  WEFT_DETAIL_NAMED("scatter_sub")
};

}  // namespace detail

#define WEFT_DETAIL_ASSIGNMENT(function)                                             \
  template <symbolic V, operand X> constexpr auto function(V variable, X&& value) {  \
    return detail::call<detail::function##_rule>(variable, static_cast<X&&>(value)); \
  }
WEFT_DETAIL_ASSIGNMENT(assign)
WEFT_DETAIL_ASSIGNMENT(assign_add)
WEFT_DETAIL_ASSIGNMENT(assign_sub)
#undef WEFT_DETAIL_ASSIGNMENT

// Each changes the listed rows, in the order of the indices: repeated indices add up before they are rounded, or the
// last update stays.
#define WEFT_DETAIL_SCATTER(function)                                                                          \
  template <symbolic V, operand I, operand X> constexpr auto function(V variable, I&& indices, X&& rows) {     \
    return detail::call<detail::function##_rule>(variable, static_cast<I&&>(indices), static_cast<X&&>(rows)); \
  }
WEFT_DETAIL_SCATTER(scatter_update)
WEFT_DETAIL_SCATTER(scatter_add)
WEFT_DETAIL_SCATTER(scatter_sub)
#undef WEFT_DETAIL_SCATTER

}  // namespace weft
