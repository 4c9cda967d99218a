/// @file
/// Crops and flips of one image.
#pragma once

#include <algorithm>
#include <cstdint>
#include <weft/data/detail/image_operand.hpp>
#include <weft/data/random.hpp>

namespace weft {
namespace detail {

// What lies outside the image is zeros.
template <auto Height, auto Width, class X>
auto copy_box(const X& image, index_t top, index_t left, index_t height, index_t width) {
  using T = dtype_of<X>;
  auto result = uninitialized_image<T, X, Height, Width>(image, height, width);
  std::fill(result.begin(), result.end(), T{});
  const index_t channels = image.extent(2), first = max<index_t>(left, 0), end = min(left + width, image.extent(1));
  for (index_t y = max<index_t>(top, 0); y < min(top + height, image.extent(0)) && first < end; ++y) {
    std::copy_n(private_access::of(image).readable() + (y * image.extent(1) + first) * channels,
                (end - first) * channels, result.data() + ((y - top) * width + first - left) * channels);
  }
  return result;
}

template <class X> auto flipped(const X& image, bool rows, bool columns) {
  auto result = private_access::uninitialized<tensor_for<X>>(private_access::of(image).sizes);
  const index_t height = image.extent(0), width = image.extent(1), channels = image.extent(2);
  auto* out = result.data();
  for (index_t y = 0; y < height; ++y) {
    const auto* const row = private_access::of(image).readable() + (rows ? height - 1 - y : y) * width * channels;
    for (index_t x = 0; x < width; ++x)
      out = std::copy_n(row + (columns ? width - 1 - x : x) * channels, channels, out);
  }
  return result;
}

}  // namespace detail

namespace data {

/// Copies a box out of an image.
/// @tparam Height,Width the result's extents, which may be run-time ones
/// @param image [height, width, channels]
/// @param top,left the box's first row and column
/// @param height,width the box's size
/// @return [Height, Width, channels]
/// @throws weft::error if the box is not inside the image, or does not fit the extents
template <extent_argument auto Height, extent_argument auto Width, detail::image_operand X>
auto crop(const X& image, std::int64_t top, std::int64_t left, std::int64_t height, std::int64_t width) {
  const auto& stored = detail::in_memory(image);
  if (std::min({top, left, height, width}) < 0 || top > stored.extent(0) - height || left > stored.extent(1) - width) {
    detail::fail("crop", "a box of " + detail::to_text(detail::size_list{height, width}) + " at " +
                             detail::to_text(detail::size_list{top, left}) + " is not inside an image of " +
                             detail::to_text(detail::as_foreign(stored).sizes));
  }
  return detail::copy_box<Height, Width>(stored, top, left, height, width);
}

/// Copies a box of a static size out of an image.
/// @tparam Height,Width the result's extents
/// @param image [height, width, channels]
/// @param top,left the box's first row and column
/// @return [Height, Width, channels]
/// @throws weft::error if the box is not inside the image
template <extent_argument auto Height, extent_argument auto Width, detail::image_operand X>
  requires detail::static_extents<Height, Width>
auto crop(const X& image, std::int64_t top, std::int64_t left) {
  return data::crop<Height, Width>(image, top, left, detail::bound_for<Height>, detail::bound_for<Width>);
}

/// Copies a box from a place that is drawn uniformly.
/// @tparam Height,Width the result's extents, which are static
/// @param image [height, width, channels]
/// @param generator gives the place
/// @return [Height, Width, channels]
/// @throws weft::error if the image is smaller than the box
template <extent_argument auto Height, extent_argument auto Width, detail::image_operand X>
  requires detail::static_extents<Height, Width>
auto random_crop(const X& image, random& generator) {
  const auto& stored = detail::in_memory(image);
  const auto offset = [&](std::int64_t spare) { return generator.integer(0, std::max<std::int64_t>(spare, 0) + 1); };
  const std::int64_t top = offset(stored.extent(0) - detail::bound_for<Height>);
  return data::crop<Height, Width>(stored, top, offset(stored.extent(1) - detail::bound_for<Width>));
}

/// Copies the middle of an image, with zeros around it where it is too small.
/// @tparam Height,Width the result's extents, which are static
/// @param image [height, width, channels]
/// @return [Height, Width, channels]
template <extent_argument auto Height, extent_argument auto Width, detail::image_operand X>
  requires detail::static_extents<Height, Width>
auto resize_with_crop_or_pad(const X& image) {
  const auto& stored = detail::in_memory(image);
  constexpr std::int64_t height = detail::bound_for<Height>, width = detail::bound_for<Width>;
  return detail::copy_box<Height, Width>(stored, (stored.extent(0) - height) / 2, (stored.extent(1) - width) / 2,
                                         height, width);
}

/// Reverses the order of the columns.
/// @param image [height, width, channels]
/// @return a tensor of the same type and shape
template <detail::image_operand X> auto flip_left_right(const X& image) {
  return detail::flipped(detail::in_memory(image), false, true);
}

/// Reverses the order of the rows.
/// @param image [height, width, channels]
/// @return a tensor of the same type and shape
template <detail::image_operand X> auto flip_up_down(const X& image) {
  return detail::flipped(detail::in_memory(image), true, false);
}

/// Reverses the order of the columns, with probability 1/2.
/// @param image [height, width, channels]
/// @param generator decides whether to
/// @return a tensor of the same type and shape
template <detail::image_operand X> auto random_flip_left_right(const X& image, random& generator) {
  return detail::flipped(detail::in_memory(image), false, generator.uniform() < 0.5);
}

/// Reverses the order of the rows, with probability 1/2.
/// @param image [height, width, channels]
/// @param generator decides whether to
/// @return a tensor of the same type and shape
template <detail::image_operand X> auto random_flip_up_down(const X& image, random& generator) {
  return detail::flipped(detail::in_memory(image), generator.uniform() < 0.5, false);
}

}  // namespace data
}  // namespace weft
