// The wire format of tf.train.Example: { 1: { repeated 1: { 1: name, 2: { 1: bytes | 2: floats | 3: int64s } } } },
// where each list is { repeated 1: value }.
#pragma once

#include <cstdint>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>
#include <variant>
#include <vector>
#include <weft/files/detail/origin.hpp>

namespace weft::detail {

// An alternative's index is its field's number in the message Feature.
using feature = std::variant<std::monostate, std::vector<std::string>, std::vector<float>, std::vector<std::int64_t>>;
using feature_map = std::map<std::string, feature, std::less<>>;

// visit(number, bytes) for the fields that are messages or strings. Others are unknown ones, and are skipped.
template <class Visit> void for_each_part(protozero::data_view message, Visit visit) {
  for (protozero::pbf_reader fields(message); fields.next();) {
    const protozero::pbf_tag_type number = fields.tag();
    fields.wire_type() == protozero::pbf_wire_type::length_delimited ? visit(number, fields.get_view()) : fields.skip();
  }
}

// Numbers may be packed or not.
template <class T> void parse_list(protozero::data_view message, feature& into) {
  using enum protozero::pbf_wire_type;
  auto& list =
      std::holds_alternative<std::vector<T>>(into) ? std::get<std::vector<T>>(into) : into.emplace<std::vector<T>>();
  for (protozero::pbf_reader fields(message); fields.next(1);) {
    if constexpr (std::is_same_v<T, std::string>) {
      fields.wire_type() == length_delimited ? list.push_back(fields.get_string()) : fields.skip();
    } else if (fields.wire_type() == length_delimited) {
      if constexpr (std::is_same_v<T, float>) {
        for (const T value : fields.get_packed_float()) list.push_back(value);
      } else {
        for (const T value : fields.get_packed_int64()) list.push_back(value);
      }
    } else if constexpr (std::is_same_v<T, float>) {
      fields.wire_type() == fixed32 ? list.push_back(fields.get_float()) : fields.skip();
    } else {
      fields.wire_type() == varint ? list.push_back(fields.get_int64()) : fields.skip();
    }
  }
}

inline void parse_feature(protozero::data_view entry, feature_map& into) {
  std::string name;
  feature values;
  for_each_part(entry, [&](protozero::pbf_tag_type number, protozero::data_view part) {
    if (number == 1) name = part.to_string();
    if (number != 2) return;
    for_each_part(part, [&](protozero::pbf_tag_type kind, protozero::data_view list) {
      if (kind == 1) parse_list<std::string>(list, values);
      if (kind == 2) parse_list<float>(list, values);
      if (kind == 3) parse_list<std::int64_t>(list, values);
    });
  });
  into[std::move(name)] = std::move(values);
}

inline feature_map parse_features(std::string_view bytes, const origin& from) try {
  feature_map features;
  for_each_part({bytes.data(), bytes.size()}, [&](protozero::pbf_tag_type number, protozero::data_view all) {
    if (number != 1) return;
    for_each_part(all, [&](protozero::pbf_tag_type field, protozero::data_view entry) {
      if (field == 1) parse_feature(entry, features);
    });
  });
  return features;
} catch (const protozero::exception& problem) {
  from.fail(std::string("it is not a tf.train.Example: ") + problem.what());
}

// protozero's nested writers leave an empty message out, and an empty list must keep its kind.
inline std::string as_field(std::size_t number, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(static_cast<protozero::pbf_tag_type>(number), bytes);
  return message;
}

inline std::string serialize_features(const feature_map& features) {
  std::string entries;
  for (const auto& [name, values] : features) {
    std::string list;
    protozero::pbf_writer fields(list);
    if (const auto* texts = std::get_if<std::vector<std::string>>(&values)) {
      for (const std::string& text : *texts) fields.add_bytes(1, text);
    }
    if (const auto* reals = std::get_if<std::vector<float>>(&values))
      fields.add_packed_float(1, reals->begin(), reals->end());
    if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&values))
      fields.add_packed_int64(1, integers->begin(), integers->end());
    entries += as_field(1, as_field(1, name) + as_field(2, values.index() == 0 ? "" : as_field(values.index(), list)));
  }
  return as_field(1, entries);
}

}  // namespace weft::detail
