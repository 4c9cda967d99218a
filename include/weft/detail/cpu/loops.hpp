// Divides a loop kernel among threads. Where a sum is split depends on the shape alone, never on the number of threads.
#pragma once

#include <weft/detail/cpu/registers.hpp>
#include <weft/detail/cpu/tile.hpp>

namespace weft::detail::cpu_backend {

// What the loop kernels of one instruction set have in common.
template <class Arch> class loop_launch {
 public:
  static kernel::workspace need(const void* erased, const launch& l) {
    return {0, static_cast<const loop_code*>(erased)->kept_rows * kept_row_bytes(l.row_length())};
  }

  static void run(const void* erased, const launch& l) {
    std::uint64_t uniforms[most_uniforms];
    const loop_launch own(erased, l, uniforms);
    if (own.whole_.end_row > 0) own.run_in_pieces();
  }

 protected:
  static constexpr index_t column_grain = 64;  // whole cache lines

  loop_launch(const void* erased, const launch& l, std::uint64_t* uniforms)
      : code_(*static_cast<const loop_code*>(erased)), launch_(l), whole_{uniforms, 0, l.rows(), 0, l.row_length()} {
    code_.prologue(l, uniforms);
    workers_ = l.workers_for(whole_.end_row * divide_up<index_t>(whole_.end_column, lanes_of<Arch>) * code_.cost);
    whole_.streams = code_.may_stream && suits_streaming();
  }

  [[nodiscard]] index_t most_tasks() const { return workers_ == 1 ? 1 : 8 * index_t{workers_}; }

  const loop_code& code_;
  const launch& launch_;
  tile whole_;
  int workers_;

 private:
  // Results that would not stay in the cache anyway are written without reading their lines first.
  [[nodiscard]] WEFT_DETAIL_NOINLINE bool suits_streaming() const {
    const launch& l = launch_;
    constexpr index_t line = 4 * lanes_of<Arch>;
    index_t streams = 0;
    for (int a = 0; a < l.step->loop_accesses; ++a) {
      if (l.strides(a)[0] != 1) continue;
      streams += l.strides(a)[l.step->loops - 1] != 0 ? 1 : 0;
      if (l.accesses[a].way == plan::direction::read) continue;
      index_t misalignment = static_cast<index_t>(reinterpret_cast<std::uintptr_t>(l.base(a))) | l.origins[a] * 4;
      for (int loop = 1; loop < l.step->loops; ++loop) misalignment |= l.strides(a)[loop] * 4;
      if (l.step->row_loops > 1) misalignment |= l.lengths()[0] * 4;  // a piece may begin inside a segment
      if (misalignment % line != 0 || l.lengths()[0] < 16) return false;
      for (int other = 0; other < l.step->loop_accesses; ++other) {
        if (l.accesses[other].way == plan::direction::read && l.base(other) == l.base(a)) return false;
      }
    }
    return streams * whole_.end_row * whole_.end_column * 4 >= cached_bytes();
  }

  void run_in_pieces() const {
    const bool by_rows = launch_.step->whole_rows || whole_.end_row >= most_tasks();
    const index_t pieces =
        min(most_tasks(), by_rows ? whole_.end_row : max<index_t>(whole_.end_column / column_grain, 1));
    launch_.share(workers_, pieces, [&](kernel::thread_pool::claim& own) {
      tile part = whole_;
      part.scratch = launch_.scratch_of(own.worker);
      do {
        if (pieces > 1) {
          const interval piece =
              share_of(by_rows ? whole_.end_row : whole_.end_column, own.task, pieces, by_rows ? 1 : column_grain);
          (by_rows ? part.first_row : part.first_column) = piece.first;
          (by_rows ? part.end_row : part.end_column) = piece.end;
        }
        code_.body(launch_, part);
      } while (own.next());
      if (part.streams) simd<float, Arch>::finish_streaming();
    });
  }
};

// A kernel with reductions that are finished after its loops. Each of `groups` results, `breadth` wide, has `terms`
// terms. They are reduced in blocks, and the blocks pairwise.
template <class Arch> class reduction_launch : loop_launch<Arch> {
  using base = loop_launch<Arch>;
  using base::code_, base::launch_, base::whole_, base::workers_;

 public:
  static kernel::workspace need(const void* erased, const launch& l) {
    const auto& code = *static_cast<const loop_code*>(erased);
    const extents sizes(l);
    const index_t most_blocks = divide_up(sizes.terms, sizes.across_rows ? least_rows : block_length) + 1;
    index_t bytes = 0;
    for (int a = 0; a < code.accumulator_count; ++a)
      bytes += round_up<index_t>(most_blocks * sizes.results() * code.accumulators[a].element_size, 64);
    return {sizes.terms <= least_rows && l.part.terms == 0 ? 0 : bytes, base::need(erased, l).per_thread};
  }

  static void run(const void* erased, const launch& l) {
    std::uint64_t uniforms[most_uniforms];
    reduction_launch own(erased, l, uniforms);
    own.reduce_blocks();
    if (!own.finishes_at_once()) own.combine_blocks();
  }

 private:
  static constexpr index_t least_rows = 64, block_length = 16384;

  struct extents {
    bool across_rows;
    index_t groups, terms, breadth;

    explicit extents(const launch& l)
        : across_rows(l.step->kind == plan::step_kind::columns),
          groups(across_rows ? l.geometry()[0] : l.rows()),
          terms(across_rows ? l.geometry()[1] : l.row_length()),
          breadth(across_rows ? l.row_length() : 1) {}

    [[nodiscard]] index_t results() const { return groups * breadth; }
  };

  reduction_launch(const void* erased, const launch& l, std::uint64_t* uniforms)
      : base(erased, l, uniforms), sizes_(l) {
    block_ = !sizes_.across_rows ? block_length : (sizes_.breadth <= 64 ? 4 * least_rows : least_rows);
    blocks_ = max<index_t>(divide_up(sizes_.terms, block_), 1);
    std::byte* spare = l.shared_scratch;
    for (int a = 0; a < code_.accumulator_count; ++a) {
      spares_[a] = spare;
      if (blocks_ > 1 || !l.part.first)
        spare += round_up<index_t>(blocks_ * sizes_.results() * code_.accumulators[a].element_size, 64);
    }
  }

  [[nodiscard]] bool finishes_at_once() const { return blocks_ == 1 && launch_.part.terms == 0; }

  [[nodiscard]] std::byte* result(int a) const {
    const accumulator_code& own = code_.accumulators[a];
    return launch_.base(own.access) + launch_.origins[own.access] * own.element_size;
  }

  // The first block's totals are the result's own memory, unless that holds the totals of earlier slices.
  [[nodiscard]] std::byte* totals(int a, index_t block) const {
    if (block == 0 && launch_.part.first) return result(a);
    return spares_[a] + block * sizes_.results() * code_.accumulators[a].element_size;
  }

  void reduce_blocks() const {
    const index_t units = sizes_.groups * blocks_;
    if (units == 0) return;
    const bool by_columns = sizes_.across_rows && !launch_.step->whole_rows && units < 2 * index_t{workers_};
    const index_t pieces = by_columns ? workers_ : min(units, this->most_tasks());
    launch_.share(workers_, pieces, [&](kernel::thread_pool::claim& own) {
      do {
        const interval range = by_columns ? interval{0, units} : share_of(units, own.task, pieces);
        const interval columns =
            by_columns ? share_of(sizes_.breadth, own.task, pieces, base::column_grain) : interval{0, sizes_.breadth};
        for (index_t unit = range.first; unit < range.end; ++unit)
          run_block(unit / blocks_, unit % blocks_, columns, own.worker);
      } while (own.next());
      if (whole_.streams) simd<float, Arch>::finish_streaming();
    });
  }

  void run_block(index_t group, index_t block, interval columns, int worker) const {
    std::byte* own[plan::most_nodes];
    for (int a = 0; a < code_.accumulator_count; ++a) {
      const index_t size = code_.accumulators[a].element_size;
      own[a] = totals(a, block) + group * sizes_.breadth * size;
      code_.accumulators[a].clear(own[a] + columns.first * size, columns.end - columns.first);
    }
    const interval terms{block * block_, min(sizes_.terms, (block + 1) * block_)};
    const interval rows = sizes_.across_rows
                              ? interval{group * sizes_.terms + terms.first, group * sizes_.terms + terms.end}
                              : interval{group, group + 1};
    const interval within = sizes_.across_rows ? columns : terms;
    tile part{whole_.uniforms, rows.first, rows.end, within.first, within.end, launch_.scratch_of(worker), own};
    part.streams = whole_.streams;
    if (rows.first < rows.end && (within.first < within.end || within.end == 0)) code_.body(launch_, part);
    for (int a = 0; a < code_.accumulator_count && finishes_at_once(); ++a) {
      code_.accumulators[a].finish(own[a] + columns.first * code_.accumulators[a].element_size,
                                   columns.end - columns.first, sizes_.terms);
    }
  }

  void combine_blocks() const {
    const kernel::partial_sum& part = launch_.part;
    for (int a = 0; a < code_.accumulator_count; ++a) {
      const accumulator_code& own = code_.accumulators[a];
      for (index_t distance = 1; distance < blocks_; distance *= 2) {
        for (index_t b = 0; b + distance < blocks_; b += 2 * distance)
          own.merge(totals(a, b), totals(a, b + distance), sizes_.results());
      }
      if (!part.first) own.merge(result(a), totals(a, 0), sizes_.results());
      if (part.last) own.finish(result(a), sizes_.results(), part.terms == 0 ? sizes_.terms : part.terms);
    }
  }

  extents sizes_;
  index_t block_, blocks_;
  std::byte* spares_[plan::most_nodes];
};

}  // namespace weft::detail::cpu_backend
