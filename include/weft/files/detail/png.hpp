// PNG through libpng, as bytes of grey, grey and alpha, RGB or RGBA.
#pragma once

#include <png.h>

#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>
#include <weft/files/detail/foreign_array.hpp>
#include <weft/files/detail/raster.hpp>
#include <weft/files/detail/zlib_stream.hpp>

namespace weft::detail {

inline constexpr std::string_view png_signature = "\x89PNG";

// libpng's simplified reader would apply gamma, which other tensor libraries do not.
class png_decoder {
 public:
  png_decoder(std::string_view bytes, const origin& from) : rest_(bytes), from_(from) {
    const std::string_view exif = check_chunks();
    png_.reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, &on_error, [](png_structp, const char*) {});
    png_.info = png_create_info_struct(png_.reader);
    from.require(png_.info != nullptr, "libpng has no memory");
    guarded([&] {
      png_set_read_fn(png_.reader, this, &on_read);
      png_read_info(png_.reader, png_.info);
    });
    header_ = {.height = png_get_image_height(png_.reader, png_.info),
               .width = png_get_image_width(png_.reader, png_.info),
               .channels = png_get_channels(png_.reader, png_.info),
               .has_16_bits = png_get_bit_depth(png_.reader, png_.info) == 16,
               .exif = exif};
    from.require(static_cast<std::size_t>(header_.height) * png_get_rowbytes(png_.reader, png_.info) <=
                     bytes.size() * max_deflate_ratio,
                 too_short_for_image);
  }

  [[nodiscard]] const image_header& header() const { return header_; }

  void decode(std::uint8_t* pixels, int channels) {
    guarded([&] { choose_channels(channels); });
    read_rows(pixels, header_.width * channels);
  }

  void decode_raw(std::uint8_t* samples) {
    png_set_packing(png_.reader);
    png_set_swap(png_.reader);
    read_rows(samples, header_.width * header_.channels * (header_.has_16_bits ? 2 : 1));
  }

 private:
  struct handles {
    png_structp reader = nullptr;
    png_infop info = nullptr;

    handles() = default;
    handles(const handles&) = delete;
    handles& operator=(const handles&) = delete;
    ~handles() { png_destroy_read_struct(&reader, &info, nullptr); }
  };

  // An error leaves `step` by longjmp, so it must hold nothing with a destructor.
  template <class Step> void guarded(const Step& step) {
    if (setjmp(png_jmpbuf(png_.reader)) != 0) from_.fail("it is not a valid PNG: " + printable(message_));
    step();
  }

  static void on_error(png_structp reader, const char* message) {
    auto* const decoder = static_cast<png_decoder*>(png_get_error_ptr(reader));
    std::snprintf(decoder->message_, sizeof decoder->message_, "%s", message);
    png_longjmp(reader, 1);
  }

  static void on_read(png_structp reader, png_bytep to, std::size_t count) {
    std::string_view& rest = static_cast<png_decoder*>(png_get_io_ptr(reader))->rest_;
    if (count > rest.size()) png_error(reader, "it is cut short");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), count));
  }

  // Gives the EXIF, which libpng would find too late if it follows the pixels. libpng also allocates a chunk's stated
  // size before it finds the file too short.
  [[nodiscard]] std::string_view check_chunks() const {
    std::string_view exif;
    byte_reader file(rest_, from_);
    file.take(8, "the signature");
    const auto bytes = [](std::string_view part) { return reinterpret_cast<png_const_bytep>(part.data()); };
    for (std::string_view chunk; !chunk.starts_with("IEND");) {
      const png_const_bytep size = bytes(file.take(4, "a chunk's size"));
      chunk = file.take(std::size_t{4} + png_get_uint_32(size), "a chunk");  // its name and contents
      const png_const_bytep checksum = bytes(file.take(4, "a checksum"));
      if (exif.empty() && chunk.starts_with("eXIf") &&
          crc32_z(0, bytes(chunk), chunk.size()) == png_get_uint_32(checksum))
        exif = chunk.substr(4);
    }
    return exif;
  }

  void read_rows(std::uint8_t* first, index_t row_stride) {
    guarded([&] {
      const int passes = png_set_interlace_handling(png_.reader);
      png_read_update_info(png_.reader, png_.info);
      if (std::cmp_not_equal(png_get_rowbytes(png_.reader, png_.info), row_stride))
        png_error(png_.reader, "its channels cannot be converted");
      for (index_t row = 0; row < passes * header_.height; ++row)
        png_read_row(png_.reader, first + row % header_.height * row_stride, nullptr);
      png_read_end(png_.reader, nullptr);
    });
  }

  void choose_channels(int channels) {
    const bool has_colour = (png_get_color_type(png_.reader, png_.info) & PNG_COLOR_MASK_COLOR) != 0;
    png_set_expand(png_.reader);
    png_set_strip_16(png_.reader);
    channels % 2 == 0 ? png_set_add_alpha(png_.reader, 0xFF, PNG_FILLER_AFTER) : png_set_strip_alpha(png_.reader);
    if (channels >= 3 && !has_colour) png_set_gray_to_rgb(png_.reader);
    if (channels < 3 && has_colour) png_set_rgb_to_gray_fixed(png_.reader, PNG_ERROR_ACTION_NONE, 29900, 58700);
  }

  std::string_view rest_;
  image_header header_;
  const origin& from_;
  char message_[200]{};
  handles png_;
};

// Reals are in [0, 1]. Those outside are clipped, and NaN is 0.
template <class T> std::uint8_t as_pixel(T value) {
  if constexpr (floating_element<T>) {
    return value > 0 ? static_cast<std::uint8_t>(std::lround(std::min<double>(value, 1) * 255)) : 0;
  } else {
    return value;
  }
}

template <class T>
concept pixel_element = floating_element<T> || std::same_as<T, std::uint8_t>;

template <pixel_element T>
std::string png_of(const T* first, index_t height, index_t width, index_t channels, const origin& to) {
  constexpr index_t max_side = 1'000'000;  // libpng's limit
  if (min(height, width) < 1 || max(height, width) > max_side || channels < 1 || channels > 4)
    to.fail("an image needs sides of 1 to 1,000,000 and 1 to 4 channels, and is " +
            to_text(size_list{height, width, channels}));
  std::vector<std::uint8_t> pixels(static_cast<std::size_t>(height * width * channels));
  std::transform(first, first + pixels.size(), pixels.begin(), as_pixel<T>);
  constexpr png_uint_32 formats[] = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB, PNG_FORMAT_RGBA};
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = static_cast<png_uint_32>(height);
  image.width = static_cast<png_uint_32>(width);
  image.format = formats[channels - 1];
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string encoded(size, '\0');
  if (png_image_write_to_memory(&image, encoded.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
    to.fail(image.message);
  encoded.resize(size);
  return encoded;
}

}  // namespace weft::detail
