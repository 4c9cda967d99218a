// Between foreign arrays and tensors.
#pragma once

#include <string>
#include <weft/files/detail/conversion.hpp>
#include <weft/runtime/lazy.hpp>

namespace weft {
namespace io {

// Whether reals may be loaded into a narrower type.
enum class rounding : bool { refused, allowed };
inline constexpr rounding rounded = rounding::allowed;

}  // namespace io

namespace detail {

template <auto... Extents>
concept static_extents = is_static(value_of<shape<Extents...>>);

template <auto Extent> inline constexpr index_t bound_for = bound_of(value_of<shape<Extent>>.axes[0]);

// What the program has declared.
struct wanted_array {
  dtype type;
  const shape_value* shape;
  io::rounding rounding = io::rounding::refused;

  // Why an array cannot be one of these, or nothing. Its elements are looked at only once it has some.
  [[nodiscard]] std::string problem(const foreign_array& array) const {
    std::string cause = shape_problem(array.sizes);
    if (cause.empty()) cause = type_problem(array.type, type, rounding == io::rounded);
    if (cause.empty() && array.first != nullptr) cause = range_problem(array, type);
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
      const extent& own = shape->axes[axis];
      if (is_static(own) ? sizes[axis] != bound_of(own) : sizes[axis] % unnamed(own).factor != 0)
        return "the shapes differ";
      if (sizes[axis] > bound_of(own)) return to_text(own) + " is at most " + std::to_string(bound_of(own));
    }
    return {};
  }
};

template <class Tensor> wanted_array wanted_as(io::rounding rounding = io::rounding::refused) {
  return {dtype_code<dtype_of<Tensor>>, &value_of<shape_of<Tensor>>, rounding};
}

template <class Tensor> auto layout_for(const size_list& sizes) {
  return layout<shape_of<Tensor>>::from_axes([&](int axis) { return sizes[axis]; });
}

template <class Tensor> Tensor uninitialized_with(const size_list& sizes) {
  return inside::uninitialized<Tensor>(layout_for<Tensor>(sizes));
}

template <class Tensor>
Tensor load_as(const foreign_array& array, const origin& from, io::rounding rounding = io::rounding::refused) {
  wanted_as<Tensor>(rounding).require(array, from);
  auto result = uninitialized_with<Tensor>(array.sizes);
  convert(array, dtype_code<dtype_of<Tensor>>, result.data());
  return result;
}

template <any_array Tensor> foreign_array as_foreign(const Tensor& t) {
  foreign_array result{
      foreign_type_of(dtype_code<dtype_of<Tensor>>), {}, reinterpret_cast<const char*>(inside::of(t).readable())};
  for (int axis = 0; axis < Tensor::rank; ++axis) result.sizes.push_back(inside::of(t).sizes[axis]);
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

}  // namespace detail
}  // namespace weft
