/// @file
/// Where a variable's value is in a file of other people's weights.
#pragma once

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
};

}  // namespace weft::io
