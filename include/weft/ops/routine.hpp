// The primitive for algorithms that are no loop nest: sorting, scanning, factoring. Its operands are whole, row-major
// arrays, and its work falls into independent items.
//
// A routine gives `name`, `attribute`, `template <class Target> static void run(item, result, operands...)`, and
// optionally `scratch_bytes` and `gradient<I>`. Target is a parameter so that each instruction set has its own symbol.
#pragma once

#include <cstddef>
#include <weft/graph/call.hpp>

namespace weft::detail {

struct routine_item {
  index_t items = 0;
  index_t rows = 0;  // what these three mean is the routine's choice
  index_t columns = 0;
  index_t other = 0;
  index_t number = 0;
  std::byte* scratch = nullptr;

  template <class T> [[nodiscard]] T* scratch_as() const { return reinterpret_cast<T*>(scratch); }
};

template <class Self> struct routine : rule {
  static constexpr unsigned differentiable = 0;
  static constexpr operation describe() {
    return {.what = role::routine,
            .name = Self::name,
            .tag = hash({hash_text("routine"), hash_text(Self::name), Self::attribute})};
  }
  static constexpr index_t scratch_bytes(const routine_item&) { return 0; }
};

template <class Routine, class Sizes> struct routine_op {
  static constexpr operation describe() {
    return {.what = role::routine,
            .name = Routine::name,
            .tag = mix(described<Routine>::info.tag, measured<Sizes>::id),
            .differentiable = Routine::differentiable,
            .combine = &described<Routine>::info,
            .extents = &measured<Sizes>::value};
  }
  template <int I> static constexpr auto gradient(auto... x) { return Routine::template gradient<I>(x...); }
};

template <class Routine, class T, class Shape, auto Items, auto Rows, auto Columns = 1, auto Other = 1>
constexpr auto run_routine(auto... operands) {
  return make<routine_op<Routine, spelled_shape<measured<shape<Items, Rows, Columns, Other>>>>, T, Shape>(operands...);
}

}  // namespace weft::detail
