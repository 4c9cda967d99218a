#pragma once

#include <type_traits>
#include <weft/ops/map.hpp>
#include <weft/ops/options.hpp>
#include <weft/ops/routine.hpp>

namespace weft {
namespace detail {

enum class exclusive_flag : std::uint8_t { set };

template <class T, int Axis, bool Exclusive, bool Reverse> struct cumsum_routine
    : routine<cumsum_routine<T, Axis, Exclusive, Reverse>> {
  static constexpr const char* name = "cumsum";
  static constexpr hash_t attribute = hash({static_cast<hash_t>(dtype_code<T>), Axis, Exclusive, Reverse});
  static constexpr unsigned differentiable = 1;

  // A float's total would stop growing at 2^24 terms, and an integer's must wrap.
  using total = std::conditional_t<std::floating_point<T>, double, std::uint64_t>;

  static constexpr index_t scratch_bytes(const routine_item& item) { return 8 * item.columns; }

  template <class Target> static void run(const routine_item& item, T* sums, const T* terms) {
    auto* const totals = item.scratch_as<total>();
    for (index_t c = 0; c < item.columns; ++c) totals[c] = 0;
    for (index_t r = 0; r < item.rows; ++r) {
      const index_t first = (item.number * item.rows + (Reverse ? item.rows - 1 - r : r)) * item.columns;
      for (index_t c = 0; c < item.columns; ++c) {
        const total before = totals[c];
        totals[c] += static_cast<total>(terms[first + c]);
        sums[first + c] = static_cast<T>(Exclusive ? before : totals[c]);
      }
    }
  }

  template <class X> static constexpr auto of(X x) {
    constexpr auto outer = count_of<shape_of<X>, 0, Axis>();
    constexpr auto length = axis_of<shape_of<X>, Axis>();
    constexpr auto inner = count_of<shape_of<X>, Axis + 1>();
    return run_routine<cumsum_routine, T, shape_of<X>, outer, length, inner>(x);
  }

  template <int> static constexpr auto gradient(auto g, auto, auto) {
    return cumsum_routine<T, Axis, Exclusive, !Reverse>::of(g);
  }
};

template <index_t Axis, bool Exclusive, bool Reverse> struct cumsum_rule : rule {
  WEFT_DETAIL_NAMED("cumsum")
  static constexpr domain accepts = domain::numeric;

  template <class X> static constexpr auto build(X x) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    if constexpr (axis == none) {
      return refuse<cumsum_rule, fault::axis, shape_of<X>>();
    } else {
      return cumsum_routine<dtype_of<X>, axis, Exclusive, Reverse>::of(x);
    }
  }
};

}  // namespace detail

// In cumsum's angle brackets: each sum leaves out its own element.
inline constexpr detail::exclusive_flag exclusive = detail::exclusive_flag::set;

template <std::int64_t Axis = 0, detail::one_of<detail::exclusive_flag, detail::reverse_flag> auto... Flags,
          tensor_operand X>
constexpr auto cumsum(X&& x) {
  constexpr bool leaves_out = detail::has_flag<exclusive, Flags...>, backwards = detail::has_flag<reversed, Flags...>;
  return detail::call<detail::cumsum_rule<Axis, leaves_out, backwards>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
