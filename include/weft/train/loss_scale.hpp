/// @file
/// Loss scaling: keeps small gradients from vanishing in 16-bit reals, by differentiating a multiple of the loss.
#pragma once

#include <tuple>
#include <utility>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

// Hook: whether the slices of some gradients are finite on all ranks. mesh/gradient_lists.hpp specializes it for an
// mp_list.
template <class Gradients> struct all_slices_finite_hook {
  static constexpr auto build(auto...) {
    WEFT_DETAIL_DIAGNOSE("loss scale: to scale the gradients of split variables, include <weft/mesh.hpp>", Gradients);
  }
};

template <class... G> constexpr auto all_finite(G... gradients) {
  if constexpr (any_true({is_split(value_of<shape_of<G>>)...})) {
    return all_slices_finite_hook<mp::mp_list<G...>>::build(gradients...);
  } else {
    return weft::reduce_all(weft::stack(weft::reduce_all(weft::is_finite(gradients))...));
  }
}

// Period is void for a scale that never changes. fixed_loss_scale and dynamic_loss_scale describe the members.
template <class Scope, class Optimizer, class First, class Period, class Factor> class scaling_optimizer {
 public:
  [[nodiscard]] static constexpr auto scale() {
    if constexpr (std::is_void_v<Period>) {
      return weft::cast<float>(First{});
    } else {
      return get_variable<float>(Scope{} / scope<"scale">, First{}, untrainable);
    }
  }

  [[nodiscard]] static constexpr auto good_steps()
    requires(!std::is_void_v<Period>)
  {
    return get_variable<std::int64_t>(Scope{} / scope<"good_steps">, zeros_initializer);
  }

  template <symbolic Loss, graph_argument... Variables>
  [[nodiscard]] constexpr auto compute_gradients(Loss loss, Variables... variables) const {
    using T = widened<dtype_of<Loss>>;
    const auto scaled = train::compute_gradients(weft::cast<T>(loss) * weft::cast<T>(scale()), variables...);
    return transform_elements(scaled,
                              []<class G>(G g) { return widen(g) / weft::cast<widened<dtype_of<G>>>(scale()); });
  }

  template <class... G, class... V>
  [[nodiscard]] constexpr auto apply_gradients(std::tuple<std::pair<G, V>...> pairs) const {
    const auto finite = all_finite(G{}...);
    const auto step = weft::cond(finite, Optimizer{}.apply_gradients(pairs), weft::no_op());
    if constexpr (std::is_void_v<Period>) {
      return step;
    } else {
      const auto within_period = finite && good_steps() < Period{};
      const auto grown = weft::where(weft::is_finite(scale() * Factor{}), scale() * Factor{}, scale());
      const auto next =
          weft::where(finite, weft::where(within_period, scale(), grown), weft::maximum(scale() / Factor{}, one));
      return weft::group(step, weft::assign(scale(), next),
                         weft::assign(good_steps(), weft::where(within_period, good_steps() + one, zero)));
    }
  }

  [[nodiscard]] constexpr invalid apply_gradients(invalid) const { return {}; }

  template <symbolic Loss, graph_argument... Variables>
  [[nodiscard]] constexpr auto minimize(Loss loss, Variables... variables) const {
    return apply_gradients(compute_gradients(loss, variables...));
  }

  template <scope_argument Other> [[nodiscard]] constexpr auto named(Other) const {
    return scaling_optimizer<Other, Optimizer, First, Period, Factor>{};
  }
};

template <class T>
concept optimizer_argument = std::is_empty_v<T> && requires(T candidate) { candidate.apply_gradients(invalid{}); };

}  // namespace detail

namespace train {

/// Wraps an optimizer, so that it differentiates `scale * loss` and divides the gradients by `scale`.
///
/// The result's members are:
/// - `compute_gradients(loss, variables...)` gives the gradients of the loss itself, in float32 for a 16-bit variable.
/// - `apply_gradients(pairs)` is the inner optimizer's, but skips the step unless every gradient is finite.
/// - `minimize(loss, variables...)` does both.
/// - `scale()` is a `float` scalar.
///
/// @param inner an @ref optimizers "optimizer"
/// @param scale a scalar
/// @return the wrapped optimizer
template <detail::optimizer_argument Optimizer, symbolic Scale>
constexpr auto fixed_loss_scale([[maybe_unused]] Optimizer inner, [[maybe_unused]] Scale scale) {
  return detail::scaling_optimizer<void, Optimizer, Scale, void, void>{};
}

/// As `fixed_loss_scale`, with a scale that adapts.
///
/// The result has the members of `fixed_loss_scale`, and:
/// - `scale()` is the variable `loss_scale/scale`.
/// - `good_steps()` is the int64 variable `loss_scale/good_steps`, the finite steps so far in this period.
/// - `named(scope)` is the same optimizer, with that scope in place of `loss_scale`.
///
/// @param inner an @ref optimizers "optimizer"
/// @param first the initial scale; 32768 by default
/// @param period a finite step after so many others in a row multiplies the scale by `factor`; 2000 by default
/// @param factor a step that is not finite divides the scale by it, down to 1; 2 by default
/// @return the wrapped optimizer
template <detail::optimizer_argument Optimizer, symbolic First = detail::integer_literal<32768>,
          symbolic Period = detail::integer_literal<2000>, symbolic Factor = detail::integer_literal<2>>
constexpr auto dynamic_loss_scale([[maybe_unused]] Optimizer inner, [[maybe_unused]] First first = {},
                                  [[maybe_unused]] Period period = {}, [[maybe_unused]] Factor factor = {}) {
  return detail::scaling_optimizer<std::remove_const_t<decltype(scope<"loss_scale">)>, Optimizer, First, Period,
                                   Factor>{};
}

}  // namespace train
}  // namespace weft
