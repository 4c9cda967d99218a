/// @file
/// Cumulative sums, and the rule that cumulative products share with them.
#pragma once

#include <type_traits>
#include <weft/graph/options.hpp>
#include <weft/ops/elementwise/detail/map.hpp>
#include <weft/ops/reduction/detail/cumulative.hpp>
#include <weft/ops/reduction/detail/wide_sum.hpp>

namespace weft {
namespace detail {

enum class exclusive_flag : std::uint8_t { set };

// A sum or product of integers, which wraps.
template <class Name, bool Product> struct integer_accumulator : Name {
  std::uint64_t total = Product ? 1 : 0;

  WEFT_DETAIL_IN_KERNELS void accumulate(std::uint64_t term) { total = Product ? total * term : total + term; }
  WEFT_DETAIL_IN_KERNELS void accumulate(integer_accumulator other) { accumulate(other.total); }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS std::uint64_t value() const { return total; }
};

// Name::accumulator<T> is the Accumulator for elements of type T.
template <class Name, index_t Axis, auto... Flags> struct cumulative_rule : Name {
  static constexpr domain accepts = domain::numeric;

  template <class X> static constexpr auto build(X x) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    if constexpr (axis == none) {
      return diagnose<cumulative_rule, diagnostic::axis, shape_of<X>>();
    } else {
      using T = dtype_of<X>;
      constexpr bool is_exclusive = has_flag<exclusive_flag::set, Flags...>;
      constexpr bool is_reversed = has_flag<reverse_flag::set, Flags...>;
      return cumulative_routine<typename Name::template accumulator<T>, T, axis, is_exclusive, is_reversed>::apply_to(
          x);
    }
  }
};

template <class T, class Doubles = one_double> struct sum_accumulator {
  static constexpr const char* name = "cumsum";
  template <class Wider> using in_lanes = sum_accumulator<T, Wider>;
  using vector = typename Doubles::vector;
  wide_sum<T, Doubles> sum{vector{}};

  WEFT_DETAIL_IN_KERNELS void accumulate(vector term) { sum.add(term); }
  WEFT_DETAIL_IN_KERNELS void accumulate(const sum_accumulator& other) { sum.add(other.sum); }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS vector value() const { return sum.value(); }

  template <int Axis, bool Exclusive, bool Reverse> static constexpr auto gradient(auto g, auto) {
    return cumulative_routine<sum_accumulator, T, Axis, Exclusive, !Reverse>::apply_to(g);
  }
};

struct cumsum_name : rule {
  WEFT_DETAIL_NAMED("cumsum")
  template <class T> using accumulator =
      std::conditional_t<std::integral<T>, integer_accumulator<cumsum_name, false>, sum_accumulator<T>>;
};

}  // namespace detail

/// For cumsum() and cumprod(): each result leaves out its own element.
inline constexpr detail::exclusive_flag exclusive = detail::exclusive_flag::set;

/// Sums the elements up to each one along an axis. A floating-point sum carries about twice the type's digits, and each
/// result is rounded once.
/// @tparam Axis the axis
/// @tparam Flags `exclusive` to leave each element out of its own result, `reversed` to run from the end, both or
///   neither
/// @param x numbers. Integers wrap.
/// @return the shape and element type of `x`
/// @refuses an axis out of range, `bool`
template <std::int64_t Axis = 0, detail::one_of<detail::exclusive_flag, detail::reverse_flag> auto... Flags,
          tensor_operand X>
constexpr auto cumsum(X&& x) {
  return detail::call<detail::cumulative_rule<detail::cumsum_name, Axis, Flags...>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
