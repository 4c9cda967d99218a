// One thread's share of a matrix product. A block of the right operand stays in the L2 cache, and six rows of the left
// one stay in L1 while they cross it. Each finished strip goes through the kernel's epilogue while it is still hot.
#pragma once

#include <weft/detail/cpu/gemm_layout.hpp>
#include <weft/detail/cpu/tile.hpp>

namespace weft::detail::cpu_backend {

// Part of one matrix of the result.
template <class T> struct product_task {
  index_t batch;
  interval rows, columns, depth;
  T* sums;  // at the first row and column, if they have a place of their own; then no epilogue runs
  index_t sums_step;
  bool adds;
};

template <class T, class Arch> class gemm_block {
  using layout = gemm_layout<T, Arch>;
  using packer = typename layout::packer;
  using tiles = typename layout::tiles;
  static constexpr index_t lanes = layout::lanes, panel = layout::panel;

 public:
  gemm_block(const layout& sizes, const loop_code& code, const launch& l, const std::uint64_t* uniforms, int worker)
      : sizes_(sizes),
        code_(code),
        launch_(l),
        uniforms_(uniforms),
        a_(sizes.a),
        b_(sizes.b),
        own_b_(reinterpret_cast<T*>(l.scratch_of(worker))),
        own_a_(own_b_ + sizes.packed_b_elements()),
        own_sums_(own_a_ + sizes.packed_a_elements()) {}

  WEFT_DETAIL_NOINLINE void multiply(const product_task<T>& task) {
    if (sizes_.depth > 0) {
      a_.data = sizes_.a.data + sizes_.a_batches.offset(task.batch);
      b_.data = sizes_.b.data + sizes_.b_batches.offset(task.batch);
    }
    const index_t width = task.columns.end - task.columns.first;
    const bool waits = task.depth.end - task.depth.first > sizes_.block_depth;
    const index_t step = task.sums != nullptr ? task.sums_step : kernel::leading_dimension(width);
    tile_.adjacent = a_.depth.stride() != 1;
    packs_a_ = tile_.adjacent && sizes_.depth > 0 && is_scattered(width);
    const index_t strip = packs_a_ || width <= 96 ? layout::strip : layout::strip / 2;
    for (index_t k = task.depth.first; k == task.depth.first || k < task.depth.end; k += sizes_.block_depth) {
      depth_ = {k, min(k + sizes_.block_depth, task.depth.end)};
      prepare_right(task);
      end_of_runs_ = packs_a_ ? nullptr : a_.depth.list_runs(runs_, depth_);
      for (index_t row = task.rows.first, end = 0; row < task.rows.end; row = end) {
        end = row + strip + 2 >= task.rows.end && row + strip < task.rows.end ? row + strip - tiles::rows
                                                                              : min(row + strip, task.rows.end);
        T* const sums = task.sums != nullptr ? task.sums + (row - task.rows.first) * step
                                             : own_sums_ + (waits ? (row - task.rows.first) * step : 0);
        multiply_strip({row, end}, task.columns, sums, step, task.adds || k > task.depth.first);
        if (task.sums != nullptr || depth_.end < task.depth.end) continue;
        const index_t above = task.batch * sizes_.rows;
        code_.body(launch_, {uniforms_, above + row, above + end, task.columns.first, task.columns.end, nullptr,
                             nullptr, reinterpret_cast<const std::byte*>(sums), step});
      }
    }
  }

 private:
  // Whether a tile's elements lie on so many cache lines, and are read so often, that a copy pays.
  [[nodiscard]] bool is_scattered(index_t width) const {
    const index_t bytes = max(a_.depth.stride(), -a_.depth.stride()) * index_t{sizeof(T)};
    if (a_.across.stride() != 1) return true;
    return bytes * sizes_.block_depth > 32 * 1024 && (bytes > 256 || width > 4 * panel);
  }

  // Decides from which column on the right operand is read from `packed_`.
  void prepare_right(const product_task<T>& task) {
    const index_t steps = depth_.end - depth_.first;
    tile_.ahead_left = 0;
    if (launch_.packed != nullptr) return use_packed_weights(task);
    const bool is_small = steps * b_.depth.stride() * index_t{sizeof(T)} <= 32 * 1024;
    const bool no_gain = b_.depth.stride() == panel || sizes_.rows <= (is_small ? 4 : 1) * tiles::rows;
    const bool in_place = steps > 0 && b_.across.is_contiguous() && b_.depth.is_linear() && no_gain;
    const index_t width = task.columns.end - task.columns.first;
    first_packed_ =
        !in_place ? task.columns.first : (width % lanes == 0 ? task.columns.end : task.columns.end - width % panel);
    packed_ = own_b_;
    const block_name wanted{b_.data, depth_.first, first_packed_, task.columns.end};
    if (steps == 0 || first_packed_ == task.columns.end || wanted == held_) return;
    packer::pack_panels(own_b_, b_, depth_, {first_packed_, task.columns.end});
    held_ = wanted;
  }

  // The next block comes from memory while this one is multiplied.
  void use_packed_weights(const product_task<T>& task) {
    const auto* const all = reinterpret_cast<const T*>(launch_.packed);
    const auto block_at = [&](index_t k, index_t column) {
      return all + k * sizes_.pitch + column * min(sizes_.block_depth, sizes_.depth - k);
    };
    first_packed_ = task.columns.first;
    packed_ = block_at(depth_.first, first_packed_);
    if (task.rows.end - task.rows.first <= 2 * tiles::rows) return;
    const bool deeper = depth_.end < task.depth.end;
    const index_t k = deeper ? depth_.end : task.depth.first, column = deeper ? task.columns.first : task.columns.end;
    if (column >= sizes_.columns || task.rows.end < sizes_.rows) return;
    const index_t end = min(column + task.columns.end - task.columns.first, sizes_.columns);
    tile_.ahead = reinterpret_cast<const char*>(block_at(k, column));
    tile_.ahead_left = (block_at(k, end) - block_at(k, column)) * index_t{sizeof(T)};
    tile_.ahead_each = round_up<index_t>(
        sizes_.block_depth * panel * index_t{sizeof(T)} / ((task.rows.end - task.rows.first) / tiles::rows), 64);
  }

  void multiply_strip(interval rows, interval columns, T* sums, index_t step, bool add) {
    const index_t count = rows.end - rows.first, steps = depth_.end - depth_.first;
    index_t offsets[layout::strip];
    a_.across.list_offsets(offsets, rows);
    if (packs_a_) packer::pack_tiles(own_a_, a_, depth_, offsets, count);
    tile_.c_step = step, tile_.add = add;
    const T* copy = own_a_;
    for (index_t row = 0; row < count; row += tile_.row_count) {
      const int height = tile_.row_count = tiles::rows_from(count - row);
      const bool copied = packs_a_ || (tile_.adjacent && steps > 0 &&
                                       (height % 2 == 1 || offsets[row + height - 1] != offsets[row] + height - 1 ||
                                        !a_.across.has_runs_of(height)));
      if (copied && !packs_a_) packer::pack_tiles(own_a_, a_, depth_, offsets + row, height);
      for (int r = 0; r < tiles::rows; ++r)
        tile_.a[r] = copied || steps == 0 ? copy : a_.data + offsets[row + min(r, height - 1)];
      if (packs_a_) copy += tiles::rows * steps;
      const depth_run whole{0, steps};
      tile_.a_step = copied ? tiles::rows : a_.depth.stride();
      tile_.runs = copied ? &whole : runs_;
      tile_.end_of_runs = copied ? &whole + 1 : end_of_runs_;
      tile_.c = sums + row * step;
      if (first_packed_ > columns.first) {
        multiply_panels(b_.data + (depth_.first * b_.depth.stride() + columns.first), first_packed_ - columns.first,
                        true);
      }
      if (first_packed_ < columns.end) multiply_panels(packed_, columns.end - first_packed_, false);
    }
  }

  void multiply_panels(const T* b, index_t width, bool in_place) {
    tile_.b = b;
    tile_.b_step = in_place ? b_.depth.stride() : panel;
    tile_.b_panel = in_place ? panel : panel * (depth_.end - depth_.first);
    constexpr index_t wide = tiles::panels_of_one_row * panel;
    if (tile_.row_count == 1 && width >= wide) {
      tiles::multiply_one_row(width / wide, tile_);
      width %= wide;
    }
    if (width >= panel) tiles::multiply(width / panel, tiles::vectors, tile_);
    if (width % panel == 0) return;
    if (!in_place) tile_.b_step = packer::pitch_of(width % panel);
    tiles::multiply(1, static_cast<int>(divide_up(width % panel, lanes)), tile_);
  }

  struct block_name {
    const T* data;
    index_t depth, first_column, end_column;
    bool operator==(const block_name&) const = default;
  };

  const layout& sizes_;
  const loop_code& code_;
  const launch& launch_;
  const std::uint64_t* uniforms_;
  matrix_operand<T> a_, b_;
  T *own_b_, *own_a_, *own_sums_;
  block_name held_{};  // in own_b_
  interval depth_{};
  bool packs_a_ = false;
  const T* packed_ = nullptr;
  index_t first_packed_ = 0;
  typename tiles::operands tile_{};
  depth_run runs_[layout::deepest];
  const depth_run* end_of_runs_ = nullptr;
};

}  // namespace weft::detail::cpu_backend
