// The arrays that a routine's `run` takes, from a launch. See graph/detail/routine.hpp.
#pragma once

#include <weft/detail/kernel/launch.hpp>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail::kernel {

template <class Parameter> struct routine_argument;

template <class T> struct routine_argument<T*> {
  static T* at(const launch& l, int access) { return reinterpret_cast<T*>(l.base(access)) + l.origins[access]; }
};

template <class T> struct routine_argument<strided_array<T>> {
  static strided_array<T> at(const launch& l, int access) {
    strided_array<T> array{.data = routine_argument<const T*>::at(l, access), .strides = {}};
    for (int axis = 0; axis < strided_rank; ++axis) array.strides[axis] = l.named_sizes().operand_strides(access)[axis];
    return array;
  }
};

template <class T> struct routine_argument<routine_results<T>> {
  static routine_results<T> at(const launch& l, int access) {
    routine_results<T> results{};
    for (unsigned number = 0; number < max_routine_results; ++number) {
      if (((l.step->results >> number) & 1U) != 0) results.arrays[number] = routine_argument<T*>::at(l, access++);
    }
    return results;
  }
};

}  // namespace weft::detail::kernel
