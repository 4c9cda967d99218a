// Keeps small gradients from vanishing in 16-bit reals, by differentiating a multiple of the loss.
#pragma once

#include <tuple>
#include <utility>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

// Defined in mesh/gradient_lists.hpp.
template <class... G> constexpr auto all_slices_finite(G... gradients);

template <class... G> constexpr auto all_finite(G... gradients) {
  if constexpr (any_of({is_split(value_of<shape_of<G>>)...})) {
    return detail::all_slices_finite(gradients...);
  } else {
    return weft::reduce_all(weft::stack(weft::reduce_all(weft::is_finite(gradients))...));
  }
}

// Period is void for a scale that never changes.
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

  // The gradients of the loss itself, in float32 for a 16-bit variable.
  template <symbolic Loss, graph_argument... Variables>
  [[nodiscard]] constexpr auto compute_gradients(Loss loss, Variables... variables) const {
    using T = widened<dtype_of<Loss>>;
    const auto scaled = train::compute_gradients(weft::cast<T>(loss) * weft::cast<T>(scale()), variables...);
    return transform_elements(scaled,
                              []<class G>(G g) { return widen(g) / weft::cast<widened<dtype_of<G>>>(scale()); });
  }

  // Skips the step unless every gradient is finite.
  template <class... G, class... V>
  [[nodiscard]] constexpr auto apply_gradients(std::tuple<std::pair<G, V>...> pairs) const {
    const auto finite = all_finite(G{}...);
    const auto step = weft::cond(finite, Optimizer{}.apply_gradients(pairs), weft::no_op());
    if constexpr (std::is_void_v<Period>) {
      return step;
    } else {
      const auto counts = finite && good_steps() < Period{};
      const auto grown = weft::where(weft::is_finite(scale() * Factor{}), scale() * Factor{}, scale());
      const auto next =
          weft::where(finite, weft::where(counts, scale(), grown), weft::maximum(scale() / Factor{}, one));
      return weft::group(step, weft::assign(scale(), next),
                         weft::assign(good_steps(), weft::where(counts, good_steps() + one, zero)));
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
concept optimizer_argument = std::is_empty_v<T> && requires(T own) { own.apply_gradients(invalid{}); };

}  // namespace detail

namespace train {

template <detail::optimizer_argument Optimizer, symbolic Scale> constexpr auto fixed_loss_scale(Optimizer, Scale) {
  return detail::scaling_optimizer<void, Optimizer, Scale, void, void>{};
}

// A step that is not finite divides loss_scale/scale by the factor, down to 1. A finite one after `period` others
// multiplies it.
template <detail::optimizer_argument Optimizer, symbolic First = detail::integer_literal<32768>,
          symbolic Period = detail::integer_literal<2000>, symbolic Factor = detail::integer_literal<2>>
constexpr auto dynamic_loss_scale(Optimizer, First = {}, Period = {}, Factor = {}) {
  return detail::scaling_optimizer<std::remove_const_t<decltype(scope<"loss_scale">)>, Optimizer, First, Period,
                                   Factor>{};
}

}  // namespace train
}  // namespace weft
