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

// A Summary of one value. `contents` are a float's bytes or a message.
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
  std::string message;
  protozero::pbf_writer fields(message);
  fields.add_int64(1, height);
  fields.add_int64(2, width);
  fields.add_int64(3, channels);
  fields.add_bytes(4, png);
  return message;
}

// Buckets of equal width, from the least value to the greatest.
template <class T> std::string histogram_message(const T* first, std::size_t count, int buckets, const origin& to) {
  to.require(buckets >= 1 && buckets <= 65536, "a histogram needs 1 to 65,536 buckets");
  double least = count == 0 ? 0 : static_cast<double>(*first), most = least, sum = 0, squares = 0;
  for (const T* own = first; own != first + count; ++own) {
    const auto value = static_cast<double>(*own);
    to.require(std::isfinite(value), "a histogram's values must be finite");
    least = std::min(least, value);
    most = std::max(most, value);
    sum += value;
    squares += value * value;
  }
  const double half_range = most / 2 - least / 2;  // the whole may overflow
  std::vector<double> counts(half_range > 0 ? static_cast<std::size_t>(buckets) : 1), limits;
  for (const T* own = first; own != first + count; ++own) {
    const double share = half_range > 0 ? (static_cast<double>(*own) / 2 - least / 2) / half_range : 0;
    ++counts[std::min(static_cast<std::size_t>(share * buckets), counts.size() - 1)];
  }
  while (limits.size() < counts.size())
    limits.push_back(
        std::lerp(least, most, static_cast<double>(limits.size() + 1) / static_cast<double>(counts.size())));

  std::string message;
  protozero::pbf_writer fields(message);
  for (protozero::pbf_tag_type number = 1; const double value : {least, most, static_cast<double>(count), sum, squares})
    fields.add_double(number++, value);
  fields.add_packed_double(6, limits.begin(), limits.end());
  fields.add_packed_double(7, counts.begin(), counts.end());
  return message;
}

}  // namespace weft::detail
