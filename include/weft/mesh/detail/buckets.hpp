// The weighted mean over ranks. Tensors are packed into buckets, so that few, large all-reduces overlap the backward
// pass.
#pragma once

#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/mesh/detail/collective_op.hpp>
#include <weft/train/clipping.hpp>

namespace weft::detail::mesh_impl {

struct mean_rule : rule {
  WEFT_DETAIL_NAMED("mesh::all_reduce_mean")
  static constexpr const char* failure = "the weight {} is negative or not a number";
};

template <class Weight> constexpr auto checked_weight(Weight weight) {
  if constexpr (any_invalid<Weight>) {
    return weight;
  } else if constexpr (shape_of<Weight>::rank != 0 || !admits(domain::numeric, dtype_code<dtype_of<Weight>>) ||
                       std::is_void_v<dtype_of<Weight>>) {
    WEFT_DETAIL_DIAGNOSE("mesh::all_reduce_mean: the weight must be a scalar number", shape_of<Weight>);
  } else {
    const auto wide_weight = weft::cast<double>(weight);
    return with_effects(wide_weight, check<mean_rule>(wide_weight >= zero, wide_weight, wide_weight));
  }
}

template <class... X> constexpr bool may_average(mp::mp_list<X...>) {
  if constexpr (any_invalid<X...>) {
    return false;
  } else if constexpr (any_true({(!floating_element<dtype_of<X>> || !is_static(value_of<shape_of<X>>))...})) {
    WEFT_DETAIL_REPORT("mesh::all_reduce_mean: needs floating-point tensors without run-time extents", X...)
    return false;
  } else if constexpr (any_true({is_split(value_of<shape_of<X>>)...})) {
    WEFT_DETAIL_REPORT("mesh::all_reduce_mean: gradients under a layout are complete already", X...)
    return false;
  } else {
    return true;
  }
}

// The weighted tensors end to end, and then the weight. A rank of weight 0 may have NaN, such as the mean of no rows.
template <class First, class... Rest> constexpr auto packed(auto weight, mp::mp_list<First, Rest...>) {
  const auto wide_weight = weft::cast<widened<dtype_of<First>>>(weight);
  const auto weighted = [&]<class X>(X x) {
    constexpr auto count = product<bound_of(value_of<shape_of<X>>.count())>;
    return reshape_to<shape<count>>(weft::where(wide_weight > zero, widen(x) * wide_weight, zero));
  };
  return weft::concat<0>(weighted(First{}), weighted(Rest{})..., reshape_to<shape<1>>(wide_weight));
}

// One tensor's mean, from the all-reduced buffer that `packed` laid out.
template <index_t Offset, class X, class Sums> constexpr auto unpacked(X, Sums sums) {
  constexpr index_t count = bound_of(value_of<shape_of<X>>.count());
  constexpr index_t last = bound_of(value_of<shape_of<Sums>>.count()) - 1;
  const auto total = reshape_to<shape<>>(slice_exactly<0, last, 1>(sums));
  const auto scale = weft::where(total > zero, weft::reciprocal(total), zero);
  return narrow<dtype_of<X>>(reshape_to<shape_of<X>>(slice_exactly<0, Offset, count>(sums)) * scale);
}

// (start, wait): gives the start's result to its readers only after the wait.
struct all_reduce_done_op {
  static constexpr operation describe() {
    return {.kind = op_kind::routine, .name = "arrival", .options = option::async_done};
  }
};

// The last tensors come first, as their gradients do. A bucket is sent once it holds Bytes.
template <index_t Bytes, class... X> struct buckets {
  static constexpr int count = sizeof...(X);

  // Where each tensor is packed.
  struct assignment {
    int bucket[count]{};
    index_t offset[count]{};
    int buckets = 0;
  };

  static constexpr assignment slots = [] {
    const dtype types[] = {dtype_code<widened<dtype_of<X>>>...};
    const index_t counts[] = {bound_of(value_of<shape_of<X>>.count())...};
    assignment assigned;
    index_t filled = 0;
    for (int i = count - 1; i >= 0; --i) {
      const bool is_full = filled * size_of(types[i]) >= Bytes || filled + counts[i] >= std::numeric_limits<int>::max();
      if (i == count - 1 || types[i] != types[i + 1] || is_full) ++assigned.buckets, filled = 0;
      assigned.bucket[i] = assigned.buckets - 1;
      assigned.offset[i] = filled;
      filled += counts[i];
    }
    return assigned;
  }();

  static constexpr int tensors_before(int bucket) {
    int tensors = 0;
    for (const int other : slots.bucket) tensors += other < bucket ? 1 : 0;
    return tensors;
  }

  template <int Bucket> static constexpr auto contents(auto weight) {
    constexpr int first = tensors_before(Bucket), members = tensors_before(Bucket + 1) - first;
    return packed(weight, sublist<mp::mp_reverse<mp::mp_list<X...>>, first, members>{});
  }

  template <class Contents> static constexpr auto started(Contents bucket_data) {
    return communicate<collective_kind::start_all_reduce_sum, world_group>(shape_of<Contents>{}, bucket_data);
  }

  // One wait stands after all starts, and keeps the memory of every bucket.
  template <int Position, int... Bucket>
  static constexpr auto mean(auto weight, std::integer_sequence<int, Bucket...>) {
    constexpr int bucket = slots.bucket[Position];
    constexpr index_t offset = slots.offset[Position];
    using wait = collective<collective_kind::wait, world_group, std::uint8_t, 0>;
    const auto event = run_routine<wait, std::uint8_t, shape<>, 1, 1>(started(contents<Bucket>(weight))...,
                                                                      contents<Bucket>(weight)...);
    using sums = decltype(started(contents<bucket>(weight)));
    return unpacked<offset>(mp::mp_at_c<mp::mp_list<X...>, Position>{},
                            make<all_reduce_done_op, dtype_of<sums>, shape_of<sums>>(sums{}, event));
  }
};

// y as an item of a list: in a (gradient, variable) pair, it replaces the gradient.
template <class Y, class X> constexpr auto in_place_of(Y y, X) { return y; }
template <class Y, class G, class V> constexpr auto in_place_of(Y y, std::pair<G, V>) { return std::make_pair(y, V{}); }

template <index_t Bytes, class... Items, class Weight, int... Position>
constexpr auto means(std::tuple<Items...>, Weight weight, std::integer_sequence<int, Position...>) {
  if constexpr (any_invalid<Weight>) {
    return invalid{};
  } else if constexpr (sizeof...(Items) == 0) {
    return std::tuple<>{};
  } else if constexpr (!may_average(mp::mp_list<decltype(as_node(listed_tensor(Items{})))...>{})) {
    return invalid{};
  } else {
    using all = buckets<Bytes, decltype(as_node(listed_tensor(Items{})))...>;
    constexpr int count = all::slots.buckets;
    return std::make_tuple(in_place_of(
        decltype(all::template mean<Position>(weight, std::make_integer_sequence<int, count>{})){}, Items{})...);
  }
}

}  // namespace weft::detail::mesh_impl
