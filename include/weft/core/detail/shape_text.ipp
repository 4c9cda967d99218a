#pragma once

#include <string>
#include <weft/core/detail/shape_text.hpp>

namespace weft::detail {

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE message& operator<<(message& to, const extent& e) {
  const bool has_factor = e.factor != 1 || e.degree == 0;
  if (has_factor) to << e.factor;
  for (int i = 0; i < e.degree; ++i) {
    const symbol& s = *e.symbols[i];
    if (has_factor || i > 0) to << "*";
    if (s.kind <= symbol_kind::run_time) {
      to << s.name;
    } else if (s.kind == symbol_kind::minimum) {
      to << "min(" << s.left << ", " << s.right << ")";
    } else {
      const char* sign = s.kind == symbol_kind::sum ? " + " : (s.kind == symbol_kind::excess ? " - " : " / ");
      to << "(" << s.left << sign << s.right << ")";
    }
  }
  return to;
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE message& operator<<(message& to, const shape_value& s) {
  to << "[";
  for (int axis = 0; axis < s.rank; ++axis) to << (axis == 0 ? "" : ", ") << s.axes[axis];
  return to << "]";
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE std::string to_text(const extent& e) {
  message text;
  return (text << e).c_str();
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE std::string to_text(const shape_value& s) {
  message text;
  return (text << s).c_str();
}

}  // namespace weft::detail
