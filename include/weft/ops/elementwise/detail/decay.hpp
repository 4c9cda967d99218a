// The steps of moving averages and of optimizers' slots. They flush subnormal results to 0, since rounding would hold a
// decaying value there for ever, and arithmetic on it is slow.
#pragma once

#include <limits>
#include <weft/ops/elementwise/arithmetic.hpp>

namespace weft::detail {

template <class T> inline constexpr T min_normal = std::numeric_limits<T>::min();

template <class Op> struct decay_op : elementwise<Op> {
  static constexpr domain accepts = domain::floating;
  static constexpr bool differentiable = false;
};

struct flush_subnormal_op : decay_op<flush_subnormal_op> {
  WEFT_DETAIL_NAMED_MAP("flush_subnormal")
  template <class P> WEFT_DETAIL_APPLY(P x) { return select(abs(x) < min_normal<typename P::value_type>, P(0), x); }
};

// Moves an average towards x, or towards its square.
template <bool Squared> struct moving_average_op : decay_op<moving_average_op<Squared>> {
  WEFT_DETAIL_NAMED_MAP("moving_average")
  static constexpr hash_t attribute = Squared;
  template <class P> WEFT_DETAIL_APPLY(P average, P x, P weight) {
    return flush_subnormal_op::apply(fma((Squared ? x * x : x) - average, weight, average));
  }
};

// The same for a statistic. One that is not finite, like an empty batch's mean, would never decay, and so is left out.
struct moving_statistic_op : decay_op<moving_statistic_op> {
  WEFT_DETAIL_NAMED_MAP("moving_statistic")
  template <class P> WEFT_DETAIL_APPLY(P average, P x, P weight) {
    return select(is_finite_op::apply(x), moving_average_op<false>::apply(average, x, weight), average);
  }
};

}  // namespace weft::detail
