// A GIF's first frame, through giflib.
#pragma once

#include <gif_lib.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <weft/files/detail/origin.hpp>
#include <weft/files/detail/raster.hpp>

namespace weft::detail {

inline constexpr std::string_view gif_signature = "GIF8";

class gif_decoder {
 public:
  gif_decoder(std::string_view bytes, const origin& from) : rest_(bytes), from_(from) {
    int code = 0;
    gif_.reset(DGifOpen(this, &on_read, &code));
    if (!gif_) fail(code);
    skip_to_frame();
    check(DGifGetImageDesc(gif_.get()));
    const GifImageDesc& frame = gif_->Image;
    from.require(frame.Height > 0 && frame.Width > 0, "it is not a valid GIF: its first frame is empty");
    constexpr index_t longest_run = 4096;  // of one code, which takes more than a byte by then
    from.require(index_t{frame.Height} * frame.Width <= std::ssize(bytes) * longest_run, too_short_for_image);
    header_ = {.height = max(gif_->SHeight, frame.Top + frame.Height),
               .width = max(gif_->SWidth, frame.Left + frame.Width),
               .channels = 1};
    read_palette(frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap);
  }

  gif_decoder(const gif_decoder&) = delete;
  gif_decoder& operator=(const gif_decoder&) = delete;

  [[nodiscard]] const image_header& header() const { return header_; }

  // What the frame leaves bare is transparent, or else the first colour.
  void decode_raw(std::uint8_t* indices) {
    std::fill_n(indices, header_.samples(1), static_cast<std::uint8_t>(max(transparent_, 0)));
    const GifImageDesc& frame = gif_->Image;
    const auto read_rows = [&](int first, int step) {
      for (int row = first; row < frame.Height; row += step)
        check(DGifGetLine(gif_.get(), indices + (frame.Top + row) * header_.width + frame.Left, frame.Width));
    };
    read_rows(0, frame.Interlace ? 8 : 1);
    for (int step = 8; frame.Interlace && step > 1; step /= 2) read_rows(step / 2, step);
  }

 private:
  struct closer {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int on_read(GifFileType* gif, GifByteType* to, int count) {
    gif_decoder& decoder = *static_cast<gif_decoder*>(gif->UserData);
    const std::size_t copied = decoder.rest_.copy(reinterpret_cast<char*>(to), static_cast<std::size_t>(count));
    decoder.rest_.remove_prefix(copied);
    decoder.is_cut_ = decoder.is_cut_ || copied < static_cast<std::size_t>(count);
    return static_cast<int>(copied);
  }

  [[noreturn]] void fail(int code) const {
    const char* const cause = is_cut_ ? "it is cut short" : GifErrorString(code);
    from_.fail(std::string("it is not a valid GIF: ") + (cause != nullptr ? cause : "it is damaged"));
  }

  void check(int status) const {
    if (status != GIF_OK) fail(gif_->Error);
  }

  void skip_to_frame() {
    GifRecordType record = UNDEFINED_RECORD_TYPE;
    for (check(DGifGetRecordType(gif_.get(), &record)); record == EXTENSION_RECORD_TYPE;
         check(DGifGetRecordType(gif_.get(), &record))) {
      int kind = 0;
      GifByteType* block = nullptr;  // its size, and then its bytes
      check(DGifGetExtension(gif_.get(), &kind, &block));
      GraphicsControlBlock control{};
      if (kind == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
          DGifExtensionToGCB(*block, block + 1, &control) == GIF_OK)
        transparent_ = control.TransparentColor;
      while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
    }
    from_.require(record == IMAGE_DESC_RECORD_TYPE, "it is not a valid GIF: it has no frame");
  }

  // Without colours, the indices are shades of grey.
  void read_palette(const ColorMapObject* map) {
    for (int index = 0; index < 256; ++index) {
      const auto shade = static_cast<std::uint8_t>(map == nullptr ? index : 0);
      const auto [red, green, blue] =
          map != nullptr && index < map->ColorCount ? map->Colors[index] : GifColorType{shade, shade, shade};
      header_.palette.push_back({red, green, blue, static_cast<std::uint8_t>(index == transparent_ ? 0 : 255)});
    }
  }

  std::string_view rest_;
  const origin& from_;
  bool is_cut_ = false;
  int transparent_ = NO_TRANSPARENT_COLOR;
  image_header header_;
  std::unique_ptr<GifFileType, closer> gif_;
};

}  // namespace weft::detail
