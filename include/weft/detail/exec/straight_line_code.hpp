// How to call a small program whose steps are all one function. See detail/cpu/straight_line.hpp.
#pragma once

#include <cstddef>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::exec {

class step_observer {
 public:
  virtual ~step_observer() = default;
  virtual void after_step(int number) = 0;
};

// `buffers` has the memory that the session owns, and `ports` the caller's. The observer may be null. Throws if a check
// fails.
using straight_line_code = void (*)(std::byte* const* buffers, std::byte* const* ports, step_observer*);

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

// A straight line is steady once its runs leave nothing for its executor to record: its variables have values, and it
// has no draw or profile. Its code may then be called directly. Both members are null until then.
struct steady_code {
  straight_line_code run = nullptr;
  std::byte* const* buffers = nullptr;
};

}  // namespace weft::detail::exec
