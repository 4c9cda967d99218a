// Divides a loop kernel among threads. Where a sum is split depends on the shape alone, never on the number of threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <weft/cpu/pack.hpp>
#include <weft/cpu/tile.hpp>

namespace weft::detail::host {

template <class Target> class loop_driver {
 public:
  static void run(const void* erased, const launch& l) {
    const auto& code = *static_cast<const loop_code*>(erased);
    std::uint64_t uniforms[most_uniforms];
    code.prologue(l, uniforms);
    const tile whole{uniforms, 0, l.rows(), 0, l.row_length()};
    const bool worth_threads =
        whole.end_row * whole.end_column / lanes_of<typename Target::arch> * code.cost >= least_parallel_cost;
    const int threads = worth_threads ? l.threads : 1;
    if (code.accumulator_count > 0) {
      reduction(code, l, whole).run(threads);
    } else if (whole.end_row > 0) {
      Target::in_parallel(threads, [&](int member, int team) { run_share(code, l, whole, member, team); });
    }
  }

  static kernel::workspace need(const void* erased, const launch& l) {
    const auto& code = *static_cast<const loop_code*>(erased);
    const tile whole{nullptr, 0, l.rows(), 0, l.row_length()};
    return {code.accumulator_count == 0 ? 0 : code.accumulator_count * reduction(code, l, whole).spare_bytes(),
            code.kept_rows * kept_row_bytes(whole.end_column)};
  }

 private:
  // In vector instructions. Below this, waking a second thread costs more than it saves.
  static constexpr index_t least_parallel_cost = 24'000;
  static constexpr index_t column_grain = 64;  // whole cache lines

  static void run_share(const loop_code& code, const launch& l, tile part, int member, int team) {
    part.scratch = l.scratch_of(member);
    if (l.step->whole_rows || part.end_row >= 8 * static_cast<index_t>(team)) {
      const interval rows = share_of(part.end_row, member, team);
      part.first_row = rows.first;
      part.end_row = rows.end;
    } else {
      const interval columns = share_of(part.end_column, member, team, column_grain);
      part.first_column = columns.first;
      part.end_column = columns.end;
    }
    if (part.first_row < part.end_row) code.body(l, part);
  }

  // Each of `groups` results, `breadth` wide, has `terms` terms. They are reduced in blocks, and the blocks pairwise.
  class reduction {
   public:
    reduction(const loop_code& code, const launch& l, const tile& whole)
        : code_(code),
          launch_(l),
          whole_(whole),
          across_rows_(l.step->kind == plan::step_kind::columns),
          groups_(across_rows_ ? l.geometry()[0] : whole.end_row),
          terms_(across_rows_ ? l.geometry()[1] : whole.end_column),
          breadth_(across_rows_ ? whole.end_column : 1),
          block_(across_rows_ ? 64 : 16384),
          blocks_(larger<index_t>(divide_up(terms_, block_), 1)) {}

    [[nodiscard]] index_t spare_bytes() const { return (blocks_ - 1) * groups_ * breadth_ * 8; }

    void run(int threads) const {
      Target::in_parallel(threads, [this](int member, int team) {
        const bool by_columns =
            across_rows_ && !launch_.step->whole_rows && groups_ * blocks_ < 2 * static_cast<index_t>(team);
        const interval units = by_columns ? interval{0, groups_ * blocks_} : share_of(groups_ * blocks_, member, team);
        const interval columns = by_columns ? share_of(breadth_, member, team, column_grain) : interval{0, breadth_};
        for (index_t unit = units.first; unit < units.end; ++unit)
          run_block(unit / blocks_, unit % blocks_, columns, member);
      });
      for (int a = 0; a < code_.accumulator_count; ++a) {
        for (index_t distance = 1; distance < blocks_; distance *= 2) {
          for (index_t b = 0; b + distance < blocks_; b += 2 * distance) {
            code_.accumulators[a].merge(totals(a, b), totals(a, b + distance), groups_ * breadth_);
          }
        }
        code_.accumulators[a].finish(totals(a, 0), groups_ * breadth_, terms_);
      }
    }

   private:
    // The first block's totals are the result's own memory.
    [[nodiscard]] std::byte* totals(int a, index_t block) const {
      const accumulator_code& accumulator = code_.accumulators[a];
      if (block == 0) return launch_.base(accumulator.access);
      return launch_.shared_scratch + a * spare_bytes() + (block - 1) * groups_ * breadth_ * accumulator.element_size;
    }

    void run_block(index_t group, index_t block, interval columns, int member) const {
      std::byte* own[plan::most_nodes];
      for (int a = 0; a < code_.accumulator_count; ++a) {
        const index_t size = code_.accumulators[a].element_size;
        own[a] = totals(a, block) + group * breadth_ * size;
        code_.accumulators[a].clear(own[a] + columns.first * size, columns.end - columns.first);
      }
      const interval terms{block * block_, smaller(terms_, (block + 1) * block_)};
      const interval rows = across_rows_ ? interval{group * terms_ + terms.first, group * terms_ + terms.end}
                                         : interval{group, group + 1};
      if (!across_rows_) columns = terms;
      if (rows.first == rows.end) return;
      code_.body(launch_,
                 {whole_.uniforms, rows.first, rows.end, columns.first, columns.end, launch_.scratch_of(member), own});
    }

    const loop_code& code_;
    const launch& launch_;
    const tile& whole_;
    bool across_rows_;
    index_t groups_, terms_, breadth_, block_, blocks_;
  };
};

}  // namespace weft::detail::host
