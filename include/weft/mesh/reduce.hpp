// Reductions and products by name. Each rank works on its slice, and one all-reduce completes the result.
#pragma once

#include <weft/mesh/map.hpp>
#include <weft/ops/linalg/einsum.hpp>

namespace weft {
namespace detail::mesh_impl {

// The result's dimensions, of an operation over All; or `invalid`.
template <class All, class ByDefault, auto... Arguments> constexpr auto remaining() {
  using given = arguments<Arguments...>;
  if constexpr (given::has_output && given::plain::rank > 0) {
    WEFT_DETAIL_DIAGNOSE("mesh: give either the dimensions to reduce or the output, not both", typename given::plain);
  } else if constexpr (!has_all<All, union_of<typename given::plain, typename given::output>>()) {
    return invalid{};
  } else if constexpr (!is_legal<mesh::layout<>, typename given::output>()) {
    return invalid{};
  } else if constexpr (given::has_output) {
    return typename given::output{};
  } else {
    return difference_of<All, std::conditional_t<sizeof...(Arguments) == 0, ByDefault, typename given::plain>>{};
  }
}

// Ties share the gradient equally, whichever ranks they are on.
template <class Group, int Mask> struct extreme_rule {
  static constexpr const char* name = "mesh extreme";

  template <hash_t, int, class X> static constexpr auto gradient(auto g, auto y, X x) {
    const auto is_extreme = weft::stop_gradient(x) == weft::stop_gradient(y);
    const auto own_ties = reduce_kept<sum_reducer, Mask>(weft::cast<widened<dtype_of<X>>>(is_extreme));
    const auto share = widen(g) / all_reduce<collective_kind::sum, Group>(own_ties);
    return narrow<dtype_of<X>>(weft::where(is_extreme, varying<Group>(share), zero));
  }
};

// The reduced axes stay, as 1.
template <class Reducer, class Group, int Mask> struct slice_reduction : Reducer {
  template <class X> static constexpr auto build(X x) {
    if constexpr (Group::is_alone) {
      return Reducer::template over<Mask>(x);
    } else if constexpr (std::is_same_v<Reducer, sum_reducer>) {
      return summed<Group>(reduce_kept<Reducer, Mask>(x));
    } else if constexpr (std::is_same_v<Reducer, mean_reducer>) {
      using wide = std::conditional_t<std::integral<dtype_of<X>>, std::int64_t, dtype_of<X>>;
      using kept = collapsed<shape_of<X>, Mask, true>;
      constexpr index_t terms =
          bound_of(value_of<shape_of<X>>.count()) * Group::size / max<index_t>(bound_of(value_of<kept>.count()), 1);
      const auto total = summed<Group>(reduce_kept<sum_reducer, Mask>(weft::cast<wide>(x)));
      if constexpr (std::integral<wide>) {
        return weft::cast<dtype_of<X>>(weft::sign(total) * weft::floordiv(weft::abs(total), constant<terms>));
      } else {
        return total / extent_as<wide, terms>();
      }
    } else {
      constexpr auto kind = std::is_same_v<Reducer, max_reducer> ? collective_kind::max : collective_kind::min;
      constexpr hash_t attribute = mix(Group::id, Mask);
      return with_own_gradient<extreme_rule<Group, Mask>, attribute>(
          all_reduce<kind, Group>(reduce_kept<Reducer, Mask>(x)), x);
    }
  }
};

template <class Reducer, auto... Arguments, class X> constexpr auto reduced(X x) {
  if constexpr (any_invalid<X>) {
    return x;
  } else if constexpr (any_invalid<decltype(remaining<shape_of<X>, shape_of<X>, Arguments...>())>) {
    return invalid{};
  } else {
    using layout = mesh::layout_of<X>;
    using result = decltype(remaining<shape_of<X>, shape_of<X>, Arguments...>());
    using gone = difference_of<shape_of<X>, result>;
    using kept = difference_of<shape_of<X>, gone>;
    constexpr int mask = mask_of(value_of<gone>, value_of<shape_of<X>>);
    constexpr permutation order = order_for(value_of<kept>, value_of<result>);
    using y = decltype(call<slice_reduction<Reducer, group_for<layout, gone>, mask>>(slice(x)));
    if constexpr (any_invalid<y>) {
      return invalid{};
    } else {
      return placed<layout>(result{}, permute<order>(reshape_to<slice_shape<layout, kept>>(y{})));
    }
  }
}

// The sums over ranks, of the result and of the gradients, are within the rule, which has 16-bit reals in float32.
template <class Layout, class Result, class... Shapes> struct named_product
    : product_rule<named_product<Layout, Result, Shapes...>> {
  WEFT_DETAIL_NAMED("mesh::einsum")

  template <class Own> using others = group_for<Layout, difference_of<union_of<Shapes...>, Own>>;

  static constexpr auto build(auto... x) {
    return summed<others<Result>>(product_rule<named_product>::build(varying<others<Shapes>>(x)...));
  }

  template <int...> static constexpr auto labels() {
    const auto label = [](const shape_value& own, label_list& list) {
      for (int axis = 0; axis < own.rank; ++axis)
        list.push('A' + place_of(own.axes[axis], union_source<Shapes...>::value));
    };
    labelling<sizeof...(Shapes)> all;
    int operand = 0;
    (label(value_of<Shapes>, all.inputs[operand++]), ...);
    label(value_of<Result>, all.output);
    return all;
  }
};

// The dimensions that more than one shape has.
template <class... Shapes> struct shared_source {
  static constexpr shape_value value = [] {
    const shape_value& all = union_source<Shapes...>::value;
    shape_value result;
    for (int axis = 0; axis < all.rank; ++axis) {
      if ((0 + ... + int{has(value_of<Shapes>, all.axes[axis])}) > 1) result.push(all.axes[axis]);
    }
    return result;
  }();
};

template <class Layout, class Result, class... X> constexpr auto contracted(X... x) {
  return placed<Layout>(Result{}, call<named_product<Layout, Result, shape_of<X>...>>(slice(x)...));
}

}  // namespace detail::mesh_impl

namespace mesh {

// Each takes the dimensions to reduce, or output<...>, or nothing to reduce all.
#define WEFT_DETAIL_MESH_REDUCTION(function, reducer)                                    \
  template <detail::mesh_impl::dimensions_argument auto... Dimensions, tensor_operand X> \
  constexpr auto function(X x) {                                                         \
    return decltype(detail::mesh_impl::reduced<detail::reducer, Dimensions...>(x)){};    \
  }
WEFT_DETAIL_MESH_REDUCTION(reduce_sum, sum_reducer)
WEFT_DETAIL_MESH_REDUCTION(reduce_mean, mean_reducer)
WEFT_DETAIL_MESH_REDUCTION(reduce_max, max_reducer)
WEFT_DETAIL_MESH_REDUCTION(reduce_min, min_reducer)
#undef WEFT_DETAIL_MESH_REDUCTION

// Sums the product over the given dimensions, or all but output<...>, or else those that two operands share.
template <detail::mesh_impl::dimensions_argument auto... Dimensions, tensor_operand First, tensor_operand... Rest>
constexpr auto einsum([[maybe_unused]] First first, [[maybe_unused]] Rest... rest) {
  namespace mesh_impl = detail::mesh_impl;
  using layout = decltype(mesh_impl::common_layout<First, Rest...>());
  if constexpr (detail::any_invalid<layout>) {
    return detail::invalid{};
  } else {
    using shared = detail::spelled_shape<mesh_impl::shared_source<shape_of<First>, shape_of<Rest>...>>;
    using result = decltype(mesh_impl::remaining<mesh_impl::union_of<shape_of<First>, shape_of<Rest>...>, shared,
                                                 Dimensions...>());
    if constexpr (detail::any_invalid<result>) {
      return detail::invalid{};
    } else {
      return decltype(mesh_impl::contracted<layout, result>(first, rest...)){};
    }
  }
}

}  // namespace mesh
}  // namespace weft
