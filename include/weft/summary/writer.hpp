/// @file
/// Writes scalars, histograms and images for TensorBoard.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <weft/files/detail/loading.hpp>
#include <weft/files/detail/png.hpp>
#include <weft/summary/detail/event_file.hpp>
#include <weft/summary/detail/messages.hpp>

namespace weft::summary {

/// Writes an event file. Each call has reached the file when it returns, or throws `weft::error`.
/// Calls may come from several threads. Copies write to the same file.
class writer {
 public:
  /// Makes a new event file.
  /// @param folder is made if it is missing
  /// @throws weft::error if either cannot be created
  explicit writer(const std::filesystem::path& folder) : file_(std::make_shared<detail::event_file>(folder)) {}

  /// The event file.
  [[nodiscard]] std::filesystem::path path() const { return file_->to().name; }

  /// Writes a number.
  /// @param tag the name of the series, in UTF-8 and not empty
  /// @param value is stored as a float
  /// @param step the position along the series
  void scalar(std::string_view tag, double value, std::int64_t step) const {
    std::string bytes;
    detail::append_little(bytes, static_cast<float>(value));
    write(tag, detail::summary_kind::scalar, bytes, step);
  }

  /// Writes a tensor of rank 0 as a number.
  template <concrete X>
    requires(shape_of<X>::rank == 0)
  void scalar(std::string_view tag, const X& value, std::int64_t step) const {
    scalar(tag, static_cast<double>(*detail::in_memory(value).data()), step);
  }

  /// Writes the distribution of some values.
  /// @param tag the name of the series, in UTF-8 and not empty
  /// @param x of any shape
  /// @param step the position along the series
  /// @param buckets of equal width, from the lowest value to the highest
  /// @throws weft::error if a value is not finite, or `buckets` is outside [1, 65536]
  template <concrete X> void histogram(std::string_view tag, const X& x, std::int64_t step, int buckets = 30) const {
    const auto& values = detail::in_memory(x);
    write(tag, detail::summary_kind::histogram,
          detail::histogram_message(detail::private_access::of(values).readable(), values.size(), buckets,
                                    origin_of(tag)),
          step);
  }

  /// Writes images as PNG.
  /// @param tag the name of the series, in UTF-8 and not empty
  /// @param x [height, width], [height, width, channels] or [batch, height, width, channels]. It holds bytes, or
  ///   floating-point numbers that are clipped to [0, 1].
  /// @param step the position along the series
  /// @param max_outputs how many of a batch are written, as `tag/image/0`, `tag/image/1` and so on
  /// @throws weft::error unless the sides are 1 to 1,000,000 and the channels 1 to 4
  template <concrete X>
    requires detail::pixel_element<dtype_of<X>> &&
             ((shape_of<X>::rank >= 2 && shape_of<X>::rank <= 4) || detail::any_invalid<X>)
  void image(std::string_view tag, const X& x, std::int64_t step, std::int64_t max_outputs = 3) const {
    const auto& images = detail::in_memory(x);
    constexpr bool is_batch = shape_of<X>::rank == 4;
    constexpr int row_axis = is_batch ? 1 : 0;
    const std::int64_t height = images.extent(row_axis), width = images.extent(row_axis + 1);
    const std::int64_t channels = shape_of<X>::rank == 2 ? 1 : images.extent(-1);
    for (std::int64_t i = 0; i < (is_batch ? std::min(images.extent(0), max_outputs) : 1); ++i) {
      const auto* const pixels = detail::private_access::of(images).readable() + i * height * width * channels;
      write(std::string(tag) + (is_batch ? "/image/" + std::to_string(i) : ""), detail::summary_kind::image,
            detail::image_message(height, width, channels,
                                  detail::png_of(pixels, height, width, channels, origin_of(tag))),
            step);
    }
  }

 private:
  [[nodiscard]] detail::origin origin_of(std::string_view tag) const { return {"summary", detail::in_quotes(tag)}; }

  void write(std::string_view tag, detail::summary_kind kind, const std::string& contents, std::int64_t step) const {
    file_->append(step, detail::event_file::summary, detail::summary_message(tag, kind, contents, origin_of(tag)));
  }

  std::shared_ptr<detail::event_file> file_;
};

}  // namespace weft::summary
