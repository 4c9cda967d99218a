/// @file
/// Lists of dimensions, for the angle brackets of mesh operations.
#pragma once

#include <weft/mesh/detail/dimension_sets.hpp>

namespace weft::mesh {

/// Several dimensions in the place of one, as in `layers::dense<width, dims<heads, depth>>`.
/// @tparam Dimensions in order
template <extent_argument auto... Dimensions> inline constexpr auto dims =
    detail::mesh_impl::dimension_list<false, Dimensions...>::is::list;

/// The result's dimensions, in the angle brackets of `einsum`, a reduction or `slicewise`.
/// @tparam Dimensions in order
template <extent_argument auto... Dimensions> inline constexpr auto output =
    detail::mesh_impl::dimension_list<true, Dimensions...>::is::list;

}  // namespace weft::mesh
