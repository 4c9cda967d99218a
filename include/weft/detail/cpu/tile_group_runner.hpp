// Runs the bands of one program, slice by slice. See detail/exec/tiling.hpp.
#pragma once

#include <cstring>
#include <weft/detail/exec/compiled_program.hpp>
#include <weft/detail/exec/step_time.hpp>
#include <weft/detail/exec/tiling.hpp>

namespace weft::detail {

class tile_group_runner final : public tile_runner {
 public:
  WEFT_DETAIL_COLD tile_group_runner(const compiled_program& program, const plan::execution_order& order,
                                     const plan::arena_layout& arena, int threads)
      : program_(program.tables),
        kernels_(program.kernels),
        order_(order),
        arena_(arena),
        cutter_(program_, nullptr),
        full_(length_of(program_.sizes)),
        rest_(length_of(program_.sizes)),
        travels_(length_of(program_.accesses)),
        moves_(length_of(program_.accesses)),
        slices_(order.tile_groups.size()) {
    for (const plan::stage& own : order.stages) {
      const plan::step& s = program_.steps[own.step];
      const plan::access_range range(s, own.tiling.kind);
      for (int a = range.first; a < range.end && own.tile_group != none; ++a)
        travels_[s.first_access + a] = cutter_.travel(s, own.tiling, a);
      origin_pitch_ = max(origin_pitch_, round_up(s.accesses, 8) + 8);
    }
    origins_.reserve(threads * origin_pitch_);
  }

  WEFT_DETAIL_COLD void resize(const index_t* symbols, const index_t* sizes) override {
    for (int i = 0; i < full_.size(); ++i) full_[i] = rest_[i] = sizes[i];
    for (int number = 0; number < order_.tile_groups.size(); ++number) {
      const plan::tile_group& own = order_.tile_groups[number];
      const index_t units = evaluate(own.units, symbols), each = min(units, own.units_per_slice);
      slices_[number] = units == 0 ? 1 : divide_up(units, each);
      for (int at = own.first; at < own.end && units > 0; ++at) {
        const plan::stage& worker = order_.stages[at];
        for (const int i : list_view<int>(worker.tiling.scaled, worker.tiling.scaled_count)) {
          full_[i] = sizes[i] / units * each;
          rest_[i] = sizes[i] - (slices_[number] - 1) * full_[i];
        }
        const plan::step& s = program_.steps[worker.step];
        for (int a = s.first_access; a < s.first_access + s.accesses; ++a)
          moves_[a] = evaluate(travels_[a], symbols) / units * each;
      }
    }
  }

  [[nodiscard]] kernel::launch largest_launch(const plan::stage& own, const index_t* sizes) const override {
    kernel::launch l{&program_.steps[own.step], full_.begin()};
    l.part.terms = own.tiling.kind == plan::tiling_kind::summed ? terms_of(*l.step, sizes) : 0;
    return l;
  }

  // Whole rounds of slices go to a thread each, and those left over to all threads together.
  void run(int number, const kernel::launch& whole, const tile_group_context& context) override {
    const plan::tile_group& own = order_.tile_groups[number];
    const index_t slices = slices_[number];
    const index_t apart = own.copies == 1 || whole.pool == nullptr
                              ? 0
                              : (slices >= 8 * index_t{own.copies} ? slices : slices - slices % own.copies);
    if (apart > 0) {
      whole.pool->workers_for(large_job);
      whole.share(own.copies, apart, [&](kernel::thread_pool::claim& thread) {
        kernel::launch alone = whole;
        alone.pool = nullptr;
        alone.thread_scratch = whole.scratch_of(thread.worker);
        alone.shared_scratch = alone.thread_scratch + context.thread_bytes;
        do {
          run_slice(number, thread.task, thread.worker, alone, context);
        } while (thread.next());
      });
    }
    for (index_t slice = apart; slice < slices; ++slice) run_slice(number, slice, 0, whole, context);
  }

 private:
  static constexpr index_t large_job = index_t{1} << 30U;

  static index_t terms_of(const plan::step& s, const index_t* sizes) {
    const kernel::launch l{&s, sizes};
    return s.kind == plan::step_kind::columns ? l.geometry()[1] : l.row_length();
  }

  void run_slice(int number, index_t slice, int worker, kernel::launch l, const tile_group_context& context) {
    const plan::tile_group& own = order_.tile_groups[number];
    const bool last = slice + 1 == slices_[number];
    const index_t* const whole_sizes = l.sizes;
    const index_t own_copy = arena_.buffers[own.block].bytes / own.copies * worker;
    index_t* const origins = origins_.begin() + worker * origin_pitch_;
    l.sizes = last ? rest_.begin() : full_.begin();
    l.origins = origins;
    for (int at = own.first; at < own.end; ++at) {
      const plan::stage& current = order_.stages[at];
      const plan::step& s = *(l.step = &program_.steps[current.step]);
      l.accesses = &program_.accesses[s.first_access];
      for (int a = 0; a < s.accesses; ++a) {
        const int buffer = l.accesses[a].buffer;
        const bool is_own = order_.home[buffer] != none;
        origins[a] = context.origins[s.first_access + a] +
                     (is_own ? own_copy / size_of(program_.buffers[buffer].type) : slice * moves_[s.first_access + a]);
      }
      l.part = {};
      if (own.purpose == plan::tiling_purpose::threads) l.part.whole_geometry = whole_sizes + s.first_geometry;
      if (current.tiling.kind == plan::tiling_kind::summed) l.part = {slice == 0, last, terms_of(s, whole_sizes)};
      if (current.tiling.kind == plan::tiling_kind::depth)
        l.part = {slice == 0, false, 0, context.arena + arena_.buffers[current.sums].offset};
      l.packed = current.tiling.kind == plan::tiling_kind::depth ? nullptr : context.packed[current.step];
      const stopwatch watch(context.times != nullptr && worker == 0 ? context.times + current.step : nullptr);
      kernels_[s.ir].run(kernels_[s.ir].code, l);
    }
  }

  plan::program_tables program_;
  list_view<kernel::compiled> kernels_;
  const plan::execution_order& order_;
  const plan::arena_layout& arena_;
  plan::step_tiler cutter_;
  constexpr_vector<index_t> full_, rest_;  // the program's sizes in the last slice, and in the others
  constexpr_vector<plan::size> travels_;
  constexpr_vector<index_t> moves_;  // of each access, from one slice to the next
  constexpr_vector<index_t> slices_;
  constexpr_vector<index_t> origins_;  // for each thread
  int origin_pitch_ = 0;
};

}  // namespace weft::detail
