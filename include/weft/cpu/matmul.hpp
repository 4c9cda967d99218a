// Matrix products. A block of the right operand is packed to stay in the L2 cache, and six rows of the left one stay in
// L1 while they cross it. Each finished strip goes through the kernel's epilogue while it is still in the cache.
// Every element is summed in an order that depends on the depth alone, so threads cannot change it.
#pragma once

#include <cstdint>
#include <type_traits>
#include <weft/cpu/panel.hpp>
#include <weft/cpu/register_tile.hpp>
#include <weft/cpu/tile.hpp>

namespace weft::detail::host {

template <class Element, class Target> class matmul_driver {
  using T = typename std::conditional_t<std::is_integral_v<Element>, std::make_unsigned<Element>,
                                        std::type_identity<Element>>::type;
  using batch = xsimd::batch<T, typename Target::arch>;
  using tiles = register_tile<batch>;

  static constexpr index_t lanes = tiles::lanes;
  static constexpr index_t panel = lanes * tiles::vectors;
  static constexpr index_t deepest = 4096 / sizeof(T);
  static constexpr index_t block_elements = (sizeof(batch) == 64 ? 512 : 256) * index_t{1024} / sizeof(T);
  static constexpr index_t widest = 256;
  static constexpr index_t strip = 48;
  static constexpr index_t tallest = 10 * strip;          // of the sums that wait for further blocks of depth
  static constexpr index_t least_parallel_cost = 24'000;  // vector multiply-adds

 public:
  static void run(const void* erased, const launch& l) {
    const auto& code = *static_cast<const loop_code*>(erased);
    std::uint64_t uniforms[most_uniforms];
    code.prologue(l, uniforms);
    const matmul_driver product(code, l, uniforms);
    const index_t vectors = product.batches_ * product.rows_ * divide_up(product.columns_, lanes);
    if (vectors == 0) return;
    const bool worth_threads = vectors * (product.depth_ + code.cost) >= least_parallel_cost;
    Target::in_parallel(worth_threads ? l.threads : 1, [&](int member, int team) { product.run_share(member, team); });
  }

  static kernel::workspace need(const void*, const launch&) {
    return {0, (block_elements + strip * deepest + (tallest + 1) * widest) * index_t{sizeof(T)}};
  }

 private:
  struct job {
    index_t batch_number;
    matrix_operand<T> a, b;
    interval rows, columns, depth;
    T* packed_b;
    T* packed_a;
    T* sums;
    index_t sums_step;
    bool b_in_place;
    index_t* a_offsets;  // the patches of a convolution are read where they lie
  };

  matmul_driver(const loop_code& code, const launch& l, const std::uint64_t* uniforms)
      : code_(code),
        launch_(l),
        uniforms_(uniforms),
        batches_(l.geometry()[0]),
        rows_(l.geometry()[1]),
        depth_(l.geometry()[2]),
        columns_(l.geometry()[3]) {
    const index_t* geometry = l.geometry() + 4;
    for (strided_axis* axis : {&a_.depth, &a_.across, &a_batches_, &b_.across, &b_.depth, &b_batches_})
      *axis = strided_axis::take(geometry);
    const int first = l.step->loop_accesses;
    a_.data = reinterpret_cast<const T*>(l.base(first)) + (depth_ == 0 ? 0 : l.origins[first]);
    b_.data = reinterpret_cast<const T*>(l.base(first + 1)) + (depth_ == 0 ? 0 : l.origins[first + 1]);
    block_depth_ = larger<index_t>(divide_up(depth_, larger<index_t>(divide_up(depth_, deepest), 1)), 1);
    block_width_ = smaller(widest, block_elements / block_depth_ / panel * panel);
  }

  // The number of ways to split the columns that leaves the busiest thread least to do, its packing included.
  [[nodiscard]] index_t column_groups(index_t team) const {
    constexpr index_t packing_rows = 32;
    index_t best = 1;
    index_t least = 0;
    for (index_t groups = 1; groups <= team; ++groups) {
      const index_t height = divide_up(rows_, team / groups) + packing_rows;
      const index_t cost = height * (smaller(columns_, round_up(divide_up(columns_, groups), panel)) + 8);
      if (groups == 1 || cost < least) best = groups, least = cost;
    }
    return best;
  }

  void run_share(index_t member, index_t team) const {
    const bool whole_matrices = batches_ % team == 0 || batches_ >= 4 * team;
    const interval batches = whole_matrices ? share_of(batches_, member, team) : interval{0, batches_};
    interval rows{0, rows_};
    interval columns{0, columns_};
    if (!whole_matrices) {
      const index_t groups = column_groups(team);
      if (member >= team / groups * groups) return;
      rows = share_of(rows_, member / groups, team / groups, 2);
      columns = share_of(columns_, member % groups, groups, panel);
    }
    T* const scratch = reinterpret_cast<T*>(launch_.scratch_of(static_cast<int>(member)));
    index_t a_offsets[deepest];
    job j{0, a_,    b_,       {}, {}, {}, scratch, scratch + block_elements, scratch + block_elements + strip * deepest,
          0, false, a_offsets};
    const index_t height = depth_ > block_depth_ ? tallest : rows_;
    for (j.batch_number = batches.first; j.batch_number < batches.end; ++j.batch_number) {
      j.a.data = a_.data + (depth_ == 0 ? 0 : a_batches_.offset(j.batch_number));
      j.b.data = b_.data + (depth_ == 0 ? 0 : b_batches_.offset(j.batch_number));
      for (index_t column = columns.first; column < columns.end; column += block_width_) {
        j.columns = {column, smaller(column + block_width_, columns.end)};
        j.sums_step = round_up<index_t>(j.columns.end - column, 16);
        for (index_t row = rows.first; row < rows.end; row += height) {
          j.rows = {row, smaller(row + height, rows.end)};
          multiply_block(j);
        }
      }
    }
  }

  void multiply_block(job& j) const {
    const bool few_rereads = j.rows.end - j.rows.first <= 2 * tiles::rows;
    const bool fits_l1 = block_depth_ * j.b.depth.stride() * index_t{sizeof(T)} <= 32 * index_t{1024};
    j.b_in_place = j.b.across.is_contiguous() && j.b.depth.is_linear() && (few_rereads || fits_l1);
    for (index_t k = 0; k == 0 || k < depth_; k += block_depth_) {
      j.depth = {k, smaller(k + block_depth_, depth_)};
      if (!j.a.depth.is_linear()) j.a.depth.list_offsets(j.a_offsets, j.depth);
      for (index_t column = j.columns.first; column < j.columns.end && depth_ > 0; column += panel) {
        const interval across{column, smaller(column + panel, j.columns.end)};
        if (!reads_in_place(j, across))
          panel_packer<batch>::pack(packed_panel(j, column), pitch_of(across), j.b, j.depth, across);
      }
      for (index_t row = j.rows.first; row < j.rows.end; row += strip)
        multiply_strip(j, {row, smaller(row + strip, j.rows.end)});
    }
  }

  static index_t pitch_of(interval across) { return round_up(across.end - across.first, lanes); }
  static bool reads_in_place(const job& j, interval across) {
    return j.b_in_place && (across.end - across.first) % lanes == 0;
  }
  static T* packed_panel(const job& j, index_t column) {
    return j.packed_b + (column - j.columns.first) * (j.depth.end - j.depth.first);
  }

  void multiply_strip(const job& j, interval rows) const {
    const bool listed = !j.a.depth.is_linear() && depth_ > 0;
    const bool a_in_place = j.a.depth.is_contiguous() || depth_ == 0 || listed;
    if (!a_in_place) panel_packer<batch>::pack(j.packed_a, pitch_of(rows), j.a, j.depth, rows);
    T* const sums = j.sums + (depth_ > block_depth_ ? (rows.first - j.rows.first) * j.sums_step : 0);
    typename tiles::operands o{j.depth.end - j.depth.first,
                               {},
                               a_in_place ? 1 : pitch_of(rows),
                               listed ? j.a_offsets : nullptr,
                               nullptr,
                               0,
                               nullptr,
                               j.sums_step,
                               j.depth.first > 0};
    for (index_t row = rows.first; row < rows.end; row += tiles::rows) {
      for (int r = 0; r < tiles::rows && depth_ > 0; ++r) {
        const index_t own = smaller(row + r, rows.end - 1);
        o.a[r] = a_in_place ? j.a.data + (j.a.across.offset(own) + (listed ? 0 : j.depth.first))
                            : j.packed_a + (own - rows.first);
      }
      for (index_t column = j.columns.first; column < j.columns.end; column += panel) {
        const interval across{column, smaller(column + panel, j.columns.end)};
        const bool in_place = depth_ > 0 && reads_in_place(j, across);
        o.b = in_place ? j.b.data + (j.b.depth.offset(j.depth.first) + column) : packed_panel(j, column);
        o.b_step = in_place ? j.b.depth.stride() : pitch_of(across);
        o.c = sums + (row - rows.first) * j.sums_step + (column - j.columns.first);
        tiles::multiply(static_cast<int>(smaller<index_t>(rows.end - row, tiles::rows)),
                        static_cast<int>(pitch_of(across) / lanes), o);
      }
    }
    if (j.depth.end < depth_) return;
    const index_t above = j.batch_number * rows_;
    code_.body(launch_, {uniforms_, above + rows.first, above + rows.end, j.columns.first, j.columns.end, nullptr,
                         nullptr, reinterpret_cast<const std::byte*>(sums), j.sums_step});
  }

  const loop_code& code_;
  const launch& launch_;
  const std::uint64_t* uniforms_;
  index_t batches_, rows_, depth_, columns_;
  matrix_operand<T> a_{}, b_{};
  strided_axis a_batches_{}, b_batches_{};
  index_t block_depth_, block_width_;
};

}  // namespace weft::detail::host
