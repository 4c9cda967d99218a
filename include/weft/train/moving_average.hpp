#pragma once

#include <weft/ops/reduction/detail/average.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

template <class V, class Path> constexpr auto companion(Path path, auto initializer) {
  return declare<widened<dtype_of<V>>>(path, shape_of<V>{}, initializer, untrainable);
}

// A subtraction, so that several moves of one average need no order.
template <class V> constexpr auto moved_towards(V average, auto x, auto decay) {
  const auto moved = call<observe_op>(average, x, weft::cast<dtype_of<V>>(one - decay));
  if constexpr (std::is_same_v<dtype_of<V>, float16>) {
    // Its subnormal values are of ordinary sizes, so only one that is stuck on its way to 0 is flushed.
    const auto stuck = x == zero && moved == average && weft::abs(moved) < constant<0x1p-14>;
    return weft::assign_sub(average, weft::where(stuck, average, average - moved));
  } else {
    return weft::assign_sub(average, average - moved);
  }
}

// The step counts if any element is observed. The others then observe their own average, which leaves it as it is.
template <class V> constexpr auto debiased_average(V variable, auto x, auto decay) {
  using own = with_slots<V, text<>>;
  constexpr auto count = product<bound_of(value_of<shape_of<V>>.count())>;
  const auto observed = weft::is_finite(x);
  const auto counts = weft::reduce_any(reshape_to<shape<count>>(observed));
  const auto biased =
      moved_towards(own::template slot<"biased">(), weft::where(observed || !counts, x, widen(variable)), decay);
  const auto steps =
      weft::assign_add(own::template slot<"local_step", std::int64_t, shape<>>(), weft::cast<std::int64_t>(counts));
  const auto share = own::setting(one - weft::pow(weft::cast<double>(decay), weft::cast<double>(steps)));
  return weft::assign(variable, weft::where(observed, narrow<dtype_of<V>>(biased / share), variable));
}

template <class Name, class Decay> class moving_averages {
 public:
  // The variable <variable>/<name>, which starts at the variable's own first value.
  template <symbolic V> [[nodiscard]] constexpr auto average(V variable) const {
    if constexpr (any_invalid<V>) {
      return variable;
    } else if constexpr (!is_real_variable<V>()) {
      WEFT_DETAIL_DIAGNOSE("exponential_moving_average: needs a floating-point variable, or a scope and a tensor", V);
    } else {
      return companion<V>(join_path(typename declaration_of<V>::name_type{}, Name{}),
                          widen(read_at<declaration_of<V>>(start_token)));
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
// started at 0, <variable>/biased, divided by 1 - decay^(<variable>/local_step). Elements of x that are not finite are
// left out.
template <bool ZeroDebias = true, symbolic V, symbolic X, symbolic Decay>
constexpr auto assign_moving_average(V variable, X x, Decay decay) {
  using namespace detail;
  if constexpr (any_invalid<V>) {
    return variable;
  } else if constexpr (!is_real_variable<V>()) {
    WEFT_DETAIL_DIAGNOSE("assign_moving_average: the first operand must be a floating-point variable", V);
  } else if constexpr (!ZeroDebias) {
    return moved_towards(variable, x, decay);
  } else {
    using T = widened<dtype_of<V>>;
    using observation = decltype(zeros_of<T, shape_of<V>>() + weft::cast<T>(x));
    if constexpr (any_invalid<observation>) {
      return invalid{};
    } else if constexpr (!assign_rule::fits<shape_of<V>, observation>) {
      return diagnose<assign_rule, diagnostic::unequal_shapes, shape_of<V>, shape_of<X>>();
    } else {
      return debiased_average(variable, assign_rule::fitted<shape_of<V>>(observation{}), decay);
    }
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
