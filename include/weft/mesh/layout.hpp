/// @file
/// Layouts: which dimension is split over which axis of a mesh of ranks, as in Mesh TensorFlow (Shazeer and others,
/// 2018).
#pragma once

#include <weft/mesh/detail/layout_rules.hpp>
#include <weft/mesh/dimensions.hpp>

namespace weft {

namespace mesh {

/// One axis of a mesh, in a `layout`.
/// @tparam Ranks the number of ranks along it
/// @tparam Dimensions those that are split over it
template <int Ranks, extent_argument auto... Dimensions> struct axis {};

}  // namespace mesh

namespace detail::mesh_impl {

template <class T> inline constexpr bool is_mesh_axis = false;
template <int Ranks, auto... D> inline constexpr bool is_mesh_axis<mesh::axis<Ranks, D...>> = true;

template <int Ranks, auto... D> constexpr void add_to(layout_rules& rules, mesh::axis<Ranks, D...>) {
  rules.add_axis(Ranks, "");
  (rules.add_rule(name_of(extent_of(D)), max(rules.axes - 1, 0)), ...);
}

}  // namespace detail::mesh_impl

namespace mesh {

/// A mesh of ranks, and how tensors are split over it. Ranks are numbered row by row.
/// `layout<axis<2, batch>, axis<4, heads, hidden>>` is for eight ranks, and `layout<>` for one.
/// @tparam Axes each an `axis`
/// @refuses at its first use: more than 4 axes, 262,144 ranks or 64 split dimensions; a dimension that is listed twice
template <class... Axes>
  requires(detail::mesh_impl::is_mesh_axis<Axes> && ...)
struct layout {
  /// @cond
  static constexpr detail::mesh_impl::layout_rules rules = [] {
    detail::mesh_impl::layout_rules all;
    (detail::mesh_impl::add_to(all, Axes{}), ...);
    return all;
  }();
  /// @endcond

  /// The number of ranks in the mesh.
  static constexpr int ranks = rules.ranks();
};

/// A layout from Mesh TensorFlow's texts. Like a `layout`, it has the member `ranks`.
/// @tparam Mesh the mesh's shape, such as `"rows:2;columns:4"`
/// @tparam Splits the layout rules, such as `"batch:rows;heads:columns"`
/// @refuses what `layout` does, other syntax, an unknown axis, and a dimension that no `dim` in the source file or its
///   headers names
template <detail::name Mesh, detail::name Splits> struct parsed_layout  // nvcc garbles the names in an alias
    : detail::mesh_impl::layout_from_text<decltype(detail::spell<Mesh>()), decltype(detail::spell<Splits>())> {};

/// A `layout` or a `parsed_layout`.
template <class Layout>
concept layout_argument = detail::any_invalid<Layout> || requires { Layout::rules.axes_of({}); };

}  // namespace mesh
}  // namespace weft
