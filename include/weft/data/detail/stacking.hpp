// Stacks a pipeline's elements along a new first axis.
#pragma once

#include <algorithm>
#include <boost/hana/range.hpp>
#include <boost/hana/unpack.hpp>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/data/detail/item.hpp>
#include <weft/files/detail/loading.hpp>

namespace weft::detail {

template <auto Batch> constexpr auto default_batch_size() {
  static_assert(bound_for<Batch> != no_bound, "weft: batch: pass the size, since the extent has no bound");
  return bound_for<Batch>;
}

// Copies an array to the origin of a larger row-major one.
inline void copy_into_corner(const foreign_array& item, char* to, const size_list& sizes) {
  const size_list strides = foreign_array{item.type, sizes}.row_major_strides();
  const index_t length = item.sizes.back(), count = item.count();
  for (index_t row = 0; row * length < count; ++row) {
    index_t start = 0;
    for (index_t axis = item.rank() - 2, rest = row; axis >= 0; rest /= item.sizes[axis--])
      start += rest % item.sizes[axis] * strides[axis];
    std::copy_n(item.data + row * length * item.type.bytes, length * item.type.bytes, to + start * item.type.bytes);
  }
}

template <auto Batch, class T, auto... E>
auto stack_tensors(mp::mp_identity<tensor<T, E...>>, std::size_t count, const auto& item, bool pads) {
  size_list sizes = as_foreign(item(0)).sizes;
  bool is_ragged = false;
  for (std::size_t i = 1; i < count && !is_static(value_of<shape<E...>>); ++i) {
    const size_list item_sizes = as_foreign(item(i)).sizes;
    is_ragged = is_ragged || item_sizes != sizes;
    if (is_ragged && !pads)
      fail("batch",
           "the elements have the shapes " + to_text(sizes) + " and " + to_text(item_sizes) + "; use padded_batch");
    std::transform(item_sizes.begin(), item_sizes.end(), sizes.begin(), sizes.begin(), max<index_t>);
  }
  size_list stacked{static_cast<index_t>(count)};
  for (const index_t size : sizes) stacked.push_back(size);
  auto result = uninitialized_with<tensor<T, Batch, E...>>(stacked);
  if (is_ragged) std::fill(result.begin(), result.end(), T{});
  const std::size_t item_count = result.size() / count;
  for (std::size_t i = 0; i < count; ++i) {
    T* const to = result.data() + i * item_count;
    is_ragged ? copy_into_corner(as_foreign(item(i)), reinterpret_cast<char*>(to), sizes)
              : void(std::copy_n(private_access::of(item(i)).readable(), item_count, to));
  }
  return result;
}

// item(i) is a reference to element i. What is no number, tensor, tuple or pair goes into a std::vector.
template <auto Batch> auto stack_items(std::size_t count, const auto& item, bool pads) {
  using Item = std::remove_cvref_t<decltype(item(0))>;
  if constexpr (has_parts<Item>) {
    const auto stack_part = [&]<class Position>(Position) {
      return stack_items<Batch>(
          count, [&](std::size_t i) -> auto& { return std::get<Position::value>(item(i)); }, pads);
    };
    return boost::hana::unpack(boost::hana::range_c<std::size_t, 0, std::tuple_size_v<Item>>, [&](auto... positions) {
      return same_kind_as(mp::mp_identity<Item>{}, stack_part(positions)...);
    });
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

}  // namespace weft::detail
