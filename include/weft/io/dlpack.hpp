/// @file
/// Tensors to and from DLPack, without a copy where that is possible.
#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>
#include <weft/io/detail/dlpack_array.hpp>

namespace weft {

/// Lends a tensor or a view to another library. No element is copied.
/// @tparam Managed `DLManagedTensor`, or DLPack 1's `DLManagedTensorVersioned`
/// @param x A temporary tensor is moved into the result. Any other tensor or view must outlast it.
/// @return a managed tensor of the same shape, whose deleter the receiver calls
template <detail::managed_tensor Managed = DLManagedTensor, detail::stored_tensor Tensor>
[[nodiscard]] Managed* to_dlpack(Tensor&& x) {
  using plain = std::remove_cvref_t<Tensor>;
  constexpr bool keeps = detail::owns_elements<plain> && !std::is_lvalue_reference_v<Tensor>;
  if constexpr (!std::is_const_v<std::remove_pointer_t<decltype(x.data())>>)
    detail::private_access::of(x).before_write();
  if constexpr (keeps) {
    std::unique_ptr<detail::exported_array<Managed, plain>> exported(
        new detail::exported_array<Managed, plain>{std::forward<Tensor>(x)});
    exported->describe(detail::as_foreign(exported->keeper), false);
    return &exported.release()->managed;
  } else {
    auto exported = std::make_unique<detail::exported_array<Managed, bool>>();
    exported->describe(detail::as_foreign(x), std::is_const_v<std::remove_pointer_t<decltype(x.data())>>);
    return &exported.release()->managed;
  }
}

/// Takes over another library's array, even if it throws.
/// The tensor shares the array's memory if that is writable, aligned, row-major and of type `T`, unless the tensor is
/// small enough to be held inline. Any other array is copied.
/// @tparam T the element type
/// @tparam Extents the shape. A run-time extent takes the array's size, up to its bound.
/// @param managed Its deleter is called once the memory is no longer needed.
/// @return `tensor<T, Extents...>`
/// @throws weft::error if the pointer is null, the array is not in the host's memory, or its type or shape does not fit
template <element T, extent_argument auto... Extents, detail::managed_tensor Managed>
auto from_dlpack(Managed* managed) {
  using result = tensor<T, Extents...>;
  const detail::origin from{"from_dlpack", {}};
  from.require(managed != nullptr, "the pointer is null");
  const std::shared_ptr<Managed> owner(managed, [](Managed* array) {
    if (array->deleter != nullptr) array->deleter(array);
  });
  if constexpr (requires { managed->version; }) from.require(managed->version.major == 1, "its major version is not 1");
  const detail::foreign_array array = detail::as_foreign(managed->dl_tensor, from);
  if constexpr (std::same_as<detail::owning_store<T, shape_of<result>>, detail::heap_store<T>>) {
    if (detail::can_be_viewed<T>(array) && array.count() > 0 && !detail::is_read_only(*managed)) {
      detail::expected_array_for<result>().require(array, from);
      auto shared = detail::uninitialized_with<result>(array.sizes);
      auto* const first = reinterpret_cast<std::byte*>(const_cast<char*>(array.data));
      detail::private_access::of(shared).store = detail::heap_store<T>(
          detail::owned(new detail::tensor_memory(first, array.count() * detail::index_t{sizeof(T)}, owner)));
      return shared;
    }
  }
  return detail::load_as<result>(array, from);
}

/// Views another library's array. It never copies.
/// @tparam T the element type, which may be const
/// @tparam Extents the shape. A run-time extent takes the array's size, up to its bound.
/// @param dl_tensor Its memory must outlast the view.
/// @return `tensor_view<T, Extents...>`
/// @throws weft::error where `from_dlpack` would, and if the array is of another type, strided or misaligned
template <class T, extent_argument auto... Extents>
  requires element<std::remove_const_t<T>>
auto view_of_dlpack(const DLTensor& dl_tensor) {
  using view = tensor_view<T, Extents...>;
  const detail::origin from{"view_of_dlpack", {}};
  const detail::foreign_array array = detail::as_foreign(dl_tensor, from);
  detail::expected_array_for<view>().require(array, from);
  if (!detail::can_be_viewed<std::remove_const_t<T>>(array))
    from.fail(array.description() + " is of another type, strided or misaligned; from_dlpack would copy it");
  return detail::private_access::view<view>(detail::layout_for<view>(array.sizes),
                                            reinterpret_cast<T*>(const_cast<char*>(array.data)));
}

}  // namespace weft
