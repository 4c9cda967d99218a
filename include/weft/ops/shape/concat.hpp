// The operations that join tensors.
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

// Sums of the first lengths along Axis of some shapes.
template <int Axis, class... Shapes> struct axis_sums {
  static constexpr extent lengths[sizeof...(Shapes)] = {value_of<Shapes>.axes[Axis]...};
  static constexpr bool all_static = !any_of({!is_static(value_of<Shapes>.axes[Axis])...});

  static constexpr extent at(int count) {
    index_t sum = 0;
    for (int i = 0; i < count; ++i) sum += bound_of(lengths[i]);
    return {sum};
  }

  template <int Count> static constexpr auto of_first() {
    if constexpr (all_static || Count == 0) {
      return spell_extent<axis_sums, Count>();
    } else {
      constexpr auto earlier = of_first<Count - 1>();
      constexpr auto length = axis_of<mp::mp_at_c<mp::mp_list<Shapes...>, Count - 1>, Axis>();
      return derive<symbol_kind::sum, earlier, length>();
    }
  }
};

// Unchecked: the other axes must be those of Shape.
template <int Axis, class Shape, class First, class... Rest> constexpr auto join(First first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else {
    constexpr auto total =
        axis_sums<Axis, shape_of<First>, shape_of<Rest>...>::template of_first<1 + sizeof...(Rest)>();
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
    constexpr auto first = axis_sums<Axis, shape_of<X>...>::template of_first<I>();
    constexpr auto length = axis_of<part, Axis>();
    if constexpr (Axis == 1 && part::rank == 2 && sizeof...(X) <= 3 && is_static(extent_of(length)) &&
                  info_of<G>.kind == op_kind::contract) {
      // As in a recurrent cell: the columns of a part that needs no gradient are then never multiplied.
      return contract_op::into<part>(input_of<0>(g), slice_axis<1, first, length>(input_of<1>(g)));
    } else {
      return reshape_to<part>(slice_axis<Axis, first, length>(g));
    }
  }
};

// The first two shapes that cannot be equal: a list of a hundred would bury them.
template <class Rule, diagnostic Diagnostic, class Key, class First, class... Rest>
constexpr invalid refuse_first_pair() {
  constexpr std::size_t culprit = [] {
    const bool fits[] = {common_of<typename Key::template of<First>, typename Key::template of<Rest>>::possible...};
    std::size_t i = 0;
    while (i + 1 < sizeof...(Rest) && fits[i]) ++i;
    return i;
  }();
  return diagnose<Rule, Diagnostic, First, mp::mp_at_c<mp::mp_list<Rest...>, culprit>>();
}

template <int Axis> struct ignoring_axis {
  template <class Shape> using of = collapsed<Shape, Axis == none ? 0 : 1 << Axis, true>;
};

template <index_t Axis> struct concat_rule : rule {
  WEFT_DETAIL_NAMED("concat")

  template <int axis, class... X> using other_axes =
      common_of<typename ignoring_axis<axis>::template of<shape_of<X>>...>;

  template <int axis, class Others, class X> static constexpr auto fitted(X x) {
    constexpr auto length = axis_of<shape_of<X>, axis>();
    return conform<concat_rule, with_axis<Others, axis, length>>(x);
  }

  template <class... X> static constexpr auto build(X... x) {
    using first = shape_of<mp::mp_first<mp::mp_list<X...>>>;
    constexpr int axis = normalize_axis(Axis, first::rank);
    if constexpr (axis == none) {
      return diagnose<concat_rule, diagnostic::axis, first>();
    } else if constexpr (!other_axes<axis, X...>::possible) {
      return refuse_first_pair<concat_rule, diagnostic::unequal_other_axes, ignoring_axis<axis>, shape_of<X>...>();
    } else {
      using others = spelled_shape<other_axes<axis, X...>>;
      return join<axis, others>(fitted<axis, others>(x)...);
    }
  }
};

template <class Self, index_t Axis> struct stacking : rule {
  template <class... X> static constexpr auto build(X... x) {
    using common = common_of<shape_of<X>...>;
    constexpr int axis = normalize_axis(Axis, common::value.rank + 1);
    if constexpr (!common::possible) {
      return refuse_first_pair<Self, diagnostic::unequal_shapes, ignoring_axis<none>, shape_of<X>...>();
    } else if constexpr (axis == none) {
      return diagnose<Self, diagnostic::axis, spelled_shape<common>>();
    } else {
      using slot = spliced<spelled_shape<common>, axis, axis, shape<1>>;
      return join<axis, slot>(reshape_to<slot>(conform<Self, spelled_shape<common>>(x))...);
    }
  }
};

template <index_t Axis> struct stack_rule : stacking<stack_rule<Axis>, Axis> {
  WEFT_DETAIL_NAMED("stack")
};

struct parallel_stack_rule : stacking<parallel_stack_rule, 0> {
  WEFT_DETAIL_NAMED("parallel_stack")
};

struct extents_rule : rule {
  WEFT_DETAIL_NAMED("extents")
  template <auto... E> static constexpr auto listed(shape<E...>) {
    using T = std::common_type_t<std::int32_t, index_type<E>...>;
    if constexpr (sizeof...(E) == 0) {
      return zeros_of<T, shape<0>>();
    } else {
      return parallel_stack_rule::build(extent_as<T, E>()...);
    }
  }
  template <class X> static constexpr auto build(X) { return listed(shape_of<X>{}); }
};

}  // namespace detail

template <std::int64_t Axis, tensor_operand... X> constexpr auto concat(X&&... x) {
  return detail::call<detail::concat_rule<Axis>>(WEFT_DETAIL_FORWARD(x)...);
}

template <std::int64_t Axis, detail::tuple_argument List> constexpr auto concat(List&& list) {
  return detail::call_with_tuple<detail::concat_rule<Axis>>(WEFT_DETAIL_FORWARD(list));
}

template <std::int64_t Axis = 0, tensor_operand... X> constexpr auto stack(X&&... x) {
  return detail::call<detail::stack_rule<Axis>>(WEFT_DETAIL_FORWARD(x)...);
}

template <std::int64_t Axis = 0, detail::tuple_argument List> constexpr auto stack(List&& list) {
  return detail::call_with_tuple<detail::stack_rule<Axis>>(WEFT_DETAIL_FORWARD(list));
}

template <tensor_operand... X> constexpr auto parallel_stack(X&&... x) {
  return detail::call<detail::parallel_stack_rule>(WEFT_DETAIL_FORWARD(x)...);
}

template <detail::tuple_argument List> constexpr auto parallel_stack(List&& list) {
  return detail::call_with_tuple<detail::parallel_stack_rule>(WEFT_DETAIL_FORWARD(list));
}

// The shape of x as a vector: TensorFlow's shape(x).
WEFT_DETAIL_UNARY(extents, extents_rule)

}  // namespace weft
