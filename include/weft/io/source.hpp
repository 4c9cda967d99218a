/// @file
/// Where a variable's value is in a file of other people's weights.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::io {

/// What a mapper tells `io::restore` about one variable.
struct source {
  /// The array's name in the file.
  std::string name;
  /// From PyTorch's order to TensorFlow's: [out, in, sizes...] becomes [sizes..., in, out]. A vector stays as it is.
  bool transpose = false;
  /// Any other order: the variable's axis i is the file's axis `axes[i]`. It cannot be given with `transpose`.
  std::vector<int> axes{};
  /// For an integer scalar that no array holds, such as a number of steps: its value. `name` is then only for errors.
  std::optional<std::int64_t> count{};
};

}  // namespace weft::io
