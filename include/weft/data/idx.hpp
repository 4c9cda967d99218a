// IDX, the format of MNIST: two zeros, a type, a rank, the sizes and the elements, all big-endian.
#pragma once

#include <filesystem>
#include <string>
#include <weft/files/compression.hpp>
#include <weft/files/detail/input_file.hpp>
#include <weft/files/loading.hpp>

namespace weft {
namespace detail {

inline foreign_array read_idx_header(byte_stream& stream, const origin& from) {
  char word[4];
  stream.read_all(word, sizeof word, "its header");
  using enum number_kind;
  constexpr foreign_type types[] = {{natural, 1},    {integer, 1},   {}, {integer, 2, true}, {integer, 4, true},
                                    {real, 4, true}, {real, 8, true}};
  const unsigned code = static_cast<unsigned char>(word[2]) - 8U;
  from.require(word[0] == 0 && word[1] == 0 && code < std::size(types) && types[code].is_known(),
               "it is not an IDX file");
  foreign_array array{types[code], size_list(static_cast<unsigned char>(word[3]))};
  for (index_t& size : array.sizes) {
    stream.read_all(word, sizeof word, "its header");
    size = load_big<std::uint32_t>(word);
  }
  require_addressable(array.sizes, from);
  if (array.bytes() > stream.most_left()) from.fail("it is cut short, and cannot hold " + array.description());
  return array;
}

template <class Tensor> Tensor parse_idx(const input_file& file, io::rounding narrowing) {
  const origin& from = file.from();
  refuse_pointer_file(file.start(), from);
  byte_stream stream(file, compression_of(file.start()));
  foreign_array array = read_idx_header(stream, from);
  wanted_as<Tensor>(narrowing).require(array, from);
  const memory_block elements = allocate(static_cast<index_t>(array.bytes()));
  stream.read_all(elements.get(), array.bytes(), "its elements");
  stream.require_end();
  array.first = reinterpret_cast<const char*>(elements.get());
  return load_as<Tensor>(array, from, narrowing);
}

}  // namespace detail

namespace data {

// The file may be gzipped, and the path may then lack its ".gz".
template <element T, extent_argument auto... Extents>
auto load_idx(const std::filesystem::path& path, io::rounding narrowing = io::rounding::refused) {
  const std::filesystem::path zipped = path.native() + ".gz";
  std::error_code ignored;
  const bool is_zipped = !std::filesystem::exists(path, ignored) && std::filesystem::exists(zipped, ignored);
  const detail::input_file file(is_zipped ? zipped : path, "load_idx");
  return detail::parse_idx<tensor<T, Extents...>>(file, narrowing);
}

}  // namespace data
}  // namespace weft
