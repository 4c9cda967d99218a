/// @file
/// Any plain function on slices, and which dimensions a graph needs whole.
#pragma once

#include <weft/mesh/map.hpp>

namespace weft {
namespace detail::mesh_impl {

inline constexpr hash_t needs_whole_name = hash_text("needs whole");

template <class Shape> struct needs_whole_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = "needs whole",
            .tag = mix(needs_whole_name, shape_info<Shape>::id),
            .differentiable = 1,
            .key = needs_whole_name,
            .sizes = &shape_info<Shape>::value};
  }
};

// Leaves the dimensions in x's graph for unsplittable_dims, and diagnoses a layout that splits one.
template <class Whole, class X> constexpr auto marked_unsplittable(X x) {
  if constexpr (!is_mesh_tensor<X> || Whole::rank == 0) {
    return x;
  } else if constexpr (!is_unsplit<mesh::layout_of<X>, Whole>()) {
    return invalid{};
  } else {
    using node = decltype(slice_node(x));
    return as_mesh_tensor<mesh::layout_of<X>>(shape_of<X>{},
                                              make<needs_whole_op<Whole>, dtype_of<X>, shape_of<node>>(node{}));
  }
}

template <hash_t Root> struct unsplittable_source {
  static constexpr shape_value value = [] {
    shape_value all;
    const flat_graph graph(definition_of<Root>::value);
    for (const flat_node& node : graph.nodes) {
      if (node.kind != op_kind::alias || node.source->op->key != needs_whole_name) continue;
      const shape_value more = without(*node.source->op->sizes, all);
      for (int axis = 0; axis < more.rank; ++axis) all.push(more.axes[axis]);
    }
    return all;
  }();
};

}  // namespace detail::mesh_impl

namespace mesh {

/// Applies any plain function to each rank's slices, whose axes keep their order.
/// @tparam Dimensions those that `f` needs whole, and `output<...>` if the result's are not those of `first`
/// @param f works on nothing but its parameters and constants
/// @param first a mesh tensor
/// @param rest mesh tensors, literals and plain scalars
/// @return a mesh tensor
/// @refuses a layout that splits a listed dimension, or one that only the operands or only the result has; a slice of
///   another shape
template <detail::mesh_impl::dimensions_argument auto... Dimensions, class F, tensor_operand First, operand... Rest>
constexpr auto slicewise([[maybe_unused]] F f, [[maybe_unused]] First first, [[maybe_unused]] Rest... rest) {
  namespace mesh_impl = detail::mesh_impl;
  using layout = decltype(mesh_impl::common_layout<First, Rest...>());
  using parsed = mesh_impl::dimension_arguments<Dimensions...>;
  using result = std::conditional_t<parsed::has_output, typename parsed::output, shape_of<First>>;
  using all = mesh_impl::union_of<shape_of<First>, mesh_impl::dimensions_of<Rest>...>;
  using whole = mesh_impl::union_of<typename parsed::listed, mesh_impl::difference_of<all, result>,
                                    mesh_impl::difference_of<result, all>>;
  if constexpr (!mesh_impl::is_legal<layout, result>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::has_dimensions<mesh_impl::union_of<all, result>, typename parsed::listed>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::is_unsplit<layout, whole>()) {
    return detail::invalid{};
  } else {
    using local = decltype(detail::as_node(
        f(mesh_impl::slice_among<layout, all>(first), mesh_impl::slice_among<layout, all>(rest)...)));
    return decltype(mesh_impl::marked_unsplittable<whole>(
        mesh_impl::as_result<layout, result>(mesh_impl::with_wide_gradients<layout, all>(local{}, first, rest...)))){};
  }
}

/// The dimensions that some operation in a graph needs whole. Ask under `layout<>`.
/// @param x a mesh tensor, or a plain graph that was built from some
/// @return a `shape`
template <class X>
  requires tensor_operand<X> || graph_argument<X>
constexpr auto unsplittable_dims(X x) {
  if constexpr (detail::mesh_impl::is_mesh_tensor<X>) {
    return mesh::unsplittable_dims(detail::mesh_impl::slice_node(x));
  } else if constexpr (detail::any_invalid<decltype(detail::group_all(x))>) {
    return shape<>{};
  } else {
    constexpr detail::hash_t root = decltype(detail::group_all(x))::id;
    return detail::spelled_shape<detail::mesh_impl::unsplittable_source<root>>{};
  }
}

/// The dimensions of a tensor that no operation in its graph needs whole.
/// @param x a mesh tensor
/// @return a `shape`
template <tensor_operand X> constexpr auto splittable_dims(X x) {
  return detail::mesh_impl::difference_of<shape_of<X>, decltype(mesh::unsplittable_dims(x))>{};
}

}  // namespace mesh
}  // namespace weft
