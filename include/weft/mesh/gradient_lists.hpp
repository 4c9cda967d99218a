// Norms and the finiteness of lists whose tensors are slices of split variables, or their gradients.
#pragma once

#include <weft/mesh/data_parallel.hpp>
#include <weft/train/loss_scale.hpp>

namespace weft {
namespace detail::mesh_impl {

// Without the extents that say how it was cut, so that a plain reduction takes it.
template <class X> constexpr auto own_elements(X x) {
  constexpr auto count = product<bound_of(value_of<shape_of<X>>.count())>;
  return reshape_to<shape<count>>(x);
}

// Its mean over all ranks is the sum over the whole tensor.
template <class X> constexpr auto scaled_squares(X x) {
  constexpr int parts = parts_of(value_of<shape_of<X>>.count());
  return sum_of_squares(weft::cast<double>(own_elements(x))) * constant<parts>;
}

// In double, where no float's square overflows or vanishes.
template <class... Items> constexpr auto wide_norm_of_slices(std::tuple<Items...>) {
  const auto own = weft::add_n(scaled_squares(listed_tensor(Items{}))...);
  if constexpr ((is_split(value_of<shape_of<decltype(listed_tensor(Items{}))>>) || ...)) {
    return weft::stop_gradient(weft::sqrt(mesh::all_reduce_mean(own)));
  } else {
    return weft::stop_gradient(weft::sqrt(own));
  }
}

}  // namespace detail::mesh_impl

// All ranks skip the same steps, and keep the same loss scale.
template <class... G> constexpr auto detail::all_slices_finite(G... gradients) {
  return mesh::all_reduce_min(weft::cast<std::int32_t>(all_finite(mesh_impl::own_elements(gradients)...))) > zero;
}

namespace mesh {

// As weft's, over the whole of each variable. It has no gradient.
template <graph_argument... Items> constexpr auto global_norm(std::tuple<Items...> list) {
  return weft::cast<detail::global_norm_type<Items...>>(detail::mesh_impl::wide_norm_of_slices(list));
}

template <graph_argument... Items, symbolic Limit>
constexpr auto clip_by_global_norm(std::tuple<Items...> list, Limit limit) {
  return detail::clipped_to_norm(list, detail::mesh_impl::wide_norm_of_slices(list), limit);
}

template <symbolic Limit> constexpr detail::invalid clip_by_global_norm(detail::invalid, Limit) { return {}; }

}  // namespace mesh
}  // namespace weft
