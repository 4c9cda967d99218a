// Which frozen weights a program reads as they are stored, so that no packed copy may replace them. See
// packed_copies.hpp.
#pragma once

#include <weft/detail/exec/executor.hpp>

namespace weft::detail::exec {

// Whether some step reads a weight in this buffer, and not a packed copy of it.
[[nodiscard]] WEFT_DETAIL_COLD inline bool reads_as_stored(const executor& runner, int buffer) {
  const plan::program_tables& program = runner.tables();
  for (int number = 0; number < length_of(program.steps); ++number) {
    const plan::step& s = program.steps[number];
    const call_step* const call = runner.call_of(number);
    for (int a = 0; a < s.accesses; ++a) {
      if (program.accesses[s.first_access + a].buffer != buffer) continue;
      if (call != nullptr ? call->reads_as_stored(a) : a != s.loop_accesses + 1 || !runner.reads_only_packed(number))
        return true;
    }
  }
  return false;
}

[[nodiscard]] WEFT_DETAIL_COLD inline bool reads_feed_as_stored(const executor& runner, hash_t placeholder) {
  const plan::program_tables& program = runner.tables();
  for (int b = 0; b < length_of(program.buffers); ++b) {
    const plan::buffer& memory = program.buffers[b];
    if (memory.where == plan::storage::feed && program.placeholders[memory.index].id == placeholder &&
        reads_as_stored(runner, b))
      return true;
  }
  return false;
}

// Before a program's first run in a frozen session: keeps the variables that it reads as they are stored.
WEFT_DETAIL_COLD inline void hold_variables(const executor& runner, variable_store& globals) {
  const auto lock = globals.exclusive();
  for (int b = 0; b < length_of(runner.tables().buffers); ++b) {
    const plan::buffer& memory = runner.tables().buffers[b];
    if (memory.where != plan::storage::variable || !reads_as_stored(runner, b)) continue;
    const stored_variable& variable = runner.variables().stored(memory.index);
    variable.packed.hold(variable.memory.get(), variable.bytes);
  }
}

}  // namespace weft::detail::exec
