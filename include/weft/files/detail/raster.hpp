// What the decoders of image files share. A decoder reads its header when it is constructed, and decode_raw(samples)
// then gives the file's own numbers. One whose library converts channels also has decode(pixels, channels).
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>
#include <weft/core/shape.hpp>

namespace weft::detail {

using rgba = std::array<std::uint8_t, 4>;

struct image_header {
  index_t height = 0, width = 0;
  int channels = 0;  // as stored; a palette's index is one
  bool has_16_bits = false;
  std::string_view exif = {};
  std::vector<rgba> palette = {};  // none or 256 colours

  [[nodiscard]] std::size_t samples(int per_pixel) const {
    return static_cast<std::size_t>(height * width * per_pixel);
  }
};

inline constexpr const char* too_short_for_image = "it is cut short, and cannot hold an image of its stated size";

// By ITU-R BT.601.
inline std::uint8_t grey_of(const std::uint8_t* rgb) {
  return static_cast<std::uint8_t>((299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000);
}

// From a palette's indices, RGB or RGBA.
inline void convert_channels(const image_header& header, const std::uint8_t* raw, std::uint8_t* out, int channels) {
  for (index_t left = header.height * header.width; left > 0; --left, raw += header.channels, out += channels) {
    const rgba colour = header.channels == 1
                            ? header.palette[*raw]
                            : rgba{raw[0], raw[1], raw[2], header.channels == 4 ? raw[3] : std::uint8_t{255}};
    out[0] = channels >= 3 ? colour[0] : grey_of(colour.data());
    if (channels >= 3) out[1] = colour[1], out[2] = colour[2];
    if (channels % 2 == 0) out[channels - 1] = colour[3];
  }
}

}  // namespace weft::detail
