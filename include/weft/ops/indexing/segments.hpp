/// @file
/// Sums and means of the rows that share a segment id.
#pragma once

#include <cstdint>
#include <type_traits>
#include <weft/ops/indexing/gather_nd.hpp>

namespace weft {
namespace detail {

struct segment_rule_base : rule {
  static constexpr domain accepts = domain::numeric;
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "segment {} is not below the count {}";
};

struct unsorted_segment_name : segment_rule_base {
  WEFT_DETAIL_NAMED("unsorted_segment_sum")
  static constexpr bool sorted = false;
};

struct sorted_segment_name : segment_rule_base {
  WEFT_DETAIL_NAMED("segment_sum")
  static constexpr bool sorted = true;

  struct order {
    static constexpr const char* name = "segment_sum";
    static constexpr const char* failure = "the segments must start at 0 or more and never fall, but {} follows {}";
  };
};

template <class Name, auto Count, bool Mean> struct segment_rule : Name {
  // The ids, in a run that checks that they are below Count and, for a sorted rule, never fall.
  template <class Ids> static constexpr auto checked(Ids ids) {
    const auto count = extent_as<std::int64_t, Count>();
    const auto in_range = with_effects(ids, check<Name>(ids < count, ids, count));
    if constexpr (Name::sorted) {
      constexpr auto length = axis_of<shape_of<Ids>, 0>();
      constexpr auto padded_length = extent_sum<length, 1>();
      const auto previous = slice_axis<0, 0, length>(interior_pad_axis<0, padded_length, 1>(ids));
      return with_effects(in_range, check<typename Name::order>(ids >= previous, ids, previous));
    } else {
      return in_range;
    }
  }

  template <class X, class Ids> static constexpr auto build(X x, Ids ids) {
    constexpr int rank = shape_of<Ids>::rank;
    if constexpr (!is_prefix<shape_of<Ids>, shape_of<X>>() || (Name::sorted && rank != 1)) {
      return diagnose<Name, diagnostic::prefix, shape_of<X>, shape_of<Ids>>();
    } else {
      using vector_shape = decltype(declared_shape<Count>());
      using result = spliced<shape_of<X>, 0, rank, vector_shape>;
      const auto segments = checked(weft::cast<std::int64_t>(as_prefix_of<Name>(x, ids)));
      if constexpr (Mean) {
        const auto row_counts = scatter_sum_rows<vector_shape>(
            segments, broadcast_unchecked<shape_of<decltype(segments)>>(typed<std::int64_t>(one)));
        using wide = std::conditional_t<std::integral<dtype_of<X>>, std::int64_t, dtype_of<X>>;
        const auto divisor = weft::cast<wide>(weft::maximum(row_counts, one));
        return weft::cast<dtype_of<X>>(scatter_sum_rows<result>(segments, weft::cast<wide>(x)) /
                                       reshape_to<collapsed<result, all_axes_but_first(result::rank), true>>(divisor));
      } else {
        return scatter_sum_rows<result>(segments, x);
      }
    }
  }
};

}  // namespace detail

#define WEFT_DETAIL_SEGMENTS(function, name, mean)                                                      \
  template <extent_argument auto Count, tensor_operand X, tensor_operand Ids>                           \
  constexpr auto function(X&& x, Ids&& segments) {                                                      \
    return detail::call<detail::segment_rule<detail::name, Count, mean>>(static_cast<X&&>(x),           \
                                                                         static_cast<Ids&&>(segments)); \
  }

/// Sums the rows of each segment. An empty segment gives zeros.
/// @tparam Count the number of segments, a static or run-time extent
/// @param x [i..., b...] numbers
/// @param segments [i...] integers in any order. A negative one drops its row.
/// @return [Count, b...]
/// @refuses segments of another shape, `bool`
/// @throws weft::error if a segment is `Count` or more
WEFT_DETAIL_SEGMENTS(unsorted_segment_sum, unsorted_segment_name, false)

/// Averages the rows of each segment. A mean of integers is truncated. An empty segment gives zeros.
/// @tparam Count the number of segments, a static or run-time extent
/// @param x [i..., b...] numbers
/// @param segments [i...] integers in any order. A negative one drops its row.
/// @return [Count, b...]
/// @refuses segments of another shape, `bool`
/// @throws weft::error if a segment is `Count` or more
WEFT_DETAIL_SEGMENTS(unsorted_segment_mean, unsorted_segment_name, true)

/// Sums the rows of each segment, for sorted ids. An empty segment gives zeros.
/// @tparam Count the number of segments, a static or run-time extent
/// @param x [n, b...] numbers
/// @param segments [n] integers that never fall
/// @return [Count, b...]
/// @refuses segments of another shape, `bool`
/// @throws weft::error if a segment is outside [0, Count), or below the one before it
WEFT_DETAIL_SEGMENTS(segment_sum, sorted_segment_name, false)

/// Averages the rows of each segment, for sorted ids. A mean of integers is truncated. An empty segment gives zeros.
/// @tparam Count the number of segments, a static or run-time extent
/// @param x [n, b...] numbers
/// @param segments [n] integers that never fall
/// @return [Count, b...]
/// @refuses segments of another shape, `bool`
/// @throws weft::error if a segment is outside [0, Count), or below the one before it
WEFT_DETAIL_SEGMENTS(segment_mean, sorted_segment_name, true)

#undef WEFT_DETAIL_SEGMENTS

}  // namespace weft
