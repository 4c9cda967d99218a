// Norms of lists whose tensors are slices of split variables, or their gradients.
#pragma once

#include <weft/mesh/data_parallel.hpp>

namespace weft {
namespace detail::spmd {

// Its mean over all ranks is the sum over the whole tensor.
template <class X> constexpr auto scaled_squares(X x) {
  constexpr auto count = product<bound_of(value_of<shape_of<X>>.count())>;
  constexpr int parts = parts_of(value_of<shape_of<X>>.count());
  return sum_of_squares(reshape_to<shape<count>>(x)) * constant<parts>;
}

}  // namespace detail::spmd

namespace mesh {

// As weft's, over the whole of each variable. It has no gradient.
template <graph_argument... Items> constexpr auto global_norm(std::tuple<Items...>) {
  const auto own = weft::add_n(detail::spmd::scaled_squares(detail::listed_tensor(Items{}))...);
  if constexpr ((detail::is_split(detail::value_of<shape_of<decltype(detail::listed_tensor(Items{}))>>) || ...)) {
    return weft::stop_gradient(weft::sqrt(mesh::all_reduce_mean(own)));
  } else {
    return weft::stop_gradient(weft::sqrt(own));
  }
}

template <graph_argument... Items, symbolic Limit>
constexpr auto clip_by_global_norm(std::tuple<Items...> list, Limit limit) {
  return detail::clipped_to_norm(list, mesh::global_norm(list), limit);
}

template <symbolic Limit> constexpr detail::invalid clip_by_global_norm(detail::invalid, Limit) { return {}; }

}  // namespace mesh
}  // namespace weft
