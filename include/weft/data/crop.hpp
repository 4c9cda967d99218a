// Crops and flips of one image, [height, width, channels].
#pragma once

#include <algorithm>
#include <cstdint>
#include <weft/data/detail/picture.hpp>
#include <weft/data/random.hpp>

namespace weft {
namespace detail {

// What lies outside the image is zeros.
template <auto Height, auto Width, class X>
auto window_of(const X& image, index_t top, index_t left, index_t height, index_t width) {
  using T = dtype_of<X>;
  auto result = blank_picture<T, X, Height, Width>(image, height, width);
  std::fill(result.begin(), result.end(), T{});
  const index_t channels = image.extent(2), first = max<index_t>(left, 0), end = min(left + width, image.extent(1));
  for (index_t y = max<index_t>(top, 0); y < min(top + height, image.extent(0)) && first < end; ++y) {
    std::copy_n(inside::of(image).readable() + (y * image.extent(1) + first) * channels, (end - first) * channels,
                result.data() + ((y - top) * width + first - left) * channels);
  }
  return result;
}

template <class X> auto flipped(const X& image, bool rows, bool columns) {
  auto result = inside::uninitialized<tensor_for<X>>(inside::of(image).sizes);
  const index_t height = image.extent(0), width = image.extent(1), channels = image.extent(2);
  auto* out = result.data();
  for (index_t y = 0; y < height; ++y) {
    const auto* const row = inside::of(image).readable() + (rows ? height - 1 - y : y) * width * channels;
    for (index_t x = 0; x < width; ++x)
      out = std::copy_n(row + (columns ? width - 1 - x : x) * channels, channels, out);
  }
  return result;
}

}  // namespace detail

namespace data {

// The box must lie in the image. Its size is the extents' unless given, as it must be for run-time ones.
template <extent_argument auto Height, extent_argument auto Width, detail::picture X>
auto crop(const X& x, std::int64_t top, std::int64_t left, std::int64_t height, std::int64_t width) {
  const auto& image = detail::in_memory(x);
  if (std::min({top, left, height, width}) < 0 || top > image.extent(0) - height || left > image.extent(1) - width) {
    detail::fail("crop", "a box of " + detail::to_text(detail::size_list{height, width}) + " at " +
                             detail::to_text(detail::size_list{top, left}) + " is not inside an image of " +
                             detail::to_text(detail::as_foreign(image).sizes));
  }
  return detail::window_of<Height, Width>(image, top, left, height, width);
}

template <extent_argument auto Height, extent_argument auto Width, detail::picture X>
  requires detail::static_extents<Height, Width>
auto crop(const X& image, std::int64_t top, std::int64_t left) {
  return data::crop<Height, Width>(image, top, left, detail::bound_for<Height>, detail::bound_for<Width>);
}

template <extent_argument auto Height, extent_argument auto Width, detail::picture X>
  requires detail::static_extents<Height, Width>
auto random_crop(const X& x, random& source) {
  const auto& image = detail::in_memory(x);
  const auto offset = [&](std::int64_t spare) { return source.integer(0, std::max<std::int64_t>(spare, 0) + 1); };
  const std::int64_t top = offset(image.extent(0) - detail::bound_for<Height>);
  return data::crop<Height, Width>(image, top, offset(image.extent(1) - detail::bound_for<Width>));
}

// The middle of the image, with zeros around it where it is too small.
template <extent_argument auto Height, extent_argument auto Width, detail::picture X>
  requires detail::static_extents<Height, Width>
auto resize_with_crop_or_pad(const X& x) {
  const auto& image = detail::in_memory(x);
  constexpr std::int64_t height = detail::bound_for<Height>, width = detail::bound_for<Width>;
  return detail::window_of<Height, Width>(image, (image.extent(0) - height) / 2, (image.extent(1) - width) / 2, height,
                                          width);
}

template <detail::picture X> auto flip_left_right(const X& image) {
  return detail::flipped(detail::in_memory(image), false, true);
}
template <detail::picture X> auto flip_up_down(const X& image) {
  return detail::flipped(detail::in_memory(image), true, false);
}

template <detail::picture X> auto random_flip_left_right(const X& image, random& source) {
  return detail::flipped(detail::in_memory(image), false, source.uniform() < 0.5);
}

template <detail::picture X> auto random_flip_up_down(const X& image, random& source) {
  return detail::flipped(detail::in_memory(image), source.uniform() < 0.5, false);
}

}  // namespace data
}  // namespace weft
