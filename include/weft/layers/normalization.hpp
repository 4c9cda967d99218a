/// @file
/// Normalization layers. For a 16-bit input, `gamma`, `beta` and the moving statistics are float32.
#pragma once

#include <weft/layers/layer.hpp>
#include <weft/nn/mode.hpp>
#include <weft/nn/normalization.hpp>
#include <weft/ops/state/pending_update.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_NAME(layer_norm)
WEFT_DETAIL_NAME(rms_norm)
WEFT_DETAIL_NAME(group_norm)

struct weight_norm_name : rule {
  WEFT_DETAIL_NAMED("weight_norm")
  static constexpr const char* failure = "from_data needs a batch that is not empty";
};

// Normalizes, with <prefix>/gamma and <prefix>/beta. They are stored in one shape, and meet x in the other.
template <class BroadcastShape, class StoredShape, class X>
constexpr auto normalized_in(auto prefix, X centered, auto variance, auto epsilon) {
  const auto gamma = variable_in<dtype_of<X>>(prefix / scope<"gamma">, StoredShape{}, ones_initializer);
  const auto beta = variable_in<dtype_of<X>>(prefix / scope<"beta">, StoredShape{}, zeros_initializer);
  return normalized(centered, variance, reshape_to<BroadcastShape>(beta), reshape_to<BroadcastShape>(gamma), epsilon);
}

// The same by x's own moments, as Mean takes them. The short gradient needs a constant epsilon.
template <class BroadcastShape, class StoredShape, class Mean, class X, class Epsilon>
constexpr auto standardized_in(auto prefix, X x, Epsilon epsilon) {
  if constexpr (is_literal<Epsilon>) {
    const auto gamma = variable_in<dtype_of<X>>(prefix / scope<"gamma">, StoredShape{}, ones_initializer);
    const auto beta = variable_in<dtype_of<X>>(prefix / scope<"beta">, StoredShape{}, zeros_initializer);
    return standardization<Mean>::of(x, typed<dtype_of<X>>(epsilon)) * reshape_to<BroadcastShape>(gamma) +
           reshape_to<BroadcastShape>(beta);
  } else {
    return normalized_in<BroadcastShape, StoredShape>(prefix, moments_by<Mean, X>::centered(),
                                                      moments_by<Mean, X>::variance(), epsilon);
  }
}

// Passes a value on. It does not count as cheap, so it is stored, and a reader that broadcasts it finds whole rows.
struct stored_op : elementwise<stored_op>, passes_gradient {
  WEFT_DETAIL_NAMED_MAP("stored")
  static constexpr bool cheap = false;
  WEFT_DETAIL_APPLY(auto x) { return x; }
};

// Of [batch, places, channels], the mean of each group, repeated for its channels. So the loops over all elements run
// along whole rows of channels, however few a group has.
template <index_t Groups> struct mean_of_groups {
  static constexpr hash_t attribute = mix(hash_text("groups"), Groups);

  template <class X> static constexpr auto of(X x) {
    constexpr auto batch = axis_of<shape_of<X>, 0>();
    constexpr auto groups = product<Groups>;
    constexpr auto group_size = product<bound_of(value_of<shape_of<X>>.axes[2]) / Groups>;
    using grouped = shape<batch, groups, group_size>;
    const auto of_groups = mean_over<0b100>::of(reshape_to<grouped>(mean_over<0b010>::of(x)));
    return reshape_to<with_axis<shape_of<X>, 1, 1>>(stored_op::build(broadcast_unchecked<grouped>(of_groups)));
  }
};

template <int Axis, class X> constexpr auto batch_normalized(auto prefix, X x, auto mode, auto momentum, auto epsilon) {
  using T = dtype_of<X>;
  using batch = channel_moments<Axis, X>;
  using vector_shape = typename batch::vector_shape;
  using broadcast_shape = typename batch::broadcast_shape;
  const auto moving_mean =
      variable_in<T>(prefix / scope<"moving_mean">, vector_shape{}, zeros_initializer, untrainable);
  const auto moving_variance =
      variable_in<T>(prefix / scope<"moving_variance">, vector_shape{}, ones_initializer, untrainable);
  const auto statistic_for_mode = [&](auto moving, auto value, auto statistic) {
    return by_mode(
        mode,
        [&] {
          return with_pending_update<decltype(prefix)>(value, moving, reshape_to<vector_shape>(statistic),
                                                       weft::cast<T>(one - momentum));
        },
        [&] { return reshape_to<broadcast_shape>(moving); });
  };
  // As in TensorFlow, whose fused kernel serves rank 4 and corrects the variance.
  using recorded_variance = std::conditional_t<shape_of<X>::rank == 4 && Axis % 2 == 1,
                                               decltype(batch::unbiased_variance()), decltype(batch::variance())>;
  const auto excess = by_mode(mode, [] { return batch::excess(); }, [] { return zeros_of<T, broadcast_shape>(); });
  return normalized_in<broadcast_shape, vector_shape>(
      prefix, x - statistic_for_mode(moving_mean, batch::rough_mean(), batch::mean()) - excess,
      statistic_for_mode(moving_variance, batch::variance(), recorded_variance{}), epsilon);
}

enum class from_data_flag : std::uint8_t { set };

}  // namespace detail

namespace layers {

/// Normalizes each channel: in training by the batch's statistics, and in inference by the moving ones.
///
/// The layer changes no variable by itself. An optimizer that trains a variable under its scope moves the statistics,
/// once for each application in training mode; weft::update_ops is that effect alone. As in TensorFlow, the variance
/// that is recorded is unbiased for rank 4 with the channels second or last, and biased otherwise.
/// @tparam Axis that of the channels
/// @param prefix the scope of the variables `gamma`, `beta`, `moving_mean` and `moving_variance`, each [channels]
/// @param x real, of rank 2 or more
/// @param mode weft::training, weft::inference or a bool scalar. It must be given.
/// @param momentum the share of the old value that a moving statistic keeps; 0.99 by default
/// @param epsilon added to the variance; 0.001 by default
/// @return the shape of `x`
/// @refuses a missing mode, a run-time number of channels, settings that are not scalars
template <std::int64_t Axis = -1, scope_argument Scope, symbolic X, class Mode = detail::no_mode,
          symbolic Momentum = detail::real_literal<detail::to_bits(0.99)>,
          symbolic Epsilon = detail::real_literal<detail::to_bits(0.001)>>
constexpr auto batch_normalization(Scope prefix, X x, Mode mode = {}, Momentum momentum = {}, Epsilon epsilon = {}) {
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
    return detail::narrow<dtype_of<X>>(
        detail::batch_normalized<axis>(prefix, detail::widen(x), mode, momentum, epsilon));
  }
}

/// Normalizes each example over some axes, and then scales and shifts each element.
/// @tparam Axes by default the last
/// @param prefix the scope of the variables `gamma` and `beta`, which have the extents of those axes
/// @param x real
/// @param epsilon added to the variance; 1e-6 by default
/// @return the shape of `x`
/// @refuses an axis that `x` lacks, or whose extent is not static
template <std::int64_t... Axes, scope_argument Scope, symbolic X,
          symbolic Epsilon = detail::real_literal<detail::to_bits(1e-6)>>
constexpr auto layer_norm(Scope prefix, X x, Epsilon epsilon = {}) {
  using namespace detail;
  constexpr int rank = shape_of<X>::rank;
  constexpr int mask = sizeof...(Axes) == 0 ? axis_mask({-1}, rank) : axis_mask({Axes...}, rank);
  constexpr int other_axes = mask == none ? 0 : (1 << rank) - 1 - mask;
  using stored_shape = collapsed<shape_of<X>, other_axes, false>;
  if constexpr (mask == none && !any_invalid<X>) {
    return diagnose<layer_norm_name, diagnostic::axis, shape_of<X>>();
  } else if constexpr (!suits_layer<
                           layer_norm_name,
                           std::conditional_t<any_invalid<X>, X, expr<dtype_of<X>, shape<count_of<stored_shape>()>, 0>>,
                           1>()) {
    return invalid{};
  } else {
    return narrow<dtype_of<X>>(standardized_in<collapsed<shape_of<X>, other_axes, true>, stored_shape, mean_over<mask>>(
        prefix, widen(x), epsilon));
  }
}

/// Divides each example by the root of its mean square over the last axis, and then scales each channel.
/// @param prefix the scope of the variable `gamma`, [channels]
/// @param x real, [..., channels]
/// @param epsilon added to the mean square; 1e-6 by default
/// @return the shape of `x`
/// @refuses a scalar, a number of channels that is not static
template <scope_argument Scope, symbolic X, symbolic Epsilon = detail::real_literal<detail::to_bits(1e-6)>>
constexpr auto rms_norm(Scope prefix, X x, Epsilon epsilon = {}) {
  using namespace detail;
  if constexpr (!suits_layer<rms_norm_name, X, 1>()) {
    return invalid{};
  } else {
    constexpr int rank = shape_of<X>::rank;
    const auto gamma = variable_in<widened<dtype_of<X>>>(prefix / scope<"gamma">,
                                                         subshape<shape_of<X>, rank - 1, rank>{}, ones_initializer);
    return narrow<dtype_of<X>>(widen(x) *
                               weft::rsqrt(weft::reduce_mean<keepdims, -1>(weft::square(widen(x))) + epsilon) * gamma);
  }
}

/// Normalizes each example within groups of consecutive channels, over all axes but the batch.
/// @tparam Groups the number of groups
/// @param prefix the scope of the variables `gamma` and `beta`, each [channels]
/// @param x [batch, ..., channels]
/// @param epsilon added to the variance; 1e-5 by default
/// @return the shape of `x`
/// @refuses a number of channels that is not static, or that Groups does not divide
template <int Groups, scope_argument Scope, symbolic X, symbolic Epsilon = detail::real_literal<detail::to_bits(1e-5)>>
  requires(Groups > 0)
constexpr auto group_norm(Scope prefix, X x, Epsilon epsilon = {}) {
  using namespace detail;
  using input_shape = shape_of<X>;
  constexpr int last = input_shape::rank - 1;
  if constexpr (!suits_layer<group_norm_name, X, 2>()) {
    return invalid{};
  } else if constexpr (bound_of(value_of<input_shape>.axes[last]) % Groups != 0) {
    WEFT_DETAIL_DIAGNOSE("group_norm: the number of groups must divide the channels", input_shape,
                         detail::axes<Groups>);
  } else {
    constexpr auto batch = axis_of<input_shape, 0>();
    constexpr auto places = count_of<input_shape, 1, last>();
    constexpr auto channels = axis_of<input_shape, last>();
    const auto y = standardized_in<shape<channels>, shape<channels>, mean_of_groups<Groups>>(
        prefix, reshape_to<shape<batch, places, channels>>(widen(x)), epsilon);
    if constexpr (any_invalid<decltype(y)>) {
      return y;
    } else {
      return narrow<dtype_of<X>>(reshape_to<input_shape>(y));
    }
  }
}

/// `apply(x, kernel) + bias`, where each output's part of the kernel has the direction of `v` and the norm `g`.
/// @tparam KernelExtents the kernel's shape. Its last axis is that of the outputs.
/// @param prefix the scope of the variables `v`, [KernelExtents...], and `g` and `bias`, [outputs]
/// @param x real, with a static last axis
/// @param apply the linear map, such as a matrix product or a convolution. Its result's last axis is that of the
/// outputs.
/// @param initialization optionally weft::from_data. Without it, `g` starts as the norm of `v`.
/// @return the shape that `apply` gives
/// @throws weft::error if `from_data` is initialized on an empty batch
template <extent_argument auto... KernelExtents, scope_argument Scope, symbolic X, class Apply,
          std::same_as<detail::from_data_flag>... FromData>
  requires(sizeof...(KernelExtents) >= 2 && sizeof...(FromData) <= 1)
constexpr auto weight_norm(Scope prefix, X x, Apply apply, [[maybe_unused]] FromData... initialization) {
  using namespace detail;
  using T = dtype_of<X>;
  if constexpr (!suits_layer<weight_norm_name, X, 1>()) {
    return invalid{};
  } else {
    constexpr int last = sizeof...(KernelExtents) - 1;
    const auto v = get_variable<T, KernelExtents...>(prefix / scope<"v">);
    using vector_shape = subshape<shape_of<decltype(v)>, last, last + 1>;
    const auto v_norm =
        reshape_to<vector_shape>(weft::sqrt(reduce_keepdims<sum_reducer, (1 << last) - 1>(weft::square(v))));
    using unscaled = decltype(apply(x, v / v_norm));
    if constexpr (any_invalid<unscaled>) {
      return invalid{};
    } else if constexpr (sizeof...(FromData) == 0) {
      return with_bias(prefix, apply(x, v * (variable_in<T>(prefix / scope<"g">, vector_shape{}, v_norm) / v_norm)),
                       zeros_initializer);
    } else {
      using moments = channel_moments<shape_of<unscaled>::rank - 1, unscaled>;
      const auto count = moments::template samples_per_channel<std::int64_t>();
      const auto scale = with_effects(weft::reshape<-1>(weft::rsqrt(moments::variance() + constant<1e-10>)),
                                      check<weight_norm_name>(count > zero, count, count));
      const auto g = variable_in<T>(prefix / scope<"g">, vector_shape{}, scale);
      return with_bias(prefix, apply(x, v * (g / v_norm)), -weft::reshape<-1>(moments::mean()) * scale);
    }
  }
}

}  // namespace layers

/// An option of weft::layers::weight_norm: `g` and the bias start where the result has the mean 0 and the variance 1,
/// for the batch that is fed to the initializer.
inline constexpr detail::from_data_flag from_data = detail::from_data_flag::set;

}  // namespace weft
