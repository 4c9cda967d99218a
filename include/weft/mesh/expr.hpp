// A tensor over named dimensions, of which each rank holds a slice. Its graph is that slice's.
#pragma once

#include <weft/mesh/detail/placement.hpp>
#include <weft/ops/control/control_dependencies.hpp>
#include <weft/ops/control/sequence.hpp>

namespace weft {
namespace mesh {

// shape_of, dim_of and dtype_of describe the whole tensor. The last two parameters are not for users.
template <class Layout, class Shape, class Slice, class Variable = void> struct expr {
  using value_type = typename Slice::value_type;
  using shape_type = Shape;
};

}  // namespace mesh

namespace detail::mesh_impl {

template <class X> inline constexpr bool is_placed = false;
template <class L, class S, class X, class V> inline constexpr bool is_placed<mesh::expr<L, S, X, V>> = true;

template <class L, class S, class X, class V> L layout_in(mesh::expr<L, S, X, V>);
invalid layout_in(invalid);

template <class L, class S, class X, class V> constexpr X slice(mesh::expr<L, S, X, V>) { return {}; }

// Deducing the types anew drops their spelling, as in `make`.
template <class Layout, auto... D, class T, class S, hash_t Id> constexpr auto placed(shape<D...>, expr<T, S, Id>) {
  return mesh::expr<Layout, shape<D...>, expr<T, S, Id>>{};
}
template <class Layout> constexpr invalid placed(auto, invalid) { return {}; }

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

template <class X>
concept tensor_operand = detail::mesh_impl::is_placed<X> || detail::any_invalid<X>;

template <tensor_operand X> using layout_of = decltype(detail::mesh_impl::layout_in(X{}));

// From a plain tensor that every rank has whole, with the same values. It sends nothing.
template <layout_argument Layout, extent_argument auto... Dimensions, symbolic X> constexpr auto import_tensor(X) {
  namespace mesh_impl = detail::mesh_impl;
  using named = decltype(detail::declared_shape<Dimensions...>());
  if constexpr (!mesh_impl::is_legal<Layout, named>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::has_plain_shape<decltype(detail::as_node(X{})), mesh_impl::whole_shape<named>>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::keeps_names<decltype(detail::as_node(X{})), named>()) {
    return detail::invalid{};
  } else {
    const auto whole = detail::reshape_to<mesh_impl::whole_shape<named>>(detail::as_node(X{}));
    return mesh_impl::placed<Layout>(named{}, mesh_impl::along_each<false, Layout, named>(whole));
  }
}

// The whole tensor as a plain one, on every rank.
template <tensor_operand X> constexpr auto export_tensor(X x) {
  if constexpr (detail::any_invalid<X>) {
    return x;
  } else {
    return detail::mesh_impl::along_each<true, layout_of<X>, shape_of<X>>(detail::mesh_impl::slice(x));
  }
}

// From each rank's own slice. Ranks that the layout gives the same slice must bring the same values.
template <layout_argument Layout, extent_argument auto... Dimensions, symbolic X> constexpr auto import_slice(X) {
  namespace mesh_impl = detail::mesh_impl;
  using named = decltype(detail::declared_shape<Dimensions...>());
  if constexpr (!mesh_impl::is_legal<Layout, named>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::has_plain_shape<decltype(detail::as_node(X{})),
                                                   mesh_impl::slice_shape<Layout, named>>()) {
    return detail::invalid{};
  } else {
    return mesh_impl::placed<Layout>(named{},
                                     detail::reshape_to<mesh_impl::slice_shape<Layout, named>>(detail::as_node(X{})));
  }
}

// The rank's own slice, as a plain tensor to fetch. It has no gradient.
template <tensor_operand X> constexpr auto export_slice(X x) {
  if constexpr (detail::any_invalid<X>) {
    return x;
  } else {
    return weft::stop_gradient(detail::mesh_impl::slice(x));
  }
}

// Which part of a dimension a rank holds, counted from 0.
template <layout_argument Layout, extent_argument auto Dimension> constexpr int part_of(int rank) {
  if constexpr (detail::mesh_impl::is_legal<Layout, shape<Dimension>>()) {
    return detail::mesh_impl::group_for<Layout, shape<Dimension>>::value.member(rank);
  } else {
    return 0;
  }
}

// The size of each part.
template <layout_argument Layout, extent_argument auto Dimension> inline constexpr auto share_of = [] {
  if constexpr (detail::mesh_impl::is_legal<Layout, shape<Dimension>>()) {
    return detail::axis_of<detail::mesh_impl::slice_shape<Layout, shape<Dimension>>, 0>();
  } else {
    return 1;
  }
}();

// x as it is before the effects, in a graph that also runs them.
template <tensor_operand X, graph_argument... Effects> constexpr auto depend(X x, Effects... effects) {
  if constexpr (detail::any_invalid<X>) {
    return x;
  } else {
    return detail::mesh_impl::placed<layout_of<X>>(
        shape_of<X>{}, weft::control_dependencies(effects...)(weft::before(detail::mesh_impl::slice(x))));
  }
}

}  // namespace mesh
}  // namespace weft
