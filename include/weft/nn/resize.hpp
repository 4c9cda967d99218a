/// @file
/// Values between the elements of a tensor, and images of another size.
#pragma once

#include <cstdint>
#include <type_traits>
#include <weft/core/interpolation.hpp>
#include <weft/graph/options.hpp>
#include <weft/nn/convolution.hpp>
#include <weft/ops/elementwise/math.hpp>
#include <weft/ops/indexing/gather.hpp>

namespace weft {
namespace detail {

enum class sharp_cubic_flag : std::uint8_t { set };
enum class pixel_grid : std::uint8_t { align_corners, asymmetric };

template <class T>
concept interpolation_option = one_of<T, interpolation, sharp_cubic_flag>;

template <class T>
concept resize_option = interpolation_option<T> || std::same_as<T, pixel_grid> || extent_argument<T>;

template <auto... Options> struct interpolator {
  static constexpr bool is_nearest = has_flag<interpolation::nearest, Options...>;
  static constexpr bool is_sharp = has_flag<sharp_cubic_flag::set, Options...>;
  static constexpr bool is_cubic = is_sharp || has_flag<interpolation::bicubic, Options...>;
  static constexpr domain accepts = is_nearest ? domain::any : domain::floating;

  // Positions is a vector of doubles.
  template <int Axis, class X, class Positions> static constexpr auto along(X x, Positions positions) {
    constexpr auto length = axis_of<shape_of<X>, Axis>();
    const auto last = extent_as<double, length>() - one;
    const auto at = [=](auto place) {
      return gather_op<Axis>::build(x, weft::cast<std::int64_t>(weft::clip_by_value(place, zero, last)));
    };
    const auto weighted = [=](auto place, auto weight) {
      using column = spliced<uniform_shape<shape_of<X>::rank - Axis, 1>, 0, 1, shape_of<Positions>>;
      return at(place) * reshape_to<column>(weft::cast<dtype_of<X>>(weight));
    };
    [[maybe_unused]] const auto left = weft::floor(positions);
    [[maybe_unused]] const auto past = positions - left;
    if constexpr (is_nearest) {
      return at(weft::floor(positions + constant<0.5>));
    } else if constexpr (!is_cubic) {
      return weighted(left, one - past) + weighted(left + one, past);
    } else {
      const auto counted = [=](auto place, auto weight) {
        if constexpr (is_sharp) {
          return weight;
        } else {
          return weft::where(place >= zero && place <= last, weight, zero);
        }
      };
      const auto first = counted(left - one, outer_weight(past + one));
      const auto second = counted(left, inner_weight(past));
      const auto third = counted(left + one, inner_weight(one - past));
      const auto fourth = counted(left + two, outer_weight(two - past));
      const auto total = first + second + third + fourth;
      return weighted(left - one, first / total) + weighted(left, second / total) +
             weighted(left + one, third / total) + weighted(left + two, fourth / total);
    }
  }

 private:
  // Keys's cubic, at a distance of up to 1, and from 1 to 2.
  static constexpr auto inner_weight(auto d) { return ((slope() + two) * d - (slope() + constant<3>)) * d * d + one; }
  static constexpr auto outer_weight(auto d) { return slope() * (d - one) * weft::square(d - two); }
  static constexpr auto slope() {
    if constexpr (is_sharp) {
      return constant<-0.75>;
    } else {
      return constant<-0.5>;
    }
  }
};

template <index_t Axis, auto... Options> struct interpolate_rule : rule {
  WEFT_DETAIL_NAMED("interpolate")
  static constexpr domain accepts = interpolator<Options...>::accepts;
  static constexpr int auxiliary = 1;
  static constexpr domain auxiliary_accepts = domain::floating;

  template <class X, class Positions> static constexpr auto build(X x, Positions positions) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    if constexpr (axis == none) {
      return diagnose<interpolate_rule, diagnostic::axis, shape_of<X>>();
    } else if constexpr (shape_of<Positions>::rank != 1) {
      return diagnose<interpolate_rule, diagnostic::rank, shape_of<Positions>>();
    } else {
      return interpolator<Options...>::template along<axis>(x, weft::cast<double>(positions));
    }
  }
};

template <class Sizes, auto... Options> struct resize_rule : rule {
  WEFT_DETAIL_NAMED("resize")
  static constexpr domain accepts = interpolator<Options...>::accepts;

  template <class X> static constexpr auto build(X x) {
    if constexpr (Sizes::rank == 0 || shape_of<X>::rank != Sizes::rank + 2 || has_negative_axis(value_of<Sizes>)) {
      WEFT_DETAIL_DIAGNOSE("resize: takes [batch, spatial..., channels], and a new extent for each spatial axis",
                           shape_of<X>, Sizes);
    } else {
      return resized<Sizes::rank>(x);
    }
  }

 private:
  // The innermost axis first, so that the outer ones then move whole rows.
  template <int Axis, class X> static constexpr auto resized(X x) {
    if constexpr (Axis == 0) {
      return x;
    } else {
      constexpr auto old_length = axis_of<shape_of<X>, Axis>();
      constexpr auto new_length = axis_of<Sizes, Axis - 1>();
      if constexpr (extent_of(old_length) == extent_of(new_length)) {
        return resized<Axis - 1>(x);
      } else {
        return resized<Axis - 1>(interpolator<Options...>::template along<Axis>(
            x, positions(weft::range<new_length, double>(), extent_as<double, old_length>(),
                         extent_as<double, new_length>())));
      }
    }
  }

  // The division comes last, so a position that lies exactly between two pixels is exact.
  static constexpr auto positions(auto pixels, auto old_length, auto new_length) {
    if constexpr (has_flag<pixel_grid::align_corners, Options...>) {
      return pixels * (old_length - one) / weft::maximum(new_length - one, one);
    } else if constexpr (!has_flag<pixel_grid::asymmetric, Options...>) {
      return (pixels + constant<0.5>)*old_length / new_length - constant<0.5>;
    } else if constexpr (interpolator<Options...>::is_nearest) {
      return weft::floor(pixels * old_length / new_length);
    } else {
      return pixels * old_length / new_length;
    }
  }
};

}  // namespace detail

/// For weft::nn::resize: the centres of the first and of the last pixels stay where they are.
inline constexpr detail::pixel_grid align_corners = detail::pixel_grid::align_corners;

/// For weft::nn::resize: new pixel i lies at i times the ratio of the sizes, which `nearest` rounds down. It is the
/// default of TensorFlow 1, and PyTorch's `nearest`.
inline constexpr detail::pixel_grid asymmetric = detail::pixel_grid::asymmetric;

/// In place of an `interpolation`: the cubic of PyTorch and TensorFlow 1. Its slope is -0.75 where that of `bicubic` is
/// -0.5, and it repeats the edge's pixel where `bicubic` leaves out what lies beyond.
inline constexpr detail::sharp_cubic_flag sharp_cubic = detail::sharp_cubic_flag::set;

/// Gives the values at real positions along an axis. Element i lies at i, and the first and the last go on beyond the
/// ends. Both operands have gradients.
/// @tparam Axis the axis
/// @tparam Method an `interpolation`, by default `bilinear`, or `sharp_cubic`. `nearest` rounds a half up.
/// @param x [a..., n, b...], with `n` at `Axis`. It is floating point, unless the method is `nearest`.
/// @param positions floating point, [m]. For `bicubic` they lie within (-1, n).
/// @return [a..., m, b...]
/// @refuses an axis out of range, positions that are no vector
template <std::int64_t Axis, detail::interpolation_option auto... Method, tensor_operand X, tensor_operand Positions>
  requires(sizeof...(Method) <= 1)
constexpr auto interpolate(X&& x, Positions&& positions) {
  return detail::call<detail::interpolate_rule<Axis, Method...>>(WEFT_DETAIL_FORWARD(x),
                                                                 WEFT_DETAIL_FORWARD(positions));
}

namespace nn {

/// Gives images another size: `resize<64, 64>(x)`. By default the outer edges of the images stay where they are, as in
/// TensorFlow 2 and in PyTorch. There is no antialiasing.
/// @tparam Options a static or run-time extent for each spatial axis; a method, as for weft::interpolate; and
///   weft::align_corners or weft::asymmetric
/// @param x [batch, spatial..., channels]. It is floating point, unless the method is `nearest`.
/// @return [batch, new extents..., channels]
/// @refuses another number of extents than of spatial axes
template <detail::resize_option auto... Options, tensor_operand X> constexpr auto resize(X&& x) {
  using sizes = detail::spelled_shape<detail::shape_info<typename detail::extents_among<shape<>, Options...>::type>>;
  return detail::call<detail::resize_rule<sizes, Options...>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace nn
}  // namespace weft
