/// @file
/// Collectives on plain tensors and variables, of which each rank of the job has a separate copy.
#pragma once

#include <cstdint>
#include <tuple>
#include <weft/mesh/detail/buckets.hpp>
#include <weft/mesh/detail/collective_op.hpp>

namespace weft {
namespace detail::mesh_impl {

template <collective_kind Kind> struct all_reduce_rule : rule {
  WEFT_DETAIL_NAMED("mesh::all_reduce")
  static constexpr domain accepts = domain::numeric;
  static constexpr auto build(auto x) { return all_reduce<Kind, world_group>(x); }
};

template <int Ranks> struct all_gather_rule : rule {
  WEFT_DETAIL_NAMED("mesh::all_gather")
  static constexpr auto build(auto x) { return all_gather<sized_world_group<Ranks>>(x); }
};

template <int Root, class... V> constexpr auto broadcast_each(mp::mp_list<V...>) {
  if constexpr (any_invalid<V...>) {
    return invalid{};
  } else if constexpr (any_true({!is_variable_node<V>()...})) {
    WEFT_DETAIL_DIAGNOSE("mesh::broadcast: the list must hold variables; use weft::variables(graph)", V...);
  } else if constexpr (any_true({is_split(value_of<shape_of<V>>)...})) {
    WEFT_DETAIL_DIAGNOSE("mesh::broadcast: each rank has its own slice of a split variable, and needs no other", V...);
  } else {
    return weft::group(
        weft::assign(V{}, communicate<collective_kind::broadcast, world_group, Root>(shape_of<V>{}, V{}))...);
  }
}

}  // namespace detail::mesh_impl

namespace mesh {

/// This process's rank in the job.
/// @return a scalar of `std::int64_t`
constexpr auto rank() { return detail::mesh_impl::group_rank<detail::mesh_impl::world_group>(); }

/// The sum over all ranks, element by element. Its gradient is that of the sum of all ranks' losses.
/// @param x [...], numbers
/// @return [...], equal on all ranks
/// @refuses `bool`, run-time extents, more than 2^31 - 1 elements
template <symbolic X> constexpr auto all_reduce_sum(X x) {
  return detail::call<detail::mesh_impl::all_reduce_rule<detail::mesh_impl::collective_kind::all_reduce_sum>>(x);
}

/// The maximum over all ranks, element by element. Its gradient is that of the sum of all ranks' losses.
/// @param x [...], numbers
/// @return [...], equal on all ranks
/// @refuses `bool`, run-time extents, more than 2^31 - 1 elements
template <symbolic X> constexpr auto all_reduce_max(X x) {
  return detail::call<detail::mesh_impl::all_reduce_rule<detail::mesh_impl::collective_kind::all_reduce_max>>(x);
}

/// The minimum over all ranks, element by element. Its gradient is that of the sum of all ranks' losses.
/// @param x [...], numbers
/// @return [...], equal on all ranks
/// @refuses `bool`, run-time extents, more than 2^31 - 1 elements
template <symbolic X> constexpr auto all_reduce_min(X x) {
  return detail::call<detail::mesh_impl::all_reduce_rule<detail::mesh_impl::collective_kind::all_reduce_min>>(x);
}

/// Every rank's tensor, stacked along a new first axis.
/// @tparam Ranks the size of the job
/// @param x [...]
/// @return [Ranks, ...]
/// @refuses run-time extents
/// @throws weft::error if the job has another size
template <int Ranks, symbolic X>
  requires(Ranks > 0)
constexpr auto all_gather(X x) {
  return detail::call<detail::mesh_impl::all_gather_rule<Ranks>>(x);
}

/// Gives variables the values that they have on one rank. Every rank must have initialized them.
/// @tparam Root that rank
/// @param variables variables, or lists of them such as `global_variables(graph)`
/// @return an effect
/// @refuses anything but variables, and one that a layout splits
/// @throws weft::error if the job has no rank `Root`
template <int Root = 0, graph_argument... Variables>
  requires(Root >= 0)
constexpr auto broadcast([[maybe_unused]] Variables... variables) {
  return decltype(detail::mesh_impl::broadcast_each<Root>(detail::nodes_in<Variables...>())){};
}

/// The weighted mean over all ranks, element by element. It is 0 if all weights are.
/// @param x [...]
/// @param weight a scalar number, such as the size of the rank's batch
/// @return [...], equal on all ranks
/// @refuses tensors that are not floating-point, have run-time extents, or are slices under a layout
/// @throws weft::error if a weight is negative or NaN
template <symbolic X, symbolic Weight = detail::one_literal> constexpr auto all_reduce_mean(X x, Weight weight = {}) {
  namespace mesh_impl = detail::mesh_impl;
  using valid_weight = decltype(mesh_impl::checked_weight(detail::as_node(weight)));
  using list = boost::mp11::mp_list<decltype(detail::as_node(x))>;
  if constexpr (detail::any_invalid<valid_weight>) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::may_average(list{})) {
    return detail::invalid{};
  } else {
    return mesh_impl::unpacked<0>(detail::as_node(x), mesh::all_reduce_sum(mesh_impl::packed(valid_weight{}, list{})));
  }
}

/// The weighted mean of each tensor of a list. They are packed into buckets, each of which is sent while the next is
/// computed. The results have no gradients.
/// @tparam BucketBytes A bucket is sent once it holds this much.
/// @param list a tuple of tensors, or of (gradient, variable) pairs
/// @param weight a scalar number, such as the size of the rank's batch
/// @return a tuple of the same form
/// @refuses tensors that are not floating-point, have run-time extents, or are slices under a layout
/// @throws weft::error if a weight is negative or NaN
template <std::int64_t BucketBytes = std::int64_t{1} << 20U, graph_argument... Items,
          symbolic Weight = detail::one_literal>
  requires(BucketBytes > 0)
constexpr auto all_reduce_mean(std::tuple<Items...> list, Weight weight = {}) {
  return decltype(detail::mesh_impl::means<BucketBytes>(list,
                                                        detail::mesh_impl::checked_weight(detail::as_node(weight)),
                                                        std::make_integer_sequence<int, sizeof...(Items)>{})){};
}

}  // namespace mesh
}  // namespace weft
