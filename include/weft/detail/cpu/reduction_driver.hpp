// Divides a kernel among threads whose reductions are finished after its loops. Where a sum is split depends on the
// shape alone, never on the number of threads.
#pragma once

#include <weft/detail/cpu/loop_driver.hpp>

namespace weft::detail::cpu_backend {

// Each of `groups` results, `width` wide, has `terms` terms. They are reduced in blocks, and the blocks pairwise.
template <class Arch> class reduction_driver : loop_driver<Arch> {
  using base = loop_driver<Arch>;
  using base::code_, base::launch_, base::whole_, base::workers_;

 public:
  using code_type = loop_code;

  static constexpr kernel::workspace need(const loop_code* kernel_code, const kernel::launch& launch) {
    const loop_code& code = *kernel_code;
    const reduction_shape sizes(launch);
    const index_t max_blocks = divide_up(sizes.terms, sizes.across_rows ? min_block_rows : row_block_terms) + 1;
    index_t bytes = 0;
    for (int i = 0; i < code.accumulator_count; ++i)
      bytes += round_up<index_t>(max_blocks * sizes.results() * code.accumulators[i].element_size, 64);
    return {.shared = sizes.terms <= min_block_rows && launch.part.terms == 0 ? 0 : bytes,
            .per_thread = base::need(kernel_code, launch).per_thread +
                          (sizes.across_rows ? code.accumulator_count * way_bytes : 0)};
  }

  static void run(const void* erased, const kernel::launch& launch) {
    std::uint64_t uniforms[max_uniforms];
    reduction_driver driver(erased, launch, uniforms);
    driver.reduce_blocks();
    if (!driver.finishes_at_once()) driver.combine_blocks();
  }

 private:
  static constexpr index_t row_block_terms = 16384;
  static constexpr index_t max_strip = 4096;  // columns, whose accumulators stay in the L1 cache
  static constexpr index_t ways = 4, way_bytes = ways * way_pitch * 8;

  struct reduction_shape {
    bool across_rows;
    index_t groups, terms, width;

    constexpr explicit reduction_shape(const kernel::launch& launch)
        : across_rows(launch.step->kind == plan::step_kind::columns),
          groups(across_rows ? launch.columns().groups : launch.rows()),
          terms(across_rows ? launch.columns().terms : launch.row_length()),
          width(across_rows ? launch.row_length() : 1) {}

    [[nodiscard]] constexpr index_t results() const { return groups * width; }
  };

  reduction_driver(const void* erased, const kernel::launch& launch, std::uint64_t* uniforms)
      : base(erased, launch, uniforms), sizes_(launch) {
    block_terms_ = sizes_.across_rows ? block_rows(sizes_.width) : row_block_terms;
    blocks_ = max<index_t>(divide_up(sizes_.terms, block_terms_), 1);
    takes_turns_ = sizes_.across_rows && blocks_ > 1 && sizes_.width >= plan::common_pack && sizes_.width <= way_pitch;
    folds_ = takes_turns_ && has_adjacent_rows();
    std::byte* partials = launch.shared_scratch;
    for (int i = 0; i < code_.accumulator_count; ++i) {
      partials_[i] = partials;
      if (blocks_ > 1 || !launch.part.first)
        partials += round_up<index_t>(blocks_ * sizes_.results() * code_.accumulators[i].element_size, 64);
    }
  }

  // Whether each access runs on from one row into the next, or never moves.
  [[nodiscard]] bool has_adjacent_rows() const {
    const plan::step& step = *launch_.step;
    if (step.whole_rows || step.row_loops != 1 || step.loops != 2 || step.loop_accesses > plan::max_staged_accesses ||
        step.first_parameter != step.first_geometry)
      return false;
    for (int access = 0; access < step.loop_accesses; ++access) {
      if (launch_.strides(access)[1] != launch_.strides(access)[0] * sizes_.width) return false;
    }
    return true;
  }

  // Runs adjacent rows that take turns as one long row. Each accumulator gets the same terms.
  void run_folded(kernel_tile tile) const {
    plan::step step = *launch_.step;
    step.first_size = 0;
    index_t sizes[2 + 2 * plan::max_staged_accesses];
    sizes[0] = ways * sizes_.width;
    sizes[1] = launch_.lengths()[1] / ways;
    for (int access = 0; access < step.loop_accesses; ++access) {
      sizes[plan::stride_position(step, access, 0)] = launch_.strides(access)[0];
      sizes[plan::stride_position(step, access, 1)] = launch_.strides(access)[1] * ways;
    }
    kernel::launch folded = launch_;
    folded.step = &step;
    folded.sizes = sizes;
    tile.first_row /= ways;
    tile.end_row /= ways;
    tile.group_rows /= ways;
    tile.end_column = sizes[0];
    tile.way_mask = 0;
    code_.body(folded, tile);
  }

  [[nodiscard]] bool finishes_at_once() const { return blocks_ == 1 && launch_.part.terms == 0; }

  [[nodiscard]] std::byte* result(int i) const {
    const accumulator_code& accumulator = code_.accumulators[i];
    return launch_.base(accumulator.access) + launch_.origins[accumulator.access] * accumulator.element_size;
  }

  // The first block accumulates in the result's memory, unless that holds the sums of a tile group's earlier tiles.
  [[nodiscard]] std::byte* block_accumulators(int i, index_t block) const {
    if (block == 0 && launch_.part.first) return result(i);
    return partials_[i] + block * sizes_.results() * code_.accumulators[i].element_size;
  }

  void reduce_blocks() const {
    const index_t units = sizes_.groups * blocks_;
    if (units == 0) return;
    const bool by_columns = sizes_.across_rows && !launch_.step->whole_rows && units < 2 * index_t{workers_};
    const index_t pieces = by_columns ? workers_ : min(units, this->max_tasks());
    launch_.parallel_for(workers_, pieces, [&](kernel::thread_pool::task_cursor& cursor) {
      do {
        const interval range = by_columns ? interval{0, units} : split_evenly(units, cursor.task, pieces);
        const interval columns = by_columns ? split_evenly(sizes_.width, cursor.task, pieces, base::column_grain)
                                            : interval{0, sizes_.width};
        const index_t strip = launch_.step->whole_rows ? sizes_.width : max_strip;
        // Small groups run together.
        const index_t together = sizes_.across_rows && blocks_ == 1 && !by_columns
                                     ? max<index_t>(max_strip / max<index_t>(sizes_.width, 1), 1)
                                     : 1;
        for (index_t unit = range.first; unit < range.end; unit += together) {
          const interval groups{unit / blocks_, unit / blocks_ + min(together, range.end - unit)};
          index_t first = columns.first;
          do {
            run_block(groups, unit % blocks_, {first, min(first + strip, columns.end)}, cursor.worker);
          } while ((first += strip) < columns.end);
        }
      } while (cursor.next());
      if (whole_.streaming_stores) simd<float, Arch>::finish_streaming();
    });
  }

  void run_block(interval groups, index_t block, interval columns, int worker) const {
    const index_t count = (groups.end - groups.first - 1) * sizes_.width + columns.end - columns.first;
    const bool takes_turns = takes_turns_ && count > 0;
    std::byte* const scratch = launch_.scratch_of(worker);
    std::byte *results[plan::max_fused_nodes], *turns[plan::max_fused_nodes];
    for (int i = 0; i < code_.accumulator_count; ++i) {
      const accumulator_code& accumulator = code_.accumulators[i];
      results[i] = block_accumulators(i, block) + groups.first * sizes_.width * accumulator.element_size;
      accumulator.clear(results[i] + columns.first * accumulator.element_size, count);
      if (!takes_turns) continue;
      turns[i] = scratch + code_.kept_rows * kept_row_bytes(sizes_.width) + i * way_bytes;
      accumulator.clear(turns[i], ways * way_pitch);
    }
    const interval terms{block * block_terms_, min(sizes_.terms, (block + 1) * block_terms_)};
    const interval rows = sizes_.across_rows ? interval{groups.first * sizes_.terms + terms.first,
                                                        (groups.end - 1) * sizes_.terms + terms.end}
                                             : groups;
    const interval within = sizes_.across_rows ? columns : terms;
    const kernel_tile tile{.uniforms = whole_.uniforms,
                           .first_row = rows.first,
                           .end_row = rows.end,
                           .first_column = within.first,
                           .end_column = within.end,
                           .scratch = scratch,
                           .accumulators = takes_turns ? turns : results,
                           .streaming_stores = whole_.streaming_stores,
                           .group_rows = terms.end - terms.first,
                           .way_mask = takes_turns ? ways - 1 : 0};
    const bool folds = takes_turns && folds_ && rows.first % ways == 0 && rows.end % ways == 0;
    if (folds) {
      run_folded(tile);
    } else if (rows.first < rows.end && (within.first < within.end || within.end == 0)) {
      code_.body(launch_, tile);
    }
    for (int i = 0; i < code_.accumulator_count; ++i) {
      const accumulator_code& accumulator = code_.accumulators[i];
      std::byte* const first = results[i] + columns.first * accumulator.element_size;
      for (index_t way = 0; way < ways && takes_turns; ++way)
        accumulator.merge(first, turns[i] + way * (folds ? sizes_.width : way_pitch) * accumulator.element_size, count);
      if (finishes_at_once()) accumulator.finish(first, count, sizes_.terms);
    }
  }

  void combine_blocks() const {
    const kernel::partial_sum& partial = launch_.part;
    for (int i = 0; i < code_.accumulator_count; ++i) {
      const accumulator_code& accumulator = code_.accumulators[i];
      for (index_t distance = 1; distance < blocks_; distance *= 2) {
        for (index_t block = 0; block + distance < blocks_; block += 2 * distance)
          accumulator.merge(block_accumulators(i, block), block_accumulators(i, block + distance), sizes_.results());
      }
      if (!partial.first) accumulator.merge(result(i), block_accumulators(i, 0), sizes_.results());
      if (partial.last)
        accumulator.finish(result(i), sizes_.results(), partial.terms == 0 ? sizes_.terms : partial.terms);
    }
  }

  reduction_shape sizes_;
  index_t block_terms_, blocks_;
  bool takes_turns_, folds_;
  std::byte* partials_[plan::max_fused_nodes];
};

}  // namespace weft::detail::cpu_backend
