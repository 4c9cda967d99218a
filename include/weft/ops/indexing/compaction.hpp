/// @file
/// Operations that choose rows by a mask.
///
/// The size of such a result depends on data, so it is the pair (values, count). The values have room for every row,
/// and are zeros after the first `count`.
#pragma once

#include <cstdint>
#include <tuple>
#include <utility>
#include <weft/graph/detail/routine.hpp>
#include <weft/ops/elementwise/floor_division.hpp>
#include <weft/ops/indexing/gather_nd.hpp>
#include <weft/ops/shape/take.hpp>

namespace weft {
namespace detail {

// The positions of the true elements, in order, and then -1.
struct true_positions_routine : routine<true_positions_routine> {
  static constexpr const char* name = "true_positions";
  static constexpr hash_t attribute = 0;

  static constexpr index_t scratch_bytes(const routine_item&) { return index_t{sizeof(index_t)} * max_routine_threads; }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int64_t* positions, const bool* mask) {
    const auto search = [mask](index_t first, index_t end, auto offer) {
      for (index_t i = first; i < end; ++i) offer(i, mask[i]);
    };
    const index_t count = compact_in_group<ThreadGroup>(
        item.rows, item.scratch_as<index_t>(), search, [positions](index_t place, index_t i) { positions[place] = i; });
    for_each_in_group<ThreadGroup>(count, item.rows, [positions](index_t i) { positions[i] = -1; });
  }
};

template <class Mask> constexpr auto true_positions(Mask mask) {
  constexpr auto count = count_of<shape_of<Mask>>();
  return run_routine<true_positions_routine, std::int64_t, shape<count>, 1, count>(mask);
}

constexpr auto true_count(auto mask) { return weft::reduce_sum(weft::cast<std::int64_t>(mask)); }

// A rule gives one half of the pair: the values if Values is true, and else the count.
template <bool Values> struct coordinates_rule : rule {
  WEFT_DETAIL_NAMED("where")
  static constexpr domain accepts = domain::boolean;

  // The position among the axes up to Axis.
  template <class Shape, int Axis> static constexpr auto leading_position(auto positions) {
    if constexpr (Axis + 1 == Shape::rank) {
      return positions;
    } else {
      constexpr auto stride = count_of<Shape, Axis + 1>();
      return floordiv_op::build(positions, extent_as<std::int64_t, stride>());
    }
  }

  template <class Shape, int Axis> static constexpr auto coordinate_along(auto positions) {
    if constexpr (Axis == 0) {
      return leading_position<Shape, 0>(positions);
    } else {
      constexpr auto length = axis_of<Shape, Axis>();
      return leading_position<Shape, Axis>(positions) -
             leading_position<Shape, Axis - 1>(positions) * extent_as<std::int64_t, length>();
    }
  }

  template <class Mask, int... Axis>
  static constexpr auto stacked_coordinates(Mask mask, std::integer_sequence<int, Axis...>) {
    if constexpr (sizeof...(Axis) == 0) {
      return zeros_of<std::int64_t, shape<1, 0>>();
    } else {
      return stack_rule<1>::build(coordinate_along<shape_of<Mask>, Axis>(weft::maximum(true_positions(mask), zero))...);
    }
  }

  template <class Mask> static constexpr auto build(Mask mask) {
    if constexpr (Values) {
      return stacked_coordinates(mask, std::make_integer_sequence<int, shape_of<Mask>::rank>{});
    } else {
      return true_count(mask);
    }
  }
};

template <bool Values, class X, class Mask> constexpr auto compacted(X x, Mask mask) {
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
      return compacted<Values>(x, as_prefix_of<boolean_mask_rule>(x, mask));
    }
  }
};

struct partition_name : rule {
  WEFT_DETAIL_NAMED("dynamic_partition")
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "partition {} is outside [0, {})";
};

template <int Count, int Part, bool Values> struct partition_rule : partition_name {
  template <class X, class Ids> static constexpr auto build(X x, Ids ids) {
    if constexpr (!is_prefix<shape_of<Ids>, shape_of<X>>()) {
      return diagnose<partition_name, diagnostic::prefix, shape_of<X>, shape_of<Ids>>();
    } else {
      const auto wide_ids = weft::cast<std::int64_t>(as_prefix_of<partition_name>(x, ids));
      return with_effects(compacted<Values>(x, wide_ids == literal<std::int64_t, Part>{}),
                          check_indices<partition_name, Count>(wide_ids));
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

/// Gives the coordinates of the true elements, in row-major order.
/// @param mask `bool`, of rank `r` with `n` elements
/// @return the pair (coordinates, count): `int64` [n, r], which is zeros after the first `count` rows, and an `int64`
///   scalar
template <tensor_operand Mask> constexpr auto where(const Mask& mask) {
  return detail::call_pair<detail::coordinates_rule<true>, detail::coordinates_rule<false>>(mask);
}

/// Keeps the rows where a mask is true, in their order.
/// @param x [i..., b...]
/// @param mask [i...] `bool`, with `n` elements
/// @return the pair (rows, count): [n, b...], which is zeros after the first `count` rows, and an `int64` scalar
/// @refuses a mask that does not have the first axes of `x`
template <tensor_operand X, tensor_operand Mask> constexpr auto boolean_mask(const X& x, const Mask& mask) {
  return detail::call_pair<detail::boolean_mask_rule<true>, detail::boolean_mask_rule<false>>(x, mask);
}

/// Deals rows out to several parts, in their order.
/// @tparam Count the number of parts
/// @param x [i..., b...]
/// @param parts [i...] integers: the part of each row
/// @return a `std::tuple` with a pair (rows, count) for each part, as from boolean_mask()
/// @refuses parts that do not have the first axes of `x`
/// @throws weft::error if a part is outside [0, Count)
template <int Count, tensor_operand X, tensor_operand Ids>
  requires(Count > 0)
constexpr auto dynamic_partition(const X& x, const Ids& parts) {
  return detail::partitions(std::make_integer_sequence<int, Count>{}, x, parts);
}

/// Cuts the values of a pair (values, count) to size: `take<0, Dim>(boolean_mask(x, mask))`.
/// @tparam Axis the axis that is counted
/// @tparam Dim its new extent, a run-time `dim`
/// @param counted the pair
template <std::int64_t Axis, extent_argument auto Dim, tensor_operand X, tensor_operand Count>
constexpr auto take(const std::pair<X, Count>& counted) {
  return weft::take<Axis, Dim>(counted.first, counted.second);
}

}  // namespace weft
