#pragma once

#include <weft/ops/reduction/statistics.hpp>
#include <weft/ops/shape/window.hpp>

namespace weft {
namespace detail {

// Small windows are pooled by element-wise operations on their taps, which fuse with what follows.
template <class Window> struct taps {
  static constexpr index_t count = Window::elements_from(0);
  static constexpr bool are_few = count <= 9;

  // [batch, count 0, size 0, count 1, size 1, ..., channels]
  template <class X> static constexpr auto windows_of(X x, auto padding) {
    return Window::template interleaved<typename Window::template result<shape_of<X>>>(Window::padded(x, padding));
  }

  template <index_t Tap, int Axis = 0, class X> static constexpr auto tap(X windows) {
    if constexpr (Axis == Window::rank) {
      return windows;
    } else {
      constexpr index_t position = Tap / Window::elements_from(Axis + 1) % Window::size(Axis);
      constexpr auto first = product<position>;
      return tap<Tap, Axis + 1>(slice_axis<2 * Axis + 2, first, 1>(windows));
    }
  }

  template <class Op, index_t Tap = count - 1> static constexpr auto fold(auto windows) {
    if constexpr (Tap == 0) {
      return tap<0>(windows);
    } else {
      return Op::build(fold<Op, Tap - 1>(windows), tap<Tap>(windows));
    }
  }

  // `count` if there is none.
  template <index_t Tap = 0> static constexpr auto first_equal(auto windows, auto y) {
    constexpr auto own = typed<std::int32_t>(integer_literal<Tap>{});
    if constexpr (Tap == count) {
      return own;
    } else {
      return where_op::build(equal_op::build(tap<Tap>(windows), y), own, first_equal<Tap + 1>(windows, y));
    }
  }
};

// A tap's number as a byte, as soon as y is known. The backward pass then does not need the pooled image.
struct winner_op : elementwise<winner_op> {
  WEFT_DETAIL_NAMED_MAP("max_pool_winner")
  static constexpr bool cheap = false;
  static constexpr bool differentiable = false;
  static constexpr unsigned options = option::early;
  template <class> using result = std::uint8_t;
  WEFT_DETAIL_APPLY(auto tap, auto) { return tap.template to<std::uint8_t>(); }
};

template <class Window> struct small_max_pool {
  static constexpr const char* name = "max_pool";

  template <hash_t, int, class Windows> static constexpr auto gradient(auto g, auto y, Windows windows) {
    constexpr int others = (1 << shape_of<Windows>::rank) - 1 - Window::tap_axes;
    const auto place = make<iota_op, std::int32_t, collapsed<shape_of<Windows>, others, true>>();
    const auto winner = winner_op::build(taps<Window>::first_equal(windows, y), y);
    return weft::where(place == weft::cast<std::int32_t>(winner), g, zero);
  }
};

struct max_pool_formula : rule {
  WEFT_DETAIL_NAMED("max_pool")
  static constexpr domain accepts = domain::numeric;

  template <class Window, class X> static constexpr auto over(X x) {
    const auto lowest = identity_constant<max_reducer, dtype_of<X>>();
    if constexpr (taps<Window>::are_few) {
      const auto windows = taps<Window>::windows_of(x, lowest);
      return with_own_gradient<small_max_pool<Window>, Window::id>(taps<Window>::template fold<maximum_op>(windows),
                                                                   windows);
    } else {
      const auto planes =
          Window::template in_planes<typename Window::template result<shape_of<X>>>(Window::padded(x, lowest));
      return with_own_gradient<max_pool_formula, Window::window_axes>(
          reduce_kept<max_reducer, Window::window_axes>(planes), planes);
    }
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
    const auto nothing = typed<dtype_of<X>>(zero);
    if constexpr (taps<Window>::are_few) {
      const auto windows = taps<Window>::windows_of(x, nothing);
      return with_own_gradient<avg_pool_formula, 0>(taps<Window>::template fold<add_op>(windows), windows);
    } else {
      return reduce_kept<sum_reducer, Window::window_axes>(
          Window::template in_planes<typename Window::template result<shape_of<X>>>(Window::padded(x, nothing)));
    }
  }

  template <hash_t, int, class Windows> static constexpr auto gradient(auto g, auto, Windows) {
    return spread_to<shape_of<Windows>>(g);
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
      return diagnose<Formula, diagnostic::rank, shape_of<X>>();
    } else if constexpr (!window_options<rank, Options...>::valid || integers_among<Options...>().count == 0) {
      return diagnose<Formula, diagnostic::window_settings, shape_of<X>>();
    } else {
      using options = window_options<rank, Options...>;
      using steps = std::conditional_t<options::stride_source::numbers.count == 0, typename options::sizes,
                                       typename options::strides>;
      using window = typename options::template geometry<typename options::sizes, steps>;
      using image = decltype(options::enter(x));
      if constexpr (!window::fits(value_of<shape_of<image>>)) {
        return diagnose<Formula, diagnostic::window_too_large, shape_of<X>, typename options::sizes>();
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
