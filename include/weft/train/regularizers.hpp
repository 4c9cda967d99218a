/// @file
/// Regularizers of variables: weight decay and weight noise.
#pragma once

#include <weft/nn/normalization.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

template <class... V> constexpr auto l2_penalty(mp::mp_list<V...>) { return weft::add_n(nn::l2_loss(widen(V{}))...); }

template <class Scope, class... V> constexpr auto add_noise(Scope, auto deviation, mp::mp_list<V...>) {
  if constexpr (any_invalid<V...>) {
    return invalid{};
  } else if constexpr (any_true({!is_real_variable<V>()...})) {
    WEFT_DETAIL_DIAGNOSE("weight_noise: the list must hold floating-point variables", V...);
  } else {
    const auto noise = [&]<class Weight>(Weight weight) {
      using name = decltype(join_path(typename Scope::text_type{}, typename declaration_of<Weight>::name_type{}));
      return weft::assign_add(weight, call<draw_rule<normal_distribution, name, shape_of<Weight>>>(
                                          typed<dtype_of<Weight>>(zero), zero, deviation));
    };
    return weft::group(noise(V{})...);
  }
}

}  // namespace detail

namespace train {

/// An L2 penalty, to add to a loss.
/// @param rate a scalar
/// @param list real variables, or tuples of them
/// @return the scalar `rate` times half the sum of the squares of all their elements
template <symbolic Rate, graph_argument... Variables>
constexpr auto weight_decay(Rate rate, [[maybe_unused]] Variables... list) {
  return detail::l2_penalty(detail::nodes_in<Variables...>()) * rate;
}

/// Adds normal noise to variables.
/// @param prefix the draws are named `<prefix>/<variable>`
/// @param deviation of the noise, whose mean is 0
/// @param list real variables, or tuples of them
/// @return an effect
/// @refuses a list that holds more than real variables
template <scope_argument Scope, symbolic Deviation, graph_argument... Variables>
constexpr auto weight_noise(Scope prefix, Deviation deviation, [[maybe_unused]] Variables... list) {
  return detail::add_noise(prefix, deviation, detail::nodes_in<Variables...>());
}

}  // namespace train
}  // namespace weft
