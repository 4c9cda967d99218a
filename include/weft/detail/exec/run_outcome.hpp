// How a run ended, for a session that does not throw.
#pragma once

#include <weft/detail/kernel/launch.hpp>

namespace weft::detail::exec {

// It succeeded if both pointers to a name are null.
struct run_outcome {
  const char* variable = nullptr;  // that has no value
  plan::check_entry check{};       // that failed
  kernel::check_failure::finding found{};
};

}  // namespace weft::detail::exec
