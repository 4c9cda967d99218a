/// @file
/// What becomes of a last batch that is short.
#pragma once

namespace weft::data {

/// What `dataset::batch` does with a last batch that is short.
enum class remainder : bool {
  kept,     ///< It is given, with a smaller first extent.
  dropped,  ///< Its elements are left out.
};

/// The first argument of a `batch` or a `padded_batch` that gives only full batches.
inline constexpr remainder drop_remainder = remainder::dropped;

}  // namespace weft::data
