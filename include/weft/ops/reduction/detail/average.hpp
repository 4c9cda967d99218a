// The steps of averages and slots that decay. Rounding would hold one at a subnormal value, which is slow, for ever.
#pragma once

#include <limits>
#include <weft/ops/elementwise/arithmetic.hpp>

namespace weft::detail {

template <class T> inline constexpr T least_normal = std::numeric_limits<T>::min();

template <class Op> struct decaying : elementwise<Op> {
  static constexpr domain accepts = domain::floating;
  static constexpr bool differentiable = false;
};

struct flush_op : decaying<flush_op> {
  WEFT_DETAIL_NAMED_MAP("flush_subnormal")
  template <class P> WEFT_DETAIL_APPLY(P x) { return select(abs(x) < least_normal<typename P::value_type>, P(0), x); }
};

// Moves an average towards x, or towards its square.
template <bool Squared> struct average_op : decaying<average_op<Squared>> {
  WEFT_DETAIL_NAMED_MAP("moving_average")
  static constexpr hash_t attribute = Squared;
  template <class P> WEFT_DETAIL_APPLY(P average, P x, P weight) {
    return flush_op::apply(fma((Squared ? x * x : x) - average, weight, average));
  }
};

// The same for a statistic. One that is not finite, like an empty batch's, would stay for good, and so is left out.
struct observe_op : decaying<observe_op> {
  WEFT_DETAIL_NAMED_MAP("moving_statistic")
  template <class P> WEFT_DETAIL_APPLY(P average, P x, P weight) {
    return select(is_finite_op::apply(x), average_op<false>::apply(average, x, weight), average);
  }
};

}  // namespace weft::detail
