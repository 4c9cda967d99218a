// Grouping and choosing rows by data. A result whose size depends on data is the pair (values, count): the values have
// room for the most there can be, and are zeros after the first `count`.
#pragma once

#include <tuple>
#include <utility>
#include <weft/graph/detail/routine.hpp>
#include <weft/ops/elementwise/integer.hpp>
#include <weft/ops/indexing/gather_nd.hpp>
#include <weft/ops/shape/split.hpp>
#include <weft/ops/shape/take.hpp>

namespace weft {
namespace detail {

// Whether Part is the first axes of Whole.
template <class Part, class Whole> constexpr bool is_prefix() {
  if constexpr (Part::rank > Whole::rank) {
    return false;
  } else {
    return common_of<Part, subshape<Whole, 0, Part::rank>>::possible;
  }
}

template <class Rule, class X, class I> constexpr auto as_prefix_of(X, I part) {
  return conform<Rule, subshape<shape_of<X>, 0, shape_of<I>::rank>>(part);
}

struct segment_name : rule {
  static constexpr domain accepts = domain::numeric;
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "segment {} is not below the count {}";
};

struct unsorted_segment_name : segment_name {
  WEFT_DETAIL_NAMED("unsorted_segment_sum")
  static constexpr bool sorted = false;
};

struct sorted_segment_name : segment_name {
  WEFT_DETAIL_NAMED("segment_sum")
  static constexpr bool sorted = true;

  struct order {
    static constexpr const char* name = "segment_sum";
    static constexpr const char* failure = "the segments must start at 0 or more and never fall, but {} follows {}";
  };
};

template <class Name, auto Count, bool Mean> struct segment_rule : Name {
  template <class I> static constexpr auto checked(I ids) {
    const auto count = extent_as<std::int64_t, Count>();
    const auto below = with_effects(ids, check<Name>(ids < count, ids, count));
    if constexpr (Name::sorted) {
      constexpr auto length = axis_of<shape_of<I>, 0>();
      constexpr auto longer = extent_sum<length, 1>();
      const auto previous = slice_axis<0, 0, length>(interior_pad_axis<0, longer, 1>(ids));
      return with_effects(below, check<typename Name::order>(ids >= previous, ids, previous));
    } else {
      return below;
    }
  }

  template <class X, class I> static constexpr auto build(X x, I ids) {
    constexpr int rank = shape_of<I>::rank;
    if constexpr (!is_prefix<shape_of<I>, shape_of<X>>() || (Name::sorted && rank != 1)) {
      return diagnose<Name, diagnostic::prefix, shape_of<X>, shape_of<I>>();
    } else {
      using line = decltype(declared_shape<Count>());
      using result = spliced<shape_of<X>, 0, rank, line>;
      const auto own = checked(weft::cast<std::int64_t>(as_prefix_of<Name>(x, ids)));
      if constexpr (Mean) {
        const auto members = sum_rows<line>(own, spread_to<shape_of<decltype(own)>>(typed<std::int64_t>(one)));
        using wide = std::conditional_t<std::integral<dtype_of<X>>, std::int64_t, dtype_of<X>>;
        const auto divisor = weft::cast<wide>(weft::maximum(members, one));
        return weft::cast<dtype_of<X>>(sum_rows<result>(own, weft::cast<wide>(x)) /
                                       reshape_to<collapsed<result, (1 << result::rank) - 2, true>>(divisor));
      } else {
        return sum_rows<result>(own, x);
      }
    }
  }
};

// The positions of the true elements, in order, and then -1.
struct true_positions_routine : routine<true_positions_routine> {
  static constexpr const char* name = "true_positions";
  static constexpr hash_t attribute = 0;

  static constexpr index_t scratch_bytes(const routine_item&) { return 8 * max_routine_threads; }

  // Each member takes a stretch of the mask.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int64_t* positions, const bool* mask) {
    auto* const counts = item.scratch_as<index_t>();
    const index_t each = divide_up(item.rows, ThreadGroup::thread_count());
    const index_t first = ThreadGroup::thread_index() * each, end = min(item.rows, first + each);
    index_t own = 0;
    for (index_t i = first; i < end; ++i) own += mask[i] ? 1 : 0;
    counts[ThreadGroup::thread_index()] = own;
    ThreadGroup::barrier();
    index_t found = 0, all = 0;
    for (index_t m = 0; m < ThreadGroup::thread_count(); all += counts[m++])
      found = m == ThreadGroup::thread_index() ? all : found;
    for (index_t i = first; i < end; ++i) {
      if (mask[i]) positions[found++] = i;
    }
    for_each_in_group<ThreadGroup>(all, item.rows, [&](index_t i) { positions[i] = -1; });
  }
};

template <class Mask> constexpr auto true_positions(Mask mask) {
  constexpr auto count = count_of<shape_of<Mask>>();
  return run_routine<true_positions_routine, std::int64_t, shape<count>, 1, count>(mask);
}

constexpr auto true_count(auto mask) { return weft::reduce_sum(weft::cast<std::int64_t>(mask)); }

// Returns the values if Values is true, and else the count.
template <bool Values> struct coordinates_rule : rule {
  WEFT_DETAIL_NAMED("where")
  static constexpr domain accepts = domain::boolean;

  template <class Shape, int Axis> static constexpr auto along(auto positions) {
    constexpr auto stride = count_of<Shape, Axis + 1>();
    constexpr auto length = axis_of<Shape, Axis>();
    return floormod_op::build(floordiv_op::build(positions, extent_as<std::int64_t, stride>()),
                              extent_as<std::int64_t, length>());
  }

  template <class Mask, int... Axis> static constexpr auto listed(Mask mask, std::integer_sequence<int, Axis...>) {
    if constexpr (sizeof...(Axis) == 0) {
      return zeros_of<std::int64_t, shape<1, 0>>();
    } else {
      return stack_rule<1>::build(along<shape_of<Mask>, Axis>(weft::maximum(true_positions(mask), zero))...);
    }
  }

  template <class Mask> static constexpr auto build(Mask mask) {
    if constexpr (Values) {
      return listed(mask, std::make_integer_sequence<int, shape_of<Mask>::rank>{});
    } else {
      return true_count(mask);
    }
  }
};

template <bool Values, class X, class Mask> constexpr auto chosen_rows(X x, Mask mask) {
  if constexpr (Values) {
    return gather_op<0>::build(merge_axes<0, shape_of<Mask>::rank>(x), true_positions(mask));
  } else {
    return true_count(mask);
  }
}

template <bool Values> struct boolean_mask_rule : rule {
  WEFT_DETAIL_NAMED("boolean_mask")
  static constexpr int auxiliary = 1;
  static constexpr domain auxiliary_accepts = domain::boolean;

  template <class X, class Mask> static constexpr auto build(X x, Mask mask) {
    if constexpr (!is_prefix<shape_of<Mask>, shape_of<X>>()) {
      return diagnose<boolean_mask_rule, diagnostic::prefix, shape_of<X>, shape_of<Mask>>();
    } else {
      return chosen_rows<Values>(x, as_prefix_of<boolean_mask_rule>(x, mask));
    }
  }
};

struct partition_name : rule {
  WEFT_DETAIL_NAMED("dynamic_partition")
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "partition {} is outside [0, {})";
};

template <int Count, int Part, bool Values> struct partition_rule : partition_name {
  template <class X, class I> static constexpr auto build(X x, I ids) {
    if constexpr (!is_prefix<shape_of<I>, shape_of<X>>()) {
      return diagnose<partition_name, diagnostic::prefix, shape_of<X>, shape_of<I>>();
    } else {
      const auto own = weft::cast<std::int64_t>(as_prefix_of<partition_name>(x, ids));
      return with_effects(chosen_rows<Values>(x, own == literal<std::int64_t, Part>{}),
                          check_indices<partition_name, Count>(own));
    }
  }
};

template <int Count, int Part> constexpr auto partition(const auto& x, const auto& ids) {
  if constexpr (any_invalid<decltype(call<partition_rule<Count, 0, true>>(x, ids))>) {
    return std::pair<invalid, invalid>{};
  } else {
    return call_pair<partition_rule<Count, Part, true>, partition_rule<Count, Part, false>>(x, ids);
  }
}

template <int... Part> constexpr auto partitions(std::integer_sequence<int, Part...>, const auto& x, const auto& ids) {
  return std::make_tuple(partition<sizeof...(Part), Part>(x, ids)...);
}

}  // namespace detail

#define WEFT_DETAIL_SEGMENTS(function, name, mean)                                                    \
  template <extent_argument auto Count, tensor_operand X, tensor_operand I>                           \
  constexpr auto function(X&& x, I&& segments) {                                                      \
    return detail::call<detail::segment_rule<detail::name, Count, mean>>(static_cast<X&&>(x),         \
                                                                         static_cast<I&&>(segments)); \
  }

// Each gives Count rows, and zeros for an empty segment. The unsorted ones drop rows with a negative segment.
WEFT_DETAIL_SEGMENTS(unsorted_segment_sum, unsorted_segment_name, false)
WEFT_DETAIL_SEGMENTS(unsorted_segment_mean, unsorted_segment_name, true)
WEFT_DETAIL_SEGMENTS(segment_sum, sorted_segment_name, false)
WEFT_DETAIL_SEGMENTS(segment_mean, sorted_segment_name, true)
#undef WEFT_DETAIL_SEGMENTS

// (coordinates, count) of the true elements, in row-major order.
template <tensor_operand Mask> constexpr auto where(const Mask& mask) {
  return detail::call_pair<detail::coordinates_rule<true>, detail::coordinates_rule<false>>(mask);
}

// (rows, count) where the mask, which covers the first axes, is true.
template <tensor_operand X, tensor_operand Mask> constexpr auto boolean_mask(const X& x, const Mask& mask) {
  return detail::call_pair<detail::boolean_mask_rule<true>, detail::boolean_mask_rule<false>>(x, mask);
}

// A std::tuple with (rows, count) for each part. The rows keep their order.
template <int Count, tensor_operand X, tensor_operand I>
  requires(Count > 0)
constexpr auto dynamic_partition(const X& x, const I& parts) {
  return detail::partitions(std::make_integer_sequence<int, Count>{}, x, parts);
}

// Exactly the rows that such a pair counts.
template <std::int64_t Axis, extent_argument auto Dim, tensor_operand X, tensor_operand Count>
constexpr auto take(const std::pair<X, Count>& counted) {
  return weft::take<Axis, Dim>(counted.first, counted.second);
}

}  // namespace weft
