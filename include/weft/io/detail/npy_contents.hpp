// What is written to a .npy file, or to a member of a .npz archive.
#pragma once

#include <string>
#include <string_view>
#include <vector>
#include <weft/io/detail/npy_header.hpp>

namespace weft::detail {

// The header and the elements of a .npy file. NumPy has no bfloat16, so that is written as float32.
class npy_contents {
 public:
  explicit npy_contents(foreign_array array) {
    if (array.type.kind == number_kind::bfloat) {
      widened_.resize(static_cast<std::size_t>(array.count()));
      convert(array, dtype::float32, widened_.data());
      array = {foreign_type_of(dtype::float32), array.sizes, reinterpret_cast<const char*>(widened_.data())};
    }
    header_ = npy_header(array);
    elements_ = {array.data, array.bytes()};
  }

  npy_contents(const npy_contents&) = delete;
  npy_contents& operator=(const npy_contents&) = delete;

  [[nodiscard]] std::string_view header() const { return header_; }
  [[nodiscard]] std::string_view elements() const { return elements_; }

 private:
  std::vector<float> widened_;
  std::string header_;
  std::string_view elements_;
};

}  // namespace weft::detail
