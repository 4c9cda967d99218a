#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include <weft/files/detail/atomic_file.hpp>
#include <weft/files/detail/input_file.hpp>
#include <weft/files/loading.hpp>
#include <weft/io/detail/npy_header.hpp>

namespace weft {
namespace detail {

// The two parts of a .npy file. NumPy has no bfloat16, so that is written as float32.
class npy_contents {
 public:
  explicit npy_contents(foreign_array array) {
    if (array.type.kind == number_kind::brain) {
      widened_.resize(static_cast<std::size_t>(array.count()));
      convert(array, dtype::float32, widened_.data());
      array = {foreign_type_of(dtype::float32), array.sizes, reinterpret_cast<const char*>(widened_.data())};
    }
    header_ = npy_header(array);
    elements_ = {array.first, array.bytes()};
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

}  // namespace detail

namespace io {

// A run-time extent takes the file's size, up to its bound.
template <element T, extent_argument auto... Extents>
auto load_npy(const std::filesystem::path& path, rounding narrowing = rounding::refused) {
  const detail::input_file file(path, "load_npy");
  detail::refuse_pointer_file(file.start(), file.from());
  return detail::parse_npy(file).load<tensor<T, Extents...>>(file.from(), narrowing);
}

template <concrete X> void save_npy(const std::filesystem::path& path, const X& x) {
  const auto& value = detail::in_memory(x);
  const detail::npy_contents contents(detail::as_foreign(value));
  detail::atomic_file file(path, "save_npy");
  file.append(contents.header());
  file.append(contents.elements());
  file.commit();
}

}  // namespace io
}  // namespace weft
