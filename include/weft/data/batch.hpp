// Stacks a pipeline's elements along a new first axis.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>
#include <weft/data/detail/item.hpp>
#include <weft/files/loading.hpp>

namespace weft {
namespace data {

// What becomes of a last batch that is short.
enum class remainder : bool { kept, dropped };
inline constexpr remainder drop_remainder = remainder::dropped;

}  // namespace data

namespace detail {

// Into the first corner of a larger array.
inline void copy_into_corner(const foreign_array& item, char* to, const size_list& sizes) {
  const size_list strides = foreign_array{item.type, sizes}.row_major_strides();
  const index_t length = item.sizes.back(), count = item.count();
  for (index_t row = 0; row * length < count; ++row) {
    index_t start = 0;
    for (index_t axis = item.rank() - 2, rest = row; axis >= 0; rest /= item.sizes[axis--])
      start += rest % item.sizes[axis] * strides[axis];
    std::copy_n(item.first + row * length * item.type.bytes, length * item.type.bytes, to + start * item.type.bytes);
  }
}

template <auto Batch, class T, auto... E>
auto stack_tensors(mp::mp_identity<tensor<T, E...>>, std::size_t count, const auto& item, bool pads) {
  size_list sizes = as_foreign(item(0)).sizes;
  bool is_ragged = false;
  for (std::size_t i = 1; i < count && !is_static(value_of<shape<E...>>); ++i) {
    const size_list own = as_foreign(item(i)).sizes;
    is_ragged = is_ragged || own != sizes;
    if (is_ragged && !pads)
      fail("batch", "the elements have the shapes " + to_text(sizes) + " and " + to_text(own) + "; use padded_batch");
    std::transform(own.begin(), own.end(), sizes.begin(), sizes.begin(), max<index_t>);
  }
  size_list stacked{static_cast<index_t>(count)};
  for (const index_t size : sizes) stacked.push_back(size);
  auto result = uninitialized_with<tensor<T, Batch, E...>>(stacked);
  if (is_ragged) std::fill(result.begin(), result.end(), T{});
  const std::size_t each = result.size() / count;
  for (std::size_t i = 0; i < count; ++i) {
    T* const to = result.data() + i * each;
    is_ragged ? copy_into_corner(as_foreign(item(i)), reinterpret_cast<char*>(to), sizes)
              : void(std::copy_n(inside::of(item(i)).readable(), each, to));
  }
  return result;
}

// item(i) is a reference to element i. What is no number, tensor, tuple or pair goes into a std::vector.
template <auto Batch> auto stack_items(std::size_t count, const auto& item, bool pads) {
  using Item = std::remove_cvref_t<decltype(item(0))>;
  if constexpr (has_parts<Item>) {
    const auto stack_part = [&]<std::size_t I>(mp::mp_size_t<I>) {
      return stack_items<Batch>(count, [&](std::size_t i) -> auto& { return std::get<I>(item(i)); }, pads);
    };
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return same_kind_as(mp::mp_identity<Item>{}, stack_part(mp::mp_size_t<I>{})...);
    }(std::make_index_sequence<std::tuple_size_v<Item>>{});
  } else if constexpr (stored_tensor<Item>) {
    return stack_tensors<Batch>(mp::mp_identity<Item>{}, count, item, pads);
  } else if constexpr (element<Item>) {
    auto result = uninitialized_with<tensor<Item, Batch>>({static_cast<index_t>(count)});
    for (std::size_t i = 0; i < count; ++i) result.data()[i] = item(i);
    return result;
  } else {
    std::vector<Item> result;
    result.reserve(count);
    for (std::size_t i = 0; i < count; ++i) result.push_back(std::move(item(i)));
    return result;
  }
}

}  // namespace detail
}  // namespace weft
