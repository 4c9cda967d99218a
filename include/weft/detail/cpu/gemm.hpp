// Divides a matrix product among threads.
#pragma once

#include <type_traits>
#include <weft/detail/cpu/gemm_block.hpp>

namespace weft::detail::cpu_backend {

template <class Element, class Arch> class matmul_driver {
  using T = typename std::conditional_t<std::is_integral_v<Element>, std::make_unsigned<Element>,
                                        std::type_identity<Element>>::type;
  using layout = gemm_layout<T, Arch>;
  using unit = simd<T, Arch>;
  static constexpr index_t lanes = layout::lanes, panel = layout::panel;

 public:
  static void run(const void* erased, const launch& l) {
    const auto& code = *static_cast<const loop_code*>(erased);
    std::uint64_t uniforms[most_uniforms];
    if (l.part.last) code.prologue(l, uniforms);
    matmul_driver product(code, l, uniforms);
    if (product.sizes_.batches * product.sizes_.rows * product.sizes_.columns == 0) return;
    const bool only_finishes = l.part.sums != nullptr && l.part.last;
    if (!only_finishes) product.multiply();
    if (only_finishes || product.sizes_.parts > 1) product.gather(only_finishes ? 0 : product.sizes_.parts);
  }

  // For sums that another method has left in the shared scratch memory.
  static void gather_parts(const loop_code& code, const launch& l, index_t parts) {
    std::uint64_t uniforms[most_uniforms];
    if (l.part.last) code.prologue(l, uniforms);
    matmul_driver(code, l, uniforms).gather(parts);
  }

  static kernel::workspace need(const void*, const launch& l) {
    const layout sizes(l);
    return {sizes.parts_elements() * index_t{sizeof(T)},
            (sizes.packed_b_elements() + sizes.packed_a_elements() + sizes.sums_elements() + 16) * index_t{sizeof(T)}};
  }

  // The whole right operand as panels, one block of depth after another.
  WEFT_DETAIL_COLD static void pack(const launch& l, std::byte* to) {
    layout sizes(l);
    sizes.find_operands(l);
    for (index_t k = 0; k < sizes.depth; k += sizes.block_depth) {
      layout::packer::pack_panels(reinterpret_cast<T*>(to) + k * sizes.pitch, sizes.b,
                                  {k, min(sizes.depth, k + sizes.block_depth)}, {0, sizes.columns});
    }
  }

 private:
  matmul_driver(const loop_code& code, const launch& l, const std::uint64_t* uniforms)
      : code_(code), launch_(l), uniforms_(uniforms), sizes_(l) {}

  void multiply() {
    const layout& s = sizes_;
    sizes_.find_operands(launch_);
    const index_t vectors = s.batches * max<index_t>(s.rows, 4) * divide_up(s.columns, lanes);
    const int workers = launch_.workers_for(vectors * (s.depth + code_.cost));
    cut(workers);
    const index_t pieces = s.batches * s.parts * column_blocks_ * row_blocks_;
    const index_t tasks = workers == 1 ? 1 : min<index_t>(pieces, 32 * index_t{workers});
    launch_.share(workers, tasks, [&](kernel::thread_pool::claim& own) {
      gemm_block<T, Arch> block(s, code_, launch_, uniforms_, own.worker);
      do {
        const interval range = tasks == 1 ? interval{0, pieces} : share_of(pieces, own.task, tasks);
        for (index_t piece = range.first; piece < range.end; ++piece) block.multiply(task_for(piece, pieces));
      } while (own.next());
    });
  }

  // Threads that share columns each pack them, so few rows are not divided if the columns can be.
  void cut(index_t workers) {
    const layout& s = sizes_;
    const index_t panels = divide_up(s.columns, panel), matrices = s.batches * s.parts;
    const bool streams = launch_.packed != nullptr && s.rows < layout::tallest;
    const index_t room = layout::block_elements / (streams ? 2 : 1);
    column_blocks_ = s.columns <= layout::widest && panels * panel * s.block_depth <= room
                         ? 1
                         : divide_up(panels, min(layout::widest, room / s.block_depth) / panel);
    const bool waits = s.depth > s.block_depth;
    const bool has_place = s.parts > 1 || launch_.part.sums != nullptr || stores_directly();
    row_blocks_ = waits && !has_place ? divide_up(s.rows, layout::tallest) : 1;
    if (workers == 1 || matrices >= 4 * workers) return;
    const index_t sharers = divide_up(workers, matrices);
    if (s.rows < 96 * sharers && s.rows < s.columns) column_blocks_ = min(panels, round_up(column_blocks_, sharers));
    const index_t others = matrices * column_blocks_;
    if (waits && launch_.packed == nullptr) {
      if (others * row_blocks_ % workers != 0 && others * row_blocks_ < 4 * workers)
        row_blocks_ = round_up(row_blocks_, divide_up(workers, others));
      while (others * row_blocks_ < 4 * workers && s.rows >= 256 * row_blocks_) row_blocks_ *= 2;
    } else {
      row_blocks_ = max(row_blocks_,
                        min(divide_up(8 * workers, others), max(s.rows / layout::strip, divide_up(workers, others))));
    }
    row_blocks_ = min(row_blocks_, divide_up<index_t>(s.rows, layout::tiles::rows));
  }

  [[nodiscard]] bool stores_directly() const {
    return code_.only_stores && launch_.step->loops == 2 && sizes_.columns % lanes == 0;
  }

  [[nodiscard]] product_task<T> task_for(index_t piece, index_t pieces) const {
    const layout& s = sizes_;
    product_task<T> task{0, {0, s.rows}, {0, s.columns}, {0, s.depth}, nullptr, s.pitch, false};
    index_t matrix = piece;
    if (pieces > s.batches * s.parts) {
      task.rows = share_of(s.rows, piece % row_blocks_, row_blocks_, layout::tiles::rows);
      task.columns = share_of(s.columns, piece / row_blocks_ % column_blocks_, column_blocks_, panel);
      matrix = piece / (row_blocks_ * column_blocks_);
    }
    if (s.parts > 1) {
      task.depth = share_of(s.depth, matrix, s.parts, s.block_depth);
      task.sums = part_at(matrix);
    } else if (launch_.part.sums != nullptr) {
      task.sums = reinterpret_cast<T*>(launch_.part.sums);
      task.adds = !launch_.part.first;
    } else {
      task.batch = matrix;
      if (!stores_directly()) return task;
      task.sums_step = launch_.strides(0)[1];
      task.sums = reinterpret_cast<T*>(launch_.base(0)) + (launch_.origins[0] + matrix * s.rows * task.sums_step);
    }
    task.sums += task.rows.first * task.sums_step + task.columns.first;
    return task;
  }

  [[nodiscard]] T* part_at(index_t part) const {
    return reinterpret_cast<T*>(launch_.shared_scratch) + part * sizes_.rows * sizes_.pitch;
  }

  // Adds up the parts, to the sums of earlier slices if there are any, and runs the epilogue once the sums are whole.
  void gather(index_t parts) const {
    const layout& s = sizes_;
    const kernel::partial_sum& slice = launch_.part;
    T* const sums = slice.sums != nullptr ? reinterpret_cast<T*>(slice.sums) : part_at(0);
    const int workers = launch_.workers_for(s.rows * s.pitch / lanes * (2 * parts + code_.cost));
    const index_t tasks = min<index_t>(s.rows, workers == 1 ? 1 : 4 * index_t{workers});
    launch_.share(workers, tasks, [&](kernel::thread_pool::claim& own) {
      do {
        const interval rows = share_of(s.rows, own.task, tasks);
        for (index_t row = rows.first; row < rows.end && parts > 0; ++row) {
          for (index_t at = row * s.pitch; at < row * s.pitch + s.columns; at += lanes) {
            auto total = unit::load(part_at(0) + at);
            for (index_t part = 1; part < parts; ++part) total += unit::load(part_at(part) + at);
            unit::store(sums + at, slice.first ? total : unit::load(sums + at) + total);
          }
        }
        if (!slice.last) continue;
        code_.body(launch_, {uniforms_, rows.first, rows.end, 0, s.columns, nullptr, nullptr,
                             reinterpret_cast<const std::byte*>(sums + rows.first * s.pitch), s.pitch});
      } while (own.next());
    });
  }

  const loop_code& code_;
  const launch& launch_;
  const std::uint64_t* uniforms_;
  layout sizes_;
  index_t column_blocks_ = 1, row_blocks_ = 1;
};

}  // namespace weft::detail::cpu_backend
