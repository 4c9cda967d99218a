/// @file
/// Scatters by coordinates, into tensors and into variables. Each is one scatter on merged axes.
#pragma once

#include <cstdint>
#include <type_traits>
#include <weft/ops/indexing/gather_nd.hpp>
#include <weft/ops/state/assign.hpp>

namespace weft {
namespace detail {

// Writes rows over zeros. Of repeated indices the last stays.
struct scatter_rows_op {
  static constexpr operation describe() {
    return {.kind = op_kind::scatter_sum, .name = "scatter_rows", .differentiable = 2};
  }
  template <int> static constexpr auto gradient(auto g, auto, auto indices, auto) {
    return gather_op<0>::build(g, indices);
  }
};

// Rule::combine<the target's shape, with the indexed axes merged>(target, positions, rows) gives the result.
template <class Rule> struct scatter_by_coordinates : indexing_rule {
  static constexpr bool widens = false;

  template <class X, class Indices, class Updates> static constexpr auto build(X x, Indices indices, Updates updates) {
    using indexing = nd_indexing<shape_of<X>, shape_of<Indices>>;
    if constexpr (Rule::writes_variable && !is_variable_node<X>()) {
      return diagnose<Rule, diagnostic::needs_variable, X>();
    } else if constexpr (!indexing::is_valid) {
      return diagnose<Rule, diagnostic::coordinates, shape_of<X>, shape_of<Indices>>();
    } else if constexpr (!assign_rule::fits<typename indexing::rows_shape, Updates>) {
      return diagnose<Rule, diagnostic::unequal_shapes, typename indexing::rows_shape, shape_of<Updates>>();
    } else {
      using merged = shape_of<decltype(merge_axes<0, indexing::depth>(x))>;
      const auto rows =
          broadcast_unchecked<typename indexing::rows_shape>(conform<Rule, typename indexing::rows_shape>(updates));
      return Rule::template combine<merged>(x, indexing::template position<Rule>(indices), rows);
    }
  }
};

struct scatter_nd_rule : scatter_by_coordinates<scatter_nd_rule> {
  WEFT_DETAIL_NAMED("scatter_nd")
  static constexpr domain accepts = domain::numeric;
  static constexpr bool writes_variable = false;
  template <class Merged, class X> static constexpr auto combine(X, auto positions, auto rows) {
    return reshape_to<shape_of<X>>(scatter_sum_rows<Merged>(positions, rows));
  }
};

template <class Shape> struct scatter_into_zeros : scatter_nd_rule {
  static constexpr int auxiliary = 0;
  template <class Updates> static constexpr auto build(auto indices, Updates updates) {
    return scatter_nd_rule::build(zeros_of<dtype_of<Updates>, Shape>(), indices, updates);
  }
};

struct tensor_scatter_add_rule : scatter_by_coordinates<tensor_scatter_add_rule> {
  WEFT_DETAIL_NAMED("tensor_scatter_add")
  static constexpr domain accepts = domain::numeric;
  static constexpr bool writes_variable = false;
  template <class Merged> static constexpr auto combine(auto x, auto positions, auto rows) {
    return x + scatter_nd_rule::combine<Merged>(x, positions, rows);
  }
};

struct tensor_scatter_update_rule : scatter_by_coordinates<tensor_scatter_update_rule> {
  WEFT_DETAIL_NAMED("tensor_scatter_update")
  static constexpr bool writes_variable = false;
  template <class Merged, class X, class Positions> static constexpr auto combine(X x, Positions positions, auto rows) {
    using mask_shape = collapsed<Merged, all_axes_but_first(Merged::rank), true>;
    const auto is_updated = make<scatter_rows_op, bool, subshape<Merged, 0, 1>>(
        positions, broadcast_unchecked<shape_of<Positions>>(typed<bool>(one)));
    const auto placed = make<scatter_rows_op, dtype_of<X>, Merged>(positions, rows);
    return reshape_to<shape_of<X>>(where_op::build(reshape_to<mask_shape>(is_updated), placed, reshape_to<Merged>(x)));
  }
};

template <class Rule, class Combine> struct variable_scatter_rule : scatter_by_coordinates<Rule> {
  static constexpr domain accepts = std::is_void_v<Combine> ? domain::any : domain::numeric;
  static constexpr bool writes_variable = true;

  struct primitive {
    using combine = Combine;
    static constexpr op_kind kind = op_kind::scatter;
    static constexpr const char* name = Rule::name;
  };

  template <class Merged, class Variable> static constexpr auto combine(Variable variable, auto positions, auto rows) {
    return reshape_to<shape_of<Variable>>(
        make<write_op<primitive, declaration_of<Variable>>, dtype_of<Variable>, Merged>(input_of<0>(variable),
                                                                                        positions, rows));
  }
};

struct scatter_nd_update_rule : variable_scatter_rule<scatter_nd_update_rule, void> {
  WEFT_DETAIL_NAMED("scatter_nd_update")
};

struct scatter_nd_add_rule : variable_scatter_rule<scatter_nd_add_rule, add_op> {
  WEFT_DETAIL_NAMED("scatter_nd_add")
};

template <auto... Arguments> struct assign_slice_rule : rule {
  WEFT_DETAIL_NAMED("assign_slice")
  template <class Variable, class X> static constexpr auto build(Variable variable, X value) {
    using positions = decltype(strided_slice_rule<Arguments...>::build(positions_in<shape_of<Variable>>()));
    if constexpr (any_invalid<positions>) {
      return invalid{};
    } else if constexpr (!is_variable_node<Variable>()) {
      return diagnose<assign_slice_rule, diagnostic::needs_variable, Variable>();
    } else if constexpr (!assign_rule::fits<shape_of<positions>, X>) {
      return diagnose<assign_slice_rule, diagnostic::unequal_shapes, shape_of<positions>, shape_of<X>>();
    } else {
      constexpr auto count = count_of<shape_of<Variable>>();
      const auto rows =
          broadcast_unchecked<shape_of<positions>>(conform<assign_slice_rule, shape_of<positions>>(value));
      return scatter_nd_update_rule::combine<shape<count>>(variable, positions{}, rows);
    }
  }
};

}  // namespace detail

/// Adds slices to a tensor of zeros at their coordinates. Repeated coordinates add up.
/// @tparam Extents the result's shape, [d1, ..., dk, b...]
/// @param indices [i..., k] integers, with a static `k`
/// @param updates [i..., b...], or a literal. A tensor does not broadcast.
/// @refuses updates of another shape, `bool`
/// @throws weft::error if a coordinate is outside its axis
template <extent_argument auto... Extents, tensor_operand Indices, tensor_operand Updates>
constexpr auto scatter_nd(Indices&& indices, Updates&& updates) {
  return detail::call<detail::scatter_into_zeros<decltype(detail::declared_shape<Extents...>())>>(
      WEFT_DETAIL_FORWARD(indices), WEFT_DETAIL_FORWARD(updates));
}

/// Gives a copy of `x` with slices added at their coordinates. Repeated coordinates add up.
/// @param x [d1, ..., dk, b...]
/// @param indices [i..., k] integers, with a static `k`
/// @param updates [i..., b...], or a literal. A tensor does not broadcast.
/// @refuses updates of another shape, `bool`
/// @throws weft::error if a coordinate is outside its axis
template <tensor_operand X, operand Indices, operand Updates>
constexpr auto tensor_scatter_add(X&& x, Indices&& indices, Updates&& updates) {
  return detail::call<detail::tensor_scatter_add_rule>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(indices),
                                                       WEFT_DETAIL_FORWARD(updates));
}

/// Gives a copy of `x` with slices replaced at their coordinates. Of repeated coordinates the last stays, though each
/// of them gets the gradient.
/// @param x [d1, ..., dk, b...]
/// @param indices [i..., k] integers, with a static `k`
/// @param updates [i..., b...], or a literal. A tensor does not broadcast.
/// @refuses updates of another shape
/// @throws weft::error if a coordinate is outside its axis
template <tensor_operand X, operand Indices, operand Updates>
constexpr auto tensor_scatter_update(X&& x, Indices&& indices, Updates&& updates) {
  return detail::call<detail::tensor_scatter_update_rule>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(indices),
                                                          WEFT_DETAIL_FORWARD(updates));
}

/// An effect that adds slices to a variable at their coordinates. Repeated coordinates add up.
/// @param variable [d1, ..., dk, b...]
/// @param indices [i..., k] integers, with a static `k`
/// @param updates [i..., b...], or a literal. A tensor does not broadcast.
/// @return the value that the variable then has
/// @refuses a first operand that is no variable, updates of another shape, `bool`
/// @throws weft::error if a coordinate is outside its axis
template <tensor_operand Variable, operand Indices, operand Updates>
constexpr auto scatter_nd_add(Variable&& variable, Indices&& indices, Updates&& updates) {
  return detail::call<detail::scatter_nd_add_rule>(WEFT_DETAIL_FORWARD(variable), WEFT_DETAIL_FORWARD(indices),
                                                   WEFT_DETAIL_FORWARD(updates));
}

/// An effect that replaces slices of a variable at their coordinates. Of repeated coordinates the last stays.
/// @param variable [d1, ..., dk, b...]
/// @param indices [i..., k] integers, with a static `k`
/// @param updates [i..., b...], or a literal. A tensor does not broadcast.
/// @return the value that the variable then has
/// @refuses a first operand that is no variable, updates of another shape
/// @throws weft::error if a coordinate is outside its axis
template <tensor_operand Variable, operand Indices, operand Updates>
constexpr auto scatter_nd_update(Variable&& variable, Indices&& indices, Updates&& updates) {
  return detail::call<detail::scatter_nd_update_rule>(WEFT_DETAIL_FORWARD(variable), WEFT_DETAIL_FORWARD(indices),
                                                      WEFT_DETAIL_FORWARD(updates));
}

/// An effect that writes the part of a variable that strided_slice() would read.
/// @tparam Arguments as for strided_slice()
/// @param variable any shape
/// @param value the shape of that part, or a literal. A tensor does not broadcast.
/// @return the value that the whole variable then has
/// @refuses a first operand that is no variable, a value of another shape
template <detail::slice_argument auto... Arguments, symbolic Variable, operand X>
constexpr auto assign_slice(Variable variable, X&& value) {
  return detail::call<detail::assign_slice_rule<Arguments...>>(variable, WEFT_DETAIL_FORWARD(value));
}

}  // namespace weft
