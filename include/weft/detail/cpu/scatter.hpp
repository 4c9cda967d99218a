// Applies rows of updates to the rows of a tensor that their indices name.
#pragma once

#include <type_traits>
#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/detail/cpu/load_store.hpp>
#include <weft/detail/cpu/repeated_rows.hpp>
#include <weft/ops/elementwise/arithmetic.hpp>
#include <weft/ops/reduction/detail/wide_sum.hpp>

namespace weft::detail::cpu_backend {

// Each worker owns some rows of the destination and applies their updates in order, so repeated indices give one
// result. Combine is addition, subtraction, or void to replace. Floating-point updates of a repeated row are summed
// separately, in higher precision, and the row is rounded once.
template <class Combine, class T, class Index, class Target> struct scatter_driver {
  using arch = typename Target::arch;
  using repeats = repeated_rows<Target>;
  using sum = wide_sum<T>;
  static constexpr int lanes = lanes_of<arch>;
  static constexpr int index_access = 0, update_access = 1, destination_access = 2;
  static constexpr bool rounds = !std::is_void_v<Combine> && floating_element<T>;
  static constexpr bool adds_reals = std::is_same_v<Combine, add_op> && std::is_floating_point_v<T>;
  // A shorter row goes one element at a time: the load of a part of a pack would wait for the last store nearby.
  static constexpr index_t min_packed_row = 8;
  static constexpr index_t max_dense_sums = index_t{1} << 17U;  // for each thread

  template <bool Full> WEFT_DETAIL_INLINE static void update(T* to, const T* from, int count) {
    if constexpr (std::is_void_v<Combine>) {
      store<Full>(to, load<arch, Full>(from, count), count);
    } else {
      store<Full>(to,
                  Combine::apply(widen_pack(load<arch, Full>(to, count)), widen_pack(load<arch, Full>(from, count)))
                      .template to<T>(),
                  count);
    }
  }

  WEFT_DETAIL_INLINE static void update_element(T& to, T from) {
    if constexpr (std::is_void_v<Combine>) {
      to = from;
    } else {
      using number = std::conditional_t<std::integral<T>, std::uint64_t, widened<T>>;  // integers wrap around
      to = static_cast<T>(Combine::apply(static_cast<number>(to), static_cast<number>(from)));
    }
  }

  WEFT_DETAIL_INLINE static void update_row(T* to, const T* from, index_t length) {
    if (length == 1) return update_element(*to, *from);
    if (length >= min_packed_row) return update_packs(to, from, length);
    for (index_t column = 0; column < length; ++column) update_element(to[column], from[column]);
  }

  static void update_packs(T* to, const T* from, index_t length) {
    index_t column = 0;
    for (; column + lanes <= length; column += lanes) update<true>(to + column, from + column, lanes);
    if (column < length) update<false>(to + column, from + column, static_cast<int>(length - column));
  }

  // Compilers make vector code of a loop whose length they know.
  template <class Visit> WEFT_DETAIL_INLINE static void for_columns(index_t length, Visit visit) {
    index_t column = 0;
    for (; column + lanes <= length; column += lanes) {
      for (int lane = 0; lane < lanes; ++lane) visit(column + lane);
    }
    for (; column < length; ++column) visit(column);
  }

  static void add_row(sum* to, const T* from, index_t length) {
    for_columns(length, [=](index_t column) { to[column].add(from[column]); });
  }

  static void round_row(T* to, const sum* from, index_t length) {
    for_columns(length, [=](index_t column) {
      to[column] = static_cast<T>(Combine::apply(static_cast<double>(to[column]), from[column].value()));
    });
  }

  // What one worker does at one index of the outer axes.
  struct shard {
    const Index* indices;
    const T* rows;
    T* destination;
    index_t updates, length, inner;
    index_t worker, workers;

    [[nodiscard]] bool owns(index_t row) const {
      return row >= 0 && row < length && (workers == 1 || row % workers == worker);
    }

    void apply() const {
      for (index_t i = 0; i < updates; ++i) {
        if (owns(indices[i])) update_row(destination + indices[i] * inner, rows + i * inner, inner);
      }
    }

    void apply(const repeats& repeated, sum* sums) const {
      for (index_t number = 0; number < repeated.count(); ++number) {
        if (owns(repeated.row(number)))
          for_columns(inner, [row_sums = sums + number * inner](index_t column) { row_sums[column] = sum(); });
      }
      for (index_t i = 0; i < updates; ++i) {
        if (!owns(indices[i])) continue;
        const index_t number = repeated.number_of(indices[i]);
        number == repeats::not_repeated ? update_row(destination + indices[i] * inner, rows + i * inner, inner)
                                        : add_row(sums + number * inner, rows + i * inner, inner);
      }
      for (index_t number = 0; number < repeated.count(); ++number) {
        if (owns(repeated.row(number)))
          round_row(destination + repeated.row(number) * inner, sums + number * inner, inner);
      }
    }
  };

  static void run_shards(const kernel::launch& launch, const auto&... extra) {
    const plan::scatter_shape<index_t> sizes = launch.scatter();
    const index_t outer = sizes.outer, updates = sizes.updates, length = sizes.length, inner = sizes.inner;
    const int workers = inner < lanes ? 1 : launch.workers_for(outer * updates * inner / 2);
    launch.parallel_for(workers, workers, [&](kernel::thread_pool::task_cursor& cursor) {
      do {
        for (index_t group = 0; group < outer; ++group) {
          const auto* rows = reinterpret_cast<const T*>(launch.base(update_access)) + group * updates * inner;
          auto* destination = reinterpret_cast<T*>(launch.base(destination_access)) + group * length * inner;
          shard{.indices = indices_of(launch),
                .rows = rows,
                .destination = destination,
                .updates = updates,
                .length = length,
                .inner = inner,
                .worker = cursor.task,
                .workers = workers}
              .apply(extra...);
        }
      } while (cursor.next());
    });
  }

  WEFT_DETAIL_INLINE static void sum_rows(sum* sums, const Index* indices, const T* rows, index_t updates,
                                          index_t length, index_t inner) {
    for (index_t i = 0; i < updates; ++i) {
      const index_t row = indices[i];
      if (static_cast<std::uint64_t>(row) >= static_cast<std::uint64_t>(length)) continue;
      for (index_t column = 0; column < inner; ++column) sums[row * inner + column].add(rows[i * inner + column]);
    }
  }

  // Where rows are short and most are named, it is faster to sum the updates of all than to find the repeated ones. The
  // results are the same: a single sum is rounded as it would have been, and an empty one is -0.
  static void run_dense(const kernel::launch& launch) {
    const plan::scatter_shape<index_t> sizes = launch.scatter();
    const index_t updates = sizes.updates, length = sizes.length, inner = sizes.inner;
    const int workers = launch.workers_for(sizes.outer * updates * inner * 4);
    const index_t pieces = min<index_t>(sizes.outer, workers);
    const Index* const indices = indices_of(launch);
    launch.parallel_for(workers, pieces, [&](kernel::thread_pool::task_cursor& cursor) {
      auto* const sums = reinterpret_cast<sum*>(launch.scratch_of(cursor.worker));
      do {
        const interval groups = split_evenly(sizes.outer, cursor.task, pieces);
        for (index_t group = groups.first; group < groups.end; ++group) {
          const auto* rows = reinterpret_cast<const T*>(launch.base(update_access)) + group * updates * inner;
          for_columns(length * inner, [=](index_t i) { sums[i] = sum(); });
          inner == 1 ? sum_rows(sums, indices, rows, updates, length, 1)
                     : sum_rows(sums, indices, rows, updates, length, inner);
          round_row(reinterpret_cast<T*>(launch.base(destination_access)) + group * length * inner, sums,
                    length * inner);
        }
      } while (cursor.next());
    });
  }

  static const Index* indices_of(const kernel::launch& launch) {
    return reinterpret_cast<const Index*>(launch.base(index_access));
  }

  static void run(const void*, const kernel::launch& launch) {
    const auto [outer, updates, length, inner] = launch.scatter();
    if (outer == 0 || inner == 0) return;
    if constexpr (adds_reals) {
      if (inner < min_packed_row && length <= 2 * updates && length * inner <= max_dense_sums) return run_dense(launch);
    }
    if constexpr (rounds) {
      run_shards(launch, repeats(launch.shared_scratch, indices_of(launch), updates, length),
                 reinterpret_cast<sum*>(launch.shared_scratch + repeats::bytes(updates, length)));
    } else {
      run_shards(launch);
    }
  }

  static constexpr kernel::workspace need(const void*, const kernel::launch& launch) {
    const auto [outer, updates, length, inner] = launch.scatter();
    return {.shared = rounds ? repeats::bytes(updates, length) +
                                   repeats::max_count(updates, length) * inner * index_t{sizeof(sum)}
                             : 0,
            .per_thread = adds_reals ? min(min(length, 2 * updates) * min(inner, min_packed_row), max_dense_sums) *
                                           index_t{sizeof(sum)}
                                     : 0};
  }
};

}  // namespace weft::detail::cpu_backend
