// A thread's registers for one value of the kernel IR, and their loads and stores. A thread works on a vector of four
// neighbouring elements at a time, so that it moves floats 16 bytes at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <weft/detail/cuda/scalar_pack.hpp>
#include <weft/detail/plan/tables.hpp>

namespace weft::detail::cuda_backend {

using plan::movement;

inline constexpr int vector_width = 4;

// Width is vector_width, or 1 for a value that a whole row shares.
template <class T, int Width> struct fragment {
  scalar_pack<T> items[Width];

  WEFT_DETAIL_DEVICE scalar_pack<T> operator[](int i) const { return items[Width == 1 ? 0 : i]; }

  WEFT_DETAIL_DEVICE void fill(scalar_pack<T> value) {
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < Width; ++i) items[i] = value;
  }

  template <class To> [[nodiscard]] WEFT_DETAIL_DEVICE fragment<To, Width> to() const {
    fragment<To, Width> converted;
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < Width; ++i) converted.items[i] = items[i].template to<To>();
    return converted;
  }
};

// A vector in memory, which one instruction moves.
template <class T>
struct __attribute__((aligned(sizeof(T) > 4 ? 16 : vector_width * sizeof(T)), may_alias)) aligned_vector {
  T items[vector_width];

  WEFT_DETAIL_DEVICE static bool starts_at(const T* first) {
    return reinterpret_cast<std::uintptr_t>(first) % alignof(aligned_vector) == 0;
  }
};

template <class T> WEFT_DETAIL_DEVICE void load_vector(fragment<T, vector_width>& to, const void* from) {
  const aligned_vector<T> loaded = *static_cast<const aligned_vector<T>*>(from);
  WEFT_DETAIL_UNROLL
  for (int i = 0; i < vector_width; ++i) to.items[i] = loaded.items[i];
}

template <class T, int Width> WEFT_DETAIL_DEVICE void store_vector(void* to, const fragment<T, Width>& from) {
  *static_cast<aligned_vector<T>*>(to) = {{from[0].value, from[1].value, from[2].value, from[3].value}};
}

// nvcc splits a plain store of a vector into four whenever it loses track of the alignment, as it does in a row's loop.
template <class T, int Width> WEFT_DETAIL_DEVICE void store_global_vector(T* to, const fragment<T, Width>& from) {
#ifdef __CUDA_ARCH__
  const auto bits = [&](int i) { return static_cast<typename scalar_pack<T>::word>(to_bits(from[i].value)); };
  const std::size_t address = __cvta_generic_to_global(to);
  if constexpr (sizeof(T) == 8) {
    asm volatile("st.global.v2.b64 [%0], {%1, %2};" ::"l"(address), "l"(bits(0)), "l"(bits(1)) : "memory");
    asm volatile("st.global.v2.b64 [%0 + 16], {%1, %2};" ::"l"(address), "l"(bits(2)), "l"(bits(3)) : "memory");
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(bits(0)), "r"(bits(1)), "r"(bits(2)),
                 "r"(bits(3))
                 : "memory");
  } else if constexpr (sizeof(T) == 2) {
    asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(address), "r"(bits(0) | bits(1) << 16U),
                 "r"(bits(2) | bits(3) << 16U)
                 : "memory");
  } else {
    asm volatile("st.global.b32 [%0], %1;" ::"l"(address),
                 "r"(bits(0) | bits(1) << 8U | bits(2) << 16U | bits(3) << 24U)
                 : "memory");
  }
#else
  store_vector(to, from);
#endif
}

// Elements from `count` on get zeros, and touch no memory.
template <movement Move, class T, int Width>
WEFT_DETAIL_DEVICE void load(fragment<T, Width>& to, const T* from, index_t stride, int count) {
  if constexpr (Width == 1 || Move == movement::fixed) {
    to.fill(*from);
  } else {
    if (Move == movement::contiguous && count == vector_width && aligned_vector<T>::starts_at(from))
      return load_vector(to, from);
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < Width; ++i) to.items[i] = i < count ? from[i * stride] : T{};
  }
}

// To global memory.
template <movement Move, class T, int Width>
WEFT_DETAIL_DEVICE void store(T* to, const fragment<T, Width>& from, index_t stride, int count) {
  if constexpr (Move == movement::fixed) {
    *to = from[0].value;
  } else {
    if (Move == movement::contiguous && count == vector_width && aligned_vector<T>::starts_at(to))
      return store_global_vector(to, from);
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < vector_width; ++i) {
      if (i < count) to[i * stride] = from[i].value;
    }
  }
}

}  // namespace weft::detail::cuda_backend
