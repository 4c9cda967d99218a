// The routine behind cumulative sums and products.
#pragma once

#include <utility>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail {

// A prefix scan down each column of an item. An Accumulator starts at the identity, and has `name`,
// accumulate(element), accumulate(Accumulator) and value(). If it has `in_lanes<Doubles>`, that is the same for a
// register of columns or items. On the CPU each column is then still taken in order, so its results never depend on
// what lies beside it.
template <class Accumulator, class T, int Axis, bool Exclusive, bool Reverse> struct cumulative_routine
    : routine<cumulative_routine<Accumulator, T, Axis, Exclusive, Reverse>> {
  static constexpr const char* name = Accumulator::name;
  static constexpr hash_t attribute = hash({static_cast<hash_t>(dtype_code<T>), Axis, Exclusive, Reverse});
  static constexpr unsigned differentiable = 1;

  static constexpr index_t scratch_bytes(const routine_item& item) {
    return index_t{sizeof(Accumulator)} * (item.columns + 2 * max_routine_threads);
  }

  template <class Doubles> static constexpr bool fills_lanes =
      Doubles::lanes > 1 && requires { typename Accumulator::template in_lanes<Doubles>; };

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* results, const T* terms) {
    if (item.columns == 0) return;
    if constexpr (fills_lanes<typename ThreadGroup::doubles>) {
      if (item.columns > 2) return with_columns_in_lanes<typename ThreadGroup::doubles>(item, results, terms);
    }
    in_chunks<ThreadGroup>(item, results, terms);
  }

  static constexpr bool takes_sets(const routine_item& item) { return item.columns == 1; }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run_set(const routine_item& item, T* results, const T* terms) {
    using doubles = typename ThreadGroup::doubles;
    const index_t length = item.rows;
    if constexpr (fills_lanes<doubles>) {
      if (length >= doubles::lanes) return with_items_in_lanes<doubles>(item, results, terms);
    }
    for (index_t lane = 0, at = start_of(item, 0); lane < doubles::lanes; ++lane, at += length) {
      Accumulator total;
      scan_column(total, results, terms, at, length, Reverse ? -1 : 1);
    }
  }

  template <class X> static constexpr auto apply_to(X x) {
    constexpr auto outer = count_of<shape_of<X>, 0, Axis>();
    constexpr auto length = axis_of<shape_of<X>, Axis>();
    constexpr auto inner = count_of<shape_of<X>, Axis + 1>();
    return run_routine<cumulative_routine, T, shape_of<X>, outer, length, inner>(x);
  }

  template <int> static constexpr auto gradient(auto g, auto, auto x) {
    return Accumulator::template gradient<Axis, Exclusive, Reverse>(g, x);
  }

 private:
  // Of the row that is taken after r others.
  WEFT_DETAIL_IN_KERNELS static index_t start_of(const routine_item& item, index_t r) {
    return (item.number * item.rows + (Reverse ? item.rows - 1 - r : r)) * item.columns;
  }

  // The rows for which a total stays in a register. Long ones may all compete for one set of the cache.
  WEFT_DETAIL_IN_KERNELS static index_t rows_at_once(const routine_item& item) { return item.columns <= 64 ? 64 : 4; }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto next_result(auto& total, auto term) {
    if constexpr (Exclusive) {
      const auto before = total.value();
      total.accumulate(term);
      return before;
    } else {
      total.accumulate(term);
      return total.value();
    }
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void scan_column(Accumulator& total, T* results, const T* terms,
                                                                    index_t at, index_t count, index_t step) {
    for (const index_t end = at + count * step; at != end; at += step)
      results[at] = static_cast<T>(next_result(total, terms[at]));
  }

  // With more threads than columns, each takes a chunk of a column, and starts from the totals of the chunks before it.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void in_chunks(const routine_item& item, T* results, const T* terms) {
    const index_t threads = ThreadGroup::thread_count(), columns = item.columns, step = Reverse ? -columns : columns;
    index_t chunk = 0, first_column = ThreadGroup::thread_index(), first_row = 0, end_row = item.rows;
    auto* const chunk_totals = item.scratch_as<Accumulator>();
    if (threads > 1 && threads / columns > 1) {
      const index_t chunks = threads / columns, length = divide_up(item.rows, chunks);
      chunk = first_column / columns, first_column %= columns;
      first_row = chunk * length, end_row = min(item.rows, first_row + length);
      Accumulator total;
      for (index_t r = first_row; r < end_row; ++r) total.accumulate(terms[start_of(item, r) + first_column]);
      chunk_totals[ThreadGroup::thread_index()] = total;
      ThreadGroup::barrier();
    }
    Accumulator* const totals = chunk_totals + max_routine_threads + chunk * columns;
    for (index_t r = first_row, count = 0; r < end_row; r += count) {
      count = min(rows_at_once(item), end_row - r);
      for (index_t c = first_column; c < columns; c += threads) {
        Accumulator total = r == first_row ? Accumulator() : totals[c];
        for (index_t earlier = 0; r == first_row && earlier < chunk; ++earlier)
          total.accumulate(chunk_totals[earlier * columns + c]);
        scan_column(total, results, terms, start_of(item, r) + c, count, step);
        totals[c] = total;
      }
    }
  }

  template <class Doubles>
  WEFT_DETAIL_IN_KERNELS static void with_columns_in_lanes(const routine_item& item, T* results, const T* terms) {
    using in_lanes = typename Accumulator::template in_lanes<Doubles>;
    const index_t columns = item.columns, step = Reverse ? -columns : columns;
    auto* const totals = item.scratch_as<in_lanes>();
    for (index_t r = 0, count = 0; r < item.rows; r += count) {
      count = min(rows_at_once(item), item.rows - r);
      for (index_t c = 0, first = start_of(item, r); c < columns; c += Doubles::lanes) {
        const auto width = static_cast<int>(min<index_t>(columns - c, Doubles::lanes));
        in_lanes total = r == 0 ? in_lanes() : totals[c / Doubles::lanes];
        for (index_t at = first + c, end = at + count * step; at != end; at += step)
          Doubles::store_converted(results + at, next_result(total, Doubles::load_converted(terms + at, width)), width);
        totals[c / Doubles::lanes] = total;
      }
    }
  }

  // A square of elements at a time is transposed, so that each item lies in one lane.
  template <class Doubles>
  WEFT_DETAIL_IN_KERNELS static void with_items_in_lanes(const routine_item& item, T* results, const T* terms) {
    const index_t length = item.rows, first = item.number * length;
    typename Accumulator::template in_lanes<Doubles> total;
    for (index_t done = 0; done < length; done += Doubles::lanes) {
      const auto count = static_cast<int>(min<index_t>(length - done, Doubles::lanes));
      const index_t at = first + (Reverse ? length - done - count : done);
      scan_square<Doubles>(total, results + at, terms + at, length, count,
                           std::make_integer_sequence<int, Doubles::lanes>{});
    }
  }

  template <class Doubles, int... I>
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void scan_square(auto& total, T* results, const T* terms,
                                                                    index_t stride, int count,
                                                                    std::integer_sequence<int, I...> lanes) {
    constexpr int last = Doubles::lanes - 1;
    typename Doubles::vector x[] = {Doubles::load_converted(terms + I * stride, count)...};
    Doubles::transpose(x, lanes);
    constexpr int order[] = {(Reverse ? last - I : I)...};
    ((order[I] < count ? void(x[order[I]] = next_result(total, x[order[I]])) : void()), ...);
    Doubles::transpose(x, lanes);
    (Doubles::store_converted(results + I * stride, x[I], count), ...);
  }
};

}  // namespace weft::detail
