// Windows bitmaps: rows of a palette's indices, plain or in runs, or of colours in bit fields. stb_image would not do:
// it gives no indices, reads no runs, and fills in a file that is cut short.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <weft/files/detail/bytes.hpp>
#include <weft/files/detail/raster.hpp>

namespace weft::detail {

inline constexpr std::string_view bmp_signature = "BM";

class bmp_decoder {
 public:
  bmp_decoder(std::string_view bytes, const origin& from) : from_(from) {
    byte_reader file(bytes, from);
    const std::size_t start = load_little<std::uint32_t>(file.take(14, "the header").data() + 10);
    const std::size_t size = file.little<std::uint32_t>("the header");
    from.require(size == os2_header || (size >= 40 && size <= 124), "it is not a valid BMP: its header is unknown");
    const std::string_view info = file.take(size - 4, "the header");
    read_info(info);
    if (bits_ > 8) read_masks(info, file);
    const std::size_t tables = bytes.size() - file.rest().size();
    from.require(start >= tables, "it is not a valid BMP: its pixels start inside its header");
    const std::string_view table = file.take(start - tables, "the palette");
    if (bits_ <= 8) read_palette(table, size == os2_header ? 3 : 4);
    rows_ = file.rest();
    // Some writers leave out the last row's padding.
    const index_t last_row = (header_.width * bits_ + 7) / 8, spare = std::ssize(rows_) - last_row;
    from.require(has_runs() || (spare >= 0 && spare / row_stride() >= header_.height - 1), too_short_for_image);
  }

  [[nodiscard]] const image_header& header() const { return header_; }

  void decode_raw(std::uint8_t* samples) const {
    if (has_runs()) return expand_runs(samples);
    for (index_t y = 0; y < header_.height; ++y) {
      const char* const row = rows_.data() + y * row_stride();
      std::uint8_t* out = row_in(samples, y);
      for (index_t x = 0; x < header_.width; ++x, out += header_.channels)
        bits_ <= 8 ? void(*out = index_in(row, x)) : split_fields(row + x * (bits_ / 8), out);
    }
  }

 private:
  enum compression : std::uint32_t { plain = 0, runs_of_8 = 1, runs_of_4 = 2, fields = 3, fields_with_alpha = 6 };
  static constexpr std::size_t os2_header = 12;

  [[nodiscard]] bool has_runs() const { return compression_ == runs_of_8 || compression_ == runs_of_4; }
  [[nodiscard]] index_t row_stride() const { return (header_.width * bits_ + 31) / 32 * 4; }

  [[nodiscard]] std::uint8_t* row_in(std::uint8_t* samples, index_t y) const {
    return samples + (is_top_down_ ? y : header_.height - 1 - y) * header_.width * header_.channels;
  }

  void read_info(std::string_view info) {
    const bool is_os2 = info.size() + 4 == os2_header;
    const auto side = [&](int i) -> index_t {
      return is_os2 ? load_little<std::uint16_t>(info.data() + 2 * i) : load_little<std::int32_t>(info.data() + 4 * i);
    };
    header_ = {.height = std::abs(side(1)), .width = side(0), .channels = 1};
    is_top_down_ = side(1) < 0;
    from_.require(header_.height > 0 && header_.width > 0, "it is not a valid BMP: it has no pixels");
    bits_ = load_little<std::uint16_t>(info.data() + (is_os2 ? 6 : 10));
    compression_ = is_os2 ? 0 : load_little<std::uint32_t>(info.data() + 12);
    const bool is_known = compression_ == plain ? bits_ == 24 || (bits_ <= 32 && std::has_single_bit(bits_))
                          : has_runs()          ? bits_ == (compression_ == runs_of_8 ? 8 : 4)
                                                : (compression_ == fields || compression_ == fields_with_alpha) &&
                                             (bits_ == 16 || bits_ == 24 || bits_ == 32);
    if (!is_known) {
      from_.fail("it is a BMP of " + std::to_string(bits_) + " bits with the compression " +
                 std::to_string(compression_) + "; plain rows, runs and bit fields are read");
    }
  }

  // The masks are inside the longer headers, and follow the shortest. The fourth byte of a plain pixel is not alpha.
  void read_masks(std::string_view info, byte_reader& file) {
    masks_ = bits_ == 16 ? std::array{0x7C00U, 0x3E0U, 0x1FU, 0U} : std::array{0xFF0000U, 0xFF00U, 0xFFU, 0U};
    if (compression_ != plain) {
      const std::string_view mask_bytes =
          info.size() >= 48 ? info.substr(36, 16) : file.take(compression_ == fields ? 12 : 16, "the header");
      for (std::size_t i = 0; i < mask_bytes.size() / 4; ++i)
        masks_[i] = load_little<std::uint32_t>(mask_bytes.data() + 4 * i);
    }
    from_.require(masks_[0] != 0 && masks_[1] != 0 && masks_[2] != 0, "it is not a valid BMP: a colour has no bits");
    header_.channels = masks_[3] != 0 ? 4 : 3;
  }

  void read_palette(std::string_view table, std::size_t entry) {
    from_.require(table.size() >= entry, "it is not a valid BMP: it has no palette");
    header_.palette.assign(256, {0, 0, 0, 255});
    for (std::size_t i = 0; i < 256 && (i + 1) * entry <= table.size(); ++i)
      std::reverse_copy(table.data() + i * entry, table.data() + i * entry + 3, header_.palette[i].begin());
  }

  [[nodiscard]] std::uint8_t index_in(const char* packed, index_t x) const {
    const unsigned byte = static_cast<std::uint8_t>(packed[x * bits_ / 8]);
    return static_cast<std::uint8_t>(byte >> (8 - bits_ - x * bits_ % 8) & ((1U << bits_) - 1));
  }

  void split_fields(const char* at, std::uint8_t* out) const {
    std::uint32_t pixel = 0;
    for (int byte = bits_ / 8 - 1; byte >= 0; --byte) pixel = pixel << 8U | static_cast<std::uint8_t>(at[byte]);
    for (int channel = 0; channel < header_.channels; ++channel) {
      const std::uint32_t mask = masks_[channel];
      const int shift = std::countr_zero(mask);
      const std::uint64_t value = (pixel & mask) >> shift, max_value = mask >> shift;
      out[channel] = static_cast<std::uint8_t>(max_value == 255 ? value : value * 255 / max_value);
    }
  }

  // A pair of bytes is a count and what to repeat, or 0 and a command. Pixels that are skipped have the first colour.
  void expand_runs(std::uint8_t* indices) const {
    enum command : std::uint8_t { end_of_row, end_of_image, skip };
    std::fill_n(indices, header_.samples(1), std::uint8_t{0});
    byte_reader runs(rows_, from_);
    const auto next = [&] { return runs.little<std::uint8_t>("a run"); };
    index_t x = 0, y = 0;
    const auto put = [&](const char* packed, int count, int period) {
      for (int i = 0; i < count && x < header_.width; ++i) row_in(indices, y)[x++] = index_in(packed, i % period);
    };
    while (y < header_.height - 1 || (y < header_.height && x < header_.width)) {
      if (const int count = next(); count > 0) {
        put(runs.take(1, "a run").data(), count, 8 / bits_);
      } else if (const int code = next(); code == end_of_image) {
        return;
      } else if (code == end_of_row) {
        x = 0, ++y;
      } else if (code == skip) {
        x += next();
        y += next();
      } else {
        put(runs.take(static_cast<std::size_t>((code * bits_ + 15) / 16) * 2, "a run").data(), code, code);
      }
    }
  }

  const origin& from_;
  image_header header_;
  std::string_view rows_;
  bool is_top_down_ = false;
  std::uint16_t bits_ = 0;
  std::uint32_t compression_ = plain;
  std::array<std::uint32_t, 4> masks_{};
};

}  // namespace weft::detail
