// JPEG through libjpeg-turbo, as bytes of grey, grey and alpha, RGB or RGBA.
#pragma once

#include <csetjmp>
#include <cstdint>
#include <cstdio>
#include <string_view>
#include <vector>
#include <weft/data/detail/orientation.hpp>
// clang-format off: these need <cstdio>, and this order
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace weft::detail {

inline constexpr std::string_view jpeg_signature = "\xFF\xD8";

class jpeg_decoder {
 public:
  jpeg_decoder(std::string_view bytes, const origin& from) : from_(from) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = &on_error;
    errors_.emit_message = &on_message;
    progress_.progress_monitor = &on_progress;
    guarded([&] {
      jpeg_CreateDecompress(&jpeg_, JPEG_LIB_VERSION, sizeof(jpeg_decompress_struct));
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_set_marker_processor(&jpeg_, JPEG_APP0 + 1, &on_app1);
      jpeg_read_header(&jpeg_, TRUE);
    });
    // With Huffman codes, each block of the finest component takes a bit at least.
    const std::size_t blocks = std::size_t{jpeg_.image_height} * jpeg_.image_width / 64;
    from.require(jpeg_.arith_code != 0 || blocks <= 8 * bytes.size(), too_short_for_image);
    header_ = {.height = jpeg_.image_height,
               .width = jpeg_.image_width,
               .channels = jpeg_.num_components == 1 ? 1 : 3,
               .exif = exif_};
  }

  [[nodiscard]] const image_header& header() const { return header_; }

  void decode_raw(std::uint8_t* samples) { decode(samples, header_.channels); }

  void decode(std::uint8_t* pixels, int channels) {
    channels_ = channels;
    const bool is_cmyk = jpeg_.out_color_space == JCS_CMYK;
    if (!is_cmyk) jpeg_.out_color_space = channels_ >= 3 ? JCS_RGB : JCS_GRAYSCALE;
    const std::size_t width = jpeg_.image_width, row_stride = width * static_cast<std::size_t>(channels_);
    std::vector<std::uint8_t> decoded(4 * width);
    guarded([&] {
      jpeg_start_decompress(&jpeg_);
      const bool is_direct = !is_cmyk && jpeg_.output_components == channels_;
      for (std::uint8_t* out = pixels; jpeg_.output_scanline < jpeg_.output_height; out += row_stride) {
        JSAMPROW row = is_direct ? out : decoded.data();
        jpeg_read_scanlines(&jpeg_, &row, 1);
        for (std::size_t x = 0; x < width && !is_direct; ++x)
          convert_pixel(row + x * jpeg_.output_components, out + x * channels_);
      }
      jpeg_finish_decompress(&jpeg_);
    });
  }

 private:
  struct decompressor : jpeg_decompress_struct {
    decompressor() : jpeg_decompress_struct{} {}
    decompressor(const decompressor&) = delete;
    decompressor& operator=(const decompressor&) = delete;
    ~decompressor() { jpeg_destroy_decompress(this); }
  };

  // An error leaves `step` by longjmp, so it must hold nothing with a destructor.
  template <class Step> void guarded(const Step& step) {
    if (setjmp(escape_) != 0) from_.fail(std::string("it is not a valid JPEG: ") + message_);
    step();
  }

  static jpeg_decoder& decoder_of(j_common_ptr jpeg) { return *static_cast<jpeg_decoder*>(jpeg->client_data); }

  static void on_error(j_common_ptr jpeg) {
    jpeg->err->format_message(jpeg, decoder_of(jpeg).message_);
    std::longjmp(decoder_of(jpeg).escape_, 1);
  }

  // libjpeg only warns of missing or damaged data, and fills in grey. So a warning is an error, but for these, which
  // ordinary files cause and which lose no pixel.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                             code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_harmless) on_error(jpeg);
  }

  // The segment is read where it lies: libjpeg's own list of saved segments takes quadratic time.
  static boolean on_app1(j_decompress_ptr jpeg) {
    const std::string_view rest = bytes_at(jpeg->src->next_input_byte, jpeg->src->bytes_in_buffer);
    const std::size_t size = rest.size() < 2 ? 2 : max<std::size_t>(load_big<std::uint16_t>(rest.data()), 2);
    std::string_view& exif = static_cast<jpeg_decoder*>(jpeg->client_data)->exif_;
    jpeg->src->skip_input_data(jpeg, static_cast<long>(size));  // which fails past the end
    if (exif.empty() && rest.substr(2).starts_with(exif_signature)) exif = rest.substr(2, size - 2);
    return TRUE;
  }

  // Each scan costs a pass over the image, and may take only a few bytes.
  static void on_progress(j_common_ptr jpeg) {
    if (decoder_of(jpeg).jpeg_.input_scan_number <= 256) return;
    std::snprintf(decoder_of(jpeg).message_, JMSG_LENGTH_MAX, "it is past the limit of 256 scans");
    std::longjmp(decoder_of(jpeg).escape_, 1);
  }

  void convert_pixel(std::uint8_t* pixel, std::uint8_t* out) const {
    if (jpeg_.out_color_space == JCS_CMYK) {
      const auto light = [&](int i) {
        return jpeg_.saw_Adobe_marker != 0 ? pixel[i] : 255 - pixel[i];
      };  // Adobe inverts
      for (int i = 0; i < 3; ++i) pixel[i] = static_cast<std::uint8_t>(light(i) * light(3) / 255);
      if (channels_ < 3) pixel[0] = grey_of(pixel);
    }
    std::copy_n(pixel, channels_ >= 3 ? 3 : 1, out);
    if (channels_ % 2 == 0) out[channels_ - 1] = 255;
  }

  int channels_ = 0;
  std::string_view exif_;
  image_header header_;
  const origin& from_;
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  char message_[JMSG_LENGTH_MAX]{};
  decompressor jpeg_;
};

}  // namespace weft::detail
