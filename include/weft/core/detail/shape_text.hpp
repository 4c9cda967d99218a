// Extents and shapes as text, for messages.
#pragma once

#include <string>
#include <weft/core/error.hpp>
#include <weft/core/shape.hpp>

namespace weft::detail {

message& operator<<(message& to, const extent& e);
message& operator<<(message& to, const shape_value& s);

std::string to_text(const extent& e);
std::string to_text(const shape_value& s);

}  // namespace weft::detail

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/core/detail/shape_text.ipp>
#endif
