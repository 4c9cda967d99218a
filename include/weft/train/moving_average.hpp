/// @file
/// Exponential moving averages of variables and tensors.
#pragma once

#include <weft/ops/elementwise/detail/decay.hpp>
#include <weft/ops/elementwise/power.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

// An untrainable variable with the shape of V, in float32 if V has 16 bits.
template <class V, class Path> constexpr auto shadow_variable(Path path, auto initializer) {
  return declare<widened<dtype_of<V>>>(path, shape_of<V>{}, initializer, untrainable);
}

// One step of an average. It is written as a subtraction, so that several steps of one average need no order.
template <class V> constexpr auto moved_towards(V average, auto x, auto decay) {
  const auto moved = call<moving_statistic_op>(average, x, weft::cast<dtype_of<V>>(one - decay));
  if constexpr (std::is_same_v<dtype_of<V>, float16>) {
    // Its subnormal values are of ordinary sizes, so only one that is stuck on its way to 0 is flushed.
    const auto stuck = x == zero && moved == average && weft::abs(moved) < constant<0x1p-14>;
    return weft::assign_sub(average, weft::where(stuck, average, average - moved));
  } else {
    return weft::assign_sub(average, average - moved);
  }
}

// The step counts if any element of x is finite. Each of the others then takes its own average as its sample, which
// leaves it as it is.
template <class V> constexpr auto debiased_average(V variable, auto x, auto decay) {
  using slots = slot_factory<V, text<>>;
  constexpr auto count = product<bound_of(value_of<shape_of<V>>.count())>;
  const auto observed = weft::is_finite(x);
  const auto any_observed = weft::reduce_any(reshape_to<shape<count>>(observed));
  const auto biased = moved_towards(slots::template slot<"biased">(),
                                    weft::where(observed || !any_observed, x, widen(variable)), decay);
  const auto steps = weft::assign_add(slots::template slot<"local_step", std::int64_t, shape<>>(),
                                      weft::cast<std::int64_t>(any_observed));
  const auto correction = slots::setting(one - weft::pow(weft::cast<double>(decay), weft::cast<double>(steps)));
  return weft::assign(variable, weft::where(observed, narrow<dtype_of<V>>(biased / correction), variable));
}

// exponential_moving_average describes the members.
template <class Name, class Decay> class moving_averages {
 public:
  template <symbolic V> [[nodiscard]] constexpr auto average(V variable) const {
    if constexpr (any_invalid<V>) {
      return variable;
    } else if constexpr (!is_real_variable<V>()) {
      WEFT_DETAIL_DIAGNOSE("exponential_moving_average: needs a floating-point variable, or a scope and a tensor", V);
    } else {
      return shadow_variable<V>(join_path(typename declaration_of<V>::name_type{}, Name{}),
                                widen(read_at<declaration_of<V>>(start_token)));
    }
  }

  template <scope_argument Scope, symbolic X> [[nodiscard]] constexpr auto average(Scope, X) const {
    return shadow_variable<X>(join_path(typename Scope::text_type{}, Name{}), zeros_initializer);
  }

  template <graph_argument... Variables> [[nodiscard]] constexpr auto apply(Variables...) const {
    return apply_each(nodes_in<Variables...>());
  }

  template <scope_argument Scope, symbolic X> [[nodiscard]] constexpr auto apply(Scope prefix, X x) const {
    return moved_towards(average(prefix, x), weft::cast<widened<dtype_of<X>>>(x), Decay{});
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

/// One step of an average that is kept in a variable: `variable -= (1 - decay) * (variable - x)`.
/// @tparam ZeroDebias if true, that step is taken on `<variable>/biased`, which starts at 0. The variable becomes this
///   divided by `1 - decay^n`, where `<variable>/local_step` counts the steps `n`.
/// @param variable a real variable
/// @param x broadcasts to its shape. Elements that are not finite are left out.
/// @param decay a scalar
/// @return an effect, whose value is the new average
/// @refuses a first operand that is no real variable, an `x` that does not broadcast to it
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

/// Keeps moving averages of variables or tensors, in variables of its own.
///
/// The result's members are:
/// - `average(v)` is the variable `<v>/average`, which starts at the first value of the real variable `v`.
/// - `apply(variables...)` is the effect `average -= (1 - decay) * (average - v)` for each. To average what a step
///   left, write `sequence(step, averages.apply(v))`.
/// - `average(scope, x)` and `apply(scope, x)` are the same for any tensor, in `<scope>/average`, which starts at 0.
/// - `named(scope)` is the same object, with that scope in place of `average` in the names.
///
/// @param decay a scalar
/// @return that object
template <symbolic Decay> constexpr auto exponential_moving_average([[maybe_unused]] Decay decay) {
  return detail::moving_averages<decltype(detail::spell<"average">()), Decay>{};
}

/// Keeps moving averages that forget faster at first: the decay is `min(decay, (1 + updates) / (10 + updates))`.
/// @param decay a scalar
/// @param updates a scalar that counts the steps, usually `global_step`
/// @return an object with the members that the other overload describes
template <symbolic Decay, symbolic Updates> constexpr auto exponential_moving_average(Decay decay, Updates updates) {
  const auto count = weft::cast<dtype_of<Decay>>(updates);
  return train::exponential_moving_average(weft::minimum(decay, (count + detail::one) / (count + constant<10>)));
}

}  // namespace train
}  // namespace weft
