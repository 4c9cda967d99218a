/// @file
/// Image files. An image is [height, width, channels]; the channels are grey, grey and alpha, RGB, or RGBA.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <weft/data/detail/image_codecs.hpp>
#include <weft/files/detail/atomic_file.hpp>

namespace weft::data {

/// Decodes an image, and turns it upright by its EXIF orientation. Of an animation, it gives the first frame.
/// @tparam Height,Width the extents. A run-time one takes the upright image's size, up to its bound.
/// @tparam Channels 1 to 4, to which the image is converted
/// @param bytes a JPEG, PNG, GIF, BMP or WebP
/// @param name where they came from, for errors
/// @return [Height, Width, Channels], of `std::uint8_t`
/// @refuses `Channels` outside [1, 4], a `dim` without a bound
/// @throws weft::error if the image is corrupt or does not fit the extents
template <extent_argument auto Height, extent_argument auto Width, int Channels = 3, detail::byte_range Bytes>
auto decode_image(const Bytes& bytes, std::string name = {}) {
  return detail::decode_any_image<Height, Width, Channels>(detail::bytes_of(bytes), {"decode_image", std::move(name)});
}

/// Reads a file as `decode_image` reads bytes.
/// @tparam Height,Width the extents. A run-time one takes the upright image's size, up to its bound.
/// @tparam Channels 1 to 4, to which the image is converted
/// @param path a JPEG, PNG, GIF, BMP or WebP
/// @return [Height, Width, Channels], of `std::uint8_t`
/// @refuses `Channels` outside [1, 4], a `dim` without a bound
/// @throws weft::error if the image is corrupt or does not fit the extents
template <extent_argument auto Height, extent_argument auto Width, int Channels = 3>
auto load_image(const std::filesystem::path& path) {
  const auto file = detail::image_file(path, "load_image");
  return detail::decode_any_image<Height, Width, Channels>(file.bytes(), file.from());
}

/// Decodes an image's samples as they are stored, which masks and depth maps need: a palette's indices, or numbers of 1
/// to 16 bits, unscaled. It turns the image upright.
/// @tparam T `std::uint8_t`, or a type of 32 bits or more
/// @tparam Height,Width the extents. A run-time one takes the upright image's size, up to its bound.
/// @tparam Channels those of the file, with or without its alpha
/// @param bytes a JPEG, PNG, GIF, BMP or WebP
/// @param name where they came from, for errors
/// @return [Height, Width, Channels], of `T`
/// @refuses `Channels` outside [1, 4], a `dim` without a bound
/// @throws weft::error if the image is corrupt or does not fit the extents or the channels, or a sample does not fit in
///   `T`
template <detail::sample_element T, extent_argument auto Height, extent_argument auto Width, int Channels = 1,
          detail::byte_range Bytes>
auto decode_raw_image(const Bytes& bytes, std::string name = {}) {
  return detail::decode_any_raw_image<T, Height, Width, Channels>(detail::bytes_of(bytes),
                                                                  {"decode_raw_image", std::move(name)});
}

/// Reads a file as `decode_raw_image` reads bytes.
/// @tparam T `std::uint8_t`, or a type of 32 bits or more
/// @tparam Height,Width the extents. A run-time one takes the upright image's size, up to its bound.
/// @tparam Channels those of the file, with or without its alpha
/// @param path a JPEG, PNG, GIF, BMP or WebP
/// @return [Height, Width, Channels], of `T`
/// @refuses `Channels` outside [1, 4], a `dim` without a bound
/// @throws weft::error if the image is corrupt or does not fit the extents or the channels, or a sample does not fit in
///   `T`
template <detail::sample_element T, extent_argument auto Height, extent_argument auto Width, int Channels = 1>
auto load_raw_image(const std::filesystem::path& path) {
  const auto file = detail::image_file(path, "load_raw_image");
  return detail::decode_any_raw_image<T, Height, Width, Channels>(file.bytes(), file.from());
}

/// Encodes an image as a PNG of 8 bits.
/// @param image [height, width] for grey, or [height, width, channels]. It holds bytes, or floating-point numbers that
///   are clipped to [0, 1].
/// @return the file's bytes
/// @throws weft::error unless the sides are 1 to 1,000,000 and the channels 1 to 4
template <detail::encodable_image X> std::string encode_png(const X& image) {
  return detail::png_of(image, {"encode_png", {}});
}

/// Writes an image as a PNG of 8 bits, which replaces any old file atomically.
/// @param path the file, in a folder that exists
/// @param image [height, width] for grey, or [height, width, channels]. It holds bytes, or floating-point numbers that
///   are clipped to [0, 1].
/// @throws weft::error unless the sides are 1 to 1,000,000 and the channels 1 to 4, or if the file cannot be written
template <detail::encodable_image X> void save_png(const std::filesystem::path& path, const X& image) {
  detail::atomic_file file(path, "save_png");
  file.append(detail::png_of(image, file.to()));
  file.commit();
}

}  // namespace weft::data
