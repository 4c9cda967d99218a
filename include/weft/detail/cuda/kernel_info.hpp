// A kernel's IR as plain values, so that the host code which launches it is shared by all kernels.
#pragma once

#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/support/list_view.hpp>

namespace weft::detail::cuda_backend {

using plan::opcode;

struct instruction_info {
  opcode code;
  int section, access, gather;
  index_t element_size;
};

struct kernel_info {
  list_view<instruction_info> instructions;

  [[nodiscard]] constexpr int count(opcode code) const {
    int total = 0;
    for (const instruction_info& instruction : instructions) total += instruction.code == code ? 1 : 0;
    return total;
  }

  // Shared memory begins with the values of section 0, whose instructions come first.
  [[nodiscard]] constexpr index_t uniform_bytes() const {
    index_t bytes = 0;
    for (const instruction_info& instruction : instructions) bytes += instruction.section == 0 ? 8 : 0;
    return round_up<index_t>(bytes, 16);
  }

  // Each block computes section 0 anew, and the last of them does its stores. That is wrong if the loops overwrite what
  // it reads, or if anything reads what it has stored.
  [[nodiscard]] bool needs_prologue(const kernel::launch& launch) const {
    for (const instruction_info& uniform : instructions) {
      if (uniform.section != 0) break;
      if (!plan::uses_access(uniform.code) || uniform.code == opcode::position) continue;
      for (const instruction_info* later = &uniform + 1; later != instructions.end(); ++later) {
        const bool conflicts = plan::uses_access(later->code) &&
                               (uniform.code == opcode::store || later->section != 0) &&
                               (uniform.code == opcode::store || later->code == opcode::store);
        if (conflicts && launch.base(later->access) == launch.base(uniform.access)) return true;
      }
    }
    return false;
  }
};

}  // namespace weft::detail::cuda_backend
