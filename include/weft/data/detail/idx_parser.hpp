// An IDX file: two zeros, a type, a rank, the sizes and the elements, all big-endian.
#pragma once

#include <cstdint>
#include <weft/files/detail/loading.hpp>
#include <weft/files/detail/zlib_stream.hpp>

namespace weft::detail {

inline foreign_type idx_type(char code) {
  switch (code) {
    case 0x08:
      return {.kind = number_kind::unsigned_integer, .bytes = 1};
    case 0x09:
      return {.kind = number_kind::signed_integer, .bytes = 1};
    case 0x0B:
      return {.kind = number_kind::signed_integer, .bytes = 2, .big_endian = true};
    case 0x0C:
      return {.kind = number_kind::signed_integer, .bytes = 4, .big_endian = true};
    case 0x0D:
      return {.kind = number_kind::ieee_float, .bytes = 4, .big_endian = true};
    case 0x0E:
      return {.kind = number_kind::ieee_float, .bytes = 8, .big_endian = true};
    default:
      return {};
  }
}

inline foreign_array read_idx_header(byte_stream& stream, const origin& from) {
  char word[4];
  stream.read_all(word, sizeof word, "its header");
  const foreign_type type = idx_type(word[2]);
  from.require(word[0] == 0 && word[1] == 0 && type.is_known(), "it is not an IDX file");
  foreign_array array{.type = type, .sizes = size_list(static_cast<unsigned char>(word[3]))};
  for (index_t& size : array.sizes) {
    stream.read_all(word, sizeof word, "its header");
    size = load_big<std::uint32_t>(word);
  }
  require_addressable(array.sizes, from);
  if (array.bytes() > stream.max_remaining()) from.fail("it is cut short, and cannot hold " + array.description());
  return array;
}

template <class Tensor> Tensor parse_idx(const input_file& file, io::rounding narrowing) {
  const origin& from = file.from();
  reject_lfs_pointer(file.start(), from);
  byte_stream stream(file, compression_of(file.start()));
  foreign_array array = read_idx_header(stream, from);
  expected_array_for<Tensor>(narrowing).require(array, from);
  const memory_block elements = allocate(static_cast<index_t>(array.bytes()));
  stream.read_all(elements.get(), array.bytes(), "its elements");
  stream.require_end();
  array.data = reinterpret_cast<const char*>(elements.get());
  return load_as<Tensor>(array, from, narrowing);
}

}  // namespace weft::detail
