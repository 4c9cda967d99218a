// Initializers whose spread follows from the variable's shape.
#pragma once

#include <weft/ops/linalg/linalg.hpp>
#include <weft/ops/state/initializers.hpp>

namespace weft {
namespace detail {

enum class fan_mode : std::uint8_t { in, out, average, leading_axes };
enum class spread_kind : std::uint8_t { truncated, untruncated, uniform };

// TensorFlow's fans: the last two axes, each times all the earlier ones.
template <class Shape, fan_mode Mode> struct inverse_fan {
  static constexpr double value = [] {
    constexpr int rank = Shape::rank;
    const index_t field = bound_of(value_of<Shape>.count(0, rank - 2));
    const index_t in = field * bound_of(value_of<Shape>.count(max(rank - 2, 0), max(rank - 1, 1)));
    const index_t out = field * bound_of(value_of<Shape>.count(max(rank - 1, 0)));
    const index_t doubled[] = {2 * in, 2 * out, in + out, 2 * bound_of(value_of<Shape>.count(0, rank - 1))};
    return 2.0 / static_cast<double>(max<index_t>(doubled[static_cast<int>(Mode)], 2));
  }();
};

template <fan_mode Mode, spread_kind Kind, class Scale = one_literal> struct scaled_initializer : initializer_tag {
  constexpr scaled_initializer operator()() const { return {}; }

  template <class Stored, class Shape, class Name> static constexpr auto build() {
    using T = widened<Stored>;
    if constexpr (!std::floating_point<T>) {
      WEFT_DETAIL_DIAGNOSE("variable: this initializer needs a floating-point variable", quoted<Name>, T);
    } else {
      const auto variance = Scale{} * computed_literal<inverse_fan<Shape, Mode>>();
      if constexpr (Kind == spread_kind::uniform) {
        const auto limit = weft::sqrt(weft::cast<T>(variance * constant<3>));
        return call<initial_draw_rule<uniform_distribution, Stored, Name, Shape>>(limit, -limit, limit);
      } else if constexpr (Kind == spread_kind::untruncated) {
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
    return std::conditional_t<real_element<T>, scaled_initializer<fan_mode::average, spread_kind::uniform>,
                              filled_initializer<0>>::template build<T, Shape, Name>();
  }
};

template <bool Random, class Gain = one_literal> struct matrix_initializer : initializer_tag {
  constexpr matrix_initializer operator()() const { return {}; }
  template <symbolic Other> constexpr matrix_initializer<Random, Other> operator()(Other) const { return {}; }

  // The signs of R's diagonal would bias those of Q.
  template <class T, class Name, auto Long, auto Short> static constexpr auto orthonormal_columns() {
    const auto like = typed<T>(zero);
    const auto draws =
        initial_draw_rule<normal_distribution, T, Name, shape<Long, Short>>::build(like, like, typed<T>(one));
    const auto q = orthonormal_routine<T>::of(draws);
    return weft::where(weft::reduce_sum<0>(q * draws) < zero, -q, q);
  }

  template <class Stored, class Shape, class Name> static constexpr auto build() {
    using T = widened<Stored>;
    if constexpr (!std::floating_point<T> || Shape::rank < 2 || (!Random && Shape::rank > 2)) {
      WEFT_DETAIL_DIAGNOSE("variable: this initializer needs a floating-point matrix", quoted<Name>, T, Shape);
    } else {
      constexpr auto rows = count_of<Shape, 0, Shape::rank - 1>();
      constexpr auto columns = axis_of<Shape, Shape::rank - 1>();
      if constexpr (!Random) {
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

inline constexpr detail::fan_mode fan_in = detail::fan_mode::in;
inline constexpr detail::fan_mode fan_out = detail::fan_mode::out;
inline constexpr detail::fan_mode fan_avg = detail::fan_mode::average;
inline constexpr detail::spread_kind truncated_normal = detail::spread_kind::truncated;
inline constexpr detail::spread_kind untruncated_normal = detail::spread_kind::untruncated;
inline constexpr detail::spread_kind uniform = detail::spread_kind::uniform;

// The variance is scale / fan.
template <detail::fan_mode Mode = fan_in, detail::spread_kind Kind = truncated_normal,
          symbolic Scale = detail::one_literal>
constexpr auto variance_scaling_initializer(Scale = {}) {
  return detail::scaled_initializer<Mode, Kind, Scale>{};
}

// Within factor * sqrt(3 / n), where n is the product of all axes but the last.
template <symbolic Factor = detail::one_literal> constexpr auto uniform_unit_scaling_initializer(Factor factor = {}) {
  return detail::scaled_initializer<detail::fan_mode::leading_axes, uniform, decltype(factor * factor)>{};
}

inline constexpr detail::scaled_initializer<fan_avg, uniform> glorot_uniform_initializer{};
inline constexpr detail::scaled_initializer<fan_avg, truncated_normal> glorot_normal_initializer{};
inline constexpr detail::scaled_initializer<fan_in, uniform, detail::integer_literal<2>> he_uniform_initializer{};
inline constexpr detail::scaled_initializer<fan_in, truncated_normal, detail::integer_literal<2>>
    he_normal_initializer{};

// Each may be called with a gain. All axes of an orthogonal one but the last count as its rows.
inline constexpr detail::matrix_initializer<true> orthogonal_initializer{};
inline constexpr detail::matrix_initializer<false> identity_initializer{};

}  // namespace weft
