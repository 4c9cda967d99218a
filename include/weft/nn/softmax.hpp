/// @file
/// Softmax and its variants, with gradients that stay stable.
#pragma once

#include <cstdint>
#include <weft/ops/reduction/statistics.hpp>

namespace weft {
namespace detail {

// Checks Axis, and hands it to Formula::over as a mask.
template <class Formula, index_t Axis> struct along_axis : Formula {
  static constexpr domain accepts = domain::floating;

  template <class X> static constexpr auto build(X x, auto... others) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    if constexpr (axis == none) {
      return diagnose<Formula, diagnostic::axis, shape_of<X>>();
    } else {
      constexpr int mask = 1 << axis;
      return Formula::template over<mask>(x, others...);
    }
  }
};

// x minus its largest element, so that exp cannot overflow.
template <int Mask> constexpr auto shifted_logits(auto x) { return x - reduce_keepdims<max_reducer, Mask>(x); }
template <int Mask> constexpr auto sum_of_exponentials(auto shifted) {
  return reduce_keepdims<sum_reducer, Mask>(weft::exp(shifted));
}

struct softmax_formula : rule {
  WEFT_DETAIL_NAMED("softmax")

  template <int Mask> static constexpr auto over(auto x) {
    const auto z = shifted_logits<Mask>(x);
    return with_gradient_override<softmax_formula, Mask>(weft::exp(z) * weft::reciprocal(sum_of_exponentials<Mask>(z)),
                                                         x);
  }

  template <hash_t Mask, int> static constexpr auto gradient(auto g, auto y, auto) {
    return chain(g, y) - chain(reduce_keepdims<sum_reducer, Mask>(chain(g, y)), y);
  }
};

struct log_softmax_formula : rule {
  WEFT_DETAIL_NAMED("log_softmax")

  // The largest element's 1 stays out of the sum, or the logarithm of a probability near 1 would lose its digits.
  template <int Mask, class X> static constexpr auto over(X x) {
    const auto z = shifted_logits<Mask>(x);
    const auto is_largest = weft::cast<dtype_of<X>>(z == zero);
    const auto others = reduce_keepdims<sum_reducer, Mask>(weft::exp(z) - is_largest) +
                        (reduce_keepdims<sum_reducer, Mask>(is_largest) - one);
    return with_gradient_override<log_softmax_formula, Mask>(z - weft::log1p(others), x);
  }

  template <hash_t Mask, int> static constexpr auto gradient(auto g, auto, auto x) {
    return g - chain(reduce_keepdims<sum_reducer, Mask>(g), softmax_formula::over<Mask>(x));
  }
};

struct masked_softmax_formula : rule {
  WEFT_DETAIL_NAMED("masked_softmax")
  static constexpr int auxiliary = 1;
  static constexpr domain auxiliary_accepts = domain::boolean;

  template <int Mask, class X, class Keep> static constexpr auto over(X x, Keep keep) {
    if constexpr (!broadcasts_to(value_of<shape_of<Keep>>, value_of<shape_of<X>>)) {
      return diagnose<masked_softmax_formula, diagnostic::broadcast, shape_of<X>, shape_of<Keep>>();
    } else {
      const auto logits = weft::where(keep, x, identity_constant<max_reducer, dtype_of<X>>());
      return weft::where(keep, softmax_formula::over<Mask>(logits), zero);
    }
  }
};

}  // namespace detail

namespace nn {

/// `exp(logits) / sum(exp(logits))` along one axis. Large logits do not overflow.
/// @tparam Axis negative counts from the end
/// @param logits real, of rank 1 or more
/// @return the shape of `logits`
/// @refuses integers, an axis outside the rank
template <std::int64_t Axis = -1, tensor_operand X> constexpr auto softmax(X&& logits) {
  return detail::call<detail::along_axis<detail::softmax_formula, Axis>>(WEFT_DETAIL_FORWARD(logits));
}

/// The logarithm of weft::nn::softmax, which stays finite where the probability underflows.
/// @tparam Axis negative counts from the end
/// @param logits real, of rank 1 or more
/// @return the shape of `logits`
/// @refuses integers, an axis outside the rank
template <std::int64_t Axis = -1, tensor_operand X> constexpr auto log_softmax(X&& logits) {
  return detail::call<detail::along_axis<detail::log_softmax_formula, Axis>>(WEFT_DETAIL_FORWARD(logits));
}

/// Softmax over the places where `keep` is true, and 0 elsewhere. A row with none gives zeros and has no gradient.
/// @tparam Axis negative counts from the end
/// @param logits real, of rank 1 or more
/// @param keep bool; broadcasts to the shape of `logits`
/// @return the shape of `logits`
/// @refuses integer logits, an axis outside the rank, a mask that is not bool or does not broadcast
template <std::int64_t Axis = -1, tensor_operand X, tensor_operand Keep>
constexpr auto masked_softmax(X&& logits, Keep&& keep) {
  return detail::call<detail::along_axis<detail::masked_softmax_formula, Axis>>(WEFT_DETAIL_FORWARD(logits),
                                                                                WEFT_DETAIL_FORWARD(keep));
}

}  // namespace nn
}  // namespace weft
