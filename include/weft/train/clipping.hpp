// Changing gradients, and regularizing variables. A list is a tuple of tensors, or of (gradient, variable) pairs.
#pragma once

#include <tuple>
#include <utility>
#include <weft/nn/normalization.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

template <class X> constexpr auto listed_tensor(const X& x) { return x; }
template <class G, class V> constexpr auto listed_tensor(const std::pair<G, V>& pair) { return pair.first; }

template <class X> constexpr auto sum_of_squares(const X& x) {
  return weft::reduce_sum(weft::square(weft::cast<widened<dtype_of<X>>>(x)));
}

// Its gradient at 0 is 0.
constexpr auto root_of_squares(auto squares) { return weft::where(squares == zero, zero, weft::sqrt(squares)); }

// Norms are taken in double, where no float's square overflows or vanishes. Doubles need `norm`, which scales them.
template <int Mask, class X> constexpr auto wide_norm(X x) {
  if constexpr (std::is_same_v<dtype_of<X>, double>) {
    return norm_reducer::over<Mask>(x);
  } else {
    return root_of_squares(reduce_kept<sum_reducer, Mask>(weft::square(weft::cast<double>(x))));
  }
}

template <class... Items> using global_norm_type =
    std::common_type_t<float, widened<dtype_of<decltype(listed_tensor(std::declval<Items>()))>>...>;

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
  return std::apply(
      [](const auto&... item) {
        return call<global_norm_rule<global_norm_type<Items...>>>(weft::cast<double>(listed_tensor(item))...);
      },
      list);
}

// At most 1, and never 0 / 0 or infinity / infinity.
constexpr auto clipping_factor(auto length, auto limit) {
  const auto own = weft::cast<double>(length);
  const auto most = weft::cast<double>(limit);
  return weft::where(own < most || (weft::is_inf(most) && most > zero), one, chain_divide(most, own));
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

template <class... V> constexpr auto half_squares(mp::mp_list<V...>) { return weft::add_n(nn::l2_loss(widen(V{}))...); }

template <class Scope, class... V> constexpr auto add_noise(Scope, auto deviation, mp::mp_list<V...>) {
  if constexpr (any_invalid<V...>) {
    return invalid{};
  } else if constexpr (any_of({!is_real_variable<V>()...})) {
    WEFT_DETAIL_DIAGNOSE("weight_noise: the list must hold floating-point variables", V...);
  } else {
    const auto noise = [&]<class Own>(Own own) {
      using name = decltype(join_path(typename Scope::text_type{}, typename declaration_of<Own>::name_type{}));
      return weft::assign_add(
          own, call<draw_rule<normal_distribution, name, shape_of<Own>>>(typed<dtype_of<Own>>(zero), zero, deviation));
    };
    return weft::group(noise(V{})...);
  }
}

}  // namespace detail

// Scales x down to the norm `limit`, over the given axes or all.
template <std::int64_t... Axes, tensor_operand X, operand Limit> constexpr auto clip_by_norm(X&& x, Limit&& limit) {
  return detail::call<detail::clip_by_norm_rule<Axes...>>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(limit));
}

// The Euclidean norm of all the list's elements together.
template <class... Items> constexpr auto global_norm(const std::tuple<Items...>& list) {
  return weft::cast<detail::global_norm_type<Items...>>(detail::wide_global_norm(list));
}

// The list, scaled down so that its global norm is at most `limit`. If an element is not finite, all become NaN.
template <graph_argument... Items, symbolic Limit>
constexpr auto clip_by_global_norm(std::tuple<Items...> list, Limit limit) {
  return detail::clipped_to_norm(list, detail::wide_global_norm(list), limit);
}

template <symbolic Limit> constexpr detail::invalid clip_by_global_norm(detail::invalid, Limit) { return {}; }

namespace train {

using weft::clip_by_global_norm;

// A term for the loss: rate times half the sum of the variables' squares.
template <symbolic Rate, graph_argument... Variables> constexpr auto weight_decay(Rate rate, Variables...) {
  return detail::half_squares(detail::nodes_in<Variables...>()) * rate;
}

// An effect that adds normal noise to each variable. The draws are named <scope>/<variable>.
template <scope_argument Scope, symbolic Deviation, graph_argument... Variables>
constexpr auto weight_noise(Scope own, Deviation deviation, Variables...) {
  return detail::add_noise(own, deviation, detail::nodes_in<Variables...>());
}

}  // namespace train
}  // namespace weft
