// WebP through libwebp. Of an animation, the first frame.
#pragma once

#include <webp/decode.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <weft/files/detail/bytes.hpp>
#include <weft/files/detail/raster.hpp>

namespace weft::detail {

inline bool is_webp(std::string_view bytes) {
  return bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP";
}

class webp_decoder {
 public:
  webp_decoder(std::string_view bytes, const origin& from) : frame_(bytes), from_(from) {
    byte_reader file(bytes.substr(4), from);
    const std::string_view riff = file.take(file.little<std::uint32_t>("its size"), "the image");
    const WebPBitstreamFeatures canvas = features_of(bytes);
    header_ = {.height = canvas.height,
               .width = canvas.width,
               .channels = canvas.has_alpha != 0 ? 4 : 3,
               .exif = chunk_in(riff, "EXIF")};
    if (canvas.has_animation == 0) return;

    byte_reader first(chunk_in(riff, "ANMF"), from);
    const char* const frame_header = first.take(16, "the first frame's header").data();
    const auto offset_at = [&](int at) {
      return 2 * index_t{load_little<std::uint32_t>(frame_header + at) & 0xFFFFFFU};
    };
    left_ = offset_at(0), top_ = offset_at(3), frame_ = first.rest();
    const WebPBitstreamFeatures frame = features_of(frame_);
    from.require(left_ + frame.width <= canvas.width && top_ + frame.height <= canvas.height,
                 "it is not a valid WebP: its first frame is outside the picture");
  }

  [[nodiscard]] const image_header& header() const { return header_; }

  // What the frame leaves bare is black, and transparent if the file has alpha.
  void decode_raw(std::uint8_t* pixels) const {
    const std::size_t size = header_.samples(header_.channels);
    const auto start = static_cast<std::size_t>((top_ * header_.width + left_) * header_.channels);
    std::fill_n(pixels, size, std::uint8_t{0});
    const auto decode_into = header_.channels == 4 ? &WebPDecodeRGBAInto : &WebPDecodeRGBInto;
    from_.require(decode_into(reinterpret_cast<const std::uint8_t*>(frame_.data()), frame_.size(), pixels + start,
                              size - start, static_cast<int>(header_.width) * header_.channels) != nullptr,
                  "it is not a valid WebP: its pixels are damaged");
  }

 private:
  [[nodiscard]] WebPBitstreamFeatures features_of(std::string_view bytes) const {
    WebPBitstreamFeatures features{};
    from_.require(
        WebPGetFeatures(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), &features) == VP8_STATUS_OK,
        "it is not a valid WebP: its header is damaged");
    return features;
  }

  // The contents of the first chunk of that name, or nothing.
  static std::string_view chunk_in(std::string_view riff, std::string_view name) {
    for (std::size_t at = 4; at + 8 <= riff.size();) {
      const std::size_t size = load_little<std::uint32_t>(riff.data() + at + 4);
      if (riff.substr(at, 4) == name) return riff.substr(at + 8, size);
      at += 8 + size + size % 2;
    }
    return {};
  }

  std::string_view frame_;
  index_t left_ = 0, top_ = 0;
  const origin& from_;
  image_header header_;
};

}  // namespace weft::detail
