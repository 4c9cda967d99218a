// Which way up a picture is stored, by its EXIF tag.
#pragma once

#include <cstdint>
#include <string_view>
#include <weft/files/detail/bytes.hpp>
#include <weft/files/detail/raster.hpp>

namespace weft::detail {

inline constexpr std::string_view exif_signature{"Exif\0\0", 6};

// The tag's value, 1 to 8. Without a tag that can be read, the picture is as stored, which is 1.
inline int exif_orientation(std::string_view tiff) {
  while (tiff.starts_with(exif_signature)) tiff.remove_prefix(exif_signature.size());
  const bool is_big = tiff.starts_with("MM");
  if (!is_big && !tiff.starts_with("II")) return 1;
  const auto number = [&]<class T>(T, std::size_t at) -> std::size_t {
    if (at + sizeof(T) > tiff.size()) return 0;
    return is_big ? load_big<T>(tiff.data() + at) : load_little<T>(tiff.data() + at);
  };
  constexpr std::uint16_t u16 = 0, orientation_tag = 274, short_type = 3, long_type = 4;
  constexpr std::uint32_t u32 = 0;
  const std::size_t directory = number(u32, 4), end = directory + 2 + 12 * number(u16, directory);
  for (std::size_t entry = directory + 2; entry < end && entry + 12 <= tiff.size(); entry += 12) {
    if (number(u16, entry) != orientation_tag || number(u32, entry + 4) != 1) continue;
    const std::size_t type = number(u16, entry + 2);
    const std::size_t value = type == short_type ? number(u16, entry + 8) : number(u32, entry + 8);
    if ((type == short_type || type == long_type) && value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return 1;
}

// The upright picture, as a walk over the stored pixels.
struct upright_view {
  index_t height, width, first = 0, row_stride, column_stride = 1;

  explicit upright_view(const image_header& stored)
      : height(stored.height), width(stored.width), row_stride(stored.width) {
    const int orientation = exif_orientation(stored.exif);
    if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8)
      first += width - 1, column_stride = -1;
    if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7)
      first += (height - 1) * width, row_stride = -width;
    if (orientation >= 5) std::swap(height, width), std::swap(row_stride, column_stride);
  }

  [[nodiscard]] bool is_as_stored() const { return first == 0 && column_stride == 1 && row_stride == width; }

  // Copies the first `channels` of each stored pixel.
  template <class From, class To> void copy(const From* stored, int stored_channels, To* out, int channels) const {
    for (index_t row = 0; row < height; ++row) {
      for (index_t column = 0; column < width; ++column) {
        const From* const pixel = stored + (first + row * row_stride + column * column_stride) * stored_channels;
        for (int channel = 0; channel < channels; ++channel) *out++ = static_cast<To>(pixel[channel]);
      }
    }
  }
};

}  // namespace weft::detail
