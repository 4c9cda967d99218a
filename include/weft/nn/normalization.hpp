/// @file
/// Normalizations without variables.
#pragma once

#include <cstdint>
#include <tuple>
#include <weft/ops/reduction/statistics.hpp>
#include <weft/ops/shape/window.hpp>

namespace weft {
namespace detail {

constexpr auto normalized(auto centered, auto variance, auto offset, auto scale, auto epsilon) {
  return centered * (weft::rsqrt(variance + epsilon) * scale) + offset;
}

// x with the mean 0 and the variance 1, as Mean takes means. Its own gradient is one short kernel.
template <class Mean> struct standardization {
  static constexpr const char* name = "standardize";

  template <class X> static constexpr auto scale(X, auto epsilon) {
    return weft::rsqrt(moments_by<Mean, X>::variance() + epsilon);
  }

  template <class X> static constexpr auto of(X x, auto epsilon) {
    constexpr hash_t attribute = Mean::attribute;
    return with_gradient_override<standardization, attribute>(moments_by<Mean, X>::centered() * scale(x, epsilon), x,
                                                              epsilon);
  }

  // Epsilon is a constant.
  template <hash_t, int> static constexpr auto gradient(auto g, auto y, auto x, auto epsilon) {
    return chain(g - Mean::of(g) - chain(Mean::of(chain(g, y)), y), scale(x, epsilon));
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

constexpr int all_axes_but(int axis, int rank) { return (1 << rank) - 1 - (1 << axis); }

// The statistics of each channel, in a shape that broadcasts to the input's.
template <int Axis, class X> struct channel_moments : moments_over<all_axes_but(Axis, shape_of<X>::rank), X> {
  using broadcast_shape = collapsed<shape_of<X>, all_axes_but(Axis, shape_of<X>::rank), true>;
  using vector_shape = subshape<shape_of<X>, Axis, Axis + 1>;

  template <class T> static constexpr auto samples_per_channel() {
    constexpr auto count = count_of<collapsed<shape_of<X>, 1 << Axis, true>>();
    return extent_as<T, count>();
  }

  static constexpr auto unbiased_variance() {
    const auto count = samples_per_channel<dtype_of<X>>();
    return channel_moments::variance() * (count / weft::maximum(count - one, one));
  }
};

enum class batch_norm_result : std::uint8_t { output, mean, variance };

// Vectors are the scale and the offset, and then the mean and the variance unless they come from the batch.
template <bool ChannelsFirst, batch_norm_result Result> struct fused_batch_norm_rule : rule {
  WEFT_DETAIL_NAMED("fused_batch_norm")
  static constexpr domain accepts = domain::floating;

  template <class X, class Epsilon, class... Vectors>
  static constexpr auto build(X x, Epsilon epsilon, Vectors... vectors) {
    constexpr int axis = ChannelsFirst ? 1 : shape_of<X>::rank - 1;
    if constexpr (shape_of<X>::rank < 2 || shape_of<Epsilon>::rank != 0) {
      return diagnose<fused_batch_norm_rule, diagnostic::rank, shape_of<X>, shape_of<Epsilon>>();
    } else if constexpr (!common_of<typename channel_moments<axis, X>::vector_shape, shape_of<Vectors>...>::possible) {
      return diagnose<fused_batch_norm_rule, diagnostic::channels, shape_of<X>, shape_of<Vectors>...>();
    } else {
      using statistics = channel_moments<axis, X>;
      return compute<statistics>(x, epsilon,
                                 reshape_to<typename statistics::broadcast_shape>(
                                     conform<fused_batch_norm_rule, typename statistics::vector_shape>(vectors))...);
    }
  }

  template <class Statistics>
  static constexpr auto compute(auto x, auto epsilon, auto scale, auto offset, auto mean, auto variance) {
    return normalized(x - mean, variance, offset, scale, epsilon);
  }

  template <class Statistics> static constexpr auto compute(auto, auto epsilon, auto scale, auto offset) {
    if constexpr (Result == batch_norm_result::output) {
      return normalized(Statistics::centered(), Statistics::variance(), offset, scale, epsilon);
    } else if constexpr (Result == batch_norm_result::mean) {
      return reshape_to<typename Statistics::vector_shape>(Statistics::mean());
    } else {
      return reshape_to<typename Statistics::vector_shape>(Statistics::unbiased_variance());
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
      return x * weft::rsqrt(weft::maximum(reduce_keepdims<sum_reducer, mask>(weft::square(x)), epsilon));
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
    } else if constexpr (!common_of<typename channel_moments<axis, X>::vector_shape, shape_of<B>>::possible) {
      return diagnose<bias_add_rule, diagnostic::channels, shape_of<X>, shape_of<B>>();
    } else {
      using statistics = channel_moments<axis, X>;
      return x + reshape_to<typename statistics::broadcast_shape>(
                     conform<bias_add_rule, typename statistics::vector_shape>(bias));
    }
  }
};

}  // namespace detail

namespace nn {

/// `(x - mean) * scale / sqrt(variance + epsilon) + offset`.
/// @param x real, of any shape
/// @param mean,variance,offset,scale,epsilon broadcast with `x`
/// @return the broadcast shape
template <tensor_operand X, operand M, operand V, operand O, operand S, operand E>
constexpr auto batch_normalization(const X& x, const M& mean, const V& variance, const O& offset, const S& scale,
                                   const E& epsilon) {
  return detail::call<detail::batch_normalization_rule>(x, mean, variance, offset, scale, epsilon);
}

/// Normalizes each channel by the batch's own mean and biased variance.
/// @tparam Layout weft::channels_first, if the channels are axis 1
/// @param x [batch, ..., channels]
/// @param scale,offset [channels]
/// @param epsilon a scalar; 0.001 by default
/// @return the tuple (y, mean, variance). y has the shape of `x`, and the others are [channels]. This variance is
/// unbiased.
/// @refuses integers, a rank below 2, unequal channels
template <std::same_as<detail::channels_first_flag> auto... Layout, tensor_operand X, tensor_operand S,
          tensor_operand O, operand E = detail::real_literal<detail::to_bits(0.001)>>
constexpr auto fused_batch_norm(const X& x, const S& scale, const O& offset, const E& epsilon = {}) {
  using result = detail::batch_norm_result;
  constexpr bool is_channels_first = sizeof...(Layout) > 0;
  const auto [y, mean] =
      detail::call_pair<detail::fused_batch_norm_rule<is_channels_first, result::output>,
                        detail::fused_batch_norm_rule<is_channels_first, result::mean>>(x, epsilon, scale, offset);
  if constexpr (detail::any_invalid<decltype(y)>) {
    return std::make_tuple(y, y, y);
  } else {
    return std::make_tuple(
        y, mean,
        detail::call<detail::fused_batch_norm_rule<is_channels_first, result::variance>>(x, epsilon, scale, offset));
  }
}

/// Normalizes each channel by the given statistics.
/// @tparam Layout weft::channels_first, if the channels are axis 1
/// @param x [batch, ..., channels]
/// @param scale,offset,mean,variance [channels]
/// @param epsilon a scalar; 0.001 by default
/// @return the shape of `x`
/// @refuses integers, a rank below 2, unequal channels
template <std::same_as<detail::channels_first_flag> auto... Layout, tensor_operand X, tensor_operand S,
          tensor_operand O, tensor_operand M, tensor_operand V,
          operand E = detail::real_literal<detail::to_bits(0.001)>>
constexpr auto fused_batch_norm(const X& x, const S& scale, const O& offset, const M& mean, const V& variance,
                                const E& epsilon = {}) {
  return detail::call<detail::fused_batch_norm_rule<(sizeof...(Layout) > 0), detail::batch_norm_result::output>>(
      x, epsilon, scale, offset, mean, variance);
}

/// `x / sqrt(max(sum of squares, epsilon))`.
/// @tparam Axes those that the sum runs over; all if there are none
/// @param x real
/// @param epsilon a scalar; 1e-12 by default
/// @return the shape of `x`
template <std::int64_t... Axes, tensor_operand X, operand E = detail::real_literal<detail::to_bits(1e-12)>>
constexpr auto l2_normalize(X&& x, E epsilon = {}) {
  return detail::call<detail::l2_normalize_rule<Axes...>>(WEFT_DETAIL_FORWARD(x), epsilon);
}

/// Half the sum of the squares.
/// @param x real, of any shape
/// @return a scalar
WEFT_DETAIL_UNARY(l2_loss, l2_loss_rule)

/// Adds a number to each channel.
/// @tparam Layout weft::channels_first, if the channels are axis 1
/// @param x [..., channels]
/// @param bias [channels]
/// @return the shape of `x`
/// @refuses `bool`, unequal channels
template <std::same_as<detail::channels_first_flag> auto... Layout, tensor_operand X, tensor_operand B>
constexpr auto bias_add(X&& x, B&& bias) {
  return detail::call<detail::bias_add_rule<(sizeof...(Layout) > 0)>>(WEFT_DETAIL_FORWARD(x),
                                                                      WEFT_DETAIL_FORWARD(bias));
}

}  // namespace nn
}  // namespace weft
