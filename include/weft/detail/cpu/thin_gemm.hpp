// A gemm of which one operand is a few vectors, so that each element of the other, wide one is worth only one visit. It
// is read where it lies, and the lanes run along C's long side. Sums have the same order as in the microkernel, or as
// in dot_product.hpp.
#pragma once

#include <utility>
#include <weft/detail/cpu/dot_product.hpp>
#include <weft/detail/cpu/gemm_layout.hpp>
#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/detail/cpu/load_store.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class thin_gemm {
  using layout = gemm_layout<T, Arch>;
  using simd_ops = simd<T, Arch>;
  using dot = dot_product<T, Arch, false>;
  using vector = typename simd_ops::vector;
  static constexpr index_t lanes = layout::lanes, max_kc = layout::max_kc;
  static constexpr index_t max_vectors = lanes / 2;
  static constexpr index_t capacity = 2048;               // elements of C that are summed at a time
  static constexpr index_t long_line = 1024 / sizeof(T);  // elements, which the processor's own prefetching follows

 public:
  // The microkernel would leave most lanes empty.
  static bool has_few_columns(const layout& gemm, const kernel::launch& launch) {
    return gemm.k > 0 && launch.wideners == nullptr &&
           (gemm.is_dot_products || (gemm.n <= min(max_vectors, gemm.k) && gemm.m >= lanes &&
                                     (gemm.a.k.is_contiguous() || gemm.a.mn.is_contiguous())));
  }

  // Packing B would cost more than multiplying, and so would walking down its panels if they come from memory.
  static bool has_few_rows(const layout& gemm, const kernel::launch& launch) {
    return gemm.k > 0 && launch.wideners == nullptr && launch.packed == nullptr && gemm.m <= max_vectors &&
           (gemm.b.mn.is_contiguous()
                ? gemm.n >= long_line && gemm.k * gemm.n * index_t{sizeof(T)} > launch.caches.last_level / 2
                : gemm.b.k.is_contiguous());
  }

  WEFT_DETAIL_NOINLINE static void multiply(const layout& gemm, const loop_code& code, const kernel::launch& launch,
                                            const std::uint64_t* uniforms, const gemm_task<T>& task) {
    const bool is_tall = has_few_columns(gemm, launch);
    const interval all = is_tall ? task.rows : task.columns;
    thin_gemm product(gemm, task, is_tall);
    for (index_t first = all.first; first < all.end; first += product.group_) {
      const interval part{first, min(first + product.group_, all.end)};
      const interval rows = is_tall ? part : task.rows, columns = is_tall ? task.columns : part;
      if (task.c != nullptr) {
        product.sum_into(task.c + (first - all.first) * (is_tall ? task.ldc : 1), task.ldc, part);
        continue;
      }
      // The epilogue loads whole packs, which reach into the next row.
      alignas(64) T c[capacity + plan::widest_pack];
      const index_t ldc = columns.end - columns.first, before = task.batch * gemm.m;
      for (index_t i = 0; i < plan::widest_pack; ++i) c[(rows.end - rows.first) * ldc + i] = T{};
      product.sum_into(c, ldc, part);
      code.body(launch, epilogue_tile(uniforms, {before + rows.first, before + rows.end}, columns, c, ldc));
    }
  }

 private:
  static constexpr std::make_integer_sequence<int, lanes> all_lanes{};
  // Adding it changes nothing, not even the sign of a zero.
  static constexpr T nothing = static_cast<T>(-0.0);

  thin_gemm(const layout& gemm, const gemm_task<T>& task, bool is_tall)
      : layout_(gemm),
        task_(task),
        is_tall_(is_tall),
        wide_(is_tall ? gemm.a : gemm.b),
        thin_(is_tall ? gemm.b : gemm.a),
        vectors_(is_tall ? task.columns : task.rows),
        group_(capacity / max<index_t>(vectors_.end - vectors_.first, 1) / lanes * lanes) {
    (is_tall ? wide_ : thin_).data += gemm.a_batch.offset(task.batch);
    (is_tall ? thin_ : wide_).data += gemm.b_batch.offset(task.batch);
  }

  // Whether the wide operand does. The processor's own prefetching follows neither many short lines nor pages.
  [[nodiscard]] bool exceeds_cache() const {
    return layout_.batch * layout_.k * (is_tall_ ? layout_.m : layout_.n) * index_t{sizeof(T)} > layout_.level_2_bytes;
  }

  // `part` is of the long side.
  WEFT_DETAIL_NOINLINE void sum_into(T* c, index_t ldc, interval part) {
    const index_t count = part.end - part.first, few = vectors_.end - vectors_.first;
    const index_t along = is_tall_ ? ldc : 1, across = is_tall_ ? 1 : ldc;
    for (index_t v = 0; v < few; ++v) {
      for (index_t i = 0; i < count; i += lanes) simd_ops::store(totals_ + v * group_ + i, simd_ops::splat(nothing));
      for (index_t i = 0; task_.accumulate && i < count; ++i) totals_[v * group_ + i] = c[i * along + v * across];
    }
    if (layout_.is_dot_products) {
      add_dot_products(part);
    } else {
      for (index_t first = task_.k.first; first < task_.k.end; first += layout_.kc)
        add_block(part, {first, min(first + layout_.kc, task_.k.end)});
    }
    for (index_t v = 0; v < few; ++v) {
      for (index_t i = 0; i < count; ++i) c[i * along + v * across] = totals_[v * group_ + i];
    }
  }

  // Row after row, each through all its blocks of k, which is the order that memory is fastest in. Rows of one block
  // have their lanes added up together.
  WEFT_DETAIL_NOINLINE void add_dot_products(interval rows) {
    const index_t count = rows.end - rows.first, length = task_.k.end - task_.k.first, kc = layout_.kc;
    const T *const matrix = wide_.data + task_.k.first, *const column = thin_.data + task_.k.first;
    const bool prefetches = wide_.mn.inner_stride() == layout_.k && exceeds_cache();
    const index_t together = length <= kc ? count / lanes * lanes : 0;
    wide_.mn.list_offsets(offsets_, rows);
    vector sums[lanes];
    for (index_t i = 0; i < count; ++i) {
      for (index_t at = 0; at < length; at += kc) {
        const T* const block = matrix + offsets_[i] + at;
        const index_t terms = min(kc, length - at);
        for (index_t j = 0; prefetches && j < terms; j += 64 / index_t{sizeof(T)}) prefetch(block + j, 4096);
        sums[i % lanes] = dot::in_lanes(block, column + at, terms);
        if (i >= together) totals_[i] += dot::halved(sums[i % lanes], terms)[0];
      }
      if (i >= together || i % lanes != lanes - 1) continue;
      T* const totals = totals_ + (i + 1 - lanes);
      simd_ops::store(totals, simd_ops::load(totals) + simd_ops::sum_of_each(sums));
    }
  }

  WEFT_DETAIL_NOINLINE void add_block(interval part, interval k) {
    const index_t kc = k.end - k.first;
    const index_t copied = thin_.k.is_contiguous() ? kc / lanes * lanes : 0;  // a register at a time
    thin_.k.list_offsets(offsets_, {k.first + copied, k.end});
    for (index_t v = 0; v < vectors_.end - vectors_.first; ++v) {
      const T* const from = thin_.data + thin_.mn.offset(vectors_.first + v);
      simd_ops::store(factors_[v] + (kc - 1) / lanes * lanes, simd_ops::splat(nothing));
      for (index_t at = 0; at < copied; at += lanes)
        simd_ops::store(factors_[v] + at, simd_ops::load(from + k.first + at));
      for (index_t at = copied; at < kc; ++at) factors_[v][at] = from[offsets_[at - copied]];
    }
    vector chains[capacity / lanes];
    const index_t count = part.end - part.first;
    for (index_t v = 0; v < vectors_.end - vectors_.first; ++v) {
      for (index_t i = 0; i < count; i += lanes) chains[(v * group_ + i) / lanes] = vector{};
    }
    wide_.k.is_contiguous() ? add_lines_along_k(chains, part, k) : add_lines_across_k(chains, part, k);
    for (index_t v = 0; v < vectors_.end - vectors_.first; ++v) {
      for (index_t at = v * group_; at < v * group_ + count; at += lanes)
        simd_ops::store(totals_ + at, simd_ops::load(totals_ + at) + chains[at / lanes]);
    }
  }

  // Two bands of lines take turns, so that neither waits for its chain of additions.
  void add_lines_along_k(vector* chains, interval part, interval k) {
    const index_t count = part.end - part.first, kc = k.end - k.first;
    const index_t stride = wide_.mn.inner_stride();
    const bool prefetches = exceeds_cache();
    wide_.mn.list_offsets(offsets_, part);
    for (index_t first = 0; first < count; first += 2 * lanes) {
      prefetches_.restart(prefetches ? kc * lanes : 0);
      prefetches_.add(wide_.data, offsets_[first] + 2 * lanes * stride + k.first, kc, 2 * lanes, stride);
      prefetch_queue ahead = prefetches_.queue();
      for (index_t at = 0; at < kc; at += lanes) {
        for (index_t i = first; i < min(first + 2 * lanes, count); i += lanes) {
          for (std::size_t bytes = 0; prefetches && bytes < lanes * sizeof(vector);
               bytes += prefetch_queue::entry_bytes)
            ahead.advance();
          add_square<true>(chains + i / lanes, at, wide_.data + k.first + at, offsets_ + i, count - i, kc - at,
                           all_lanes);
        }
      }
    }
  }

  void add_lines_across_k(vector* chains, interval part, interval k) {
    const index_t count = part.end - part.first, kc = k.end - k.first;
    wide_.k.list_offsets(offsets_, k);
    for (index_t at = 0; at < kc; at += lanes) {
      for (index_t i = 0; i < count; i += lanes)
        add_square<false>(chains + i / lanes, at, wide_.data + part.first + i, offsets_ + at, kc - at, count - i,
                          all_lanes);
    }
  }

  // Adds the terms from `at` on of a square of the wide operand, which has zeros beyond `lines` and `length`.
  template <bool Transposes, int... I>
  WEFT_DETAIL_INLINE void add_square(vector* chains, index_t at, const T* from, const index_t* offsets, index_t lines,
                                     index_t length, std::integer_sequence<int, I...>) {
    static constexpr index_t edge_offsets[lanes] = {(I * lanes)...};
    if (lines < lanes || length < lanes) {
      copy_edge(from, offsets, lines, static_cast<int>(min(lanes, length)));
      from = edge_, offsets = edge_offsets;
    }
    vector square[lanes] = {simd_ops::load(from + offsets[I])...};
    if constexpr (Transposes) simd_ops::transpose(square, all_lanes);
    const index_t group = group_ / lanes;
    for (index_t v = 0, few = vectors_.end - vectors_.first; v < few; ++v) {
      const T* factors = factors_[v] + at;
      __asm__("" : "+r"(factors));  // or GCC keeps an address for each of them
      vector chain = chains[v * group];
      ((chain = simd_ops::add_product(chain, square[I], simd_ops::splat(factors[I]))), ...);
      chains[v * group] = chain;
    }
  }

  WEFT_DETAIL_NOINLINE void copy_edge(const T* from, const index_t* offsets, index_t lines, int length) {
    for (index_t line = 0; line < lanes; ++line)
      simd_ops::store(edge_ + line * lanes,
                      line < lines ? simd_ops::load_first(from + offsets[line], length) : vector{});
  }

  const layout& layout_;
  const gemm_task<T>& task_;
  bool is_tall_;  // A is the wide operand
  matrix_operand<T> wide_, thin_;
  interval vectors_;  // of the thin operand
  index_t group_;     // the most of the long side that is summed at a time
  prefetch_list<T> prefetches_;
  index_t offsets_[capacity];
  alignas(64) T factors_[max_vectors][max_kc];  // a block of the thin operand
  alignas(64) T edge_[lanes * lanes];
  alignas(64) T totals_[capacity];  // group_ for each vector
};

}  // namespace weft::detail::cpu_backend
