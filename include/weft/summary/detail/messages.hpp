// TensorFlow's Summary messages.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>
#include <vector>
#include <weft/files/detail/origin.hpp>
#include <weft/files/detail/utf8.hpp>

namespace weft::detail {

enum class summary_kind : protozero::pbf_tag_type { scalar = 2, image = 4, histogram = 5 };

// A Summary of one value. A kind is its field's number in Summary.Value. `contents` are a float's bytes or a message.
inline std::string summary_message(std::string_view tag, summary_kind kind, const std::string& contents,
                                   const origin& to) {
  to.require(!tag.empty(), "a tag is empty");
  to.require(valid_utf8_bytes(tag) == tag.size(), "a tag is not UTF-8");  // TensorBoard would fail on the whole file
  std::string value, summary;
  protozero::pbf_writer fields(value);
  fields.add_string(1, tag.data(), tag.size());
  const auto number = static_cast<protozero::pbf_tag_type>(kind);
  kind == summary_kind::scalar ? fields.add_float(number, load_little<float>(contents.data()))
                               : fields.add_message(number, contents);
  protozero::pbf_writer(summary).add_message(1, value);
  return summary;
}

inline std::string image_message(std::int64_t height, std::int64_t width, std::int64_t channels,
                                 const std::string& png) {
  enum : protozero::pbf_tag_type { height_field = 1, width_field = 2, colorspace_field = 3, png_field = 4 };
  std::string message;
  protozero::pbf_writer fields(message);
  fields.add_int64(height_field, height);
  fields.add_int64(width_field, width);
  fields.add_int64(colorspace_field, channels);
  fields.add_bytes(png_field, png);
  return message;
}

// Buckets of equal width, from the least value to the greatest.
template <class T> std::string histogram_message(const T* first, std::size_t count, int buckets, const origin& to) {
  to.require(buckets >= 1 && buckets <= 65536, "a histogram needs 1 to 65,536 buckets");
  double lowest = count == 0 ? 0 : static_cast<double>(*first), highest = lowest, sum = 0, squares = 0;
  for (const T* at = first; at != first + count; ++at) {
    const auto value = static_cast<double>(*at);
    to.require(std::isfinite(value), "a histogram's values must be finite");
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    sum += value;
    squares += value * value;
  }
  const double half_range = highest / 2 - lowest / 2;  // the whole may overflow
  std::vector<double> counts(half_range > 0 ? static_cast<std::size_t>(buckets) : 1), limits;
  for (const T* at = first; at != first + count; ++at) {
    const double fraction = half_range > 0 ? (static_cast<double>(*at) / 2 - lowest / 2) / half_range : 0;
    ++counts[std::min(static_cast<std::size_t>(fraction * buckets), counts.size() - 1)];
  }
  while (limits.size() < counts.size())
    limits.push_back(
        std::lerp(lowest, highest, static_cast<double>(limits.size() + 1) / static_cast<double>(counts.size())));

  enum : protozero::pbf_tag_type {
    min_field = 1,
    max_field,
    num_field,
    sum_field,
    squares_field,
    limits_field,
    counts_field
  };
  std::string message;
  protozero::pbf_writer fields(message);
  fields.add_double(min_field, lowest);
  fields.add_double(max_field, highest);
  fields.add_double(num_field, static_cast<double>(count));
  fields.add_double(sum_field, sum);
  fields.add_double(squares_field, squares);
  fields.add_packed_double(limits_field, limits.begin(), limits.end());
  fields.add_packed_double(counts_field, counts.begin(), counts.end());
  return message;
}

}  // namespace weft::detail
