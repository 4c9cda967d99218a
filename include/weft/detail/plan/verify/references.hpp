// Verifies that the entries of a plan's tables refer only to entries that exist.
#pragma once

#include <algorithm>
#include <iterator>
#include <weft/detail/plan/verify/common.hpp>

namespace weft::detail::plan {

class reference_verifier {
 public:
  explicit reference_verifier(const program_tables& program) : program_(program) {}

  void run() const {
    for (int i = 0; i < length_of(program_.sizes); ++i) verify_size({"size", i}, program_.sizes[i]);
    for (int b = 0; b < length_of(program_.buffers); ++b) verify_buffer(b);
    plan_location("guard", always)
        .require(!program_.guards.empty() && program_.guards[always].otherwise == never, "it is not `always`");
    for (int g = 1; g < length_of(program_.guards); ++g) verify_guard(g);
    for (int k = 0; k < length_of(program_.kernel_irs); ++k) verify_kernel(k);
    for (int s = 0; s < length_of(program_.steps); ++s) verify_step(s);
    for (int u = 0; u < length_of(program_.undos); ++u) verify_undo(u);
    for (int v = 0; v < length_of(program_.variables); ++v) {
      const bool has_buffer = v < length_of(program_.buffers) && program_.buffers[v].where == storage::variable;
      plan_location("variable", v).require(has_buffer, "the buffer with its number is not its own");
    }
  }

 private:
  void verify_size(const plan_location& at, size s) const {
    for (; s.symbols != 0; s.symbols >>= 8U) {
      at.require(is_index(static_cast<int>(s.symbols & 255U) - 1, length_of(program_.symbols)),
                 "no such run-time extent");
    }
  }

  void verify_buffer(int b) const {
    const plan_location at("buffer", b);
    const buffer& memory = program_.buffers[b];
    verify_size(at, memory.count);
    at.require(memory.count.factor >= 0, "its size is negative");
    switch (memory.where) {
      case storage::feed:
        return at.require(is_index(memory.index, length_of(program_.placeholders)), "no such placeholder");
      case storage::extent:
        return at.require(is_index(memory.index, length_of(program_.sizes)), "no such size");
      case storage::key:
        return at.require(is_index(memory.index, length_of(program_.draws)), "no such draw");
      case storage::variable:
        at.require(memory.index == b && b < length_of(program_.variables), "no such variable");
        return at.require(memory.type == program_.variables[b].type, "its type is not its variable's");
      case storage::output: {
        const auto is_same_fetch = [&](const buffer& other) {
          return other.where == storage::output && other.index == memory.index;
        };
        return at.require(
            memory.index >= 0 && std::count_if(program_.buffers.begin(), program_.buffers.end(), is_same_fetch) == 1,
            "it is not the one buffer of a fetch");
      }
      default:
        return;
    }
  }

  // Guards refer only to earlier ones, so no walk over them goes round in a circle.
  void verify_guard(int g) const {
    const plan_location at("guard", g);
    const guard_entry& entry = program_.guards[g];
    at.require(is_index(entry.parent, g), "its parent is no earlier guard");
    at.require(entry.otherwise == never || (entry.otherwise != always && is_index(entry.otherwise, g)),
               "its alternative is no earlier guard");
    if (entry.predicate == no_buffer) return;  // allowed as long as no step has this guard
    at.require(is_index(entry.predicate, length_of(program_.buffers)), "no such buffer");
    const buffer& predicate = program_.buffers[entry.predicate];
    at.require(predicate.where == storage::arena && predicate.type == dtype::boolean && predicate.count == unit_size,
               "its predicate is not a temporary of one bool");
  }

  void verify_kernel(int k) const {
    const plan_location at("kernel", k);
    const kernel_ir& ir = program_.kernel_irs[k];
    at.require(is_index(static_cast<int>(ir.kind), std::ssize(step_kinds)), "no such kind");
    at.require(ir.count > 0 && is_range(ir.first, ir.count, length_of(program_.instructions)), "no such instructions");
    for (int i = 0; i < ir.count; ++i) {
      const opcode code = program_.instructions[ir.first + i].code;
      at.within("instruction", i).require(is_index(static_cast<int>(code), std::ssize(opcodes)), "no such opcode");
    }
  }

  void verify_step(int number) const {
    const plan_location at("step", number);
    const step& s = program_.steps[number];
    at.require(is_index(s.ir, length_of(program_.kernel_irs)), "no such kernel");
    at.require(s.kind == program_.kernel_irs[s.ir].kind, "its kernel is of another kind");
    at.require(is_index(s.guard, length_of(program_.guards)), "no such guard");
    at.require(
        is_range(s.first_access, s.accesses, length_of(program_.accesses)) && is_range(0, s.loop_accesses, s.accesses),
        "no such accesses");
    at.require(traits_of(s.kind).has_loops ? s.row_loops >= 1 && s.row_loops <= s.loops && s.loops <= max_loops
                                           : s.loops == 0 && s.loop_accesses == 0,
               "it has a wrong number of loops");
    const list_view<instruction> body = step_instructions(program_, s);
    const auto gathers = std::count_if(body.begin(), body.end(), is_gather);
    at.require(holds_sizes_of(s, static_cast<int>(gathers), program_.sizes.data(), length_of(program_.sizes)),
               "no such sizes");

    const int end_check =
        number + 1 < length_of(program_.steps) ? program_.steps[number + 1].first_check : length_of(program_.checks);
    at.require(is_range(s.first_check, end_check - s.first_check, length_of(program_.checks)), "no such checks");
    for (int i = 0; i < length_of(body); ++i) {
      at.within("instruction", i)
          .require(body[i].code != opcode::check || is_index(body[i].check, end_check - s.first_check),
                   "no such check");
      at.within("instruction", i).require(!is_gather(body[i]) || is_index(body[i].gather, gathers), "no such gather");
    }
    for (int a = 0; a < s.accesses; ++a) {
      const access& entry = step_accesses(program_, s)[a];
      at.within("access", a).require(is_index(entry.buffer, length_of(program_.buffers)), "no such buffer");
      at.within("access", a)
          .require(is_range(entry.first_offset, entry.offsets, length_of(program_.sizes)), "no such offsets");
    }
  }

  void verify_undo(int u) const {
    const plan_location at("undo", u);
    const undo_entry& undo = program_.undos[u];
    at.require(is_index(undo.check, length_of(program_.checks)), "no such check");
    at.require(is_index(undo.step, length_of(program_.steps)), "no such step");
    at.require(is_index(undo.variable, length_of(program_.variables)), "no such variable");
    const step& writer = program_.steps[undo.step];
    const list_view<access> accesses = step_accesses(program_, writer);
    const auto writes = [&](const access& a) {
      return a.buffer == buffer_of_variable(undo.variable) && a.direction != direction::read;
    };
    at.require(std::any_of(accesses.begin(), accesses.end(), writes), "its step does not write the variable");
    at.require(writer.first_check <= undo.check, "its step runs after the check");
  }

  const program_tables& program_;
};

}  // namespace weft::detail::plan
