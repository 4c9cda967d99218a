/// @file
/// Initializers that depend on the variable's shape: variance scaling, orthogonal and identity.
#pragma once

#include <weft/ops/linalg/qr.hpp>
#include <weft/ops/state/initializers.hpp>

namespace weft {
namespace detail {

enum class fan_mode : std::uint8_t { in, out, average, leading_axes };
enum class distribution_kind : std::uint8_t { truncated, untruncated, uniform };

// 1 / fan. As in TensorFlow, the fans are the last two extents, each times the receptive field: all the earlier ones.
template <class Shape, fan_mode Mode> struct inverse_fan {
  static constexpr double value = [] {
    constexpr int rank = Shape::rank;
    const index_t receptive_field = bound_of(value_of<Shape>.count(0, rank - 2));
    const index_t in = receptive_field * bound_of(value_of<Shape>.count(max(rank - 2, 0), max(rank - 1, 1)));
    const index_t out = receptive_field * bound_of(value_of<Shape>.count(max(rank - 1, 0)));
    index_t twice_fan = in + out;
    if (Mode == fan_mode::in) twice_fan = 2 * in;
    if (Mode == fan_mode::out) twice_fan = 2 * out;
    if (Mode == fan_mode::leading_axes) twice_fan = 2 * bound_of(value_of<Shape>.count(0, rank - 1));
    return 2.0 / static_cast<double>(max<index_t>(twice_fan, 2));
  }();
};

template <fan_mode Mode, distribution_kind Kind, class Scale = one_literal> struct scaled_initializer
    : initializer_tag {
  constexpr scaled_initializer operator()() const { return {}; }

  template <class Stored, class Shape, class Name> static constexpr auto build() {
    using T = widened<Stored>;
    if constexpr (!std::floating_point<T>) {
      WEFT_DETAIL_DIAGNOSE("variable: this initializer needs a floating-point variable", quoted<Name>, T);
    } else {
      const auto variance = Scale{} * computed_literal<inverse_fan<Shape, Mode>>();
      if constexpr (Kind == distribution_kind::uniform) {
        const auto limit = weft::sqrt(weft::cast<T>(variance * constant<3>));
        return call<initial_draw_rule<uniform_distribution, Stored, Name, Shape>>(limit, -limit, limit);
      } else if constexpr (Kind == distribution_kind::untruncated) {
        return call<initial_draw_rule<normal_distribution, Stored, Name, Shape>>(typed<T>(zero), zero,
                                                                                 weft::sqrt(weft::cast<T>(variance)));
      } else {
        // Truncation narrows a unit normal to this deviation.
        const auto deviation = weft::sqrt(weft::cast<T>(variance)) / constant<0.87962566103423978>;
        return call<initial_draw_rule<truncated_normal_distribution, Stored, Name, Shape>>(deviation, zero, deviation);
      }
    }
  }
};

// TensorFlow's default.
struct default_initializer : initializer_tag {
  template <class T, class Shape, class Name> static constexpr auto build() {
    return std::conditional_t<floating_element<T>, scaled_initializer<fan_mode::average, distribution_kind::uniform>,
                              filled_initializer<0>>::template build<T, Shape, Name>();
  }
};

// A random orthogonal matrix, or the identity.
template <bool Orthogonal, class Gain = one_literal> struct matrix_initializer : initializer_tag {
  constexpr matrix_initializer operator()() const { return {}; }
  template <symbolic Other> constexpr matrix_initializer<Orthogonal, Other> operator()(Other) const { return {}; }

  // Q of the QR factoring of normal draws. Columns are flipped until R's diagonal is positive, or Q would be biased.
  template <class T, class Name, auto Long, auto Short> static constexpr auto orthonormal_columns() {
    const auto like = typed<T>(zero);
    const auto draws =
        initial_draw_rule<normal_distribution, T, Name, shape<Long, Short>>::build(like, like, typed<T>(one));
    const auto q = orthonormal_routine<T>::of(draws);
    return weft::where(weft::reduce_sum<0>(q * draws) < zero, -q, q);
  }

  template <class Stored, class Shape, class Name> static constexpr auto build() {
    using T = widened<Stored>;
    if constexpr (!std::floating_point<T> || Shape::rank < 2 || (!Orthogonal && Shape::rank > 2)) {
      WEFT_DETAIL_DIAGNOSE("variable: this initializer needs a floating-point matrix", quoted<Name>, T, Shape);
    } else {
      constexpr auto rows = count_of<Shape, 0, Shape::rank - 1>();
      constexpr auto columns = axis_of<Shape, Shape::rank - 1>();
      if constexpr (!Orthogonal) {
        return weft::eye<T, rows, columns>() * Gain{};
      } else if constexpr (bound_of(extent_of(rows)) >= bound_of(extent_of(columns))) {
        return reshape_to<Shape>(orthonormal_columns<T, Name, rows, columns>()) * Gain{};
      } else {
        return reshape_to<Shape>(transposed(orthonormal_columns<T, Name, columns, rows>())) * Gain{};
      }
    }
  }
};

}  // namespace detail

/// For `variance_scaling_initializer`: the fan is the last extent but one, times all earlier ones.
inline constexpr detail::fan_mode fan_in = detail::fan_mode::in;

/// For `variance_scaling_initializer`: the fan is the last extent, times all but the last two.
inline constexpr detail::fan_mode fan_out = detail::fan_mode::out;

/// For `variance_scaling_initializer`: the fan is the mean of `fan_in` and `fan_out`.
inline constexpr detail::fan_mode fan_avg = detail::fan_mode::average;

/// For `variance_scaling_initializer`: a normal distribution cut off at two deviations, and widened to keep the
/// variance.
inline constexpr detail::distribution_kind truncated_normal = detail::distribution_kind::truncated;

/// For `variance_scaling_initializer`: a normal distribution.
inline constexpr detail::distribution_kind untruncated_normal = detail::distribution_kind::untruncated;

/// For `variance_scaling_initializer`: a uniform distribution.
inline constexpr detail::distribution_kind uniform = detail::distribution_kind::uniform;

/// Draws with the mean 0 and the variance `scale / fan`.
/// @tparam Mode `fan_in`, `fan_out` or `fan_avg`
/// @tparam Kind `truncated_normal`, `untruncated_normal` or `uniform`
/// @param scale a scalar
/// @return an initializer for a real variable
template <detail::fan_mode Mode = fan_in, detail::distribution_kind Kind = truncated_normal,
          symbolic Scale = detail::one_literal>
constexpr auto variance_scaling_initializer([[maybe_unused]] Scale scale = {}) {
  return detail::scaled_initializer<Mode, Kind, Scale>{};
}

/// Draws uniformly within `factor * sqrt(3 / n)` of 0, where `n` is the product of all extents but the last.
/// @param factor a scalar
/// @return an initializer for a real variable
template <symbolic Factor = detail::one_literal> constexpr auto uniform_unit_scaling_initializer(Factor factor = {}) {
  return detail::scaled_initializer<detail::fan_mode::leading_axes, uniform, decltype(factor * factor)>{};
}

/// Draws uniformly with the variance `1 / fan_avg`. It is the default for real variables.
inline constexpr detail::scaled_initializer<fan_avg, uniform> glorot_uniform_initializer{};

/// Draws from a truncated normal distribution with the variance `1 / fan_avg`.
inline constexpr detail::scaled_initializer<fan_avg, truncated_normal> glorot_normal_initializer{};

/// Draws uniformly with the variance `2 / fan_in`.
inline constexpr detail::scaled_initializer<fan_in, uniform, detail::integer_literal<2>> he_uniform_initializer{};

/// Draws from a truncated normal distribution with the variance `2 / fan_in`.
inline constexpr detail::scaled_initializer<fan_in, truncated_normal, detail::integer_literal<2>>
    he_normal_initializer{};

/// Draws a matrix with orthonormal rows or columns, whichever are fewer. All axes but the last count as its rows.
/// `orthogonal_initializer(gain)` scales it. The variable must be real, and of rank 2 or more.
inline constexpr detail::matrix_initializer<true> orthogonal_initializer{};

/// Gives a real matrix ones on its diagonal, and zeros elsewhere. `identity_initializer(gain)` scales it.
inline constexpr detail::matrix_initializer<false> identity_initializer{};

}  // namespace weft
