// The protocol buffers in a TensorFlow checkpoint: tensor_bundle.proto, tensor_slice.proto and
// trackable_object_graph.proto. Each function may throw protozero::exception.
#pragma once

#include <cstdint>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <vector>
#include <weft/files/detail/foreign_array.hpp>
#include <weft/io/detail/safetensors_header.hpp>

namespace weft::detail {

// The fields of one message by their numbers. A number that is absent is 0.
class message_fields {
 public:
  explicit message_fields(std::string_view message) {
    using enum protozero::pbf_wire_type;
    for (protozero::pbf_reader fields(message.data(), message.size()); fields.next();) {
      const protozero::pbf_tag_type field = fields.tag();
      if (fields.wire_type() == length_delimited) {
        const protozero::data_view part = fields.get_view();
        parts_[field].emplace_back(part.data(), part.size());
      } else if (fields.wire_type() == varint || fields.wire_type() == fixed32) {
        numbers_[field] = fields.wire_type() == varint ? fields.get_int64() : fields.get_fixed32();
      } else {
        fields.skip();
      }
    }
  }

  [[nodiscard]] index_t number(unsigned field, index_t absent = 0) const {
    return numbers_.contains(field) ? numbers_.at(field) : absent;
  }
  [[nodiscard]] std::vector<std::string_view> parts(unsigned field) const {
    return parts_.contains(field) ? parts_.at(field) : std::vector<std::string_view>();
  }
  [[nodiscard]] std::string_view part(unsigned field) const {
    return parts_.contains(field) ? parts_.at(field).back() : "";
  }

 private:
  std::map<unsigned, index_t> numbers_;
  std::map<unsigned, std::vector<std::string_view>> parts_;
};

inline foreign_type tensorflow_type(index_t data_type) {
  static const std::map<index_t, std::string_view> names{
      {1, "F32"},   {2, "F64"},  {3, "I32"},  {4, "U8"},   {5, "I16"},  {6, "I8"},       {9, "I64"},     {10, "BOOL"},
      {14, "BF16"}, {17, "U16"}, {19, "F16"}, {22, "U32"}, {23, "U64"}, {24, "F8_E5M2"}, {25, "F8_E4M3"}};
  return names.contains(data_type) ? safetensors_type(names.at(data_type)) : foreign_type{};
}

struct bundle_header {
  index_t shards, least_reader_version;
  bool big_endian;

  explicit bundle_header(const message_fields& fields)
      : shards(fields.number(1)),
        least_reader_version(message_fields(fields.part(3)).number(2)),
        big_endian(fields.number(2) != 0) {}
};

// A part of a partitioned variable.
struct tensor_slice {
  static constexpr index_t whole_axis = -1;

  size_list starts, lengths;

  explicit tensor_slice(const message_fields& fields) {
    for (const std::string_view axis : fields.parts(1)) {
      const message_fields extent(axis);
      starts.push_back(extent.number(1));
      lengths.push_back(extent.number(2, whole_axis));
    }
  }

  // Under which the index lists it. It is in TensorFlow's OrderedCode, and the rank must be below 256.
  [[nodiscard]] std::string key(std::string_view variable) const {
    std::string code(1, '\0');
    for (const char c : variable)
      code += c == '\0' || c == '\xFF' ? std::string{c, static_cast<char>(~c)} : std::string{c};
    code += std::string_view("\0\1", 2);
    code += starts.empty() ? std::string(1, '\0') : std::string{'\1', static_cast<char>(starts.size())};
    for (std::size_t axis = 0; axis < starts.size(); ++axis) code += ordered(starts[axis]) + ordered(lengths[axis]);
    return code;
  }

 private:
  // Big-endian in n bytes, of which the first n bits are flipped.
  static std::string ordered(index_t value) {
    const auto bits = static_cast<std::uint64_t>(value), sign = value < 0 ? ~std::uint64_t{0} : 0;
    const auto count = static_cast<unsigned>(std::bit_width(bits ^ sign)) / 7 + 1;
    std::string code;
    for (unsigned i = count; i-- > 0;) code += static_cast<char>(i < 8 ? bits >> (8 * i) : sign);
    for (unsigned bit = 0; bit < count; ++bit)
      code[bit / 8] = static_cast<char>(static_cast<unsigned char>(code[bit / 8]) ^ (0x80U >> (bit % 8)));
    return code;
  }
};

// A variable, or a slice of one. A partitioned variable has slices, and no place of its own.
struct bundle_entry {
  foreign_array header;
  index_t shard, offset, bytes;
  std::uint32_t checksum;
  std::vector<tensor_slice> slices;

  explicit bundle_entry(const message_fields& fields)
      : header{.type = tensorflow_type(fields.number(1))},
        shard(fields.number(3)),
        offset(fields.number(4)),
        bytes(fields.number(5)),
        checksum(static_cast<std::uint32_t>(fields.number(6))) {
    const std::vector<std::string_view> axes = message_fields(fields.part(2)).parts(2), parts = fields.parts(7);
    for (const std::string_view axis : axes) header.sizes.push_back(message_fields(axis).number(1));
    for (const std::string_view slice : parts) slices.emplace_back(message_fields(slice));
  }
};

// TensorFlow 2 saves a variable under its path among Python's objects. This gives the variable's name for each path.
inline std::map<std::string, std::string> variable_names_in(std::string_view object_graph) {
  std::map<std::string, std::string> names;
  const std::vector<std::string_view> objects = message_fields(object_graph).parts(1);
  for (const std::string_view object : objects) {
    const std::vector<std::string_view> attributes = message_fields(object).parts(2);
    for (const std::string_view attribute : attributes) {
      const message_fields fields(attribute);
      if (fields.part(1) == "VARIABLE_VALUE") names[std::string(fields.part(3))] = fields.part(2);
    }
  }
  return names;
}

}  // namespace weft::detail
