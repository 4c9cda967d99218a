// One register of doubles, for routines that compute in double on rows too short for a pack's two.
#pragma once

#include <type_traits>
#include <weft/detail/cpu/load_store.hpp>

namespace weft::detail::cpu_backend {

template <class Arch> struct double_register : simd<double, Arch> {
  using base = simd<double, Arch>;
  using vector = typename base::vector;

  WEFT_DETAIL_INLINE static vector abs(vector x) {
    using word = typename pack<double, Arch>::word;
    return reinterpret_cast<vector>(reinterpret_cast<word>(x) & (~word{} >> 1));
  }

  // Of a comparison's result.
  WEFT_DETAIL_INLINE static bool any(auto mask) { return cpu_backend::any(bits_as<pack<bool, Arch>>(mask)); }

  // sum - a * b, which rounds alike wherever it is used.
  WEFT_DETAIL_INLINE static vector subtract_product(vector sum, vector a, vector b) {
#if defined(__FMA__) && defined(__OPTIMIZE__)
    __asm__("vfnmadd231pd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return base::fma(-a, b, sum);
#endif
  }

  // These touch `count` floats or doubles, from 1 to all lanes. The other lanes are loaded as 0.
  template <class T> WEFT_DETAIL_INLINE static vector load_converted(const T* from, int count) {
    if (count != base::lanes) return cpu_backend::load<Arch, false>(from, count).template to<double>().parts[0];
    typename compiler_vector<T, base::lanes>::type elements;
    __builtin_memcpy(&elements, from, sizeof elements);
    return __builtin_convertvector(elements, vector);
  }

  template <class T> WEFT_DETAIL_INLINE static void store_converted(T* to, vector x, int count) {
    if (count == base::lanes) {
      using stored = typename compiler_vector<T, base::lanes>::type;
      const stored elements = __builtin_convertvector(x, stored);
      __builtin_memcpy(to, &elements, sizeof elements);
    } else {
      pack<double, Arch> wide;
      wide.parts[0] = wide.parts[1] = x;
      cpu_backend::store<false>(to, wide.template to<T>(), count);
    }
  }
};

}  // namespace weft::detail::cpu_backend
