#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <weft/files/detail/png.hpp>
#include <weft/files/loading.hpp>
#include <weft/summary/detail/event_file.hpp>
#include <weft/summary/detail/messages.hpp>

namespace weft::summary {

// Makes a new event file in a folder, and the folder if it is missing. Each call has reached the file when it returns,
// and calls may come from several threads. Copies write to the same file.
class writer {
 public:
  explicit writer(const std::filesystem::path& folder) : file_(std::make_shared<detail::event_file>(folder)) {}

  [[nodiscard]] std::filesystem::path path() const { return file_->to().name; }

  // It is stored as a float.
  void scalar(std::string_view tag, double value, std::int64_t step) const {
    std::string bytes;
    detail::append_little(bytes, static_cast<float>(value));
    write(tag, detail::summary_kind::scalar, bytes, step);
  }

  template <concrete X>
    requires(shape_of<X>::rank == 0)
  void scalar(std::string_view tag, const X& value, std::int64_t step) const {
    scalar(tag, static_cast<double>(*detail::in_memory(value).data()), step);
  }

  template <concrete X> void histogram(std::string_view tag, const X& x, std::int64_t step, int buckets = 30) const {
    const auto& values = detail::in_memory(x);
    write(tag, detail::summary_kind::histogram,
          detail::histogram_message(detail::inside::of(values).readable(), values.size(), buckets, place_of(tag)),
          step);
  }

  // Bytes, or reals in [0, 1]: [height, width], [height, width, channels], or a batch of those with channels, whose
  // first few are written as <tag>/image/<i>.
  template <concrete X>
    requires detail::pixel_element<dtype_of<X>> &&
             ((shape_of<X>::rank >= 2 && shape_of<X>::rank <= 4) || detail::any_invalid<X>)
  void image(std::string_view tag, const X& x, std::int64_t step, std::int64_t most_of_a_batch = 3) const {
    const auto& images = detail::in_memory(x);
    constexpr int first = shape_of<X>::rank == 4 ? 1 : 0;
    const std::int64_t height = images.extent(first), width = images.extent(first + 1);
    const std::int64_t channels = shape_of<X>::rank == 2 ? 1 : images.extent(-1);
    for (std::int64_t i = 0; i < (first == 1 ? std::min(images.extent(0), most_of_a_batch) : 1); ++i) {
      const auto* const pixels = detail::inside::of(images).readable() + i * height * width * channels;
      write(std::string(tag) + (first == 1 ? "/image/" + std::to_string(i) : ""), detail::summary_kind::image,
            detail::image_message(height, width, channels,
                                  detail::png_of(pixels, height, width, channels, place_of(tag))),
            step);
    }
  }

 private:
  [[nodiscard]] detail::origin place_of(std::string_view tag) const { return {"summary", detail::in_quotes(tag)}; }

  void write(std::string_view tag, detail::summary_kind kind, const std::string& contents, std::int64_t step) const {
    file_->append(step, detail::event_file::summary, detail::summary_message(tag, kind, contents, place_of(tag)));
  }

  std::shared_ptr<detail::event_file> file_;
};

}  // namespace weft::summary
