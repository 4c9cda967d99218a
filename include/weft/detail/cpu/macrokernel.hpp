// The loops around the microkernel, for one worker. A block of B stays in the L2 cache, and mr rows of A stay in L1
// while they cross it. Each finished strip of C goes through the kernel's epilogue while it is still in the cache.
#pragma once

#include <utility>
#include <weft/detail/cpu/gemm_prefetcher.hpp>
#include <weft/detail/cpu/kernel_interface.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class macrokernel {
  using layout = gemm_layout<T, Arch>;
  using packer = typename layout::packer;
  using micro = typename layout::micro;
  using simd_ops = simd<T, Arch>;
  static constexpr index_t lanes = layout::lanes, nr = layout::nr;

 public:
  macrokernel(const layout& gemm, const loop_code& code, const kernel::launch& launch, const std::uint64_t* uniforms,
              int worker)
      : layout_(gemm),
        code_(code),
        launch_(launch),
        uniforms_(uniforms),
        a_(gemm.a),
        b_(gemm.b),
        b_buffer_(reinterpret_cast<T*>(launch.scratch_of(worker))),
        a_buffer_(b_buffer_ + gemm.packed_b_elements()),
        c_buffer_(a_buffer_ + gemm.packed_a_elements()),
        prefetcher_(gemm, launch) {}

  WEFT_DETAIL_NOINLINE void multiply(const gemm_task<T>& task) {
    if (layout_.k > 0) {
      a_.data = layout_.a.data + layout_.a_batch.offset(task.batch);
      b_.data = layout_.b.data + layout_.b_batch.offset(task.batch);
    }
    batch_ = task.batch;
    const index_t nc = task.columns.end - task.columns.first;
    const bool spans_k_blocks = task.k.end - task.k.first > layout_.kc;
    const index_t ldc = task.c != nullptr ? task.ldc : kernel::leading_dimension(nc);
    args_.a_column_major = a_.k.inner_stride() != 1;
    packs_a_ = args_.a_column_major && layout_.k > 0 && is_scattered(nc);
    const index_t strip = packs_a_ || nc <= 96 ? layout::strip : layout::strip / 2;
    const bool prefetches = prefetcher_.has_work() && layout_.k > 0 && layout_.m > 2 && nc >= nr;
    c_is_padded_ = task.is_padded;
    for (index_t k = task.k.first; k == task.k.first || k < task.k.end; k += layout_.kc) {
      k_block_ = {k, min(k + layout_.kc, task.k.end)};
      prepare_b(task);
      end_of_runs_ = packs_a_ ? nullptr : a_.k.list_runs(runs_, k_block_);
      for (index_t row = task.rows.first, end = 0; row < task.rows.end; row = end) {
        // The last strip gets at least three rows.
        end = row + strip + 2 >= task.rows.end && row + strip < task.rows.end ? row + strip - micro::mr
                                                                              : min(row + strip, task.rows.end);
        T* const c = task.c != nullptr ? task.c + (row - task.rows.first) * ldc
                                       : c_buffer_ + (spans_k_blocks ? (row - task.rows.first) * ldc : 0);
        if (prefetches) args_.prefetches = prefetcher_.for_strip(task, k_block_, {row, end});
        multiply_strip({row, end}, task.columns, c, ldc, task.accumulate || k > task.k.first);
        if (task.c != nullptr || k_block_.end < task.k.end) continue;
        const index_t rows_before = task.batch * layout_.m;
        code_.body(launch_, epilogue_tile(uniforms_, {rows_before + row, rows_before + end}, task.columns, c, ldc));
      }
    }
  }

 private:
  // Whether a tile's elements of A lie on so many cache lines, and are read so often, that packing pays.
  [[nodiscard]] bool is_scattered(index_t nc) const {
    const index_t bytes = max(a_.k.inner_stride(), -a_.k.inner_stride()) * index_t{sizeof(T)};
    if (a_.mn.inner_stride() != 1) return true;
    return bytes * layout_.kc > 32 * 1024 && (bytes > 256 || nc > 4 * nr);
  }

  // Decides from which column on B is read from `packed_b_`, and packs that part. The columns before it are read in
  // place.
  void prepare_b(const gemm_task<T>& task) {
    const index_t kc = k_block_.end - k_block_.first;
    if (launch_.packed != nullptr && launch_.wideners == nullptr) {
      first_packed_ = task.columns.first;
      packed_b_ = reinterpret_cast<const T*>(launch_.packed) + k_block_.first * layout_.ldc + first_packed_ * kc;
      return;
    }
    const bool is_small = kc * b_.k.inner_stride() * index_t{sizeof(T)} <= 32 * 1024;
    const bool is_one_panel = b_.k.inner_stride() >= 0 && b_.k.inner_stride() <= nr;
    const bool no_gain = is_one_panel || layout_.m <= (is_small ? 4 : 1) * micro::mr;
    const bool in_place = kc > 0 && b_.mn.is_contiguous() && b_.k.is_linear() && no_gain && launch_.wideners == nullptr;
    const index_t nc = task.columns.end - task.columns.first;
    first_packed_ = !in_place ? task.columns.first : (nc % lanes == 0 ? task.columns.end : task.columns.end - nc % nr);
    packed_b_ = b_buffer_;
    const block_id wanted{
        .data = b_.data, .first_k = k_block_.first, .first_column = first_packed_, .end_column = task.columns.end};
    if (kc == 0 || first_packed_ == task.columns.end || wanted == buffered_block_) return;
    layout::pack_b(launch_, batch_, b_buffer_, b_, k_block_, {first_packed_, task.columns.end});
    buffered_block_ = wanted;
  }

  void multiply_strip(interval rows, interval columns, T* c, index_t ldc, bool accumulate) {
    const index_t count = rows.end - rows.first, kc = k_block_.end - k_block_.first;
    if (layout_.widens_a && kc > 0) return multiply_narrow_strip(rows, columns, c, ldc, accumulate);
    index_t offsets[layout::strip];
    a_.mn.list_offsets(offsets, rows);
    if (packs_a_) packer::pack_a(a_buffer_, a_, k_block_, offsets, count);
    args_.ldc = ldc, args_.accumulate = accumulate;
    const T* packed_a = a_buffer_;
    for (index_t row = 0; row < count; row += args_.row_count) {
      const int height = args_.row_count = micro::next_height(count - row);
      const bool is_packed =
          packs_a_ ||
          (args_.a_column_major && kc > 0 &&
           (height % 2 == 1 || offsets[row + height - 1] != offsets[row] + height - 1 || !a_.mn.has_runs_of(height)));
      if (is_packed && !packs_a_) packer::pack_a(a_buffer_, a_, k_block_, offsets + row, height);
      for (int r = 0; r < micro::mr; ++r)
        args_.a[r] = is_packed || kc == 0 ? packed_a : a_.data + offsets[row + min(r, height - 1)];
      if (packs_a_) packed_a += micro::mr * kc;
      const k_run whole{.offset = 0, .length = kc};
      args_.lda = is_packed ? micro::mr : a_.k.inner_stride();
      args_.runs = is_packed ? &whole : runs_;
      args_.end_of_runs = is_packed ? &whole + 1 : end_of_runs_;
      args_.c = c + row * ldc;
      if (first_packed_ > columns.first) {
        multiply_panels(b_.data + (k_block_.first * b_.k.inner_stride() + columns.first), first_packed_ - columns.first,
                        true);
      }
      if (first_packed_ < columns.end) multiply_panels(packed_b_, columns.end - first_packed_, false);
    }
  }

  // Widens the rows of A first. All of B is packed.
  void multiply_narrow_strip(interval rows, interval columns, T* c, index_t ldc, bool accumulate) {
    const index_t count = rows.end - rows.first;
    const k_run whole{.offset = 0, .length = k_block_.end - k_block_.first};
    const index_t ld = args_.a_column_major ? layout::strip : round_up<index_t>(whole.length, 16);
    const index_t row_stride = args_.a_column_major ? 1 : ld;
    launch_.wideners->widen_a(launch_, batch_, k_block_, rows, a_buffer_, ld);
    // The microkernel reads an even number of rows.
    for (index_t k = 0; args_.a_column_major && count % 2 == 1 && k < whole.length; ++k)
      a_buffer_[k * ld + count] = T{};
    args_.lda = args_.a_column_major ? ld : 1;
    args_.runs = &whole, args_.end_of_runs = &whole + 1;
    args_.ldc = ldc, args_.accumulate = accumulate;
    for (index_t row = 0; row < count; row += args_.row_count) {
      args_.row_count = micro::next_height(count - row);
      for (int r = 0; r < micro::mr; ++r) args_.a[r] = a_buffer_ + (row + min(r, args_.row_count - 1)) * row_stride;
      args_.c = c + row * ldc;
      multiply_panels(packed_b_, columns.end - first_packed_, false);
    }
    args_.runs = args_.end_of_runs = nullptr;
  }

  void multiply_panels(const T* b, index_t nc, bool in_place) {
    args_.b = b;
    args_.ldb = in_place ? b_.k.inner_stride() : nr;
    args_.panel_stride = in_place ? nr : nr * (k_block_.end - k_block_.first);
    constexpr index_t wide = micro::panels_of_one_row * nr;
    if (args_.row_count == 1 && nc >= wide) {
      micro::multiply_one_row(nc / wide, args_);
      nc %= wide;
    }
    if (nc >= nr) micro::multiply(nc / nr, micro::nr_vectors, args_);
    if (nc % nr == 0) return;
    if (!in_place) args_.ldb = packer::panel_ld(nc % nr);
    if (nc % lanes != 0 && !c_is_padded_) return multiply_ragged_tile(nc % nr);
    micro::multiply(1, static_cast<int>(divide_up(nc % nr, lanes)), args_);
  }

  // The microkernel stores whole registers, which would reach into C's next row.
  WEFT_DETAIL_NOINLINE void multiply_ragged_tile(index_t columns) {
    alignas(64) T tile[micro::mr * nr];
    T* const c = std::exchange(args_.c, +tile);
    const index_t ldc = std::exchange(args_.ldc, nr);
    const bool accumulate = std::exchange(args_.accumulate, false);
    micro::multiply(1, static_cast<int>(divide_up(columns, lanes)), args_);
    args_.ldc = ldc, args_.accumulate = accumulate;
    for (index_t row = 0; row < args_.row_count; ++row) {
      for (index_t at = 0; at < columns; at += lanes) {
        const auto count = static_cast<int>(min(lanes, columns - at));
        T* const to = c + row * ldc + at;
        auto sums = simd_ops::load(tile + row * nr + at);
        if (accumulate) sums += simd_ops::load_first(to, count);
        count == lanes ? simd_ops::store(to, sums) : simd_ops::store_first(to, sums, count);
      }
    }
  }

  struct block_id {
    const T* data;
    index_t first_k, first_column, end_column;
    bool operator==(const block_id&) const = default;
  };

  const layout& layout_;
  const loop_code& code_;
  const kernel::launch& launch_;
  const std::uint64_t* uniforms_;
  matrix_operand<T> a_, b_;
  T *b_buffer_, *a_buffer_, *c_buffer_;  // in the worker's scratch memory
  gemm_prefetcher<T, Arch> prefetcher_;
  block_id buffered_block_{};  // what b_buffer_ holds
  index_t batch_ = 0;
  interval k_block_{};
  bool packs_a_ = false, c_is_padded_ = true;
  const T* packed_b_ = nullptr;
  index_t first_packed_ = 0;
  typename micro::arguments args_{};
  k_run runs_[layout::max_kc];
  const k_run* end_of_runs_ = nullptr;
};

}  // namespace weft::detail::cpu_backend
