// Verifies that a step's kernel IR is well formed, and that the step gives it the accesses and loops that it expects.
#pragma once

#include <algorithm>
#include <weft/detail/plan/verify/common.hpp>

namespace weft::detail::plan {

class instruction_verifier {
 public:
  instruction_verifier(const program_tables& program, int number)
      : program_(program), step_(program.steps[number]), at_("step", number) {}

  void run() const {
    for (int i = 0; i < length_of(body_); ++i) {
      const plan_location at = at_.within("instruction", i);
      at.require(suits_step(i), "its opcode has no place in this kind of step");
      verify_section(at, i);
      verify_inputs(at, i);
      verify_types(at, i);
      if (traits_of(body_[i].code).streams || traits_of(body_[i].code).accumulates) verify_access(at, body_[i]);
    }
    verify_header();
    verify_other_accesses();
  }

 private:
  [[nodiscard]] bool suits_step(int i) const {
    switch (body_[i].code) {
      case opcode::gemm:
        return step_.kind == step_kind::gemm;
      case opcode::partial:
        return step_.kind == step_kind::long_rows;
      case opcode::accumulate:
        return step_.kind == step_kind::columns;
      case opcode::reduce:
      case opcode::keep:
      case opcode::recall:
        return step_.whole_rows && (step_.kind == step_kind::rows || step_.kind == step_kind::columns);
      case opcode::scatter:
        return step_.kind == step_kind::scatter && i == 0;
      case opcode::routine:
        return traits_of(step_.kind).takes_whole_arrays && i == 0;
      case opcode::result:
        return step_.kind == step_kind::call && i > 0;
      default:
        return traits_of(step_.kind).has_loops;
    }
  }

  void verify_section(const plan_location& at, int i) const {
    const instruction& next = body_[i];
    at.require(next.section >= (i == 0 ? uniform_section : body_[i - 1].section), "its section is out of order");
    const bool needs_pass = traits_of(next.code).is_reduction || next.code == opcode::gemm ||
                            next.code == opcode::keep || next.code == opcode::recall;
    const bool in_pass = needs_pass || next.level == loop_level::element;
    at.require(
        is_pass(next.section) == in_pass && is_row_section(next.section) == (!in_pass && next.level == loop_level::row),
        "its section does not suit its level");
    at.require(!is_row_section(next.section) || step_.row_loops < step_.loops || step_.whole_rows,
               "the step has no rows");
  }

  // A pass's registers hold one pack of elements, so only a reduction's value outlasts the pass, and exists only then.
  void verify_inputs(const plan_location& at, int i) const {
    const instruction& next = body_[i];
    const int arity = traits_of(next.code).arity;
    at.require(arity == none ? next.arity >= 1 && next.arity <= max_arity : next.arity == arity,
               "it has a wrong number of inputs");
    for (int k = 0; k < next.arity; ++k) {
      at.require(is_index(next.inputs[k], i), "an input is no earlier instruction");
      const instruction& input = body_[next.inputs[k]];
      at.require(!traits_of(input.code).is_sink, "an input has no value");
      if (input.code == opcode::reduce) {
        at.require(input.section < next.section, "it reads a reduction before the pass has ended");
      } else {
        at.require(!is_pass(input.section) || input.section == next.section, "it reads an element of an earlier pass");
      }
    }
  }

  void verify_types(const plan_location& at, int i) const {
    const instruction& next = body_[i];
    const dtype first = next.arity > 0 ? body_[next.inputs[0]].type : dtype::nothing;
    at.require(next.type != dtype::nothing, "it has no type");
    if (next.code == opcode::map || next.code == opcode::routine || traits_of(next.code).is_reduction) {
      at.require(next.tag != 0, "it has no operation");
    } else if (next.code == opcode::store || next.code == opcode::keep) {
      at.require(first == next.type, "its type is not its input's");
    } else if (is_gather(next)) {
      at.require(traits_of(first).is_integer, "its index is no integer");
    } else if (next.code == opcode::check) {
      at.require(first == dtype::boolean, "its condition is no bool");
    } else if (next.code == opcode::recall) {
      const auto keeps_it = [&](const instruction& other) {
        return other.code == opcode::keep && other.scratch_row == next.scratch_row && other.type == next.type &&
               other.section < next.section;
      };
      at.require(std::any_of(body_.begin(), body_.end(), keeps_it), "no earlier pass keeps its value");
    }
  }

  void verify_access(const plan_location& at, const instruction& user) const {
    at.require(is_index(user.access, step_.loop_accesses), "no such access");
    const access& entry = accesses_[user.access];
    const buffer& memory = program_.buffers[entry.buffer];
    at.require(entry.direction == (traits_of(user.code).is_sink ? direction::write : direction::read),
               "its access goes the wrong way");
    at.require(memory.type == user.type, "its type is not its buffer's");
    at.require((memory.where == storage::position) == (user.code == opcode::position),
               "it confuses positions with memory");

    const size innermost_stride = sizes_.stride(user.access, 0);
    const movement move = innermost_stride == zero_size
                              ? movement::fixed
                              : (innermost_stride == unit_size ? movement::contiguous : movement::strided);
    at.require(user.move == move, "its movement is not that of its stride");
    for (int loop = 0; loop < innermost_loop_around(step_, user.section); ++loop) {
      at.require(sizes_.stride(user.access, loop) == zero_size,
                 "its access moves in a loop that its section is outside");
    }
  }

  void verify_header() const {
    const kernel_ir& ir = program_.kernel_irs[step_.ir];
    at_.require(ir.accesses == step_.loop_accesses, "its kernel has another number of accesses");
    at_.require(ir.row_loops >= step_.row_loops && ir.outer_loops >= step_.loops - step_.row_loops,
                "its kernel has too few loops");
    at_.require(step_.row_loops <= 1 || (ir.needs & need::segments) != 0, "its kernel has no code for segments");
    at_.require(step_.loops == 0 || sizes_.length(0).factor % widest_pack == 0 || (ir.needs & need::tails) != 0,
                "its kernel has no code for a tail");
    at_.require(step_.loops == 0 || sizes_.length(0).factor < common_pack || (ir.needs & need::whole_packs) != 0,
                "its kernel has no code for a whole pack");
    const auto gemms =
        std::count_if(body_.begin(), body_.end(), [](const instruction& i) { return i.code == opcode::gemm; });
    at_.require(step_.kind != step_kind::gemm || gemms == 1, "it has not one gemm");
  }

  // Those that no instruction names.
  void verify_other_accesses() const {
    const int count = step_.accesses - step_.loop_accesses;
    const auto is = [&](int k, direction kind, dtype type) {
      const access& entry = accesses_[step_.loop_accesses + k];
      return entry.direction == kind && program_.buffers[entry.buffer].type == type;
    };
    if (step_.kind == step_kind::gemm) {
      const instruction& gemm =
          *std::find_if(body_.begin(), body_.end(), [](const instruction& i) { return i.code == opcode::gemm; });
      const auto [left, right] = operand_types::of(gemm.bits);
      at_.require(count == 2 && is(0, direction::read, left) && is(1, direction::read, right) &&
                      widened_type(right) == gemm.type && (left == right || left == gemm.type),
                  "it does not read two operands of the gemm's type");
    } else if (step_.kind == step_kind::scatter) {
      const instruction& scatter = body_[0];
      at_.require(count == 3 && is(0, direction::read, scatter.index_type) && is(1, direction::read, scatter.type) &&
                      is(2, direction::update, scatter.type),
                  "its accesses are not the scatter's indices, rows and table");
    } else if (traits_of(step_.kind).takes_whole_arrays) {
      const auto is_read = [](const access& a) { return a.direction == direction::read; };
      at_.require(std::is_partitioned(accesses_.begin(), accesses_.end(), is_read), "an operand follows a result");
    } else {
      at_.require(count == 0, "it has an access outside its loops");
    }
    for (int a = step_.loop_accesses; a < step_.accesses; ++a) {
      at_.within("access", a)
          .require(program_.buffers[accesses_[a].buffer].where != storage::position, "its buffer has no memory");
    }
  }

  const program_tables& program_;
  const step& step_;
  const plan_location at_;
  const list_view<instruction> body_ = step_instructions(program_, step_);
  const list_view<access> accesses_ = step_accesses(program_, step_);
  const step_sizes<size> sizes_ = program_.sizes_of(step_);
};

}  // namespace weft::detail::plan
