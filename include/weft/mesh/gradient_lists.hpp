/// @file
/// Norms and the finiteness of lists whose tensors are slices of split variables, or their gradients.
#pragma once

#include <weft/mesh/data_parallel.hpp>
#include <weft/train/loss_scale.hpp>

namespace weft {
namespace detail::mesh_impl {

// Without the extents that say how it was split, so that a plain reduction takes it.
template <class X> constexpr auto flattened_slice(X x) {
  constexpr auto count = product<bound_of(value_of<shape_of<X>>.count())>;
  return reshape_to<shape<count>>(x);
}

// Scaled so that its mean over all ranks is the sum of squares of the whole tensor.
template <class X> constexpr auto scaled_squares(X x) {
  constexpr int parts = parts_of(value_of<shape_of<X>>.count());
  return sum_of_squares(weft::cast<double>(flattened_slice(x))) * constant<parts>;
}

// In double, where no float's square overflows or vanishes.
template <class... Items> constexpr auto wide_norm_of_slices(std::tuple<Items...>) {
  const auto local_squares = weft::add_n(scaled_squares(listed_tensor(Items{}))...);
  if constexpr ((is_split(value_of<shape_of<decltype(listed_tensor(Items{}))>>) || ...)) {
    return weft::stop_gradient(weft::sqrt(mesh::all_reduce_mean(local_squares)));
  } else {
    return weft::stop_gradient(weft::sqrt(local_squares));
  }
}

}  // namespace detail::mesh_impl

// All ranks skip the same steps, and keep the same loss scale.
template <class... G> struct detail::all_slices_finite_hook<detail::mp::mp_list<G...>> {
  static constexpr auto build(G... gradients) {
    return mesh::all_reduce_min(weft::cast<std::int32_t>(all_finite(mesh_impl::flattened_slice(gradients)...))) > zero;
  }
};

namespace mesh {

/// As `weft::global_norm`, over all ranks' slices of each tensor. It has no gradient.
/// @param list a tuple of slice variables, of their gradients, or of (gradient, variable) pairs
/// @return a plain scalar, which is equal on all ranks
template <graph_argument... Items> constexpr auto global_norm(std::tuple<Items...> list) {
  return weft::cast<detail::global_norm_type<Items...>>(detail::mesh_impl::wide_norm_of_slices(list));
}

/// As `weft::clip_by_global_norm`, with the norm of `mesh::global_norm`.
/// @param list a tuple of slice variables, of their gradients, or of (gradient, variable) pairs
/// @param limit a scalar: the largest norm
template <graph_argument... Items, symbolic Limit>
constexpr auto clip_by_global_norm(std::tuple<Items...> list, Limit limit) {
  return detail::clipped_to_norm(list, detail::mesh_impl::wide_norm_of_slices(list), limit);
}

/// @cond
template <symbolic Limit> constexpr detail::invalid clip_by_global_norm(detail::invalid, Limit) { return {}; }
/// @endcond

}  // namespace mesh
}  // namespace weft
