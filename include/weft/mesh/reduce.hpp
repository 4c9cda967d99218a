/// @file
/// Reductions and contractions by name. Each rank works on its slice, and one all-reduce completes the result.
#pragma once

#include <weft/mesh/detail/reduction_rules.hpp>

namespace weft::mesh {

#define WEFT_DETAIL_MESH_REDUCTION(function, reducer)                                    \
  template <detail::mesh_impl::dimensions_argument auto... Dimensions, tensor_operand X> \
  constexpr auto function(X x) {                                                         \
    return decltype(detail::mesh_impl::reduced<detail::reducer, Dimensions...>(x)){};    \
  }

/// Sums over dimensions.
/// @tparam Dimensions those to reduce, or `output<...>` with those to keep, or none to reduce all
/// @param x a mesh tensor
/// @return a mesh tensor with the other dimensions
/// @refuses a dimension that `x` lacks, dimensions beside `output<...>`
WEFT_DETAIL_MESH_REDUCTION(reduce_sum, sum_reducer)

/// The mean over dimensions.
/// @tparam Dimensions those to reduce, or `output<...>` with those to keep, or none to reduce all
/// @param x a mesh tensor
/// @return a mesh tensor with the other dimensions
/// @refuses a dimension that `x` lacks, dimensions beside `output<...>`
WEFT_DETAIL_MESH_REDUCTION(reduce_mean, mean_reducer)

/// The maximum over dimensions. Ties share the gradient equally, whichever ranks they are on.
/// @tparam Dimensions those to reduce, or `output<...>` with those to keep, or none to reduce all
/// @param x a mesh tensor
/// @return a mesh tensor with the other dimensions
/// @refuses a dimension that `x` lacks, dimensions beside `output<...>`
WEFT_DETAIL_MESH_REDUCTION(reduce_max, max_reducer)

/// The minimum over dimensions. Ties share the gradient equally, whichever ranks they are on.
/// @tparam Dimensions those to reduce, or `output<...>` with those to keep, or none to reduce all
/// @param x a mesh tensor
/// @return a mesh tensor with the other dimensions
/// @refuses a dimension that `x` lacks, dimensions beside `output<...>`
WEFT_DETAIL_MESH_REDUCTION(reduce_min, min_reducer)
#undef WEFT_DETAIL_MESH_REDUCTION

/// Multiplies mesh tensors, matching their dimensions by name, and sums over some of those.
/// @tparam Dimensions those to sum over, or `output<...>` with those to keep, or none to sum over those that two
///   operands share
/// @param first,rest mesh tensors of one layout and element type
/// @return a mesh tensor with the other dimensions
/// @refuses a dimension that no operand has, two dimensions on one mesh axis
template <detail::mesh_impl::dimensions_argument auto... Dimensions, tensor_operand First, tensor_operand... Rest>
constexpr auto einsum([[maybe_unused]] First first, [[maybe_unused]] Rest... rest) {
  namespace mesh_impl = detail::mesh_impl;
  using layout = decltype(mesh_impl::common_layout<First, Rest...>());
  if constexpr (detail::any_invalid<layout>) {
    return detail::invalid{};
  } else {
    using shared = detail::spelled_shape<mesh_impl::shared_source<shape_of<First>, shape_of<Rest>...>>;
    using result = decltype(mesh_impl::output_dimensions<mesh_impl::union_of<shape_of<First>, shape_of<Rest>...>,
                                                         shared, Dimensions...>());
    if constexpr (detail::any_invalid<result>) {
      return detail::invalid{};
    } else {
      return decltype(mesh_impl::contracted<layout, result>(first, rest...)){};
    }
  }
}

}  // namespace weft::mesh
