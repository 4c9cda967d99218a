/// @file
/// Weights that are compiled into a program. `io::embed` writes a header with these from a checkpoint.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <weft/core/shape.hpp>

namespace weft {

/// One array of a checkpoint, as constants.
struct embedded_array {
  const char* name;                        ///< That of its variable.
  const char* type;                        ///< Such as `"float32"`.
  int rank = 0;                            ///< The number of `sizes`.
  std::int64_t sizes[detail::max_rank]{};  ///< One for each axis.
  const char* bytes;                       ///< The elements, aligned, little-endian and in row-major order.

  /// Takes the members in their order, but for the rank.
  constexpr embedded_array(const char* variable_name, const char* type_name, std::initializer_list<std::int64_t> axes,
                           const char* elements)
      : name(variable_name), type(type_name), bytes(elements) {
    for (const std::int64_t size : axes) sizes[rank++] = size;
  }
};

/// The arrays of a checkpoint, for a weft::static_session.
/// @tparam Table has them in `static constexpr embedded_array arrays[]`
template <class Table>
  requires requires { static_cast<const embedded_array*>(Table::arrays); }
struct embedded_weights {};

}  // namespace weft
