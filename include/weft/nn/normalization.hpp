// Normalizations without variables.
#pragma once

#include <tuple>
#include <weft/ops/reduction/statistics.hpp>
#include <weft/ops/shape/window.hpp>

namespace weft {
namespace detail {

constexpr auto normalized(auto centered, auto variance, auto offset, auto scale, auto epsilon) {
  return centered * (weft::rsqrt(variance + epsilon) * scale) + offset;
}

// x with the mean 0 and the variance 1 over the axes in Mask. Its own gradient is one short kernel.
struct standardizing {
  static constexpr const char* name = "standardize";

  template <int Mask, class X> static constexpr auto scale(X, auto epsilon) {
    return weft::rsqrt(moments_over<Mask, X>::variance() + epsilon);
  }

  template <int Mask, class X> static constexpr auto over(X x, auto epsilon) {
    const auto y = moments_over<Mask, X>::centered() * scale<Mask>(x, epsilon);
    return with_own_gradient<standardizing, Mask>(y, x, epsilon);
  }

  // Epsilon is a constant.
  template <hash_t Mask, int> static constexpr auto gradient(auto g, auto y, auto x, auto epsilon) {
    const auto along = reduce_kept<mean_reducer, Mask>(chain(g, y));
    return chain(g - reduce_kept<mean_reducer, Mask>(g) - chain(along, y), scale<Mask>(x, epsilon));
  }
};

struct batch_normalization_rule : rule {
  WEFT_DETAIL_NAMED("batch_normalization")
  static constexpr domain accepts = domain::floating;
  template <class X, class Mean, class... Rest> static constexpr auto build(X x, Mean mean, Rest... rest) {
    if constexpr (!broadcastable<X, Mean, Rest...>) {
      return diagnose<batch_normalization_rule, diagnostic::broadcast, shape_of<X>, shape_of<Mean>,
                      shape_of<Rest>...>();
    } else {
      return normalized(x - mean, rest...);
    }
  }
};

constexpr int axes_but(int axis, int rank) { return (1 << rank) - 1 - (1 << axis); }

// The statistics of each channel, in a shape that broadcasts to the input's.
template <int Axis, class X> struct channel_moments : moments_over<axes_but(Axis, shape_of<X>::rank), X> {
  using kept = collapsed<shape_of<X>, axes_but(Axis, shape_of<X>::rank), true>;
  using line = subshape<shape_of<X>, Axis, Axis + 1>;

  template <class T> static constexpr auto members() {
    constexpr auto count = count_of<collapsed<shape_of<X>, 1 << Axis, true>>();
    return extent_as<T, count>();
  }

  static constexpr auto unbiased_variance() {
    const auto count = members<dtype_of<X>>();
    return channel_moments::variance() * (count / weft::maximum(count - one, one));
  }
};

template <bool ChannelsFirst, int Result> struct fused_batch_norm_rule : rule {
  WEFT_DETAIL_NAMED("fused_batch_norm")
  static constexpr domain accepts = domain::floating;

  template <class X, class Epsilon, class... Vectors>
  static constexpr auto build(X x, Epsilon epsilon, Vectors... vectors) {
    constexpr int axis = ChannelsFirst ? 1 : shape_of<X>::rank - 1;
    if constexpr (shape_of<X>::rank < 2 || shape_of<Epsilon>::rank != 0) {
      return diagnose<fused_batch_norm_rule, diagnostic::rank, shape_of<X>, shape_of<Epsilon>>();
    } else if constexpr (!common_of<typename channel_moments<axis, X>::line, shape_of<Vectors>...>::possible) {
      return diagnose<fused_batch_norm_rule, diagnostic::channels, shape_of<X>, shape_of<Vectors>...>();
    } else {
      using own = channel_moments<axis, X>;
      return of<own>(x, epsilon,
                     reshape_to<typename own::kept>(conform<fused_batch_norm_rule, typename own::line>(vectors))...);
    }
  }

  template <class Own>
  static constexpr auto of(auto x, auto epsilon, auto scale, auto offset, auto mean, auto variance) {
    return normalized(x - mean, variance, offset, scale, epsilon);
  }

  template <class Own> static constexpr auto of(auto, auto epsilon, auto scale, auto offset) {
    if constexpr (Result == 0) {
      return normalized(Own::centered(), Own::variance(), offset, scale, epsilon);
    } else if constexpr (Result == 1) {
      return reshape_to<typename Own::line>(Own::mean());
    } else {
      return reshape_to<typename Own::line>(Own::unbiased_variance());
    }
  }
};

template <auto... Axes> struct l2_normalize_rule : rule {
  WEFT_DETAIL_NAMED("l2_normalize")
  static constexpr domain accepts = domain::floating;
  template <class X> static constexpr auto build(X x, auto epsilon) {
    constexpr int mask = axis_list<Axes...>::mask(shape_of<X>::rank);
    if constexpr (mask == none) {
      return diagnose<l2_normalize_rule, diagnostic::axis, shape_of<X>>();
    } else {
      return x * weft::rsqrt(weft::maximum(reduce_kept<sum_reducer, mask>(weft::square(x)), epsilon));
    }
  }
};

struct l2_loss_rule : rule {
  WEFT_DETAIL_NAMED("l2_loss")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) { return weft::reduce_sum(weft::square(x)) * constant<0.5>; }
};

template <bool ChannelsFirst> struct bias_add_rule : rule {
  WEFT_DETAIL_NAMED("bias_add")
  static constexpr domain accepts = domain::numeric;
  template <class X, class B> static constexpr auto build(X x, B bias) {
    constexpr int axis = ChannelsFirst ? 1 : shape_of<X>::rank - 1;
    if constexpr (axis < 0 || axis >= shape_of<X>::rank) {
      return diagnose<bias_add_rule, diagnostic::rank, shape_of<X>>();
    } else if constexpr (!common_of<typename channel_moments<axis, X>::line, shape_of<B>>::possible) {
      return diagnose<bias_add_rule, diagnostic::channels, shape_of<X>, shape_of<B>>();
    } else {
      using own = channel_moments<axis, X>;
      return x + reshape_to<typename own::kept>(conform<bias_add_rule, typename own::line>(bias));
    }
  }
};

}  // namespace detail

namespace nn {

// (x - mean) * scale / sqrt(variance + epsilon) + offset
template <tensor_operand X, operand M, operand V, operand O, operand S, operand E>
constexpr auto batch_normalization(const X& x, const M& mean, const V& variance, const O& offset, const S& scale,
                                   const E& epsilon) {
  return detail::call<detail::batch_normalization_rule>(x, mean, variance, offset, scale, epsilon);
}

// (y, mean, variance) by the batch's own statistics. y uses the biased variance; the one returned is unbiased.
template <std::same_as<detail::channels_first_flag> auto... First, tensor_operand X, tensor_operand S, tensor_operand O,
          operand E = detail::real_literal<detail::to_bits(0.001)>>
constexpr auto fused_batch_norm(const X& x, const S& scale, const O& offset, const E& epsilon = {}) {
  constexpr bool first = sizeof...(First) > 0;
  const auto [y, mean] =
      detail::call_pair<detail::fused_batch_norm_rule<first, 0>, detail::fused_batch_norm_rule<first, 1>>(
          x, epsilon, scale, offset);
  if constexpr (detail::any_invalid<decltype(y)>) {
    return std::make_tuple(y, y, y);
  } else {
    return std::make_tuple(y, mean, detail::call<detail::fused_batch_norm_rule<first, 2>>(x, epsilon, scale, offset));
  }
}

// y by the given statistics.
template <std::same_as<detail::channels_first_flag> auto... First, tensor_operand X, tensor_operand S, tensor_operand O,
          tensor_operand M, tensor_operand V, operand E = detail::real_literal<detail::to_bits(0.001)>>
constexpr auto fused_batch_norm(const X& x, const S& scale, const O& offset, const M& mean, const V& variance,
                                const E& epsilon = {}) {
  return detail::call<detail::fused_batch_norm_rule<(sizeof...(First) > 0), 0>>(x, epsilon, scale, offset, mean,
                                                                                variance);
}

// x / sqrt(max(sum of squares, epsilon))
template <std::int64_t... Axes, tensor_operand X, operand E = detail::real_literal<detail::to_bits(1e-12)>>
constexpr auto l2_normalize(X&& x, E epsilon = {}) {
  return detail::call<detail::l2_normalize_rule<Axes...>>(WEFT_DETAIL_FORWARD(x), epsilon);
}

// Half the sum of squares.
WEFT_DETAIL_UNARY(l2_loss, l2_loss_rule)

template <std::same_as<detail::channels_first_flag> auto... First, tensor_operand X, tensor_operand B>
constexpr auto bias_add(X&& x, B&& bias) {
  return detail::call<detail::bias_add_rule<(sizeof...(First) > 0)>>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(bias));
}

}  // namespace nn
}  // namespace weft
