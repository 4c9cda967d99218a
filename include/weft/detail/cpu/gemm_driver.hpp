// Divides a gemm among threads, by batch, by blocks of m and n, and by split-k.
#pragma once

#include <type_traits>
#include <weft/detail/cpu/macrokernel.hpp>
#include <weft/detail/cpu/streamed_dots.hpp>
#include <weft/detail/cpu/thin_gemm.hpp>
#include <weft/detail/cpu/tiny_gemm.hpp>

namespace weft::detail::cpu_backend {

template <class Element, class Arch> class gemm_driver {
  // Integers wrap around, which only unsigned arithmetic may do.
  using T = typename std::conditional_t<std::is_integral_v<Element>, std::make_unsigned<Element>,
                                        std::type_identity<Element>>::type;
  using layout = gemm_layout<T, Arch>;
  using thin = thin_gemm<T, Arch>;
  using tiny = tiny_gemm<T, Arch>;
  using simd_ops = simd<T, Arch>;
  static constexpr index_t lanes = layout::lanes, nr = layout::nr;

 public:
  static void run(const void* erased, const kernel::launch& launch) {
    const auto& code = *static_cast<const loop_code*>(erased);
    std::uint64_t uniforms[max_uniforms];
    if (launch.part.last) code.prologue(launch, uniforms);
    gemm_driver driver(code, launch, uniforms);
    if (driver.layout_.batch * driver.layout_.m * driver.layout_.n == 0) return;
    const bool only_finishes = launch.part.sums != nullptr && launch.part.last;
    if (!only_finishes) driver.multiply();
    if (only_finishes || driver.layout_.k_splits > 1) driver.reduce_splits(only_finishes ? 0 : driver.layout_.k_splits);
  }

  // Ends a gemm whose partial sums another method has left in the shared scratch memory.
  static void finish_splits(const loop_code& code, const kernel::launch& launch, index_t k_splits) {
    std::uint64_t uniforms[max_uniforms];
    if (launch.part.last) code.prologue(launch, uniforms);
    gemm_driver(code, launch, uniforms).reduce_splits(k_splits);
  }

  static constexpr kernel::workspace need(const void*, const kernel::launch& launch) {
    const layout gemm(launch);
    return {.shared = gemm.split_k_elements() * index_t{sizeof(T)},
            .per_thread =
                (gemm.packed_b_elements() + gemm.packed_a_elements() + gemm.c_elements() + 16) * index_t{sizeof(T)}};
  }

  // Packs all of B, one block of k after another.
  WEFT_DETAIL_COLD static kernel::panel_layout pack(const kernel::launch& launch, std::byte* to) {
    layout gemm(launch);
    gemm.find_operands(launch);
    for (index_t k = 0; k < gemm.k; k += gemm.kc) {
      layout::pack_b(launch, 0, reinterpret_cast<T*>(to) + k * gemm.ldc, gemm.b, {k, min(gemm.k, k + gemm.kc)},
                     {0, gemm.n});
    }
    return {.k = gemm.k, .n = gemm.n, .kc = gemm.kc, .panel = nr, .ragged_unit = lanes, .columns = gemm.ldc};
  }

 private:
  gemm_driver(const loop_code& code, const kernel::launch& launch, const std::uint64_t* uniforms)
      : code_(code), launch_(launch), uniforms_(uniforms), layout_(launch) {}

  void multiply() {
    const layout& gemm = layout_;
    layout_.find_operands(launch_);
    const index_t vectors = gemm.batch * max<index_t>(gemm.m, 4) * divide_up(gemm.n, lanes);
    const bool has_few_columns = thin::has_few_columns(gemm, launch_);
    const int workers = launch_.workers_for(
        vectors * ((has_few_columns ? 2 * gemm.n * divide_up(gemm.k, lanes) : gemm.k) + code_.cost));
    if (tiny::suits(gemm, launch_)) return multiply_tiny(workers);
    const bool is_narrow_and_thin = gemm.has_few_narrow_rows(launch_);
    const bool is_thin = has_few_columns || is_narrow_and_thin || thin::has_few_rows(gemm, launch_);
    if (is_narrow_and_thin) column_unit_ = layout::narrow_panel;
    is_thin ? choose_thin_blocks(workers, has_few_columns) : choose_blocks(workers);
    const index_t pieces = gemm.batch * gemm.k_splits * n_blocks_ * m_blocks_;
    const index_t tasks = workers == 1 ? 1 : min<index_t>(pieces, 32 * index_t{workers});
    launch_.parallel_for(workers, tasks, [&](kernel::thread_pool::task_cursor& cursor) {
      macrokernel<T, Arch> block(gemm, code_, launch_, uniforms_, cursor.worker);
      do {
        const interval range = tasks == 1 ? interval{0, pieces} : split_evenly(pieces, cursor.task, tasks);
        for (index_t piece = range.first; piece < range.end; ++piece) {
          const gemm_task<T> task = task_for(piece, pieces);
          is_thin ? multiply_thin(task, has_few_columns) : block.multiply(task);
        }
      } while (cursor.next());
    });
  }

  void multiply_thin(const gemm_task<T>& task, [[maybe_unused]] bool is_tall) const {
    if constexpr (std::is_same_v<T, float>) {
      using dots = streamed_dots<float, float, Arch>;
      if (launch_.wideners != nullptr) return launch_.wideners->multiply_few_rows(code_, launch_, uniforms_, task);
      if (!is_tall && dots::suits(layout_, launch_)) return dots::multiply(layout_, code_, launch_, uniforms_, task);
    }
    thin::multiply(layout_, code_, launch_, uniforms_, task);
  }

  void multiply_tiny(int workers) const {
    const index_t tasks = workers == 1 ? 1 : min<index_t>(layout_.batch, 4 * index_t{workers});
    launch_.parallel_for(workers, tasks, [&](kernel::thread_pool::task_cursor& cursor) {
      do {
        tiny::multiply(layout_, code_, launch_, uniforms_, split_evenly(layout_.batch, cursor.task, tasks));
      } while (cursor.next());
    });
  }

  // Only the long side is divided.
  void choose_thin_blocks(index_t workers, bool is_tall) {
    const index_t blocks = divide_up(workers == 1 ? 1 : 2 * workers, layout_.batch * layout_.k_splits);
    (is_tall ? m_blocks_ : n_blocks_) = min(blocks, divide_up(is_tall ? layout_.m : layout_.n, column_unit_));
  }

  // Chooses the numbers of blocks. Threads that share columns each pack them, so a small m is not divided if n can be.
  void choose_blocks(index_t workers) {
    const layout& gemm = layout_;
    const index_t panels = divide_up(gemm.n, nr), matrices = gemm.batch * gemm.k_splits;
    const bool prefetches_b = launch_.packed != nullptr && gemm.m < layout::max_mc;
    const index_t room = gemm.block_elements() / (prefetches_b ? 2 : 1);
    n_blocks_ = gemm.n <= layout::max_nc && panels * nr * gemm.kc <= room
                    ? 1
                    : divide_up(panels, min(layout::max_nc, room / gemm.kc) / nr);
    const bool spans_k_blocks = gemm.k > gemm.kc;
    const bool c_has_memory = gemm.k_splits > 1 || launch_.part.sums != nullptr || stores_directly();
    m_blocks_ = spans_k_blocks && !c_has_memory ? divide_up(gemm.m, layout::max_mc) : 1;
    if (workers == 1 || matrices >= 4 * workers) return;
    const index_t workers_per_matrix = divide_up(workers, matrices);
    if (gemm.m < 96 * workers_per_matrix && gemm.m < gemm.n)
      n_blocks_ = min(panels, round_up(n_blocks_, workers_per_matrix));
    const index_t column_blocks = matrices * n_blocks_;
    if ((spans_k_blocks && launch_.packed == nullptr) || (launch_.wideners != nullptr && launch_.packed != nullptr)) {
      if (column_blocks * m_blocks_ % workers != 0 && column_blocks * m_blocks_ < 4 * workers)
        m_blocks_ = round_up(m_blocks_, divide_up(workers, column_blocks));
      while (column_blocks * m_blocks_ < 4 * workers && gemm.m >= 256 * m_blocks_) m_blocks_ *= 2;
    } else {
      m_blocks_ = max(m_blocks_, min(divide_up(8 * workers, column_blocks),
                                     max(gemm.m / layout::strip, divide_up(workers, column_blocks))));
    }
    m_blocks_ = min(m_blocks_, divide_up<index_t>(gemm.m, layout::micro::mr));
  }

  // Whether the microkernel can write the step's result itself, with no epilogue.
  [[nodiscard]] bool stores_directly() const {
    return code_.only_stores && launch_.step->loops == 2 && launch_.step->row_loops == 1;
  }

  [[nodiscard]] gemm_task<T> task_for(index_t piece, index_t pieces) const {
    const layout& gemm = layout_;
    gemm_task<T> task{.batch = 0,
                      .rows = {0, gemm.m},
                      .columns = {0, gemm.n},
                      .k = {0, gemm.k},
                      .c = nullptr,
                      .ldc = gemm.ldc,
                      .accumulate = false};
    index_t matrix = piece;
    if (pieces > gemm.batch * gemm.k_splits) {
      task.rows = split_evenly(gemm.m, piece % m_blocks_, m_blocks_, layout::micro::mr);
      task.columns = split_evenly(gemm.n, piece / m_blocks_ % n_blocks_, n_blocks_, column_unit_);
      matrix = piece / (m_blocks_ * n_blocks_);
    }
    if (gemm.k_splits > 1) {
      task.k = split_evenly(gemm.k, matrix, gemm.k_splits, gemm.kc);
      task.c = split_c(matrix);
    } else if (launch_.part.sums != nullptr) {
      task.c = reinterpret_cast<T*>(launch_.part.sums);
      task.accumulate = !launch_.part.first;
    } else {
      task.batch = matrix;
      if (!stores_directly()) return task;
      task.ldc = launch_.strides(0)[1];
      task.is_padded = false;
      task.c = reinterpret_cast<T*>(launch_.base(0)) + (launch_.origins[0] + matrix * gemm.m * task.ldc);
    }
    task.c += task.rows.first * task.ldc + task.columns.first;
    return task;
  }

  [[nodiscard]] T* split_c(index_t split_index) const {
    return reinterpret_cast<T*>(launch_.shared_scratch) + split_index * layout_.m * layout_.ldc;
  }

  // Adds up the splits of k, and adds them to the sums of a tile group's earlier tiles if there are any. Runs the
  // epilogue once the sums are whole.
  void reduce_splits(index_t k_splits) const {
    const layout& gemm = layout_;
    const kernel::partial_sum& partial = launch_.part;
    T* const c = partial.sums != nullptr ? reinterpret_cast<T*>(partial.sums) : split_c(0);
    const int workers = launch_.workers_for(gemm.m * gemm.ldc / lanes * (2 * k_splits + code_.cost));
    const index_t tasks = min<index_t>(gemm.m, workers == 1 ? 1 : 4 * index_t{workers});
    launch_.parallel_for(workers, tasks, [&](kernel::thread_pool::task_cursor& cursor) {
      do {
        const interval rows = split_evenly(gemm.m, cursor.task, tasks);
        for (index_t row = rows.first; row < rows.end && k_splits > 0; ++row) {
          for (index_t at = row * gemm.ldc; at < row * gemm.ldc + gemm.n; at += lanes) {
            auto total = simd_ops::load(split_c(0) + at);
            for (index_t split_index = 1; split_index < k_splits; ++split_index)
              total += simd_ops::load(split_c(split_index) + at);
            simd_ops::store(c + at, partial.first ? total : simd_ops::load(c + at) + total);
          }
        }
        if (!partial.last) continue;
        code_.body(launch_, epilogue_tile(uniforms_, rows, {0, gemm.n}, c + rows.first * gemm.ldc, gemm.ldc));
      } while (cursor.next());
    });
  }

  const loop_code& code_;
  const kernel::launch& launch_;
  const std::uint64_t* uniforms_;
  layout layout_;
  index_t n_blocks_ = 1, m_blocks_ = 1;
  index_t column_unit_ = nr;  // a block of columns begins at a multiple of it
};

}  // namespace weft::detail::cpu_backend
