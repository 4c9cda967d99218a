#pragma once

#include <type_traits>
#include <weft/detail/cpu/memory.hpp>
#include <weft/detail/cpu/repeated_rows.hpp>
#include <weft/detail/cpu/tile.hpp>
#include <weft/ops/reduction/detail/wide_numbers.hpp>

namespace weft::detail::cpu_backend {

// Each thread owns some rows of the destination and applies their updates in order, so repeated indices give one
// result. Combine is addition, subtraction, or void to replace. The reals for a repeated row are summed apart, with
// more digits, and the row is rounded once.
template <class Combine, class T, class Index, class Target> struct scatter_driver {
  using arch = typename Target::arch;
  using repeats = repeated_rows<Target>;
  using sum = wide_sum<T>;
  static constexpr int lanes = lanes_of<arch>;
  static constexpr bool rounds = !std::is_void_v<Combine> && real_element<T>;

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

  static void update_row(T* to, const T* from, index_t length) {
    index_t c = 0;
    for (; c + lanes <= length; c += lanes) update<true>(to + c, from + c, lanes);
    if (c < length) update<false>(to + c, from + c, static_cast<int>(length - c));
  }

  // Compilers make vector code of a loop whose length they know.
  template <class Visit> WEFT_DETAIL_INLINE static void for_columns(index_t length, Visit visit) {
    index_t c = 0;
    for (; c + lanes <= length; c += lanes) {
      for (int lane = 0; lane < lanes; ++lane) visit(c + lane);
    }
    for (; c < length; ++c) visit(c);
  }

  static void add_row(sum* to, const T* from, index_t length) {
    for_columns(length, [=](index_t c) { to[c].add(from[c]); });
  }

  static void round_row(T* to, const sum* from, index_t length) {
    for_columns(length, [=](index_t c) {
      to[c] = static_cast<T>(Combine::apply(static_cast<double>(to[c]), from[c].value()));
    });
  }

  // What one thread does to one of the outer groups.
  struct part {
    const Index* indices;
    const T* rows;
    T* table;
    index_t updates, length, inner;
    index_t worker, thread_pool;

    [[nodiscard]] bool owns(index_t row) const {
      return row >= 0 && row < length && (thread_pool == 1 || row % thread_pool == worker);
    }

    void apply() const {
      for (index_t i = 0; i < updates; ++i) {
        if (owns(indices[i])) update_row(table + indices[i] * inner, rows + i * inner, inner);
      }
    }

    void apply(const repeats& repeated, sum* sums) const {
      for (index_t n = 0; n < repeated.count(); ++n) {
        if (owns(repeated.row(n))) for_columns(inner, [own = sums + n * inner](index_t c) { own[c] = sum(); });
      }
      for (index_t i = 0; i < updates; ++i) {
        if (!owns(indices[i])) continue;
        const index_t n = repeated.number_of(indices[i]);
        n == repeats::single ? update_row(table + indices[i] * inner, rows + i * inner, inner)
                             : add_row(sums + n * inner, rows + i * inner, inner);
      }
      for (index_t n = 0; n < repeated.count(); ++n) {
        if (owns(repeated.row(n))) round_row(table + repeated.row(n) * inner, sums + n * inner, inner);
      }
    }
  };

  static void run_parts(const launch& l, const auto&... extra) {
    const index_t outer = l.geometry()[0], updates = l.geometry()[1], length = l.geometry()[2], inner = l.geometry()[3];
    const int thread_pool = inner < lanes ? 1 : l.workers_for(outer * updates * inner / 2);
    l.share(thread_pool, thread_pool, [&](kernel::thread_pool::claim& own) {
      do {
        for (index_t group = 0; group < outer; ++group) {
          const auto* rows = reinterpret_cast<const T*>(l.base(1)) + group * updates * inner;
          auto* table = reinterpret_cast<T*>(l.base(2)) + group * length * inner;
          part{indices_of(l), rows, table, updates, length, inner, own.task, thread_pool}.apply(extra...);
        }
      } while (own.next());
    });
  }

  static const Index* indices_of(const launch& l) { return reinterpret_cast<const Index*>(l.base(0)); }

  static void run(const void*, const launch& l) {
    if constexpr (rounds) {
      const index_t updates = l.geometry()[1], length = l.geometry()[2];
      run_parts(l, repeats(l.shared_scratch, indices_of(l), updates, length),
                reinterpret_cast<sum*>(l.shared_scratch + repeats::bytes(updates, length)));
    } else {
      run_parts(l);
    }
  }

  static kernel::workspace need(const void*, const launch& l) {
    const index_t updates = l.geometry()[1], length = l.geometry()[2], inner = l.geometry()[3];
    return {rounds ? repeats::bytes(updates, length) + repeats::most(updates, length) * inner * index_t{sizeof(sum)}
                   : 0};
  }
};

}  // namespace weft::detail::cpu_backend
