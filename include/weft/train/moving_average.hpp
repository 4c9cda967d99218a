#pragma once

#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

template <class V, class Path> constexpr auto companion(Path path, auto initializer) {
  return declare<widened<dtype_of<V>>>(path, shape_of<V>{}, initializer, untrainable);
}

template <class V> constexpr auto moved_towards(V average, auto x, auto decay) {
  return weft::assign_sub(average, (average - x) * weft::cast<dtype_of<V>>(one - decay));
}

template <class Name, class Decay> class moving_averages {
 public:
  // The variable <variable>/<name>, which starts at the variable's own first value.
  template <symbolic V> [[nodiscard]] constexpr auto average(V variable) const {
    if constexpr (any_invalid<V>) {
      return variable;
    } else if constexpr (!is_real_variable<V>()) {
      WEFT_DETAIL_REFUSE("exponential_moving_average: needs a floating-point variable, or a scope and a tensor", V);
    } else {
      return companion<V>(join_path(typename declaration_of<V>::name_type{}, Name{}),
                          widen(read_at<declaration_of<V>>(start)));
    }
  }

  // For any other tensor: <scope>/<name>, which starts at 0.
  template <scope_argument Scope, symbolic X> [[nodiscard]] constexpr auto average(Scope, X) const {
    return companion<X>(join_path(typename Scope::text_type{}, Name{}), zeros_initializer);
  }

  // The effect that moves the averages. To average what a step left, write sequence(step, apply(...)).
  template <graph_argument... Variables> [[nodiscard]] constexpr auto apply(Variables...) const {
    return apply_each(nodes_in<Variables...>());
  }

  template <scope_argument Scope, symbolic X> [[nodiscard]] constexpr auto apply(Scope own, X x) const {
    return moved_towards(average(own, x), weft::cast<widened<dtype_of<X>>>(x), Decay{});
  }

  template <scope_argument Scope> [[nodiscard]] constexpr auto named(Scope) const {
    return moving_averages<typename Scope::text_type, Decay>{};
  }

 private:
  template <class... V> [[nodiscard]] constexpr auto apply_each(mp::mp_list<V...>) const {
    return weft::group(moved_towards(average(V{}), weft::cast<widened<dtype_of<V>>>(V{}), Decay{})...);
  }
};

}  // namespace detail

namespace train {

// variable -= (1 - decay) * (variable - x). With ZeroDebias, the variable becomes the average of an own one that
// started at 0, <variable>/biased, divided by 1 - decay^(<variable>/local_step).
template <bool ZeroDebias = true, symbolic V, symbolic X, symbolic Decay>
constexpr auto assign_moving_average(V variable, X x, Decay decay) {
  using namespace detail;
  if constexpr (any_invalid<V>) {
    return variable;
  } else if constexpr (!is_real_variable<V>()) {
    WEFT_DETAIL_REFUSE("assign_moving_average: the first operand must be a floating-point variable", V);
  } else if constexpr (!ZeroDebias) {
    return moved_towards(variable, x, decay);
  } else {
    using own = with_slots<V, text<>>;
    const auto biased = moved_towards(own::template slot<"biased">(), own::setting(x), decay);
    const auto steps = weft::assign_add(own::template slot<"local_step", std::int64_t, shape<>>(), one);
    return weft::assign(
        variable, narrow<dtype_of<V>>(
                      biased / own::setting(one - weft::pow(weft::cast<double>(decay), weft::cast<double>(steps)))));
  }
}

template <symbolic Decay> constexpr auto exponential_moving_average(Decay) {
  return detail::moving_averages<decltype(detail::spell<"average">()), Decay>{};
}

// With the decay min(decay, (1 + updates) / (10 + updates)).
template <symbolic Decay, symbolic Updates> constexpr auto exponential_moving_average(Decay decay, Updates updates) {
  const auto count = weft::cast<dtype_of<Decay>>(updates);
  return train::exponential_moving_average(weft::minimum(decay, (count + detail::one) / (count + constant<10>)));
}

}  // namespace train
}  // namespace weft
