// Max pooling and the sums of average pooling as stencils, with their gradients.
#pragma once

#include <cstdint>
#include <weft/nn/detail/stencil_routine.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft::detail {

template <class Window, class Formula, class X> constexpr auto pooled_by(X x) {
  using counts = typename Window::template result<shape_of<X>>;
  constexpr auto channels = axis_of<shape_of<X>, Window::rank + 1>();
  return run_stencil<Formula, Window, stencil_flow::to_windows, shape_of<X>, counts, channels>(x);
}

template <class Window, class Formula, class Image, class G> constexpr auto unpooled_by(G g, auto... more) {
  constexpr auto channels = axis_of<Image, Window::rank + 1>();
  return run_stencil<Formula, Window, stencil_flow::to_image, Image, shape_of<G>, channels>(g, more...);
}

// The sum of each window, and its transpose. Each is the other's gradient.
template <class Window> struct window_sums {
  static constexpr const char* name = "window_sum";
  static constexpr hash_t forward = mix(Window::id, 0), transposed = mix(Window::id, 1);

  template <class X> static constexpr auto of(X x) {
    using T = dtype_of<X>;
    return with_gradient_override<window_sums, forward>(pooled_by<Window, reduced_sources<T, sum_reducer>>(x), x);
  }

  template <hash_t Attribute, int, class G, class X> static constexpr auto gradient(G g, auto, X) {
    if constexpr (Attribute == transposed) {
      return of(g);
    } else {
      return with_gradient_override<window_sums, transposed>(
          unpooled_by<Window, reduced_sources<dtype_of<G>, sum_reducer>, shape_of<X>>(g), g);
    }
  }
};

// Gives each window's g to the element that has won it.
template <class Window> struct window_winners {
  static constexpr const char* name = "max_pool_gradient";

  template <class Image, class G> static constexpr auto rewarded(G g, auto winners) {
    return with_gradient_override<window_winners, Window::id>(
        unpooled_by<Window, winners_sum<dtype_of<G>>, Image>(g, winners), g, winners);
  }

  // Picks each window's winner out of h.
  template <hash_t, int, class H, class G> static constexpr auto gradient(H h, auto, G, auto winners) {
    using planes = decltype(Window::template in_planes<shape_of<G>>(Window::padded(h, typed<dtype_of<H>>(zero))));
    constexpr int other_axes = (1 << shape_of<planes>::rank) - 1 - Window::plane_tap_axes;
    const auto tap_number = make<iota_op, std::int32_t, collapsed<shape_of<planes>, other_axes, true>>();
    const auto winner = reshape_to<collapsed<shape_of<planes>, Window::plane_tap_axes, true>>(winners);
    return reshape_to<shape_of<G>>(
        reduce_keepdims<sum_reducer, Window::plane_tap_axes>(weft::where(tap_number == winner, planes{}, zero)));
  }
};

template <class Window> struct window_maxima {
  static constexpr const char* name = "window_max";

  template <class X> static constexpr auto of(X x) {
    using T = dtype_of<X>;
    return with_gradient_override<window_maxima, Window::id>(pooled_by<Window, reduced_sources<T, max_reducer>>(x), x);
  }

  template <hash_t, int, class X> static constexpr auto gradient(auto g, auto, X x) {
    return window_winners<Window>::template rewarded<shape_of<X>>(g, pooled_by<Window, winning_tap<dtype_of<X>>>(x));
  }
};

}  // namespace weft::detail
