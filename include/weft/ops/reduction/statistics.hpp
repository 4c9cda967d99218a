/// @file
/// Reductions that are composed of several: arg-extrema, norms and moments.
#pragma once

#include <cstdint>
#include <weft/ops/control/detail/check.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/elementwise/math.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft {
namespace detail {

// The maximum or minimum of no elements: infinity, or the end of an integer's range.
template <class Reducer, class T> constexpr auto identity_constant() {
  constexpr std::uint64_t bits = to_bits(Reducer::template identity<T>());
  return constant_with_bits<T, bits>();
}

template <class Rule, class Reducer, index_t Axis> struct arg_extremum_rule : rule {
  static constexpr domain accepts = domain::numeric;
  static constexpr const char* failure = "the axis is empty: its extent is {} and must be above {}";

  template <class X> static constexpr auto without_nan(X x) {
    if constexpr (std::floating_point<dtype_of<X>>) {
      return weft::where(weft::is_nan(x), identity_constant<Reducer, dtype_of<X>>(), x);
    } else {
      return x;
    }
  }

  template <int axis, class X> static constexpr auto along(X x) {
    const auto position = iota_along<shape_of<X>, axis>();
    const auto no_position = identity_constant<min_reducer, dtype_of<decltype(position)>>();
    const auto is_extremum = without_nan(x) == reduce_keepdims<Reducer, 1 << axis>(without_nan(x));
    const auto first = reduce_keepdims<min_reducer, 1 << axis>(weft::where(is_extremum, position, no_position));
    return weft::cast<std::int64_t>(remove_axis<axis>(first));
  }

  template <class X> static constexpr auto build(X x) {
    using x_shape = shape_of<X>;
    constexpr int axis = normalize_axis(Axis, x_shape::rank);
    if constexpr (axis == none) {
      return diagnose<Rule, diagnostic::axis, x_shape>();
    } else if constexpr (is_exactly(value_of<x_shape>.axes[axis], 0)) {
      return diagnose<Rule, diagnostic::empty_axis, x_shape>();
    } else if constexpr (is_static(value_of<x_shape>.axes[axis])) {
      return along<axis>(x);
    } else {
      constexpr auto length = axis_of<x_shape, axis>();
      const auto axis_length = extent_as<std::int64_t, length>();
      return with_effects(along<axis>(x), check<Rule>(axis_length > zero, axis_length, typed<std::int64_t>(zero)));
    }
  }
};

template <index_t Axis> struct argmax_rule : arg_extremum_rule<argmax_rule<Axis>, max_reducer, Axis> {
  WEFT_DETAIL_NAMED("argmax")
};

template <index_t Axis> struct argmin_rule : arg_extremum_rule<argmin_rule<Axis>, min_reducer, Axis> {
  WEFT_DETAIL_NAMED("argmin")
};

struct logsumexp_reducer : rule {
  WEFT_DETAIL_NAMED("reduce_logsumexp")
  static constexpr domain accepts = domain::floating;
  template <int Mask> static constexpr auto over(auto x) {
    const auto largest = weft::stop_gradient(reduce_keepdims<max_reducer, Mask>(x));
    const auto shift = weft::where(weft::is_finite(largest), largest, zero);
    return weft::log(reduce_keepdims<sum_reducer, Mask>(weft::exp(x - shift))) + shift;
  }
};

struct norm_reducer : rule {
  WEFT_DETAIL_NAMED("norm")
  static constexpr domain accepts = domain::floating;

  // The squares must neither overflow nor vanish. Those of a float fit a double; doubles are scaled by the largest.
  template <int Mask, class X> static constexpr auto length_of(X x) {
    if constexpr (std::is_same_v<dtype_of<X>, double>) {
      const auto largest = reduce_keepdims<max_reducer, Mask>(weft::abs(x));
      const auto scale = weft::where(weft::is_finite(largest) && largest > zero, largest, one);
      return weft::sqrt(reduce_keepdims<sum_reducer, Mask>(weft::square(x / scale))) * scale;
    } else {
      const auto squares = weft::square(weft::cast<double>(x));
      return weft::cast<dtype_of<X>>(weft::sqrt(reduce_keepdims<sum_reducer, Mask>(squares)));
    }
  }

  template <int Mask> static constexpr auto over(auto x) {
    return with_gradient_override<norm_reducer, Mask>(length_of<Mask>(x), x);
  }

  template <hash_t, int> static constexpr auto gradient(auto g, auto y, auto x) {
    return chain(g, weft::where(y == zero, zero, x / y));
  }
};

struct count_nonzero_reducer : rule {
  WEFT_DETAIL_NAMED("count_nonzero")
  template <int Mask> static constexpr auto over(auto x) {
    return reduce_keepdims<sum_reducer, Mask>(weft::cast<std::int64_t>(x != zero));
  }
};

// x - mean, as an operation of its own. A subtraction would be one node with the later uses of x - mean, and so be
// stored between their kernels.
struct deviation_op : elementwise<deviation_op> {
  WEFT_DETAIL_NAMED_MAP("deviation")
  WEFT_DETAIL_APPLY(auto x, auto mean) { return x - mean; }
  template <int Input> static constexpr auto gradient(auto... x) { return subtract_op::gradient<Input>(x...); }
};

// squares - excess^2. Rounding must not make it negative, and an overflow must not make it NaN.
struct corrected_variance_op : elementwise<corrected_variance_op> {
  WEFT_DETAIL_NAMED_MAP("corrected_variance")
  template <class P> WEFT_DETAIL_APPLY(P squares, P excess) {
    return select(squares < infinity_for<P>, greatest(squares - excess * excess, P(0)), squares);
  }
  template <int Input> static constexpr auto gradient(auto g, auto, auto, auto excess) {
    if constexpr (Input == 0) {
      return g;
    } else {
      return chain(g, excess * constant<-2>);
    }
  }
};

template <int Mask> struct mean_over {
  static constexpr hash_t attribute = Mask;
  static constexpr auto of(auto x) { return reduce_keepdims<mean_reducer, Mask>(x); }
};

// The corrected two-pass algorithm. Under a large offset the rough mean is off by more than the spread, so the pass
// that sums the squares also finds that error, the `excess`. The formulas hold for any rough mean, so that needs no
// gradient. Mean::of(x) gives means that broadcast to x.
template <class Mean, class X> struct moments_by {
  static constexpr auto rough_mean() { return weft::stop_gradient(Mean::of(X{})); }

  static constexpr auto excess() { return Mean::of(deviation_op::build(X{}, rough_mean())); }

  static constexpr auto mean() { return rough_mean() + weft::where(weft::is_finite(excess()), excess(), zero); }
  static constexpr auto centered() { return X{} - rough_mean() - excess(); }

  static constexpr auto variance() {
    const auto squares = Mean::of(weft::squared_difference(X{}, rough_mean()));
    return corrected_variance_op::build(squares, excess());
  }
};

template <int Mask, class X> using moments_over = moments_by<mean_over<Mask>, X>;

struct moments_reducer : rule {
  WEFT_DETAIL_NAMED("moments")
  static constexpr domain accepts = domain::floating;
  template <int Mask, class X> static constexpr auto over(X) { return moments_over<Mask, X>::mean(); }
};

struct variance_reducer : rule {
  WEFT_DETAIL_NAMED("reduce_variance")
  static constexpr domain accepts = domain::floating;
  template <int Mask, class X> static constexpr auto over(X) { return moments_over<Mask, X>::variance(); }
};

}  // namespace detail

/// Gives the index of the largest element along an axis; of equal ones, the first. NaN counts as minus infinity, so it
/// is skipped.
/// @tparam Axis the axis, which the result lacks
/// @param x numbers
/// @return `int64`
/// @refuses an axis that is out of range or empty, `bool`
/// @throws weft::error if the axis is a run-time extent of 0
template <std::int64_t Axis, tensor_operand X> constexpr auto argmax(X&& x) {
  return detail::call<detail::argmax_rule<Axis>>(WEFT_DETAIL_FORWARD(x));
}

/// Gives the index of the smallest element along an axis; of equal ones, the first. NaN counts as infinity, so it is
/// skipped.
/// @tparam Axis the axis, which the result lacks
/// @param x numbers
/// @return `int64`
/// @refuses an axis that is out of range or empty, `bool`
/// @throws weft::error if the axis is a run-time extent of 0
template <std::int64_t Axis, tensor_operand X> constexpr auto argmin(X&& x) {
  return detail::call<detail::argmin_rule<Axis>>(WEFT_DETAIL_FORWARD(x));
}

/// Does not compile: argmax needs its axis, where TensorFlow would take axis 0.
/// @param x any tensor
template <tensor_operand X> constexpr auto argmax([[maybe_unused]] const X& x) {
  WEFT_DETAIL_DIAGNOSE("argmax: needs its axis, as in argmax<1>(x)", shape_of<X>);
}

/// Does not compile: argmin needs its axis, where TensorFlow would take axis 0.
/// @param x any tensor
template <tensor_operand X> constexpr auto argmin([[maybe_unused]] const X& x) {
  WEFT_DETAIL_DIAGNOSE("argmin: needs its axis, as in argmin<1>(x)", shape_of<X>);
}

/// Gives `log(reduce_sum(exp(x)))` without overflow. That of no elements is minus infinity.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x floating point
/// @refuses an axis that is out of range or repeated, integers, `bool`
WEFT_DETAIL_REDUCTION(reduce_logsumexp, logsumexp_reducer)

/// Gives the Euclidean norm over axes, scaled so that the squares neither overflow nor vanish. The gradient at 0 is 0.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x floating point
/// @refuses an axis that is out of range or repeated, integers, `bool`
WEFT_DETAIL_REDUCTION(norm, norm_reducer)

/// Counts the elements that are not 0 or false, over axes. NaN counts.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x any element type
/// @return `int64`
/// @refuses an axis that is out of range or repeated
WEFT_DETAIL_REDUCTION(count_nonzero, count_nonzero_reducer)

/// Gives the population variance over axes, which divides by the number of elements. It keeps its digits under a large
/// offset. That of no elements is NaN.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x floating point
/// @refuses an axis that is out of range or repeated, integers, `bool`
WEFT_DETAIL_REDUCTION(reduce_variance, variance_reducer)

namespace nn {

/// Gives the pair (mean, population variance) over axes. Both keep their digits under a large offset.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x floating point
/// @refuses an axis that is out of range or repeated, integers, `bool`
template <detail::reduction_argument auto... Axes, tensor_operand X> constexpr auto moments(const X& x) {
  return detail::call_pair<detail::reduction_rule<detail::moments_reducer, Axes...>,
                           detail::reduction_rule<detail::variance_reducer, Axes...>>(x);
}

}  // namespace nn

}  // namespace weft
