/// @file
/// Operations that join tensors.
#pragma once

#include <cstdint>
#include <utility>
#include <weft/ops/elementwise/detail/map.hpp>
#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/shape/detail/interior_pad.hpp>
#include <weft/ops/shape/fill.hpp>

namespace weft {
namespace detail {

template <int Axis> struct concat_op;

// Prefix sums of the extents that some shapes have along Axis: where each part of a concat begins.
template <int Axis, class... Shapes> struct concat_offsets {
  static constexpr extent lengths[sizeof...(Shapes)] = {value_of<Shapes>.axes[Axis]...};
  static constexpr bool all_static = !any_true({!is_static(value_of<Shapes>.axes[Axis])...});

  // For spell_extent, if all are static.
  static constexpr extent at(int count) {
    index_t sum = 0;
    for (int i = 0; i < count; ++i) sum += bound_of(lengths[i]);
    return {sum};
  }

  template <int Count> static constexpr auto sum_of_first() {
    if constexpr (all_static || Count == 0) {
      return spell_extent<concat_offsets, Count>();
    } else {
      constexpr auto earlier = sum_of_first<Count - 1>();
      constexpr auto length = axis_of<mp::mp_at_c<mp::mp_list<Shapes...>, Count - 1>, Axis>();
      return derive<symbol_kind::sum, earlier, length>();
    }
  }
};

// Concatenates along Axis, unchecked: the other axes must be those of Shape.
template <int Axis, class Shape, class First, class... Rest>
constexpr auto concat_unchecked(First first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else {
    constexpr auto total =
        concat_offsets<Axis, shape_of<First>, shape_of<Rest>...>::template sum_of_first<1 + sizeof...(Rest)>();
    return make<concat_op<Axis>, dtype_of<First>, with_axis<Shape, Axis, total>>(first, rest...);
  }
}

template <int Axis> struct concat_op {
  static constexpr operation describe() {
    return {.kind = op_kind::concat,
            .name = "concat",
            .tag = mix(hash_text("concat"), Axis),
            .differentiable = ~0U,
            .axis = Axis};
  }
  template <int I, class G, class... X> static constexpr auto gradient(G g, auto, X...) {
    using part = shape_of<mp::mp_at_c<mp::mp_list<X...>, I>>;
    constexpr auto first = concat_offsets<Axis, shape_of<X>...>::template sum_of_first<I>();
    constexpr auto length = axis_of<part, Axis>();
    if constexpr (Axis == 1 && part::rank == 2 && sizeof...(X) <= 3 && is_static(extent_of(length)) &&
                  info_of<G>.kind == op_kind::contract) {
      // g is a matmul, as in a recurrent cell. Slice its right operand, so that the columns of a part that needs no
      // gradient are never multiplied.
      return contract_op::into<part>(input_of<0>(g), slice_axis<1, first, length>(input_of<1>(g)));
    } else {
      return reshape_to<part>(slice_axis<Axis, first, length>(g));
    }
  }
};

// Shows only the first two shapes that cannot be equal under Key::of: a list of a hundred would bury them.
template <class Rule, diagnostic Diagnostic, class Key, class First, class... Rest>
constexpr invalid diagnose_first_mismatch() {
  constexpr std::size_t mismatch = [] {
    const bool fits[] = {common_of<typename Key::template of<First>, typename Key::template of<Rest>>::possible...};
    std::size_t i = 0;
    while (i + 1 < sizeof...(Rest) && fits[i]) ++i;
    return i;
  }();
  return diagnose<Rule, Diagnostic, First, mp::mp_at_c<mp::mp_list<Rest...>, mismatch>>();
}

template <int Axis> struct ignoring_axis {
  template <class Shape> using of = collapsed<Shape, Axis == none ? 0 : 1 << Axis, true>;
};

template <index_t Axis> struct concat_rule : rule {
  WEFT_DETAIL_NAMED("concat")

  template <int axis, class... X> using other_axes =
      common_of<typename ignoring_axis<axis>::template of<shape_of<X>>...>;

  template <int axis, class Others, class X> static constexpr auto conformed_part(X x) {
    constexpr auto length = axis_of<shape_of<X>, axis>();
    return conform<concat_rule, with_axis<Others, axis, length>>(x);
  }

  template <class... X> static constexpr auto build(X... x) {
    using first = shape_of<mp::mp_first<mp::mp_list<X...>>>;
    constexpr int axis = normalize_axis(Axis, first::rank);
    if constexpr (axis == none) {
      return diagnose<concat_rule, diagnostic::axis, first>();
    } else if constexpr (!other_axes<axis, X...>::possible) {
      return diagnose_first_mismatch<concat_rule, diagnostic::unequal_other_axes, ignoring_axis<axis>,
                                     shape_of<X>...>();
    } else {
      using others = spelled_shape<other_axes<axis, X...>>;
      return concat_unchecked<axis, others>(conformed_part<axis, others>(x)...);
    }
  }
};

template <class Rule, index_t Axis> struct stack_rule_base : rule {
  template <class... X> static constexpr auto build(X... x) {
    using common = common_of<shape_of<X>...>;
    constexpr int axis = normalize_axis(Axis, common::value.rank + 1);
    if constexpr (!common::possible) {
      return diagnose_first_mismatch<Rule, diagnostic::unequal_shapes, ignoring_axis<none>, shape_of<X>...>();
    } else if constexpr (axis == none) {
      return diagnose<Rule, diagnostic::axis, spelled_shape<common>>();
    } else {
      using slot = spliced<spelled_shape<common>, axis, axis, shape<1>>;
      return concat_unchecked<axis, slot>(reshape_to<slot>(conform<Rule, spelled_shape<common>>(x))...);
    }
  }
};

template <index_t Axis> struct stack_rule : stack_rule_base<stack_rule<Axis>, Axis> {
  WEFT_DETAIL_NAMED("stack")
};

struct parallel_stack_rule : stack_rule_base<parallel_stack_rule, 0> {
  WEFT_DETAIL_NAMED("parallel_stack")
};

}  // namespace detail

/// Joins tensors along an axis that they have.
/// @tparam Axis the axis, whose extents add up
/// @param x one or more tensors of one element type, with equal extents on every other axis
/// @refuses an axis out of range, unequal ranks, unequal other axes
/// @throws weft::error if run-time extents of the other axes differ
template <std::int64_t Axis, tensor_operand... X> constexpr auto concat(X&&... x) {
  return detail::call<detail::concat_rule<Axis>>(WEFT_DETAIL_FORWARD(x)...);
}

/// Joins the tensors of a tuple along an axis that they have.
/// @tparam Axis the axis, whose extents add up
/// @param list a `std::tuple` of one or more tensors
template <std::int64_t Axis, detail::tuple_argument List> constexpr auto concat(List&& list) {
  return detail::call_with_tuple<detail::concat_rule<Axis>>(WEFT_DETAIL_FORWARD(list));
}

/// Joins tensors along a new axis.
/// @tparam Axis its position in the result, so -1 appends it
/// @param x one or more tensors of one element type and shape
/// @refuses an axis outside [-rank - 1, rank], unequal shapes
/// @throws weft::error if run-time extents differ
template <std::int64_t Axis = 0, tensor_operand... X> constexpr auto stack(X&&... x) {
  return detail::call<detail::stack_rule<Axis>>(WEFT_DETAIL_FORWARD(x)...);
}

/// Joins the tensors of a tuple along a new axis.
/// @tparam Axis its position in the result
/// @param list a `std::tuple` of one or more tensors
template <std::int64_t Axis = 0, detail::tuple_argument List> constexpr auto stack(List&& list) {
  return detail::call_with_tuple<detail::stack_rule<Axis>>(WEFT_DETAIL_FORWARD(list));
}

/// The same as `stack<0>`. Unlike TensorFlow's, it has a gradient and takes run-time extents.
/// @param x one or more tensors of one element type and shape
template <tensor_operand... X> constexpr auto parallel_stack(X&&... x) {
  return detail::call<detail::parallel_stack_rule>(WEFT_DETAIL_FORWARD(x)...);
}

/// The same as `stack<0>`, on a tuple.
/// @param list a `std::tuple` of one or more tensors
template <detail::tuple_argument List> constexpr auto parallel_stack(List&& list) {
  return detail::call_with_tuple<detail::parallel_stack_rule>(WEFT_DETAIL_FORWARD(list));
}

}  // namespace weft
