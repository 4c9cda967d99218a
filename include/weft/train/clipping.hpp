/// @file
/// Clips tensors and lists of gradients by their norm.
#pragma once

#include <boost/hana/ext/std/tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <tuple>
#include <utility>
#include <weft/ops/reduction/statistics.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

// The tensor of a list's item, which may be a (gradient, variable) pair.
template <class X> constexpr auto listed_tensor(const X& x) { return x; }
template <class G, class V> constexpr auto listed_tensor(const std::pair<G, V>& pair) { return pair.first; }

template <class X> constexpr auto sum_of_squares(const X& x) {
  return weft::reduce_sum(weft::square(weft::cast<widened<dtype_of<X>>>(x)));
}

// A square root whose gradient at 0 is 0.
constexpr auto root_of_squares(auto squares) { return weft::where(squares == zero, zero, weft::sqrt(squares)); }

// Norms are taken in double, where no float's square overflows or vanishes. Doubles need `norm`, which scales them.
template <int Mask, class X> constexpr auto wide_norm(X x) {
  if constexpr (std::is_same_v<dtype_of<X>, double>) {
    return norm_reducer::over<Mask>(x);
  } else {
    return root_of_squares(reduce_keepdims<sum_reducer, Mask>(weft::square(weft::cast<double>(x))));
  }
}

template <class Item> using listed_type = dtype_of<decltype(listed_tensor(std::declval<Item>()))>;

template <class... Items> using global_norm_type =
    std::conditional_t<mp::mp_contains<mp::mp_list<listed_type<Items>...>, double>::value, double, float>;

// For a list of T that has been cast to double.
template <class T> struct global_norm_rule : rule {
  WEFT_DETAIL_NAMED("global_norm")
  static constexpr auto build(auto... x) {
    if constexpr (std::is_same_v<T, double>) {
      return weft::norm(weft::stack(weft::norm(x)...));
    } else {
      return root_of_squares(weft::add_n(sum_of_squares(x)...));
    }
  }
};

template <class... Items> constexpr auto wide_global_norm(const std::tuple<Items...>& list) {
  return boost::hana::unpack(list, [](const auto&... item) {
    return call<global_norm_rule<global_norm_type<Items...>>>(weft::cast<double>(listed_tensor(item))...);
  });
}

// min(1, limit / length), and never 0 / 0 or infinity / infinity.
constexpr auto clipping_factor(auto length, auto limit) {
  const auto wide_length = weft::cast<double>(length);
  const auto wide_limit = weft::cast<double>(limit);
  return weft::where(wide_length < wide_limit || (weft::is_inf(wide_limit) && wide_limit > zero), one,
                     chain_divide(wide_limit, wide_length));
}

template <auto... Axes> struct clip_by_norm_rule : rule {
  WEFT_DETAIL_NAMED("clip_by_norm")
  static constexpr domain accepts = domain::floating;
  template <class X> static constexpr auto build(X x, auto limit) {
    constexpr int mask = axis_list<Axes...>::mask(shape_of<X>::rank);
    if constexpr (mask == none) {
      return diagnose<clip_by_norm_rule, diagnostic::axis, shape_of<X>>();
    } else {
      return x * weft::cast<dtype_of<X>>(clipping_factor(wide_norm<mask>(x), limit));
    }
  }
};

template <class... Items> constexpr auto clipped_to_norm(std::tuple<Items...> list, auto length, auto limit) {
  // length - length is 0, or NaN if the norm is not finite.
  const auto scale = clipping_factor(length, limit) + weft::cast<double>(weft::stop_gradient(length - length));
  const auto scaled = [&]<class X>(X x) {
    using T = widened<dtype_of<X>>;
    return narrow<dtype_of<X>>(weft::cast<T>(x) * weft::cast<T>(scale));
  };
  if constexpr ((symbolic<Items> && ...)) {
    return std::make_tuple(scaled(Items{})...);
  } else {
    return transform_elements(list, scaled);
  }
}

}  // namespace detail

/// Scales a tensor down, so that its Euclidean norm is at most `limit`.
/// @tparam Axes the axes that each norm is taken over; all if there are none
/// @param x real, of any shape
/// @param limit a scalar. An infinite one clips nothing.
/// @return a tensor like `x`
/// @refuses a type that is not real, an axis that is out of range or repeated
template <std::int64_t... Axes, tensor_operand X, operand Limit> constexpr auto clip_by_norm(X&& x, Limit&& limit) {
  return detail::call<detail::clip_by_norm_rule<Axes...>>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(limit));
}

/// The Euclidean norm of all the elements of a list together.
/// @param list tensors, or (gradient, variable) pairs, of which the gradients count
/// @return a scalar: `double` if an item is, and otherwise `float`
/// @refuses an item that has no value
template <class... Items> constexpr auto global_norm(const std::tuple<Items...>& list) {
  return weft::cast<detail::global_norm_type<Items...>>(detail::wide_global_norm(list));
}

/// Scales all the tensors of a list down by one factor, so that their `global_norm` is at most `limit`.
/// @param list symbolic tensors, or (gradient, variable) pairs
/// @param limit a scalar. An infinite one clips nothing.
/// @return a list like `list`. If any element is not finite, all become NaN.
template <graph_argument... Items, symbolic Limit>
constexpr auto clip_by_global_norm(std::tuple<Items...> list, Limit limit) {
  return detail::clipped_to_norm(list, detail::wide_global_norm(list), limit);
}

/// @cond
template <symbolic Limit> constexpr detail::invalid clip_by_global_norm(detail::invalid, Limit) { return {}; }
/// @endcond

namespace train {

using weft::clip_by_global_norm;

}  // namespace train
}  // namespace weft
