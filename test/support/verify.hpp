// Runs the plan verifier on the program of a fetch.
#pragma once

#include <string>
#include <weft/weft.hpp>

#include <weft/detail/plan/verify.hpp>

// Empty if the plan is sound.
template <class Fetch> std::string plan_fault(const Fetch&) {
  return weft::detail::plan::verify(weft::detail::program_of<Fetch>::tables());
}
