#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <weft/files/loading.hpp>

namespace weft {
namespace detail {

// In the order of number_kind. Headers before DLPack 0.8 have no name for the last.
inline constexpr std::uint8_t dlpack_codes[] = {kDLFloat, kDLBfloat, kDLInt, kDLUInt, 6};

// DLManagedTensor, or DLPack 1's DLManagedTensorVersioned.
template <class M>
concept managed_tensor = requires(M m) {
  { m.dl_tensor } -> std::same_as<DLTensor&>;
  m.deleter(&m);
};

inline foreign_array as_foreign(const DLTensor& given, const origin& from) {
  const int place = given.device.device_type;
  from.require(place == kDLCPU || place == kDLCUDAHost, "the array is not in the host's memory");
  from.require(given.ndim >= 0 && given.ndim <= max_rank && (given.ndim == 0 || given.shape != nullptr),
               "the array's rank is not in [0, 12], or it has no shape");
  const auto kind = std::find(std::begin(dlpack_codes), std::end(dlpack_codes), given.dtype.code) - dlpack_codes;
  foreign_array array{{static_cast<number_kind>(kind), given.dtype.bits / 8}, {given.shape, given.shape + given.ndim}};
  from.require(array.type.is_known() && given.dtype.lanes == 1 && given.dtype.bits % 8 == 0,
               "the array's element type is not supported");
  require_addressable(array.sizes, from);
  from.require(given.data != nullptr || array.count() == 0, "the array's pointer is null");
  if (given.data != nullptr) array.first = static_cast<const char*>(given.data) + given.byte_offset;
  if (given.strides != nullptr) array.strides.assign(given.strides, given.strides + given.ndim);
  return array;
}

template <class T> bool can_be_viewed(const foreign_array& array) {
  return array.type == foreign_type_of(dtype_code<T>) && array.is_row_major() &&
         reinterpret_cast<std::uintptr_t>(array.first) % alignof(T) == 0;
}

template <class Managed> bool is_read_only(const Managed& managed) {
  if constexpr (requires { managed.flags; }) return (managed.flags & 1U) != 0;
  return false;
}

template <class Managed, class Keeper> struct exported_array {
  Keeper keeper;
  foreign_array array{};
  Managed managed{};

  Managed* describe(foreign_array elements, bool read_only) {
    array = std::move(elements);
    array.strides = array.row_major_strides();
    const DLDataType type{dlpack_codes[static_cast<int>(array.type.kind)],
                          static_cast<std::uint8_t>(8 * array.type.bytes), 1};
    managed.dl_tensor = {
        const_cast<char*>(array.first), {kDLCPU, 0}, array.rank(), type, array.sizes.data(), array.strides.data(), 0};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { delete static_cast<exported_array*>(self->manager_ctx); };
    if constexpr (requires { managed.flags; }) {
      managed.version = {1, 0};
      managed.flags = read_only ? 1 : 0;
    }
    return &managed;
  }
};

}  // namespace detail

// No element is copied. A temporary tensor is moved into the result; any other tensor or view must outlast it. Who
// takes the result calls its deleter.
template <detail::managed_tensor Managed = DLManagedTensor, detail::stored_tensor Tensor>
[[nodiscard]] Managed* to_dlpack(Tensor&& t) {
  using plain = std::remove_cvref_t<Tensor>;
  constexpr bool keeps = detail::owns_elements<plain> && !std::is_lvalue_reference_v<Tensor>;
  if constexpr (!std::is_const_v<std::remove_pointer_t<decltype(t.data())>>) detail::inside::of(t).before_write();
  if constexpr (keeps) {
    std::unique_ptr<detail::exported_array<Managed, plain>> own(
        new detail::exported_array<Managed, plain>{std::forward<Tensor>(t)});
    own->describe(detail::as_foreign(own->keeper), false);
    return &own.release()->managed;
  } else {
    auto own = std::make_unique<detail::exported_array<Managed, bool>>();
    own->describe(detail::as_foreign(t), std::is_const_v<std::remove_pointer_t<decltype(t.data())>>);
    return &own.release()->managed;
  }
}

// Takes the array over, even if it throws. The tensor shares its memory if that is writable, row-major and of type T,
// and the tensor is not one that is held inline. Anything else is copied.
template <element T, extent_argument auto... Extents, detail::managed_tensor Managed> auto from_dlpack(Managed* given) {
  using result = tensor<T, Extents...>;
  const detail::origin from{"from_dlpack", {}};
  from.require(given != nullptr, "the pointer is null");
  const std::shared_ptr<Managed> owner(given, [](Managed* own) {
    if (own->deleter != nullptr) own->deleter(own);
  });
  if constexpr (requires { given->version; }) from.require(given->version.major == 1, "its major version is not 1");
  const detail::foreign_array array = detail::as_foreign(given->dl_tensor, from);
  if constexpr (std::same_as<detail::owning_store<T, shape_of<result>>, detail::heap_store<T>>) {
    if (detail::can_be_viewed<T>(array) && array.count() > 0 && !detail::is_read_only(*given)) {
      detail::wanted_as<result>().require(array, from);
      auto shared = detail::uninitialized_with<result>(array.sizes);
      auto* const first = reinterpret_cast<std::byte*>(const_cast<char*>(array.first));
      detail::inside::of(shared).store = detail::heap_store<T>(
          detail::owned(new detail::tensor_memory(first, array.count() * detail::index_t{sizeof(T)}, owner)));
      return shared;
    }
  }
  return detail::load_as<result>(array, from);
}

// A tensor_view, which never copies and so may throw where from_dlpack would not. T may be const.
template <class T, extent_argument auto... Extents>
  requires element<std::remove_const_t<T>>
auto view_of_dlpack(const DLTensor& given) {
  using view = tensor_view<T, Extents...>;
  const detail::origin from{"view_of_dlpack", {}};
  const detail::foreign_array array = detail::as_foreign(given, from);
  detail::wanted_as<view>().require(array, from);
  if (!detail::can_be_viewed<std::remove_const_t<T>>(array))
    from.fail(array.description() + " is of another type, strided or misaligned; from_dlpack would copy it");
  return detail::inside::view<view>(detail::layout_for<view>(array.sizes),
                                    reinterpret_cast<T*>(const_cast<char*>(array.first)));
}

}  // namespace weft
