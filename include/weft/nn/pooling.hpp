#pragma once

#include <weft/ops/statistics.hpp>
#include <weft/ops/window.hpp>

namespace weft {
namespace detail {

struct max_pool_formula : rule {
  WEFT_DETAIL_NAMED("max_pool")
  static constexpr domain accepts = domain::numeric;

  template <class Window, class X> static constexpr auto over(X x) {
    const auto padded = Window::padded(x, identity_constant<max_reducer, dtype_of<X>>());
    const auto planes = Window::template in_planes<typename Window::template result<shape_of<X>>>(padded);
    return with_own_gradient<max_pool_formula, Window::window_axes>(
        reduce_kept<max_reducer, Window::window_axes>(planes), planes);
  }

  // Of equal elements, the first gets it all.
  template <hash_t Mask, int, class Planes> static constexpr auto gradient(auto g, auto y, Planes planes) {
    constexpr int others = (1 << shape_of<Planes>::rank) - 1 - int{Mask};
    const auto place = make<iota_op, std::int32_t, collapsed<shape_of<Planes>, others, true>>();
    const auto first =
        reduce_kept<min_reducer, Mask>(weft::where(planes == y, place, identity_constant<min_reducer, std::int32_t>()));
    return weft::where(place == first, g, zero);
  }
};

struct avg_pool_formula : rule {
  WEFT_DETAIL_NAMED("avg_pool")
  static constexpr domain accepts = domain::floating;

  template <class Window, class X> static constexpr auto sums(X x) {
    const auto padded = Window::padded(x, typed<dtype_of<X>>(zero));
    return reduce_kept<sum_reducer, Window::window_axes>(
        Window::template in_planes<typename Window::template result<shape_of<X>>>(padded));
  }

  // Padding does not count.
  template <class Window, class X> static constexpr auto over(X x) {
    using plane = collapsed<shape_of<X>, 1 + (1 << (Window::rank + 1)), true>;
    return sums<Window>(x) / sums<Window>(spread_to<plane>(typed<dtype_of<X>>(one)));
  }
};

template <class Formula, auto... Options> struct pooling_rule : Formula {
  template <class X> static constexpr auto build(X x) {
    constexpr int rank = shape_of<X>::rank - 2;
    if constexpr (rank < 1 || rank > 3) {
      return refuse<Formula, fault::rank, shape_of<X>>();
    } else if constexpr (!window_options<rank, Options...>::valid || integers_among<Options...>().count == 0) {
      return refuse<Formula, fault::window_settings, shape_of<X>>();
    } else {
      using options = window_options<rank, Options...>;
      using steps = std::conditional_t<options::stride_source::numbers.count == 0, typename options::sizes,
                                       typename options::strides>;
      using window = typename options::template geometry<typename options::sizes, steps>;
      using image = decltype(options::enter(x));
      if constexpr (!window::fits(value_of<shape_of<image>>)) {
        return refuse<Formula, fault::window_too_large, shape_of<X>, typename options::sizes>();
      } else {
        return options::leave(
            reshape_to<typename window::template result<shape_of<image>>>(Formula::template over<window>(image{})));
      }
    }
  }
};

template <class T>
concept sized_window_option = window_option<T> || std::integral<T>;

}  // namespace detail

namespace nn {

// Over one to three spatial axes. The integers among the options are the window's sizes, and the default strides.
template <detail::sized_window_option auto... Options, tensor_operand X> constexpr auto max_pool(X&& x) {
  return detail::call<detail::pooling_rule<detail::max_pool_formula, Options...>>(WEFT_DETAIL_FORWARD(x));
}

template <detail::sized_window_option auto... Options, tensor_operand X> constexpr auto avg_pool(X&& x) {
  return detail::call<detail::pooling_rule<detail::avg_pool_formula, Options...>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace nn
}  // namespace weft
