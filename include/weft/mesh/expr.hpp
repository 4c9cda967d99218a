/// @file
/// Mesh tensors, and their conversion from and to plain tensors.
#pragma once

#include <weft/mesh/detail/placement.hpp>
#include <weft/ops/control/control_dependencies.hpp>
#include <weft/ops/control/sequence.hpp>

namespace weft {
namespace mesh {

/// A tensor over named dimensions, of which each rank holds a slice. Its graph is that slice's.
/// `shape_of`, `dim_of` and `dtype_of` describe the whole tensor. Hold one in `auto`.
/// @tparam Layout its layout
/// @tparam Shape its dimensions
/// @tparam Slice,Variable for weft's use
template <class Layout, class Shape, class Slice, class Variable = void> struct expr {
  using value_type = typename Slice::value_type;  ///< The element type.
  using shape_type = Shape;                       ///< The dimensions of the whole tensor.
};

}  // namespace mesh

namespace detail::mesh_impl {

template <class X> inline constexpr bool is_mesh_tensor = false;
template <class L, class S, class X, class V> inline constexpr bool is_mesh_tensor<mesh::expr<L, S, X, V>> = true;

template <class L, class S, class X, class V> L layout_in(mesh::expr<L, S, X, V>);
invalid layout_in(invalid);

// The plain node of this rank's slice.
template <class L, class S, class X, class V> constexpr X slice_node(mesh::expr<L, S, X, V>) { return {}; }

// Deducing the types anew drops their spelling, as in `make`.
template <class Layout, auto... D, class T, class S, hash_t Id>
constexpr auto as_mesh_tensor(shape<D...>, expr<T, S, Id>) {
  return mesh::expr<Layout, shape<D...>, expr<T, S, Id>>{};
}
template <class Layout> constexpr invalid as_mesh_tensor(auto, invalid) { return {}; }

template <class X, class Shape> constexpr bool has_plain_shape() {
  if constexpr (any_invalid<X>) {
    return false;
  } else if constexpr (std::is_void_v<dtype_of<X>> || !is_static(value_of<shape_of<X>>) ||
                       !common_of<shape_of<X>, Shape>::possible) {
    WEFT_DETAIL_REPORT("mesh: the plain tensor must have the first of these shapes", Shape, shape_of<X>)
    return false;
  } else {
    return true;
  }
}

// Whether each axis that has a name in a plain shape has the same one in the other.
template <class X, class Shape> constexpr bool keeps_names() {
  if constexpr (!common_of<shape_of<X>, Shape>::possible) {
    WEFT_DETAIL_REPORT("mesh::import_tensor: the tensor's axes have other names than the dimensions", Shape,
                       shape_of<X>)
  }
  return common_of<shape_of<X>, Shape>::possible;
}

}  // namespace detail::mesh_impl

namespace mesh {

/// A mesh tensor.
template <class X>
concept tensor_operand = detail::mesh_impl::is_mesh_tensor<X> || detail::any_invalid<X>;

/// A mesh tensor's layout.
template <tensor_operand X> using layout_of = decltype(detail::mesh_impl::layout_in(X{}));

/// Makes a mesh tensor from a plain one that every rank has whole. It sends nothing.
/// @tparam Layout the layout
/// @tparam Dimensions each a `dim` with a name and a fixed size
/// @param x [Dimensions...], with the same values on every rank
/// @return a mesh tensor [Dimensions...]
/// @refuses another shape, axes with other names, run-time extents, dimensions that the layout cannot split
template <layout_argument Layout, extent_argument auto... Dimensions, symbolic X>
constexpr auto import_tensor([[maybe_unused]] X x) {
  namespace mesh_impl = detail::mesh_impl;
  using dimensions = decltype(detail::declared_shape<Dimensions...>());
  if constexpr (!mesh_impl::is_legal<Layout, dimensions>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::has_plain_shape<decltype(detail::as_node(X{})),
                                                   mesh_impl::whole_shape<dimensions>>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::keeps_names<decltype(detail::as_node(X{})), dimensions>()) {
    return detail::invalid{};
  } else {
    const auto whole = detail::reshape_to<mesh_impl::whole_shape<dimensions>>(detail::as_node(X{}));
    return mesh_impl::as_mesh_tensor<Layout>(
        dimensions{}, mesh_impl::along_each<mesh_impl::transition::all_split, Layout, dimensions>(whole));
  }
}

/// Gives every rank the whole tensor, by an all-gather along each split dimension.
/// @param x a mesh tensor
/// @return a plain tensor with the sizes of its dimensions
template <tensor_operand X> constexpr auto export_tensor(X x) {
  if constexpr (detail::any_invalid<X>) {
    return x;
  } else {
    return detail::mesh_impl::along_each<detail::mesh_impl::transition::all_concat, layout_of<X>, shape_of<X>>(
        detail::mesh_impl::slice_node(x));
  }
}

/// Makes a mesh tensor from each rank's slice. It sends nothing.
/// @tparam Layout the layout
/// @tparam Dimensions each a `dim` with a name and a fixed size
/// @param x plain, with the extents `share_of<Layout, Dimensions>...`. Ranks that the layout gives the same slice must
///   bring the same values.
/// @return a mesh tensor [Dimensions...]
/// @refuses another shape, dimensions that the layout cannot split
template <layout_argument Layout, extent_argument auto... Dimensions, symbolic X>
constexpr auto import_slice([[maybe_unused]] X x) {
  namespace mesh_impl = detail::mesh_impl;
  using dimensions = decltype(detail::declared_shape<Dimensions...>());
  if constexpr (!mesh_impl::is_legal<Layout, dimensions>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::has_plain_shape<decltype(detail::as_node(X{})),
                                                   mesh_impl::slice_shape<Layout, dimensions>>()) {
    return detail::invalid{};
  } else {
    return mesh_impl::as_mesh_tensor<Layout>(
        dimensions{}, detail::reshape_to<mesh_impl::slice_shape<Layout, dimensions>>(detail::as_node(X{})));
  }
}

/// This rank's slice, as a plain tensor to fetch. It has no gradient.
/// @param x a mesh tensor
/// @return a plain tensor with the `share_of` each dimension
template <tensor_operand X> constexpr auto export_slice(X x) {
  if constexpr (detail::any_invalid<X>) {
    return x;
  } else {
    return weft::stop_gradient(detail::mesh_impl::slice_node(x));
  }
}

/// Which part of a dimension a rank holds, counted from 0.
/// @tparam Layout the layout
/// @tparam Dimension the dimension
/// @param rank in the job
template <layout_argument Layout, extent_argument auto Dimension> constexpr int part_of(int rank) {
  if constexpr (detail::mesh_impl::is_legal<Layout, shape<Dimension>>()) {
    return detail::mesh_impl::group_for<Layout, shape<Dimension>>::value.rank_in_group(rank);
  } else {
    return 0;
  }
}

/// The size of each rank's part of a dimension.
/// @tparam Layout the layout
/// @tparam Dimension the dimension
template <layout_argument Layout, extent_argument auto Dimension> inline constexpr auto share_of = [] {
  if constexpr (detail::mesh_impl::is_legal<Layout, shape<Dimension>>()) {
    return detail::axis_of<detail::mesh_impl::slice_shape<Layout, shape<Dimension>>, 0>();
  } else {
    return 1;
  }
}();

/// `x` as it is before some effects, in a graph that also runs them.
/// @param x a mesh tensor
/// @param effects plain effects, such as those of `mesh::assign`
/// @return a mesh tensor with the dimensions of `x`
template <tensor_operand X, graph_argument... Effects> constexpr auto depend(X x, Effects... effects) {
  if constexpr (detail::any_invalid<X>) {
    return x;
  } else {
    return detail::mesh_impl::as_mesh_tensor<layout_of<X>>(
        shape_of<X>{}, weft::control_dependencies(effects...)(weft::before(detail::mesh_impl::slice_node(x))));
  }
}

}  // namespace mesh
}  // namespace weft
