// Plain tensors and variables, of which each rank of the job has its own.
#pragma once

#include <weft/mesh/detail/collective_op.hpp>
#include <weft/train/clipping.hpp>

namespace weft {
namespace detail::mesh_impl {

template <collective_kind Kind> struct all_reduce_rule : rule {
  WEFT_DETAIL_NAMED("mesh::all_reduce")
  static constexpr domain accepts = domain::numeric;
  static constexpr auto build(auto x) { return all_reduce<Kind, everyone>(x); }
};

template <int Ranks> struct all_gather_rule : rule {
  WEFT_DETAIL_NAMED("mesh::all_gather")
  static constexpr auto build(auto x) { return all_gather<all_of<Ranks>>(x); }
};

template <int Root, class... V> constexpr auto broadcast_each(mp::mp_list<V...>) {
  if constexpr (any_invalid<V...>) {
    return invalid{};
  } else if constexpr (any_of({!is_variable_node<V>()...})) {
    WEFT_DETAIL_DIAGNOSE("mesh::broadcast: the list must hold variables; use weft::variables(graph)", V...);
  } else if constexpr (any_of({is_split(value_of<shape_of<V>>)...})) {
    WEFT_DETAIL_DIAGNOSE("mesh::broadcast: each rank has its own slice of a split variable, and needs no other", V...);
  } else {
    return weft::group(
        weft::assign(V{}, communicate<collective_kind::broadcast, everyone, Root>(shape_of<V>{}, V{}))...);
  }
}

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
    const auto own = weft::cast<double>(weight);
    return with_effects(own, check<mean_rule>(own >= zero, own, own));
  }
}

template <class... X> constexpr bool may_average(mp::mp_list<X...>) {
  if constexpr (any_invalid<X...>) {
    return false;
  } else if constexpr (any_of({(!real_element<dtype_of<X>> || !is_static(value_of<shape_of<X>>))...})) {
    WEFT_DETAIL_REPORT("mesh::all_reduce_mean: needs floating-point tensors without run-time extents", X...)
    return false;
  } else if constexpr (any_of({is_split(value_of<shape_of<X>>)...})) {
    WEFT_DETAIL_REPORT("mesh::all_reduce_mean: gradients under a layout are complete already", X...)
    return false;
  } else {
    return true;
  }
}

// The weighted tensors end to end, and then the weight. A rank of weight 0 may have NaN, such as the mean of no rows.
template <class First, class... Rest> constexpr auto packed(auto weight, mp::mp_list<First, Rest...>) {
  const auto own = weft::cast<widened<dtype_of<First>>>(weight);
  const auto weighted = [&]<class X>(X x) {
    constexpr auto count = product<bound_of(value_of<shape_of<X>>.count())>;
    return reshape_to<shape<count>>(weft::where(own > zero, widen(x) * own, zero));
  };
  return weft::concat<0>(weighted(First{}), weighted(Rest{})..., reshape_to<shape<1>>(own));
}

template <index_t Offset, class X, class Sums> constexpr auto unpacked(X, Sums sums) {
  constexpr index_t count = bound_of(value_of<shape_of<X>>.count());
  constexpr index_t last = bound_of(value_of<shape_of<Sums>>.count()) - 1;
  const auto total = reshape_to<shape<>>(take_exactly<0, last, 1>(sums));
  const auto scale = weft::where(total > zero, weft::reciprocal(total), zero);
  return narrow<dtype_of<X>>(reshape_to<shape_of<X>>(take_exactly<0, Offset, count>(sums)) * scale);
}

struct arrival_op {
  static constexpr operation describe() {
    return {.kind = op_kind::routine, .name = "arrival", .options = option::arrives};
  }
};

// The last tensors come first, as their gradients do. A bucket is sent once it holds Bytes.
template <index_t Bytes, class... X> struct buckets {
  static constexpr int count = sizeof...(X);

  struct places {
    int bucket[count]{};
    index_t offset[count]{};
    int buckets = 0;
  };

  static constexpr places plan = [] {
    const dtype types[] = {dtype_code<widened<dtype_of<X>>>...};
    const index_t counts[] = {bound_of(value_of<shape_of<X>>.count())...};
    places found;
    index_t filled = 0;
    for (int i = count - 1; i >= 0; --i) {
      const bool is_full = filled * size_of(types[i]) >= Bytes || filled + counts[i] >= std::numeric_limits<int>::max();
      if (i == count - 1 || types[i] != types[i + 1] || is_full) ++found.buckets, filled = 0;
      found.bucket[i] = found.buckets - 1;
      found.offset[i] = filled;
      filled += counts[i];
    }
    return found;
  }();

  // Of the tensors, how many lie in the buckets before this one.
  static constexpr int before(int bucket) {
    int found = 0;
    for (const int own : plan.bucket) found += own < bucket ? 1 : 0;
    return found;
  }

  template <int B> static constexpr auto contents(auto weight) {
    constexpr int first = before(B), members = before(B + 1) - first;
    return packed(weight, sublist<mp::mp_reverse<mp::mp_list<X...>>, first, members>{});
  }

  template <class Contents> static constexpr auto started(Contents own) {
    return communicate<collective_kind::start_sum, everyone>(shape_of<Contents>{}, own);
  }

  // One wait stands after all starts, and keeps the memory of every bucket.
  template <int I, int... B> static constexpr auto mean(auto weight, std::integer_sequence<int, B...>) {
    constexpr int bucket = plan.bucket[I];
    constexpr index_t offset = plan.offset[I];
    using wait = collective<collective_kind::wait, everyone, std::uint8_t, 0>;
    const auto event =
        run_routine<wait, std::uint8_t, shape<>, 1, 1>(started(contents<B>(weight))..., contents<B>(weight)...);
    using sums = decltype(started(contents<bucket>(weight)));
    return unpacked<offset>(mp::mp_at_c<mp::mp_list<X...>, I>{},
                            make<arrival_op, dtype_of<sums>, shape_of<sums>>(sums{}, event));
  }
};

template <class Y, class X> constexpr auto in_place_of(Y y, X) { return y; }
template <class Y, class G, class V> constexpr auto in_place_of(Y y, std::pair<G, V>) { return std::make_pair(y, V{}); }

template <index_t Bytes, class... Items, class Weight, int... I>
constexpr auto means(std::tuple<Items...>, Weight weight, std::integer_sequence<int, I...>) {
  if constexpr (any_invalid<Weight>) {
    return invalid{};
  } else if constexpr (sizeof...(Items) == 0) {
    return std::tuple<>{};
  } else if constexpr (!may_average(mp::mp_list<decltype(as_node(listed_tensor(Items{})))...>{})) {
    return invalid{};
  } else {
    using all = buckets<Bytes, decltype(as_node(listed_tensor(Items{})))...>;
    constexpr int count = all::plan.buckets;
    return std::make_tuple(
        in_place_of(decltype(all::template mean<I>(weight, std::make_integer_sequence<int, count>{})){}, Items{})...);
  }
}

}  // namespace detail::mesh_impl

namespace mesh {

// This process's rank, as an int64 scalar.
constexpr auto rank() { return detail::mesh_impl::position<detail::mesh_impl::everyone>(); }

// Element by element over all ranks. The gradients are those of the sum of all ranks' losses.
template <symbolic X> constexpr auto all_reduce_sum(X x) {
  return detail::call<detail::mesh_impl::all_reduce_rule<detail::mesh_impl::collective_kind::sum>>(x);
}

template <symbolic X> constexpr auto all_reduce_max(X x) {
  return detail::call<detail::mesh_impl::all_reduce_rule<detail::mesh_impl::collective_kind::max>>(x);
}

template <symbolic X> constexpr auto all_reduce_min(X x) {
  return detail::call<detail::mesh_impl::all_reduce_rule<detail::mesh_impl::collective_kind::min>>(x);
}

// Every rank's x along a new first axis. The job must have Ranks ranks.
template <int Ranks, symbolic X>
  requires(Ranks > 0)
constexpr auto all_gather(X x) {
  return detail::call<detail::mesh_impl::all_gather_rule<Ranks>>(x);
}

// The effect that gives each variable the value that it has on the rank Root.
template <int Root = 0, graph_argument... Variables>
  requires(Root >= 0)
constexpr auto broadcast(Variables...) {
  return decltype(detail::mesh_impl::broadcast_each<Root>(detail::nodes_in<Variables...>())){};
}

// The mean over all ranks, in which each counts by its weight, such as the size of its batch. It is 0 if all weights
// are.
template <symbolic X, symbolic Weight = detail::one_literal> constexpr auto all_reduce_mean(X x, Weight weight = {}) {
  namespace mesh_impl = detail::mesh_impl;
  using own = decltype(mesh_impl::checked_weight(detail::as_node(weight)));
  using list = boost::mp11::mp_list<decltype(detail::as_node(x))>;
  if constexpr (detail::any_invalid<own>) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::may_average(list{})) {
    return detail::invalid{};
  } else {
    return mesh_impl::unpacked<0>(detail::as_node(x), mesh::all_reduce_sum(mesh_impl::packed(own{}, list{})));
  }
}

// The same for a tuple of tensors or of (gradient, variable) pairs. They are packed into buckets, each of which is sent
// while the next is computed. The results have no gradients.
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
