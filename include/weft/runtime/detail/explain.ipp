// The text of `explain` and `profile`: a line for each step of a plan.
#pragma once

#include <string>
#include <weft/detail/exec/tiling.hpp>
#include <weft/detail/kernel/launch.hpp>
#include <weft/runtime/explain.hpp>

namespace weft::detail {

class program_report {
 public:
  program_report(const plan::program_tables& program, const index_t* symbols, const exec::execution_order& order,
                 index_t arena_bytes, const exec::executor* timed = nullptr)
      : program_(program), symbols_(symbols), order_(order), arena_bytes_(arena_bytes), timed_(timed) {
    for (const plan::size& size : program.sizes) sizes_.push(evaluate(size, symbols_));
  }

  explicit program_report(const exec::executor& timed)
      : program_report(timed.tables(), timed.symbols(), timed.current_layout()->order,
                       timed.current_layout()->arena.bytes, &timed) {}

  [[nodiscard]] std::string text(const std::string& indent = {}, list_view<explained_loop> loops = {}) const {
    std::string lines = indent + std::to_string(program_.steps.size()) +
                        (program_.steps.size() == 1 ? " kernel" : " kernels") + ", arena of " +
                        std::to_string(arena_bytes_) + " bytes\n";
    for (int i = 0; i < length_of(program_.steps); ++i) {
      const plan::step& step = program_.steps[i];
      lines += indent + std::to_string(i + 1) + ". " + range_of(step) + (step.guard == always ? "" : " under cond") +
               tiles_of(i) + ": " + operations_of(step) + "; " + std::to_string(bytes_of(step)) + " bytes" +
               (ranks_of(step) != 0 ? "" : ", " + std::to_string(flops_of(step)) + " flops");
      const exec::step_time time = timed_ == nullptr ? exec::step_time{} : timed_->time_of(i);
      lines += time.runs > 0 ? ", " + std::to_string(time.nanoseconds / time.runs) + " ns\n" : "\n";
      if (time.runs > 0 && timed_->body_of(i) != nullptr)
        lines += program_report(*timed_->body_of(i)).text(indent + "   ");
      if (!loops.empty() && loops[step.ir].body_text != nullptr) lines += loops[step.ir].body_text(indent + "   ");
    }
    return lines;
  }

 private:
  using opcode = plan::opcode;

  [[nodiscard]] kernel::launch launch_of(const plan::step& step) const { return {&step, sizes_.begin()}; }

  [[nodiscard]] list_view<plan::instruction> instructions_of(const plan::step& step) const {
    return program_.instructions.part(program_.kernel_irs[step.ir].first, program_.kernel_irs[step.ir].count);
  }

  // 0 unless the step sends something.
  [[nodiscard]] int ranks_of(const plan::step& step) const {
    return step.kind == plan::step_kind::call ? instructions_of(step)[0].ranks : 0;
  }

  static std::string bracketed(index_t rows, index_t columns) {
    return '[' + std::to_string(rows) + ", " + std::to_string(columns) + ']';
  }

  [[nodiscard]] std::string range_of(const plan::step& step) const {
    const kernel::launch launch = launch_of(step);
    switch (step.kind) {
      case plan::step_kind::gemm: {
        const auto gemm = launch.gemm();
        return "product " + std::to_string(gemm.batch) + " x " + bracketed(gemm.m, gemm.k) + " by " +
               bracketed(gemm.k, gemm.n);
      }
      case plan::step_kind::scatter: {
        const auto scatter = launch.scatter();
        return "scatter [" + std::to_string(scatter.outer) + ", " + std::to_string(scatter.updates) + ", " +
               std::to_string(scatter.inner) + ']';
      }
      case plan::step_kind::call: {
        const int ranks = ranks_of(step);
        if (ranks == 0) return "call";
        return "collective of " + (ranks == plan::all_ranks ? "all" : std::to_string(ranks)) + " ranks";
      }
      case plan::step_kind::routine: {
        const auto sizes = launch.routine();
        return "routine " + std::to_string(sizes.items) + " x " + bracketed(sizes.rows, sizes.columns);
      }
      case plan::step_kind::elements:
        return "loop [" + std::to_string(launch.rows() * launch.row_length()) + ']';
      default:
        return "rows " + bracketed(launch.rows(), launch.row_length());
    }
  }

  [[nodiscard]] std::string tiles_of(int step_number) const {
    for (const exec::stage& stage : order_.stages) {
      if (stage.step != step_number || stage.tile_group == none) continue;
      const exec::tile_group& tiled = order_.tile_groups[stage.tile_group];
      const index_t tiles = divide_up(evaluate(tiled.units, symbols_), tiled.units_per_tile);
      return " in " + std::to_string(tiles) + " slices";
    }
    return "";
  }

  static index_t scattered_elements(const kernel::launch& launch) {
    const auto scatter = launch.scatter();
    return scatter.outer * scatter.updates * scatter.inner;
  }

  [[nodiscard]] std::string operations_of(const plan::step& step) const {
    std::string names;
    const auto add = [&](const std::string& name) { names += (names.empty() ? "" : ", ") + name; };
    for (const plan::instruction& instruction : instructions_of(step)) {
      if (*instruction.name != 0)
        add(instruction.code == opcode::check ? std::string("check of ") + instruction.name : instruction.name);
    }
    for (const plan::access& access : program_.accesses.part(step.first_access, step.accesses)) {
      const plan::buffer& buffer = program_.buffers[access.buffer];
      if (buffer.where == plan::storage::variable && access.direction != plan::direction::read)
        add(std::string("write ") + program_.variables[buffer.index].name);
    }
    return names.empty() ? "copy" : names;
  }

  // Of a collective: those that one rank gives to it.
  [[nodiscard]] index_t bytes_of(const plan::step& step) const {
    const kernel::launch launch = launch_of(step);
    index_t bytes = 0;
    for (int a = 0; a < (ranks_of(step) != 0 ? 1 : step.accesses); ++a) {
      const plan::access& access = program_.accesses[step.first_access + a];
      const plan::buffer& buffer = program_.buffers[access.buffer];
      index_t touched = evaluate(buffer.count, symbols_);
      if (a < step.loop_accesses) touched = min(touched, launch.rows() * launch.row_length());
      if (access.direction == plan::direction::update) touched = 2 * scattered_elements(launch);
      if (buffer.where != plan::storage::position) bytes += touched * size_of(buffer.type);
    }
    return bytes;
  }

  // Each element-wise operation and each term of a reduction counts as one. Routines and loops are not counted.
  [[nodiscard]] index_t flops_of(const plan::step& step) const {
    const kernel::launch launch = launch_of(step);
    if (step.kind == plan::step_kind::scatter) return scattered_elements(launch);
    if (!traits_of(step.kind).has_loops) return 0;
    index_t flops = 0;
    for (const plan::instruction& instruction : instructions_of(step)) {
      // Section 0 runs once, odd ones once for each row, and even ones for each element.
      const index_t repeats =
          instruction.section == 0 ? 1 : launch.rows() * (instruction.section % 2 == 1 ? 1 : launch.row_length());
      if (instruction.code == opcode::gemm) flops += repeats * 2 * launch.gemm().k;
      if (instruction.code == opcode::map || traits_of(instruction.code).is_reduction) flops += repeats;
    }
    return flops;
  }

  plan::program_tables program_;
  const index_t* symbols_;
  constexpr_vector<index_t> sizes_;
  const exec::execution_order& order_;
  index_t arena_bytes_;
  const exec::executor* timed_;
};

WEFT_DETAIL_SEPARABLE std::string plan_text(const plan::program_tables& program, bool may_tile,
                                            const std::string& indent, list_view<explained_loop> loops) {
  constexpr_vector<exec::tileable_loop> tileable;
  for (const explained_loop& loop : loops) tileable.push(loop.tileable);
  const auto sizes = exec::size_class::nominal(program);
  const constexpr_vector<index_t> symbols = sizes.capacities(program);
  const exec::tiling_request request{.sizes = sizes,
                                     .slice_bytes = may_tile ? session_options{}.slice_bytes : 0,
                                     .loops = {tileable.begin(), tileable.end()}};
  exec::execution_order order(program);
  return program_report(program, symbols.begin(), order, exec::plan_tiling(program, request, order).bytes)
      .text(indent, loops);
}

WEFT_DETAIL_SEPARABLE std::string profile_text(const exec::executor& timed) { return program_report(timed).text(); }

}  // namespace weft::detail
