// Checks a finished plan for all that the session and the back ends rely on. It is for tests and for debugging the
// planner, so weft.hpp does not include it.
#pragma once

#include <algorithm>
#include <string>
#include <weft/detail/plan/verify/bounds.hpp>
#include <weft/detail/plan/verify/definitions.hpp>
#include <weft/detail/plan/verify/instructions.hpp>
#include <weft/detail/plan/verify/references.hpp>

namespace weft::detail::plan {

// Returns a message that names the first fault, or an empty one. Memory is checked with the run-time extents at their
// bounds, if they have any, and at a few small values, leaving out any choice that the program's constraints reject.
inline std::string verify(const program_tables& program) {
  try {
    reference_verifier(program).run();
    for (int s = 0; s < length_of(program.steps); ++s) instruction_verifier(program, s).run();
    const bool has_bounds = std::none_of(program.symbols.begin(), program.symbols.end(),
                                         [](const symbol* s) { return s->bound == no_bound; });
    const index_t largest = has_bounds ? no_bound : 100;
    for (const index_t limit : {largest, index_t{2}, index_t{1}, index_t{0}}) {
      const sample_sizes sample(program, limit);
      if (!sample.meet_constraints()) continue;
      definition_verifier definitions(program, sample);
      for (int s = 0; s < length_of(program.steps); ++s)
        definitions.add_step(s, bounds_verifier(program, sample, s).run());
      definitions.finish();
    }
  } catch (const violation& fault) {
    return fault.text;
  }
  return {};
}

}  // namespace weft::detail::plan
