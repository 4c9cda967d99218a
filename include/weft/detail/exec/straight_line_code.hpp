// How to call a small program whose steps are all one function. See detail/cpu/straight_line.hpp.
#pragma once

#include <weft/detail/exec/step_time.hpp>
#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::exec {

// `buffers` has the memory that the session owns, and `ports` the caller's. `times` is null unless the session
// profiles, and `failure` may be if there are no checks. Returns how many steps ran without a failed check.
using straight_line_code = int (*)(std::byte* const* buffers, std::byte* const* ports, step_time* times,
                                   kernel::check_failure* failure);

// The ports are the placeholders and then the fetches. `none` for other memory.
constexpr int port_of(const plan::program_tables& program, const plan::buffer& memory) {
  if (memory.where == plan::storage::feed) return memory.index;
  return memory.where == plan::storage::output ? length_of(program.placeholders) + memory.index : none;
}

constexpr int port_count(const plan::program_tables& program) {
  int count = 0;
  for (const plan::buffer& memory : program.buffers) count = max(count, port_of(program, memory) + 1);
  return count;
}

// A straight line is steady once its runs leave nothing for its executor to record or check: its variables have values,
// and it has no draw, check or profile. Its code may then be called directly. Both members are null until then.
struct steady_code {
  straight_line_code run = nullptr;
  std::byte* const* buffers = nullptr;
};

}  // namespace weft::detail::exec
