// Loads foreign arrays into tensors, and describes tensors as foreign arrays.
#pragma once

#include <string>
#include <weft/files/detail/conversion.hpp>
#include <weft/files/rounding.hpp>
#include <weft/runtime/lazy.hpp>

namespace weft::detail {

template <auto... Extents>
concept static_extents = is_static(value_of<shape<Extents...>>);

template <auto Extent> inline constexpr index_t bound_for = bound_of(value_of<shape<Extent>>.axes[0]);

// The type and shape that the program has declared for an array from a file.
struct expected_array {
  dtype type;
  const shape_value* shape;
  io::rounding rounding = io::rounding::refused;

  // Why the array does not fit, or an empty string. Its elements are checked only if it has been read.
  [[nodiscard]] std::string problem(const foreign_array& array) const {
    std::string cause = shape_problem(array.sizes);
    if (cause.empty()) cause = type_problem(array.type, type, rounding == io::rounded);
    if (cause.empty() && array.data != nullptr) cause = range_problem(array, type);
    if (cause.empty()) return {};
    return "is " + array.description() + ", and " + name_of(type) + to_text(*shape) + " is wanted: " + cause;
  }

  void require(const foreign_array& array, const origin& from) const {
    if (const std::string cause = problem(array); !cause.empty()) from.fail("it " + cause);
  }

 private:
  [[nodiscard]] std::string shape_problem(const size_list& sizes) const {
    if (length_of(sizes) != shape->rank) return "the ranks differ";
    for (int axis = 0; axis < shape->rank; ++axis) {
      const extent& declared = shape->axes[axis];
      if (is_static(declared) ? sizes[axis] != bound_of(declared) : sizes[axis] % unnamed(declared).factor != 0)
        return "the shapes differ";
      if (sizes[axis] > bound_of(declared))
        return to_text(declared) + " is at most " + std::to_string(bound_of(declared));
    }
    return {};
  }
};

template <class Tensor> expected_array expected_array_for(io::rounding rounding = io::rounding::refused) {
  return {.type = dtype_code<dtype_of<Tensor>>, .shape = &value_of<shape_of<Tensor>>, .rounding = rounding};
}

template <class Tensor> auto layout_for(const size_list& sizes) {
  return layout<shape_of<Tensor>>::from_axes([&](int axis) { return sizes[axis]; });
}

template <class Tensor> Tensor uninitialized_with(const size_list& sizes) {
  return private_access::uninitialized<Tensor>(layout_for<Tensor>(sizes));
}

template <class Tensor>
Tensor load_as(const foreign_array& array, const origin& from, io::rounding rounding = io::rounding::refused) {
  expected_array_for<Tensor>(rounding).require(array, from);
  auto result = uninitialized_with<Tensor>(array.sizes);
  convert(array, dtype_code<dtype_of<Tensor>>, result.data());
  return result;
}

template <any_array Tensor> foreign_array as_foreign(const Tensor& array) {
  foreign_array result{.type = foreign_type_of(dtype_code<dtype_of<Tensor>>),
                       .data = reinterpret_cast<const char*>(private_access::of(array).readable())};
  for (int axis = 0; axis < Tensor::rank; ++axis) result.sizes.push_back(private_access::of(array).sizes[axis]);
  return result;
}

// A tensor or view itself, or the value of an expression.
template <concrete X> decltype(auto) in_memory(const X& x) {
  if constexpr (stored_tensor<X>) {
    return x;
  } else {
    return weft::eval(x);
  }
}

}  // namespace weft::detail
