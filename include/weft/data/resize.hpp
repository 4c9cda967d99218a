/// @file
/// Resizes one image, as TensorFlow 2 does: pixels are at the centres of their squares.
#pragma once

#include <cstdint>
#include <weft/data/detail/image_operand.hpp>
#include <weft/data/detail/resampling.hpp>

namespace weft::data {

/// Resamples an image to a size that is given at run time.
/// @tparam Height,Width the result's extents
/// @param image [height, width, channels]
/// @param height,width the result's size
/// @param options the filter
/// @return [Height, Width, channels], of `float`, on the scale of the image's values
/// @throws weft::error if the image is empty, or the size does not fit the extents
template <extent_argument auto Height, extent_argument auto Width, detail::image_operand X>
auto resize(const X& image, std::int64_t height, std::int64_t width, const resize_options& options = {}) {
  const auto& stored = detail::in_memory(image);
  if (stored.extent(0) == 0 || stored.extent(1) == 0) detail::fail("resize", "the image is empty");
  auto result = detail::uninitialized_image<float, X, Height, Width>(stored, height, width);
  detail::resample(detail::private_access::of(stored).readable(), detail::as_foreign(stored).sizes, result.data(),
                   height, width, options);
  return result;
}

/// Resamples an image to a static size.
/// @tparam Height,Width the result's extents
/// @param image [height, width, channels]
/// @param options the filter
/// @return [Height, Width, channels], of `float`, on the scale of the image's values
/// @throws weft::error if the image is empty
template <extent_argument auto Height, extent_argument auto Width, detail::image_operand X>
  requires detail::static_extents<Height, Width>
auto resize(const X& image, const resize_options& options = {}) {
  return data::resize<Height, Width>(image, detail::bound_for<Height>, detail::bound_for<Width>, options);
}

}  // namespace weft::data
