// Lowers reductions and einsum to an operation on slices and an all-reduce.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <weft/mesh/map.hpp>
#include <weft/ops/linalg/einsum.hpp>

namespace weft::detail::mesh_impl {

// The result's dimensions, of an operation over All; or `invalid`.
template <class All, class ByDefault, auto... Arguments> constexpr auto output_dimensions() {
  using parsed = dimension_arguments<Arguments...>;
  if constexpr (parsed::has_output && parsed::listed::rank > 0) {
    WEFT_DETAIL_DIAGNOSE("mesh: give either the dimensions to reduce or the output, not both", typename parsed::listed);
  } else if constexpr (!has_dimensions<All, union_of<typename parsed::listed, typename parsed::output>>()) {
    return invalid{};
  } else if constexpr (!is_legal<mesh::layout<>, typename parsed::output>()) {
    return invalid{};
  } else if constexpr (parsed::has_output) {
    return typename parsed::output{};
  } else {
    return difference_of<All, std::conditional_t<sizeof...(Arguments) == 0, ByDefault, typename parsed::listed>>{};
  }
}

// Ties share the gradient equally, whichever ranks they are on.
template <class Group, int Mask> struct extreme_rule {
  static constexpr const char* name = "mesh extreme";

  template <hash_t, int, class X> static constexpr auto gradient(auto g, auto y, X x) {
    const auto is_extreme = weft::stop_gradient(x) == weft::stop_gradient(y);
    const auto local_ties = reduce_keepdims<sum_reducer, Mask>(weft::cast<widened<dtype_of<X>>>(is_extreme));
    const auto share = widen(g) / all_reduce<collective_kind::all_reduce_sum, Group>(local_ties);
    return narrow<dtype_of<X>>(weft::where(is_extreme, varying<Group>(share), zero));
  }
};

// The reduced axes stay, with the extent 1.
template <class Reducer, class Group, int Mask> struct slice_reduction : Reducer {
  template <class X> static constexpr auto build(X x) {
    if constexpr (Group::is_singleton) {
      return Reducer::template over<Mask>(x);
    } else if constexpr (std::is_same_v<Reducer, sum_reducer>) {
      return summed<Group>(reduce_keepdims<Reducer, Mask>(x));
    } else if constexpr (std::is_same_v<Reducer, mean_reducer>) {
      using wide = std::conditional_t<std::integral<dtype_of<X>>, std::int64_t, dtype_of<X>>;
      using kept = collapsed<shape_of<X>, Mask, true>;
      constexpr index_t terms =
          bound_of(value_of<shape_of<X>>.count()) * Group::size / max<index_t>(bound_of(value_of<kept>.count()), 1);
      const auto total = summed<Group>(reduce_keepdims<sum_reducer, Mask>(weft::cast<wide>(x)));
      if constexpr (std::integral<wide>) {
        return weft::cast<dtype_of<X>>(weft::sign(total) * weft::floordiv(weft::abs(total), constant<terms>));
      } else {
        return total / extent_as<wide, terms>();
      }
    } else {
      constexpr auto kind =
          std::is_same_v<Reducer, max_reducer> ? collective_kind::all_reduce_max : collective_kind::all_reduce_min;
      constexpr hash_t attribute = mix(Group::id, Mask);
      return with_gradient_override<extreme_rule<Group, Mask>, attribute>(
          all_reduce<kind, Group>(reduce_keepdims<Reducer, Mask>(x)), x);
    }
  }
};

template <class Reducer, auto... Arguments, class X> constexpr auto reduced(X x) {
  if constexpr (any_invalid<X>) {
    return x;
  } else if constexpr (any_invalid<decltype(output_dimensions<shape_of<X>, shape_of<X>, Arguments...>())>) {
    return invalid{};
  } else {
    using layout = mesh::layout_of<X>;
    using result = decltype(output_dimensions<shape_of<X>, shape_of<X>, Arguments...>());
    using removed = difference_of<shape_of<X>, result>;
    using kept = difference_of<shape_of<X>, removed>;
    constexpr int mask = mask_of(value_of<removed>, value_of<shape_of<X>>);
    constexpr permutation order = order_for(value_of<kept>, value_of<result>);
    using y = decltype(call<slice_reduction<Reducer, group_for<layout, removed>, mask>>(slice_node(x)));
    if constexpr (any_invalid<y>) {
      return invalid{};
    } else {
      return as_mesh_tensor<layout>(result{}, permute<order>(reshape_to<slice_shape<layout, kept>>(y{})));
    }
  }
}

// The all-reduces of the result and of the gradients are inside the rule, where half floats are in float32.
template <class Layout, class Result, class... Shapes> struct named_product
    : contraction_rule<named_product<Layout, Result, Shapes...>> {
  WEFT_DETAIL_NAMED("mesh::einsum")

  template <class Dimensions> using others = group_for<Layout, difference_of<union_of<Shapes...>, Dimensions>>;

  static constexpr auto build(auto... x) {
    return summed<others<Result>>(contraction_rule<named_product>::build(varying<others<Shapes>>(x)...));
  }

  template <int...> static constexpr auto labels() {
    const auto label = [](const shape_value& dimensions, label_list& list) {
      for (int axis = 0; axis < dimensions.rank; ++axis)
        list.push('A' + axis_of_dimension(dimensions.axes[axis], union_source<Shapes...>::value));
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
  return as_mesh_tensor<Layout>(Result{}, call<named_product<Layout, Result, shape_of<X>...>>(slice_node(x)...));
}

}  // namespace weft::detail::mesh_impl
