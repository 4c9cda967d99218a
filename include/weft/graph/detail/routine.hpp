// The primitive for algorithms that are no loop nest: sorting, scanning, factoring. Its operands are whole, row-major
// arrays, and its work falls into independent items.
//
// A routine gives `name`, `attribute`, `template <class ThreadGroup> static void run(item, result, operands...)`, and
// optionally `scratch_bytes` and `gradient<I>`. All threads of a group call `run` together: one thread on the CPU, and
// a block on a GPU. The group gives:
// - thread_index(), thread_count() and barrier();
// - packs of `lanes` elements (one on a GPU), with load, store and about how many `registers` hold them, and
// `prefetch`;
//   and where there are several lanes, `shuffled`;
// - `doubles`, which works on a single register of them;
// - sort(items, spare, count), which is stable, and returns whichever array then holds the `keyed` items;
// - subtract_product(matrix_operands), and multiply(panel_product) for panels of `panel_width<T>` columns, if the
//   routine names that T as its `panel_element`;
// - load_widened for half floats, and sum_of_each and transpose for a square of `lanes` packs;
// - `integers`, with dot products within the lanes of a pack of int32: see detail/cpu/integer_dots.hpp.
// The sort and the two products begin and end at a barrier.
//
// A routine with several results takes `routine_results`. Each is a node of its own, and the planner gives those with
// the same operands one step. With option::strided, a routine takes `strided_array`s, and the planner copies no view
// that has one stride for each axis.
//
// If a routine gives `takes_sets(item)`, and that holds for its sizes, the CPU calls `run_set` in place of `run` for
// `doubles::lanes` items at a time, from `item.number` on. The results must be the same.
//
// A routine can run in tiles if it sets `batched_operands`. Then `other` is a batch that divides the items evenly, and
// is the outermost axis of the result and of so many leading operands. A tile has a smaller batch, and fewer items.
#pragma once

#include <cstddef>
#include <weft/graph/detail/call.hpp>

namespace weft::detail {

// One item of work.
struct routine_item {
  index_t items = 0;  // how many there are
  index_t rows = 0;   // what these three mean is the routine's choice
  index_t columns = 0;
  index_t other = 0;
  index_t extents[max_routine_extents]{};  // and these
  index_t number = 0;                      // of this one, in [0, items)
  std::byte* scratch = nullptr;

  // From a plan::routine_shape.
  static constexpr routine_item with_sizes(const auto& sizes) {
    routine_item item{.items = sizes.items, .rows = sizes.rows, .columns = sizes.columns, .other = sizes.other};
    for (int i = 0; i < max_routine_extents; ++i) item.extents[i] = sizes.extents[i];
    return item;
  }

  template <class T> [[nodiscard]] WEFT_HOST_DEVICE T* scratch_as() const { return reinterpret_cast<T*>(scratch); }
};

// Null where a result is not wanted.
template <class T> struct routine_results {
  T* arrays[max_routine_results];
};

// Of a real type, its last stride is 1 unless that axis has one element.
template <class T> struct strided_array {
  const T* data;
  index_t strides[strided_rank];
};

inline constexpr index_t max_routine_threads = 256;

// What a group sorts. Positions must rise at the start.
template <class Unsigned> struct keyed {
  Unsigned key, position;
};

// Of C -= A B, for [m, k] and [k, n]. The terms are subtracted one by one, in order. The rows of B and C have room up
// to a whole register, which is written too.
struct matrix_operands {
  index_t m, n, k;
  const double* a;
  index_t a_row_stride, a_column_stride;
  const double* b;
  index_t b_stride;
  double* c;
  index_t c_stride;
};

// Of C = A B or C += A B, for [m, k] and [k, n]. The rows of B and C are a panel wide, and n is a number of whole packs
// within that. One of A's strides is 1; if it is that between rows, an even number of them must be readable.
template <class T> struct panel_product {
  index_t m, n, k;
  const T* a;
  index_t a_row_stride, a_column_stride;
  const T* b;
  T* c;
  bool accumulates;
};

// Shares visit(i) for i in [first, end) among the threads of the group, and ends at a barrier.
template <class ThreadGroup, class Visit>
WEFT_DETAIL_IN_KERNELS void for_each_in_group(index_t first, index_t end, Visit visit) {
  for (index_t i = first + ThreadGroup::thread_index(); i < end; i += ThreadGroup::thread_count()) visit(i);
  ThreadGroup::barrier();
}

// Lists some of [0, length) in order, and returns how many. search(first, end, offer) calls offer(i, is_chosen) for at
// least the chosen ones of a range, and write(place, i) lists one. The place after the last may be written too, if it
// is below `length`. `counts` has room for a number for each thread. It ends at a barrier.
template <class ThreadGroup, class Search, class Write>
WEFT_DETAIL_IN_KERNELS index_t compact_in_group(index_t length, index_t* counts, Search search, Write write) {
  index_t next = 0;
  if (ThreadGroup::thread_count() == 1) {
    search(0, length, [&](index_t i, bool is_chosen) {  // without a branch, which could not be predicted
      write(next, i);
      next += is_chosen ? 1 : 0;
    });
    return next;
  }
  const index_t chunk = divide_up(length, ThreadGroup::thread_count());
  const index_t first = ThreadGroup::thread_index() * chunk, end = min(length, first + chunk);
  search(first, end, [&](index_t, bool is_chosen) { next += is_chosen ? 1 : 0; });
  counts[ThreadGroup::thread_index()] = next;
  ThreadGroup::barrier();
  index_t total = 0;
  for (index_t thread = 0; thread < ThreadGroup::thread_count(); ++thread) {
    if (thread == ThreadGroup::thread_index()) next = total;
    total += counts[thread];
  }
  search(first, end, [&](index_t i, bool is_chosen) {
    if (is_chosen) write(next++, i);
  });
  ThreadGroup::barrier();
  return total;
}

// Kernels on a GPU cannot call std::swap.
template <class T> WEFT_DETAIL_IN_KERNELS void swap_values(T& a, T& b) {
  const T first = a;
  a = b;
  b = first;
}

// The base of a routine.
template <class Derived> struct routine : rule {
  using panel_element = void;
  static constexpr unsigned differentiable = 0;
  static constexpr int batched_operands = 0;
  static constexpr int results = 1;
  static constexpr unsigned options = 0;
  static constexpr operation describe() {
    return {.kind = op_kind::routine,
            .name = Derived::name,
            .tag = hash({hash_text("routine"), hash_text(Derived::name), Derived::attribute}),
            .options = Derived::options,
            .batched_operands = Derived::batched_operands};
  }
  static constexpr index_t scratch_bytes(const routine_item&) { return 0; }
  // Roughly in vector instructions.
  static constexpr index_t item_cost(const routine_item& item) { return item.rows * max<index_t>(item.columns, 1); }
};

template <class Routine, class Sizes, int Result = 0> struct routine_op {
  static constexpr operation describe() {
    const hash_t call = mix(described<Routine>::info.tag, shape_info<Sizes>::id);
    return {.kind = op_kind::routine,
            .name = Routine::name,
            .tag = Result == 0 ? call : mix(call, Result),
            .options = described<Routine>::info.options & option::multiplies,
            .traits = described<Routine>::info.traits,
            .differentiable = Routine::differentiable,
            .result = Result,
            .key = Routine::results > 1 ? call : 0,
            .to_apply = &described<Routine>::info,
            .sizes = &shape_info<Sizes>::value};
  }
  template <int I> static constexpr auto gradient(auto... x) {
    if constexpr (Routine::results > 1) {
      return Routine::template gradient<Result, I>(x...);
    } else {
      return Routine::template gradient<I>(x...);
    }
  }
};

template <class Routine, class T, class Shape, auto Items, auto Rows, auto Columns = 1, auto Other = 1, auto... Extents>
constexpr auto run_routine(auto... operands) {
  using sizes = spelled_shape<shape_info<shape<Items, Rows, Columns, Other, Extents...>>>;
  return make<routine_op<Routine, sizes>, T, Shape>(operands...);
}

}  // namespace weft::detail
