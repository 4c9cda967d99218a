// Each has the variables <scope>/gamma and <scope>/beta. For a 16-bit input they are float32.
#pragma once

#include <weft/layers/layer.hpp>
#include <weft/nn/mode.hpp>
#include <weft/nn/normalization.hpp>
#include <weft/ops/state/pending_update.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_NAME(layer_norm)
WEFT_DETAIL_NAME(group_norm)

struct weight_norm_name : rule {
  WEFT_DETAIL_NAMED("weight_norm")
  static constexpr const char* failure = "from_data needs a batch that is not empty";
};

template <class Kept, class Stored, class X>
constexpr auto normalized_in(auto own, X centered, auto variance, auto epsilon) {
  const auto gamma = variable_in<dtype_of<X>>(own / scope<"gamma">, Stored{}, ones_initializer);
  const auto beta = variable_in<dtype_of<X>>(own / scope<"beta">, Stored{}, zeros_initializer);
  return normalized(centered, variance, reshape_to<Kept>(beta), reshape_to<Kept>(gamma), epsilon);
}

template <class Kept, class Stored, int Mask, class X, class Epsilon>
constexpr auto standardized_in(auto own, X x, Epsilon epsilon) {
  if constexpr (is_literal<Epsilon>) {
    const auto gamma = variable_in<dtype_of<X>>(own / scope<"gamma">, Stored{}, ones_initializer);
    const auto beta = variable_in<dtype_of<X>>(own / scope<"beta">, Stored{}, zeros_initializer);
    return standardizing::over<Mask>(x, typed<dtype_of<X>>(epsilon)) * reshape_to<Kept>(gamma) + reshape_to<Kept>(beta);
  } else {
    return normalized_in<Kept, Stored>(own, moments_over<Mask, X>::centered(), moments_over<Mask, X>::variance(),
                                       epsilon);
  }
}

template <int Axis, class X> constexpr auto batch_normalized(auto own, X x, auto mode, auto momentum, auto epsilon) {
  using T = dtype_of<X>;
  using batch = channel_moments<Axis, X>;
  using line = typename batch::line;
  using kept = typename batch::kept;
  const auto moving_mean = variable_in<T>(own / scope<"moving_mean">, line{}, zeros_initializer, untrainable);
  const auto moving_variance = variable_in<T>(own / scope<"moving_variance">, line{}, ones_initializer, untrainable);
  const auto pick = [&](auto moving, auto value, auto statistic) {
    return by_mode(
        mode,
        [&] {
          return with_pending_update<decltype(own)>(value, moving, reshape_to<line>(statistic),
                                                    weft::cast<T>(one - momentum));
        },
        [&] { return reshape_to<kept>(moving); });
  };
  // As in TensorFlow, whose fused kernel serves rank 4 and corrects the variance.
  using recorded = std::conditional_t<shape_of<X>::rank == 4 && Axis % 2 == 1, decltype(batch::unbiased_variance()),
                                      decltype(batch::variance())>;
  const auto excess = by_mode(mode, [] { return batch::excess(); }, [] { return zeros_of<T, kept>(); });
  return normalized_in<kept, line>(own, x - pick(moving_mean, batch::rough_mean(), batch::mean()) - excess,
                                   pick(moving_variance, batch::variance(), recorded{}), epsilon);
}

enum class from_data_flag : std::uint8_t { set };

}  // namespace detail

namespace layers {

// By the batch's statistics in training, and else by <scope>/moving_mean and <scope>/moving_variance. An optimizer that
// trains the layer moves those once for each application in training mode.
template <std::int64_t Axis = -1, scope_argument Scope, symbolic X, class Mode = detail::no_mode,
          symbolic Momentum = detail::real_literal<detail::to_bits(0.99)>,
          symbolic Epsilon = detail::real_literal<detail::to_bits(0.001)>>
constexpr auto batch_normalization(Scope own, X x, Mode mode = {}, Momentum momentum = {}, Epsilon epsilon = {}) {
  if constexpr (detail::any_invalid<Mode, Momentum> ||
                !detail::suits_layer<detail::batch_normalization_rule, X, 2, Axis>()) {
    return detail::invalid{};
  } else if constexpr (!detail::is_mode<Mode>()) {
    WEFT_DETAIL_DIAGNOSE("batch_normalization: needs a mode: training, inference or a bool scalar", Mode);
  } else if constexpr (shape_of<Momentum>::rank != 0 || shape_of<Epsilon>::rank != 0) {
    return detail::diagnose<detail::batch_normalization_rule, detail::diagnostic::rank, shape_of<Momentum>,
                            shape_of<Epsilon>>();
  } else {
    constexpr int axis = detail::normalize_axis(Axis, shape_of<X>::rank);
    return detail::narrow<dtype_of<X>>(detail::batch_normalized<axis>(own, detail::widen(x), mode, momentum, epsilon));
  }
}

// Over the given axes, or the last. The variables have the extents of those axes.
template <std::int64_t... Axes, scope_argument Scope, symbolic X,
          symbolic Epsilon = detail::real_literal<detail::to_bits(1e-6)>>
constexpr auto layer_norm(Scope own, X x, Epsilon epsilon = {}) {
  using namespace detail;
  constexpr int rank = shape_of<X>::rank;
  constexpr int mask = sizeof...(Axes) == 0 ? axis_mask({-1}, rank) : axis_mask({Axes...}, rank);
  constexpr int others = mask == none ? 0 : (1 << rank) - 1 - mask;
  using stored = collapsed<shape_of<X>, others, false>;
  if constexpr (mask == none && !any_invalid<X>) {
    return diagnose<layer_norm_name, diagnostic::axis, shape_of<X>>();
  } else if constexpr (!suits_layer<
                           layer_norm_name,
                           std::conditional_t<any_invalid<X>, X, expr<dtype_of<X>, shape<count_of<stored>()>, 0>>,
                           1>()) {
    return invalid{};
  } else {
    return narrow<dtype_of<X>>(
        standardized_in<collapsed<shape_of<X>, others, true>, stored, mask>(own, widen(x), epsilon));
  }
}

// For [batch, ..., channels]: over all but the batch, within each of Groups equal runs of channels.
template <int Groups, scope_argument Scope, symbolic X, symbolic Epsilon = detail::real_literal<detail::to_bits(1e-5)>>
  requires(Groups > 0)
constexpr auto group_norm(Scope own, X x, Epsilon epsilon = {}) {
  using namespace detail;
  using from = shape_of<X>;
  constexpr int last = from::rank - 1;
  if constexpr (!suits_layer<group_norm_name, X, 2>()) {
    return invalid{};
  } else if constexpr (bound_of(value_of<from>.axes[last]) % Groups != 0) {
    WEFT_DETAIL_DIAGNOSE("group_norm: the number of groups must divide the channels", from, detail::axes<Groups>);
  } else {
    constexpr auto batch = axis_of<from, 0>();
    constexpr auto places = count_of<from, 1, last>();
    constexpr auto members = product<bound_of(value_of<from>.axes[last]) / Groups>;
    using grouped = moments_over<10, decltype(reshape_to<shape<batch, places, Groups, members>>(widen(x)))>;
    const auto y = normalized_in<shape<Groups, members>, subshape<from, last, last + 1>>(own, grouped::centered(),
                                                                                         grouped::variance(), epsilon);
    if constexpr (any_invalid<decltype(y)>) {
      return y;
    } else {
      return narrow<dtype_of<X>>(reshape_to<from>(y));
    }
  }
}

// apply(x, kernel) + <scope>/bias, where the kernel has the direction of <scope>/v for each output, which is its last
// axis and the result's, and the length <scope>/g. With `from_data`, g and the bias start where the result has the mean
// 0 and the variance 1 for the x that is fed to the initializer.
template <extent_argument auto... KernelExtents, scope_argument Scope, symbolic X, class Apply,
          std::same_as<detail::from_data_flag>... FromData>
  requires(sizeof...(KernelExtents) >= 2 && sizeof...(FromData) <= 1)
constexpr auto weight_norm(Scope own, X x, Apply apply, FromData...) {
  using namespace detail;
  using T = dtype_of<X>;
  if constexpr (!suits_layer<weight_norm_name, X, 1>()) {
    return invalid{};
  } else {
    constexpr int last = sizeof...(KernelExtents) - 1;
    const auto v = get_variable<T, KernelExtents...>(own / scope<"v">);
    using line = subshape<shape_of<decltype(v)>, last, last + 1>;
    const auto length = reshape_to<line>(weft::sqrt(reduce_kept<sum_reducer, (1 << last) - 1>(weft::square(v))));
    using unscaled = decltype(apply(x, v / length));
    if constexpr (any_invalid<unscaled>) {
      return invalid{};
    } else if constexpr (sizeof...(FromData) == 0) {
      return with_bias(own, apply(x, v * (variable_in<T>(own / scope<"g">, line{}, length) / length)),
                       zeros_initializer);
    } else {
      using moments = channel_moments<shape_of<unscaled>::rank - 1, unscaled>;
      const auto count = moments::template members<std::int64_t>();
      const auto scale = with_effects(weft::reshape<-1>(weft::rsqrt(moments::variance() + constant<1e-10>)),
                                      check<weight_norm_name>(count > zero, count, count));
      const auto g = variable_in<T>(own / scope<"g">, line{}, scale);
      return with_bias(own, apply(x, v * (g / length)), -weft::reshape<-1>(moments::mean()) * scale);
    }
  }
}

}  // namespace layers

inline constexpr detail::from_data_flag from_data = detail::from_data_flag::set;

}  // namespace weft
