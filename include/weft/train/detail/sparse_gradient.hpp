// Recognizes the gradient of a `gather` as indices and rows, like TensorFlow's IndexedSlices.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <weft/autodiff/gradient.hpp>
#include <weft/graph/detail/routine.hpp>
#include <weft/ops/indexing/gather_nd.hpp>

namespace weft::detail {

// For each index, the position of its first occurrence.
struct first_occurrence_routine : routine<first_occurrence_routine> {
  static constexpr const char* name = "first_copy";
  static constexpr hash_t attribute = 0;
  using entry = keyed<std::uint64_t>;

  static constexpr index_t scratch_bytes(const routine_item& item) { return 2 * index_t{sizeof(entry)} * item.rows; }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int64_t* firsts, const std::int64_t* indices) {
    auto* const entries = item.scratch_as<entry>();
    for_each_in_group<ThreadGroup>(0, item.rows, [&](index_t i) {
      entries[i] = {static_cast<std::uint64_t>(indices[i]), static_cast<std::uint64_t>(i)};
    });
    const entry* const sorted = ThreadGroup::sort(entries, entries + item.rows, item.rows);
    for_each_in_group<ThreadGroup>(0, item.rows, [&](index_t at) {
      const auto is_equal = [&](index_t other) { return other >= 0 && sorted[other].key == sorted[at].key; };
      // An exponential search for the start of the run of equal indices.
      index_t first = at, step = 1;
      for (; is_equal(first - step); step *= 2) first -= step;
      for (; step > 0; step /= 2) first -= is_equal(first - step) ? step : 0;
      firsts[sorted[at].position] = static_cast<std::int64_t>(sorted[first].position);
    });
  }
};

// Each row as the sum of all those with its index.
template <class Indices, class Rows> constexpr auto summed_by_index(Indices indices, Rows rows) {
  constexpr auto count = axis_of<shape_of<Indices>, 0>();
  const auto firsts = run_routine<first_occurrence_routine, std::int64_t, shape_of<Indices>, 1, count>(indices);
  return gather_op<0>::build(scatter_sum_rows<shape_of<Rows>>(firsts, rows), firsts);
}

template <class Op, class G> inline constexpr bool is_made_by = std::is_same_v<op_of<G>, Op>;

struct not_sparse {};

// The pair (int64 indices, rows) if the gradient is made of rows that were scattered, added and scaled; or not_sparse.
template <class G> constexpr auto as_sparse(G g) {
  if constexpr (is_made_by<scatter_sum_op<0>, G>) {
    using indices = decltype(input_of<0>(g));
    constexpr int rank = shape_of<indices>::rank;
    return std::make_pair(weft::cast<std::int64_t>(merge_axes<0, rank>(indices{})),
                          merge_axes<0, rank>(input_of<1>(g)));
  } else if constexpr (info_of<G>.kind == op_kind::alias || is_made_by<cast_op<float16>, G> ||
                       is_made_by<cast_op<bfloat16>, G>) {
    return as_sparse(input_of<0>(g));
  } else if constexpr (is_made_by<cast_op<float>, G>) {
    if constexpr (half_precision<dtype_of<decltype(input_of<0>(g))>>) {
      return as_sparse(input_of<0>(g));
    } else {
      return not_sparse{};
    }
  } else if constexpr (is_made_by<add_op, G> || is_made_by<multiply_op, G> || is_made_by<divide_op, G>) {
    using a = decltype(input_of<0>(g));
    using b = decltype(input_of<1>(g));
    using left = decltype(as_sparse(a{}));
    using right = decltype(as_sparse(b{}));
    constexpr bool has_left = !std::is_same_v<left, not_sparse>, has_right = !std::is_same_v<right, not_sparse>;
    if constexpr (is_made_by<add_op, G> && has_left && has_right && std::is_same_v<shape_of<a>, shape_of<b>>) {
      return std::make_pair(weft::concat<0>(left{}.first, right{}.first),
                            weft::concat<0>(left{}.second, right{}.second));
    } else if constexpr (!is_made_by<add_op, G> && has_left && shape_of<b>::rank == 0) {
      return std::make_pair(left{}.first, op_of<G>::build(left{}.second, widen(b{})));
    } else if constexpr (is_made_by<multiply_op, G> && has_right && shape_of<a>::rank == 0) {
      return std::make_pair(right{}.first, widen(a{}) * right{}.second);
    } else {
      return not_sparse{};
    }
  } else {
    return not_sparse{};
  }
}

}  // namespace weft::detail
