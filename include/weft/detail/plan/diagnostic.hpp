#pragma once

#include <cstdint>

namespace weft::detail::plan {

// The mistakes that only a whole program shows.
enum class mistake : std::uint8_t {
  ok,
  variable_redeclared,
  placeholder_redeclared,
  dim_redeclared,
  unordered_writes,
  cyclic_order,
  too_many_extents,
};

struct refusal {
  mistake kind = mistake::ok;
  const char* name = "";

  constexpr void report(mistake found, const char* about) {
    if (kind == mistake::ok) *this = {found, about};
  }
  [[nodiscard]] constexpr bool refused() const { return kind != mistake::ok; }
};

}  // namespace weft::detail::plan
