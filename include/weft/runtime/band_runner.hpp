// Runs the bands of one program, slice by slice. See plan/bands.hpp.
#pragma once

#include <cstring>
#include <weft/plan/bands.hpp>
#include <weft/runtime/compiled_program.hpp>
#include <weft/runtime/step_time.hpp>

namespace weft::detail {

class band_runner final : public slicer {
 public:
  WEFT_DETAIL_COLD band_runner(const compiled_program& program, const plan::timetable& order,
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
        slices_(order.bands.size()) {
    for (const plan::stage& own : order.stages) {
      const plan::step& s = program_.steps[own.step];
      const plan::access_range range(s, own.cut.kind);
      for (int a = range.first; a < range.end && own.band != none; ++a)
        travels_[s.first_access + a] = cutter_.travel(s, own.cut, a);
      origin_pitch_ = larger(origin_pitch_, round_up(s.accesses, 8) + 8);
    }
    origins_.reserve(threads * origin_pitch_);
  }

  WEFT_DETAIL_COLD void resize(const index_t* symbols, const index_t* sizes) override {
    for (int i = 0; i < full_.size(); ++i) full_[i] = rest_[i] = sizes[i];
    for (int number = 0; number < order_.bands.size(); ++number) {
      const plan::band& own = order_.bands[number];
      const index_t units = evaluate(own.units, symbols), each = smaller(units, own.units_per_slice);
      slices_[number] = units == 0 ? 1 : divide_up(units, each);
      for (int at = own.first; at < own.end && units > 0; ++at) {
        const plan::stage& member = order_.stages[at];
        for (const int i : list_view<int>(member.cut.scaled, member.cut.scaled_count)) {
          full_[i] = sizes[i] / units * each;
          rest_[i] = sizes[i] - (slices_[number] - 1) * full_[i];
        }
        const plan::step& s = program_.steps[member.step];
        for (int a = s.first_access; a < s.first_access + s.accesses; ++a)
          moves_[a] = evaluate(travels_[a], symbols) / units * each;
      }
    }
  }

  [[nodiscard]] kernel::launch largest_launch(const plan::stage& own, const index_t* sizes) const override {
    kernel::launch l{&program_.steps[own.step], full_.begin()};
    l.part.terms = own.cut.kind == plan::cut_kind::summed ? terms_of(*l.step, sizes) : 0;
    return l;
  }

  // Whole rounds of slices go to a thread each, and those left over to all threads together.
  void run(int number, const kernel::launch& whole, const band_context& context) override {
    const plan::band& own = order_.bands[number];
    const index_t slices = slices_[number];
    const index_t apart = own.copies == 1 || whole.crew == nullptr
                              ? 0
                              : (slices >= 8 * index_t{own.copies} ? slices : slices - slices % own.copies);
    if (apart > 0) {
      whole.crew->members_for(large_job);
      whole.share(own.copies, apart, [&](kernel::team::claim& thread) {
        kernel::launch alone = whole;
        alone.crew = nullptr;
        alone.thread_scratch = whole.scratch_of(thread.member);
        alone.shared_scratch = alone.thread_scratch + context.thread_bytes;
        do {
          run_slice(number, thread.task, thread.member, alone, context);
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

  void run_slice(int number, index_t slice, int member, kernel::launch l, const band_context& context) {
    const plan::band& own = order_.bands[number];
    const bool last = slice + 1 == slices_[number];
    const index_t* const whole_sizes = l.sizes;
    const index_t own_copy = arena_.buffers[own.block].bytes / own.copies * member;
    index_t* const origins = origins_.begin() + member * origin_pitch_;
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
      if (own.purpose == plan::band_purpose::threads) l.part.whole_geometry = whole_sizes + s.first_geometry;
      if (current.cut.kind == plan::cut_kind::summed) l.part = {slice == 0, last, terms_of(s, whole_sizes)};
      if (current.cut.kind == plan::cut_kind::depth)
        l.part = {slice == 0, false, 0, context.arena + arena_.buffers[current.sums].offset};
      l.packed = current.cut.kind == plan::cut_kind::depth ? nullptr : context.packed[current.step];
      const stopwatch watch(context.times != nullptr && member == 0 ? context.times + current.step : nullptr);
      kernels_[s.recipe].run(kernels_[s.recipe].code, l);
    }
  }

  plan::program_tables program_;
  list_view<kernel::compiled> kernels_;
  const plan::timetable& order_;
  const plan::arena_layout& arena_;
  plan::step_cutter cutter_;
  table<index_t> full_, rest_;  // the program's sizes in the last slice, and in the others
  table<plan::size> travels_;
  table<index_t> moves_;  // of each access, from one slice to the next
  table<index_t> slices_;
  table<index_t> origins_;  // for each thread
  int origin_pitch_ = 0;
};

}  // namespace weft::detail
