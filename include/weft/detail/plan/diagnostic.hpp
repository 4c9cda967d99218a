// The errors that only a whole program shows. The passes record them, and program.hpp turns them into compile errors.
#pragma once

#include <cstdint>

namespace weft::detail::plan {

enum class plan_error : std::uint8_t {
  ok,
  variable_redeclared,
  placeholder_redeclared,
  dim_redeclared,
  unordered_writes,
  cyclic_order,
  too_many_extents,
};

// Keeps the first error.
struct plan_diagnostic {
  plan_error error = plan_error::ok;
  const char* name = "";  // of the variable, placeholder or dim

  constexpr void report(plan_error new_error, const char* subject) {
    if (error == plan_error::ok) *this = {new_error, subject};
  }
  [[nodiscard]] constexpr bool failed() const { return error != plan_error::ok; }
};

}  // namespace weft::detail::plan
