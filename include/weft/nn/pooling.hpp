/// @file
/// Max pooling and average pooling.
#pragma once

#include <weft/nn/detail/stencil_pooling.hpp>
#include <weft/ops/reduction/statistics.hpp>
#include <weft/ops/shape/window.hpp>

namespace weft {
namespace detail {

inline constexpr index_t max_unrolled_taps = 9;

// Small windows that abut are pooled by element-wise operations on their taps, which fuse with what follows.
template <class Window> struct window_taps {
  static constexpr index_t count = Window::taps_from(0);
  static constexpr bool are_few = count <= max_unrolled_taps;

  // [batch, count 0, size 0, count 1, size 1, ..., channels]
  template <class X> static constexpr auto windows_of(X x, auto fill_value) {
    return Window::template interleaved<typename Window::template result<shape_of<X>>>(Window::padded(x, fill_value));
  }

  template <index_t Tap, int Axis = 0, class X> static constexpr auto tap(X windows) {
    if constexpr (Axis == Window::rank) {
      return windows;
    } else {
      constexpr index_t position = Tap / Window::taps_from(Axis + 1) % Window::size(Axis);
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

  // The number of the first tap that equals y, or `count` if there is none.
  template <index_t Tap = 0> static constexpr auto first_equal(auto windows, auto y) {
    constexpr auto number = typed<std::int32_t>(integer_literal<Tap>{});
    if constexpr (Tap == count) {
      return number;
    } else {
      return where_op::build(equal_op::build(tap<Tap>(windows), y), number, first_equal<Tap + 1>(windows, y));
    }
  }
};

// Windows that abut are a view whose gradient is a reshape. Large ones are reduced as such only if a row has too few
// for a stencil's run of pixels.
template <class Window, class Image> constexpr bool suits_stencil() {
  constexpr index_t across = bound_of(value_of<typename Window::template result<Image>>.axes[Window::rank]);
  return !Window::abut() || (!window_taps<Window>::are_few && across >= 4);
}

// The winning tap's number as a byte, computed as soon as y is known. The backward pass then does not keep the image.
struct max_pool_winner_op : elementwise<max_pool_winner_op> {
  WEFT_DETAIL_NAMED_MAP("max_pool_winner")
  static constexpr bool cheap = false;
  static constexpr bool differentiable = false;
  static constexpr unsigned options = option::runs_early;
  template <class> using result = std::uint8_t;
  WEFT_DETAIL_APPLY(auto tap, auto) { return tap.template to<std::uint8_t>(); }
};

template <class Window> struct small_max_pool {
  static constexpr const char* name = "max_pool";

  template <hash_t, int, class Windows> static constexpr auto gradient(auto g, auto y, Windows windows) {
    constexpr int other_axes = (1 << shape_of<Windows>::rank) - 1 - Window::interleaved_tap_axes;
    const auto tap_number = make<iota_op, std::int32_t, collapsed<shape_of<Windows>, other_axes, true>>();
    const auto winner = max_pool_winner_op::build(window_taps<Window>::first_equal(windows, y), y);
    return weft::where(tap_number == weft::cast<std::int32_t>(winner), g, zero);
  }
};

struct max_pool_formula : rule {
  WEFT_DETAIL_NAMED("max_pool")
  static constexpr domain accepts = domain::numeric;

  template <class Window, class X> static constexpr auto over(X x) {
    [[maybe_unused]] const auto lowest = identity_constant<max_reducer, dtype_of<X>>();
    if constexpr (suits_stencil<Window, shape_of<X>>()) {
      return window_maxima<Window>::of(x);
    } else if constexpr (window_taps<Window>::are_few) {
      const auto windows = window_taps<Window>::windows_of(x, lowest);
      return with_gradient_override<small_max_pool<Window>, Window::id>(
          window_taps<Window>::template fold<maximum_op>(windows), windows);
    } else {
      const auto planes =
          Window::template in_planes<typename Window::template result<shape_of<X>>>(Window::padded(x, lowest));
      return with_gradient_override<max_pool_formula, Window::plane_tap_axes>(
          reduce_keepdims<max_reducer, Window::plane_tap_axes>(planes), planes);
    }
  }

  // Of equal elements, the first gets it all.
  template <hash_t Mask, int, class Planes> static constexpr auto gradient(auto g, auto y, Planes planes) {
    constexpr int other_axes = (1 << shape_of<Planes>::rank) - 1 - int{Mask};
    const auto tap_number = make<iota_op, std::int32_t, collapsed<shape_of<Planes>, other_axes, true>>();
    const auto first = reduce_keepdims<min_reducer, Mask>(
        weft::where(planes == y, tap_number, identity_constant<min_reducer, std::int32_t>()));
    return weft::where(tap_number == first, g, zero);
  }
};

struct avg_pool_sums : rule {
  WEFT_DETAIL_NAMED("avg_pool")
  static constexpr domain accepts = domain::floating;

  template <class Window, class X> static constexpr auto sums(X x) {
    [[maybe_unused]] const auto typed_zero = typed<dtype_of<X>>(zero);
    if constexpr (suits_stencil<Window, shape_of<X>>()) {
      return window_sums<Window>::of(x);
    } else if constexpr (window_taps<Window>::are_few) {
      const auto windows = window_taps<Window>::windows_of(x, typed_zero);
      return with_gradient_override<avg_pool_sums, 0>(window_taps<Window>::template fold<add_op>(windows), windows);
    } else {
      return reduce_keepdims<sum_reducer, Window::plane_tap_axes>(
          Window::template in_planes<typename Window::template result<shape_of<X>>>(Window::padded(x, typed_zero)));
    }
  }

  template <hash_t, int, class Windows> static constexpr auto gradient(auto g, auto, Windows) {
    return broadcast_unchecked<shape_of<Windows>>(g);
  }
};

template <bool CountsPadding> struct avg_pool_formula : avg_pool_sums {
  template <class Window, class X> static constexpr auto over(X x) {
    if constexpr (CountsPadding || (Window::mode == padding_mode::valid && suits_stencil<Window, shape_of<X>>())) {
      constexpr auto count = static_cast<std::uint64_t>(Window::taps_from(0));
      return sums<Window>(x) / literal<std::int64_t, count>{};
    } else {
      using plane = collapsed<shape_of<X>, 1 + (1 << (Window::rank + 1)), true>;  // one image with one channel
      return sums<Window>(x) / sums<Window>(broadcast_unchecked<plane>(typed<dtype_of<X>>(one)));
    }
  }
};

// The length from which on every window along an axis holds an element.
template <class Window> constexpr index_t min_pooled_length(int axis) {
  index_t length = Window::dilation(axis);
  while (length > 0 && !Window::has_empty_window(axis, length - 1)) --length;
  return length;
}

// x, in a run that checks that its run-time extents leave no window empty.
template <class Name, class Window, int Axis = 0> constexpr auto checked_for_pooling(auto x) {
  if constexpr (!Window::is_explicit || Axis == Window::rank) {
    return x;
  } else {
    constexpr index_t min_length = min_pooled_length<Window>(Axis);
    return checked_for_pooling<Name, Window, Axis + 1>(at_least<Name, Axis + 1, min_length>(x));
  }
}

template <class Window> constexpr bool pools_only_padding(const shape_value& image) {
  for (int axis = 0; axis < Window::rank; ++axis) {
    if (Window::has_empty_window(axis, bound_of(image.axes[axis + 1]))) return true;
  }
  return false;
}

template <class Formula, auto... Options> struct pooling_rule : Formula {
  template <class X> static constexpr auto build(X x) {
    constexpr int rank = shape_of<X>::rank - 2;
    if constexpr (rank < 1 || rank > 3) {
      return diagnose<Formula, diagnostic::rank, shape_of<X>>();
    } else if constexpr (!window_options<rank, Options...>::has_valid_numbers ||
                         integers_among<Options...>().count == 0) {
      return diagnose<Formula, diagnostic::window_settings, shape_of<X>>();
    } else if constexpr (!window_options<rank, Options...>::has_valid_padding) {
      return diagnose_padding<Formula, window_options<rank, Options...>>();
    } else {
      using options = window_options<rank, Options...>;
      using window_sizes = typename options::sizes;
      using steps =
          std::conditional_t<options::stride_source::numbers.count == 0, window_sizes, typename options::strides>;
      using window = typename options::template geometry<window_sizes, steps>;
      using image = decltype(options::to_channels_last(x));
      if constexpr (pools_only_padding<window>(value_of<shape_of<image>>)) {
        WEFT_DETAIL_DIAGNOSE("padding: must be smaller than a pooling's window, and leave an element in each window",
                             Formula, shape_of<X>, window_sizes);
      } else if constexpr (window::fits(value_of<shape_of<image>>)) {
        const auto pooled = Formula::template over<window>(checked_for_pooling<Formula, window>(image{}));
        return options::from_channels_last(reshape_to<typename window::template result<shape_of<image>>>(pooled));
      } else if constexpr (window::is_explicit) {
        WEFT_DETAIL_DIAGNOSE("padding: the window must fit in the padded input", Formula, shape_of<X>, window_sizes);
      } else {
        return diagnose<Formula, diagnostic::window_too_large, shape_of<X>, window_sizes>();
      }
    }
  }
};

enum class count_include_pad_flag : std::uint8_t { set };

template <class T>
concept sized_window_option = window_option<T> || std::integral<T>;

template <class T>
concept avg_pool_option = sized_window_option<T> || std::same_as<T, count_include_pad_flag>;

}  // namespace detail

/// An option of weft::nn::avg_pool: padding counts as zeros in the mean, as it does by default in PyTorch.
inline constexpr detail::count_include_pad_flag count_include_pad = detail::count_include_pad_flag::set;

namespace nn {

/// The largest element of each window, for each channel. Padding is minus infinity, or the lowest integer. Of equal
/// elements, the first gets the whole gradient.
/// @tparam Options the window's size as one integer, or one for each spatial axis, and the options of weft::nn::conv2d.
/// The strides default to the sizes.
/// @param x [batch, spatial..., channels], with one to three spatial axes
/// @return [batch, windows..., channels]
/// @refuses `bool`, a missing size, a window larger than the padded input, explicit padding that is as large as the
/// window or leaves a window without an element
/// @throws weft::error if a run-time extent is so short that explicit padding could leave a window without an element
template <detail::sized_window_option auto... Options, tensor_operand X> constexpr auto max_pool(X&& x) {
  return detail::call<detail::pooling_rule<detail::max_pool_formula, Options...>>(WEFT_DETAIL_FORWARD(x));
}

/// The mean of each window, for each channel. Padding of any kind does not count, unless weft::count_include_pad is
/// given.
/// @tparam Options those of weft::nn::max_pool, and weft::count_include_pad
/// @param x [batch, spatial..., channels], with one to three spatial axes
/// @return [batch, windows..., channels]
/// @refuses integers, and what weft::nn::max_pool does
/// @throws weft::error as weft::nn::max_pool does
template <detail::avg_pool_option auto... Options, tensor_operand X> constexpr auto avg_pool(X&& x) {
  constexpr bool counts_padding = detail::has_flag<detail::count_include_pad_flag::set, Options...>;
  return detail::call<detail::pooling_rule<detail::avg_pool_formula<counts_padding>, Options...>>(
      WEFT_DETAIL_FORWARD(x));
}

}  // namespace nn
}  // namespace weft
