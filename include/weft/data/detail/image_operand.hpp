// What the functions on single images share.
#pragma once

#include <concepts>
#include <weft/files/detail/loading.hpp>

namespace weft::detail {

// [height, width, channels]
template <class X>
concept image_operand = concrete<X> && shape_of<X>::rank == 3;

template <class T, class X, auto Height, auto Width>
auto uninitialized_image(const X& like, index_t height, index_t width) {
  constexpr auto channels = axis_of<shape_of<X>, 2>();
  return uninitialized_with<tensor<T, Height, Width, channels>>({height, width, like.extent(2)});
}

}  // namespace weft::detail
