#pragma once

#include <string>
#include <weft/detail/exec/tiling.hpp>
#include <weft/detail/kernel/launch.hpp>
#include <weft/runtime/explain.hpp>

namespace weft::detail {

class program_report {
 public:
  program_report(const plan::program_tables& program, const plan::execution_order& order, index_t arena_bytes,
                 const executor* timed = nullptr)
      : program_(program),
        bounds_(plan::symbol_bounds(program)),
        order_(order),
        arena_bytes_(arena_bytes),
        timed_(timed) {
    for (const plan::size& s : program.sizes) sizes_.push(evaluate(s, bounds_.begin()));
  }

  explicit program_report(const executor& timed)
      : program_report(timed.tables(), timed.order(), timed.arena_bytes(), &timed) {}

  [[nodiscard]] std::string text(const std::string& margin = {}, list_view<body_text> bodies = {}) const {
    std::string lines = margin + std::to_string(program_.steps.size()) +
                        (program_.steps.size() == 1 ? " kernel" : " kernels") + ", arena of " +
                        std::to_string(arena_bytes_) + " bytes\n";
    for (int i = 0; i < length_of(program_.steps); ++i) {
      const plan::step& s = program_.steps[i];
      lines += margin + std::to_string(i + 1) + ". " + range_of(s) + (s.guard == always ? "" : " under cond") +
               slices_of(i) + ": " + operations_of(s) + "; " + std::to_string(bytes_of(s)) + " bytes" +
               (ranks_of(s) != 0 ? "" : ", " + std::to_string(flops_of(s)) + " flops");
      const step_time time = timed_ == nullptr ? step_time{} : timed_->time_of(i);
      lines += time.runs > 0 ? ", " + std::to_string(time.nanoseconds / time.runs) + " ns\n" : "\n";
      if (time.runs > 0 && timed_->body_of(i) != nullptr)
        lines += program_report(*timed_->body_of(i)).text(margin + "   ");
      if (!bodies.empty() && bodies[s.ir] != nullptr) lines += bodies[s.ir](margin + "   ");
    }
    return lines;
  }

 private:
  using opcode = plan::opcode;

  [[nodiscard]] kernel::launch at_bounds(const plan::step& s) const { return {&s, sizes_.begin()}; }

  [[nodiscard]] list_view<plan::instruction> instructions_of(const plan::step& s) const {
    return program_.instructions.part(program_.kernel_irs[s.ir].first, program_.kernel_irs[s.ir].count);
  }

  // 0 unless the step sends something.
  [[nodiscard]] int ranks_of(const plan::step& s) const {
    return s.kind == plan::step_kind::call ? instructions_of(s)[0].parameter : 0;
  }

  [[nodiscard]] std::string range_of(const plan::step& s) const {
    const kernel::launch l = at_bounds(s);
    const auto axis = [&](int i) { return std::to_string(l.geometry()[i]); };
    if (s.kind == plan::step_kind::gemm)
      return "product " + axis(0) + " x [" + axis(1) + ", " + axis(2) + "] by [" + axis(2) + ", " + axis(3) + ']';
    if (s.kind == plan::step_kind::scatter) return "scatter [" + axis(0) + ", " + axis(1) + ", " + axis(3) + ']';
    if (const int ranks = ranks_of(s); ranks != 0)
      return "collective of " + (ranks == plan::all_ranks ? "all" : std::to_string(ranks)) + " ranks";
    if (s.kind == plan::step_kind::call) return "call";
    if (s.kind == plan::step_kind::routine) return "routine " + axis(0) + " x [" + axis(1) + ", " + axis(2) + ']';
    if (s.kind == plan::step_kind::elements) return "loop [" + std::to_string(l.rows() * l.row_length()) + ']';
    return "rows [" + std::to_string(l.rows()) + ", " + std::to_string(l.row_length()) + ']';
  }

  [[nodiscard]] std::string slices_of(int step) const {
    for (const plan::stage& own : order_.stages) {
      if (own.step != step || own.tile_group == none) continue;
      const plan::tile_group& tile_group = order_.tile_groups[own.tile_group];
      return " in " +
             std::to_string(divide_up(evaluate(tile_group.units, bounds_.begin()), tile_group.units_per_slice)) +
             " slices";
    }
    return "";
  }

  [[nodiscard]] std::string operations_of(const plan::step& s) const {
    std::string names;
    const auto add = [&](const std::string& name) { names += (names.empty() ? "" : ", ") + name; };
    for (const plan::instruction& i : instructions_of(s)) {
      if (*i.name != 0) add(i.code == opcode::check ? std::string("check of ") + i.name : i.name);
    }
    for (const plan::access& a : program_.accesses.part(s.first_access, s.accesses)) {
      const plan::buffer& b = program_.buffers[a.buffer];
      if (b.where == plan::storage::variable && a.way != plan::direction::read)
        add(std::string("write ") + program_.variables[b.index].name);
    }
    return names.empty() ? "copy" : names;
  }

  // Of a collective: those that one rank gives to it.
  [[nodiscard]] index_t bytes_of(const plan::step& s) const {
    const kernel::launch l = at_bounds(s);
    index_t bytes = 0;
    for (int a = 0; a < (ranks_of(s) != 0 ? 1 : s.accesses); ++a) {
      const plan::access& own = program_.accesses[s.first_access + a];
      const plan::buffer& b = program_.buffers[own.buffer];
      index_t touched = evaluate(b.count, bounds_.begin());
      if (a < s.loop_accesses) touched = min(touched, l.rows() * l.row_length());
      if (own.way == plan::direction::update) touched = 2 * l.geometry()[0] * l.geometry()[1] * l.geometry()[3];
      if (b.where != plan::storage::position) bytes += touched * size_of(b.type);
    }
    return bytes;
  }

  // Each element-wise operation and each term of a reduction counts as one. Routines and loops are not counted.
  [[nodiscard]] index_t flops_of(const plan::step& s) const {
    const kernel::launch l = at_bounds(s);
    if (s.kind == plan::step_kind::scatter) return l.geometry()[0] * l.geometry()[1] * l.geometry()[3];
    if (s.kind > plan::step_kind::scatter) return 0;
    index_t flops = 0;
    for (const plan::instruction& i : instructions_of(s)) {
      const index_t repeats = i.section == 0 ? 1 : l.rows() * (i.section % 2 == 1 ? 1 : l.row_length());
      if (i.code == opcode::gemm) flops += repeats * 2 * l.geometry()[2];
      if (i.code == opcode::map || (i.code >= opcode::reduce && i.code <= opcode::accumulate)) flops += repeats;
    }
    return flops;
  }

  plan::program_tables program_;
  constexpr_vector<index_t> bounds_, sizes_;
  const plan::execution_order& order_;
  index_t arena_bytes_;
  const executor* timed_;
};

WEFT_DETAIL_SEPARABLE std::string plan_text(const plan::program_tables& program, bool may_slice,
                                            const std::string& margin, list_view<body_text> bodies) {
  const index_t slice_bytes = may_slice ? session_options{}.slice_bytes : 0;
  plan::execution_order order(program);
  return program_report(program, order, plan::plan_tiling(program, slice_bytes, 1, order).bytes).text(margin, bodies);
}

WEFT_DETAIL_SEPARABLE std::string profile_text(const executor& timed) { return program_report(timed).text(); }

}  // namespace weft::detail
