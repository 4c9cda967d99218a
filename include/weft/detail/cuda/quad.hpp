// A thread works on four neighbouring elements at a time, so that it moves floats 16 bytes at once.
#pragma once

#include <cstdint>
#include <weft/detail/cuda/lane.hpp>
#include <weft/detail/plan/tables.hpp>

namespace weft::detail::cuda_backend {

using plan::movement;

inline constexpr int quad_lanes = 4;

// Width is 1 for a value that a whole row shares.
template <class T, int Width> struct lanes {
  lane<T> items[Width];

  WEFT_DETAIL_DEVICE lane<T> operator[](int i) const { return items[Width == 1 ? 0 : i]; }

  WEFT_DETAIL_DEVICE void fill(lane<T> value) {
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < Width; ++i) items[i] = value;
  }
};

template <class T> struct __attribute__((aligned(sizeof(T) > 4 ? 16 : quad_lanes * sizeof(T)), may_alias)) stored_quad {
  T items[quad_lanes];

  WEFT_DETAIL_DEVICE static bool starts_at(const T* first) {
    return reinterpret_cast<std::uintptr_t>(first) % alignof(stored_quad) == 0;
  }
};

template <class T> WEFT_DETAIL_DEVICE void load_whole(lanes<T, quad_lanes>& to, const void* from) {
  const stored_quad<T> all = *static_cast<const stored_quad<T>*>(from);
  WEFT_DETAIL_UNROLL
  for (int i = 0; i < quad_lanes; ++i) to.items[i] = all.items[i];
}

template <class T, int Width> WEFT_DETAIL_DEVICE void store_whole(void* to, const lanes<T, Width>& from) {
  *static_cast<stored_quad<T>*>(to) = {{from[0].value, from[1].value, from[2].value, from[3].value}};
}

// Lanes from `count` on get zeros, and touch no memory.
template <movement Move, class T, int Width>
WEFT_DETAIL_DEVICE void load(lanes<T, Width>& to, const T* from, index_t stride, int count) {
  if constexpr (Width == 1 || Move == movement::fixed) {
    to.fill(*from);
  } else {
    if (Move == movement::contiguous && count == quad_lanes && stored_quad<T>::starts_at(from))
      return load_whole(to, from);
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < Width; ++i) to.items[i] = i < count ? from[i * stride] : T{};
  }
}

template <movement Move, class T, int Width>
WEFT_DETAIL_DEVICE void store(T* to, const lanes<T, Width>& from, index_t stride, int count) {
  if constexpr (Move == movement::fixed) {
    *to = from[0].value;
  } else {
    if (Move == movement::contiguous && count == quad_lanes && stored_quad<T>::starts_at(to))
      return store_whole(to, from);
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < quad_lanes; ++i) {
      if (i < count) to[i * stride] = from[i].value;
    }
  }
}

}  // namespace weft::detail::cuda_backend
