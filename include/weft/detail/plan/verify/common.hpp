// What the parts of `verify` share: how they report a fault, and how they read a step.
#pragma once

#include <string>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::plan {

// Ends the verification, so each part may rely on what was checked before it. `verify` catches it.
struct violation {
  std::string text;
};

// A part of a plan, such as "step 3, access 1". Numbers are positions in the tables, and count from 0.
class plan_location {
 public:
  plan_location(const char* noun, index_t number) : text_(std::string(noun) + ' ' + std::to_string(number)) {}

  [[nodiscard]] plan_location within(const char* noun, index_t number) const {
    plan_location inner(noun, number);
    inner.text_ = text_ + ", " + inner.text_;
    return inner;
  }

  void require(bool holds, const std::string& otherwise) const {
    if (!holds) throw violation{text_ + ": " + otherwise};
  }

 private:
  std::string text_;
};

constexpr bool is_index(index_t i, index_t length) { return i >= 0 && i < length; }
constexpr bool is_range(index_t first, index_t count, index_t length) {
  return first >= 0 && count >= 0 && first + count <= length;
}

inline list_view<instruction> step_instructions(const program_tables& program, const step& s) {
  const kernel_ir& ir = program.kernel_irs[s.ir];
  return {program.instructions.data() + ir.first, static_cast<std::size_t>(ir.count)};
}

constexpr bool is_gather(const instruction& i) { return i.code == opcode::gather || i.code == opcode::gather_row; }

// s.loops if no loop is around the section.
constexpr int innermost_loop_around(const step& s, int section) {
  return is_pass(section) ? 0 : (is_row_section(section) ? s.row_loops : s.loops);
}

inline list_view<access> step_accesses(const program_tables& program, const step& s) {
  return {program.accesses.data() + s.first_access, static_cast<std::size_t>(s.accesses)};
}

}  // namespace weft::detail::plan
