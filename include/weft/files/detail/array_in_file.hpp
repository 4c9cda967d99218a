// An array that a header has described, and whose elements are read only when they are wanted.
#pragma once

#include <weft/files/detail/input_file.hpp>
#include <weft/files/detail/loading.hpp>

namespace weft::detail {

struct array_in_memory {
  foreign_array value;  // all of `memory`, or a slice of it
  memory_block memory;
};

struct array_in_file {
  foreign_array header;  // without elements
  const input_file* file = nullptr;
  std::size_t offset = 0;

  // Its type must be known.
  [[nodiscard]] array_in_memory read() const {
    array_in_memory result{header, allocate(static_cast<index_t>(header.bytes()))};
    file->read_at(offset, result.memory.get(), header.bytes());
    result.value.data = reinterpret_cast<const char*>(result.memory.get());
    return result;
  }

  template <class Tensor> [[nodiscard]] Tensor load(const origin& from, io::rounding narrowing) const {
    expected_array_for<Tensor>(narrowing).require(header, from);
    if (needs_conversion(header, dtype_code<dtype_of<Tensor>>)) return load_as<Tensor>(read().value, from, narrowing);
    auto result = uninitialized_with<Tensor>(header.sizes);
    file->read_at(offset, result.data(), header.bytes());
    return result;
  }
};

}  // namespace weft::detail
