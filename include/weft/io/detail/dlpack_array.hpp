// Converts between DLPack's description of an array and a foreign_array.
#pragma once

#include <dlpack/dlpack.h>

#include <concepts>
#include <cstdint>
#include <utility>
#include <weft/files/detail/loading.hpp>

namespace weft::detail {

// Headers before DLPack 0.8 have no name for bool's code.
static_assert(traits_of(number_kind::ieee_float).dlpack_code == kDLFloat &&
              traits_of(number_kind::bfloat).dlpack_code == kDLBfloat &&
              traits_of(number_kind::signed_integer).dlpack_code == kDLInt &&
              traits_of(number_kind::unsigned_integer).dlpack_code == kDLUInt);

// DLManagedTensor, or DLPack 1's DLManagedTensorVersioned.
template <class Managed>
concept managed_tensor = requires(Managed managed) {
  { managed.dl_tensor } -> std::same_as<DLTensor&>;
  managed.deleter(&managed);
};

inline foreign_array as_foreign(const DLTensor& dl_tensor, const origin& from) {
  const int device_type = dl_tensor.device.device_type;
  from.require(device_type == kDLCPU || device_type == kDLCUDAHost, "the array is not in the host's memory");
  from.require(dl_tensor.ndim >= 0 && dl_tensor.ndim <= max_rank && (dl_tensor.ndim == 0 || dl_tensor.shape != nullptr),
               "the array's rank is not in [0, 12], or it has no shape");
  const number_kind kind = number_kind_with(&number_kind_traits::dlpack_code, int{dl_tensor.dtype.code});
  foreign_array array{.type = {.kind = kind, .bytes = dl_tensor.dtype.bits / 8},
                      .sizes = {dl_tensor.shape, dl_tensor.shape + dl_tensor.ndim}};
  from.require(array.type.is_known() && dl_tensor.dtype.lanes == 1 && dl_tensor.dtype.bits % 8 == 0,
               "the array's element type is not supported");
  require_addressable(array.sizes, from);
  from.require(dl_tensor.data != nullptr || array.count() == 0, "the array's pointer is null");
  if (dl_tensor.data != nullptr) array.data = static_cast<const char*>(dl_tensor.data) + dl_tensor.byte_offset;
  if (dl_tensor.strides != nullptr) array.strides.assign(dl_tensor.strides, dl_tensor.strides + dl_tensor.ndim);
  return array;
}

template <class T> bool can_be_viewed(const foreign_array& array) {
  return array.type == foreign_type_of(dtype_code<T>) && array.is_row_major() &&
         reinterpret_cast<std::uintptr_t>(array.data) % alignof(T) == 0;
}

template <class Managed> bool is_read_only(const Managed& managed) {
  if constexpr (requires { managed.flags; }) return (managed.flags & 1U) != 0;
  return false;
}

// A managed tensor, with the memory that its fields point at. Keeper is the tensor if it was moved in.
template <class Managed, class Keeper> struct exported_array {
  Keeper keeper;
  foreign_array array{};
  Managed managed{};

  Managed* describe(foreign_array elements, bool read_only) {
    array = std::move(elements);
    array.strides = array.row_major_strides();
    const DLDataType type{.code = static_cast<std::uint8_t>(traits_of(array.type.kind).dlpack_code),
                          .bits = static_cast<std::uint8_t>(8 * array.type.bytes),
                          .lanes = 1};
    managed.dl_tensor = {.data = const_cast<char*>(array.data),
                         .device = {kDLCPU, 0},
                         .ndim = array.rank(),
                         .dtype = type,
                         .shape = array.sizes.data(),
                         .strides = array.strides.data(),
                         .byte_offset = 0};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* exported) { delete static_cast<exported_array*>(exported->manager_ctx); };
    if constexpr (requires { managed.flags; }) {
      managed.version = {1, 0};
      managed.flags = read_only ? 1 : 0;
    }
    return &managed;
  }
};

}  // namespace weft::detail
