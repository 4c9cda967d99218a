/// @file
/// Convolutions without variables: plain, grouped, depthwise, separable and transposed.
#pragma once

#include <weft/nn/detail/convolution.hpp>

namespace weft {
namespace detail {

enum class convolution_kind : std::uint8_t { plain, depthwise, separable, transposed };

constexpr bool divides_into_groups(const extent& channels, index_t groups) {
  return groups == 1 || (groups > 1 && is_static(channels) && bound_of(channels) % groups == 0);
}

// The checks that all convolutions share.
template <class Name, class Options, convolution_kind Kind> struct filter_rule : Name {
  static constexpr domain accepts = domain::floating;
  static constexpr int rank = Options::rank;

  template <class X> static constexpr extent channels_of() {
    return value_of<shape_of<X>>.axes[Options::channels_first ? 1 : rank + 1];
  }

  // Unless they are given, there are as many as it takes for the filter to cover the input's channels.
  template <class X, class W> static constexpr index_t groups() {
    const extent all = channels_of<X>(), in = value_of<shape_of<W>>.axes[rank];
    const bool follow_from_filter = Kind == convolution_kind::plain && !Options::has_groups && is_static(all) &&
                                    is_static(in) && bound_of(in) > 0 && bound_of(all) > bound_of(in);
    return follow_from_filter ? bound_of(all) / bound_of(in) : Options::groups;
  }

  // The channels that the filter wants of the input.
  template <class X, class W> struct wanted {
    static constexpr extent at(int) {
      if (Kind == convolution_kind::transposed) return value_of<shape_of<W>>.axes[rank + 1];
      const extent in = value_of<shape_of<W>>.axes[rank];
      return groups<X, W>() > 1 ? unnamed(in) * extent{groups<X, W>()} : in;
    }
  };

  template <class X, class W> static constexpr bool has_valid_groups() {
    return divides_into_groups(value_of<shape_of<W>>.axes[rank + 1], groups<X, W>());
  }

  template <class W> using window = typename Options::template geometry<subshape<shape_of<W>, 0, rank>>;

  template <class X, class W> static constexpr diagnostic problem() {
    if constexpr (!Options::has_valid_numbers) {
      return diagnostic::window_settings;
    } else if constexpr (shape_of<X>::rank != rank + 2 || shape_of<W>::rank != rank + 2) {
      return diagnostic::rank;
    } else if constexpr (!is_static(value_of<shape_of<W>>.count(0, rank)) ||
                         is_exactly(value_of<shape_of<W>>.count(0, rank), 0)) {
      return diagnostic::needs_static;
    } else {
      const bool differ = compare_axes(channels_of<X>(), wanted<X, W>::at(0)) == equality::impossible;
      return differ && Options::groups > 0 ? diagnostic::channels : diagnostic::ok;
    }
  }

  // x with its channels last. A run-time number of them is checked against the filter's.
  template <class X, class W> static constexpr auto image_for(X x, W) {
    constexpr auto channels = spell_extent<wanted<X, W>, 0>();
    using image = decltype(Options::to_channels_last(x));
    return conform<Name, with_axis<shape_of<image>, rank + 1, channels>>(image{});
  }
};

template <class Name, class Options, convolution_kind Kind> struct convolution_rule : filter_rule<Name, Options, Kind> {
  static constexpr int rank = Options::rank;

  // A depthwise convolution has a group for each input channel.
  template <class Window, class Result, class X, class Image, class W> static constexpr auto convolve(Image x, W w) {
    constexpr auto in = axis_of<shape_of<W>, rank>();
    if constexpr (Kind == convolution_kind::depthwise && !is_exactly(extent_of(in), 1)) {
      return convolution<Window, in>::template convolve<Result>(x, insert_axis<rank>(merge_axes<rank, rank + 2>(w)));
    } else {
      constexpr auto count = static_cast<int>(convolution_rule::template groups<X, W>());
      return convolution<Window, count>::template convolve<Result>(x, w);
    }
  }

  template <class X, class W> static constexpr auto build(X x, W w) {
    constexpr diagnostic problem = convolution_rule::template problem<X, W>();
    if constexpr (problem != diagnostic::ok) {
      return diagnose<Name, problem, shape_of<X>, shape_of<W>>();
    } else if constexpr (!Options::has_valid_padding) {
      return diagnose_padding<Name, Options>();
    } else if constexpr (!convolution_rule::template has_valid_groups<X, W>()) {
      WEFT_DETAIL_DIAGNOSE("groups: their number must be positive, and divide a static number of output channels", Name,
                           shape_of<X>, shape_of<W>);
    } else {
      using window = typename convolution_rule::template window<W>;
      using image = decltype(convolution_rule::image_for(x, w));
      if constexpr (window::fits(value_of<shape_of<image>>)) {
        using result = typename window::template result<shape_of<image>>;
        return Options::from_channels_last(convolve<window, result, X>(image{}, w));
      } else if constexpr (window::is_explicit) {
        WEFT_DETAIL_DIAGNOSE("padding: the window must fit in the padded input", Name, shape_of<X>, shape_of<W>);
      } else {
        return diagnose<Name, diagnostic::window_too_large, shape_of<X>, shape_of<W>>();
      }
    }
  }
};

// The gradient of a convolution for its image. Lengths has the result's spatial extents, or none for the default ones.
template <class Name, class Options, class Lengths> struct transposed_rule
    : filter_rule<Name, Options, convolution_kind::transposed> {
  static constexpr int rank = Options::rank;

  // By default an axis of n elements becomes n * stride and this many more.
  template <class Window> static constexpr index_t extra_length(int axis) {
    const index_t overhang = Window::dilated_size(axis) - Window::stride(axis);
    if (Window::is_explicit) return overhang - Window::explicit_total(axis);
    return Window::mode == padding_mode::valid ? max<index_t>(overhang, 0) : 0;
  }

  template <class Window> static constexpr bool padding_exceeds_result(const shape_value& input) {
    for (int axis = 0; axis < rank && Lengths::rank == 0; ++axis) {
      if (capped_product(bound_of(input.axes[axis + 1]), Window::stride(axis)) + extra_length<Window>(axis) < 0)
        return true;
    }
    return false;
  }

  template <class Window, class Input> struct result_lengths {
    template <int A> static constexpr auto axis() {
      if constexpr (Lengths::rank > 0) {
        return axis_of<Lengths, A>();
      } else {
        constexpr auto length = axis_of<Input, A + 1>();
        constexpr index_t step = Window::stride(A), extra = extra_length<Window>(A);
        constexpr auto stepped = product<length, step>;
        return extent_plus<stepped, extra>();
      }
    }
  };

  template <class X, class W> static constexpr auto transposed(X x, W w) {
    using window = typename transposed_rule::template window<W>;
    constexpr auto count = static_cast<int>(Options::groups);
    constexpr auto in_group = axis_of<shape_of<W>, rank>();
    constexpr auto out = product<count, in_group>;
    using image = decltype(window::with_spatial(with_axis<shape_of<X>, rank + 1, out>{},
                                                shape_by_axis<result_lengths<window, shape_of<X>>, rank>()));
    using expected = spliced<shape_of<X>, 1, rank + 1, subshape<typename window::template result<image>, 1, rank + 1>>;
    if constexpr (padding_exceeds_result<window>(value_of<shape_of<X>>)) {
      WEFT_DETAIL_DIAGNOSE("padding: a transposed convolution cannot remove more than its result has", Name,
                           shape_of<X>, shape_of<W>);
    } else if constexpr (!common_of<shape_of<X>, expected>::possible) {
      return diagnose<Name, diagnostic::output_size, shape_of<X>, image>();
    } else {
      return Options::from_channels_last(
          convolution<window, count>::template image_gradient<image>(conform<Name, expected>(x), w));
    }
  }

  template <class X, class W> static constexpr auto build(X x, W w) {
    constexpr diagnostic problem = transposed_rule::template problem<X, W>();
    if constexpr (problem != diagnostic::ok) {
      return diagnose<Name, problem, shape_of<X>, shape_of<W>>();
    } else if constexpr (!Options::has_valid_padding) {
      return diagnose_padding<Name, Options>();
    } else if constexpr (!transposed_rule::template has_valid_groups<X, W>()) {
      WEFT_DETAIL_DIAGNOSE("groups: their number must be positive, and divide a static number of input channels", Name,
                           shape_of<X>, shape_of<W>);
    } else if constexpr (Lengths::rank != 0 && Lengths::rank != rank) {
      return diagnose<Name, diagnostic::output_size, shape_of<X>, Lengths>();
    } else {
      return transposed(transposed_rule::image_for(x, w), w);
    }
  }
};

// The extents among some options, as a shape.
template <class Lengths, auto... Rest> struct extents_among {
  using type = Lengths;
};

template <auto... Extents, auto Next, auto... Rest> struct extents_among<shape<Extents...>, Next, Rest...>
    : extents_among<std::conditional_t<extent_argument<decltype(Next)>, shape<Extents..., Next>, shape<Extents...>>,
                    Rest...> {};

WEFT_DETAIL_NAME(conv1d)
WEFT_DETAIL_NAME(conv2d)
WEFT_DETAIL_NAME(conv3d)
WEFT_DETAIL_NAME(depthwise_conv1d)
WEFT_DETAIL_NAME(depthwise_conv2d)
WEFT_DETAIL_NAME(separable_conv1d)
WEFT_DETAIL_NAME(separable_conv2d)
WEFT_DETAIL_NAME(conv1d_transpose)
WEFT_DETAIL_NAME(conv2d_transpose)
WEFT_DETAIL_NAME(conv3d_transpose)

template <class Name, class Options> struct separable_rule : Name {
  static constexpr domain accepts = domain::floating;
  using pointwise_options = std::conditional_t<Options::channels_first,
                                               window_options<Options::rank, weft::groups<1>, channels_first_flag::set>,
                                               window_options<Options::rank, weft::groups<1>>>;

  template <class P> static constexpr auto build(auto x, auto depthwise, P pointwise) {
    const auto filtered = convolution_rule<Name, Options, convolution_kind::depthwise>::build(x, depthwise);
    if constexpr (any_invalid<decltype(filtered)>) {
      return filtered;
    } else if constexpr (!is_exactly(value_of<shape_of<P>>.count(0, Options::rank), 1)) {
      return diagnose<Name, diagnostic::window_settings, shape_of<P>>();
    } else {
      return convolution_rule<Name, pointwise_options, convolution_kind::plain>::build(filtered, pointwise);
    }
  }
};

}  // namespace detail

namespace nn {

#define WEFT_DETAIL_CONVOLUTION(function, rank, kind, option)                                                \
  template <detail::option auto... Options, tensor_operand X, tensor_operand W>                              \
  constexpr auto function(X&& x, W&& filter) {                                                               \
    using rule = detail::convolution_rule<detail::function##_name, detail::window_options<rank, Options...>, \
                                          detail::convolution_kind::kind>;                                   \
    return detail::call<rule>(static_cast<X&&>(x), static_cast<W&&>(filter));                                \
  }

/// Convolves along one axis. As weft::nn::conv2d, with one spatial axis.
/// @param x [batch, length, in]
/// @param filter [size, in, out]
/// @return [batch, windows, out]
WEFT_DETAIL_CONVOLUTION(conv1d, 1, plain, convolution_option)

/// Convolves an image with a filter. The filter is not flipped, and padding is zeros.
///
/// If the filter's `in` divides the image's, the convolution is grouped, as in TensorFlow: their quotient is the number
/// of groups, and group i of the output channels reads only group i of the input channels.
/// @tparam Options in any order: one of weft::valid (the default), weft::same, weft::causal and weft::padding, which
/// say how many windows an axis gives; `strides<...>` and `dilations<...>`, with one number or one for each spatial
/// axis; weft::channels_first; weft::groups, which need only be given if the image's `in` is a run-time extent
/// @param x [batch, height, width, in]
/// @param filter [rows, columns, in / groups, out], with static rows and columns
/// @return [batch, windows down, windows across, out]
/// @refuses other ranks, integers, groups that do not divide `in` and `out`, strides or dilations below 1, a window
/// larger than the padded image
/// @throws weft::error if run-time extents `in` differ
WEFT_DETAIL_CONVOLUTION(conv2d, 2, plain, convolution_option)

/// Convolves a volume. As weft::nn::conv2d, with three spatial axes.
/// @param x [batch, depth, height, width, in]
/// @param filter [planes, rows, columns, in, out]
/// @return [batch, windows..., out]
WEFT_DETAIL_CONVOLUTION(conv3d, 3, plain, convolution_option)

/// Convolves each channel on its own. As weft::nn::depthwise_conv2d, with one spatial axis.
/// @param x [batch, length, in]
/// @param filter [size, in, multiplier]
/// @return [batch, windows, in * multiplier]
WEFT_DETAIL_CONVOLUTION(depthwise_conv1d, 1, depthwise, window_option)

/// Convolves each channel on its own. The options and errors are those of weft::nn::conv2d, without groups.
/// @param x [batch, height, width, in]
/// @param filter [rows, columns, in, multiplier]
/// @return [batch, windows down, windows across, in * multiplier]. Filter j of channel c gives `c * multiplier + j`.
WEFT_DETAIL_CONVOLUTION(depthwise_conv2d, 2, depthwise, window_option)
#undef WEFT_DETAIL_CONVOLUTION

#define WEFT_DETAIL_SEPARABLE_CONVOLUTION(function, rank)                                                     \
  template <detail::window_option auto... Options, tensor_operand X, tensor_operand D, tensor_operand P>      \
  constexpr auto function(X&& x, D&& depthwise, P&& pointwise) {                                              \
    using rule = detail::separable_rule<detail::function##_name, detail::window_options<rank, Options...>>;   \
    return detail::call<rule>(static_cast<X&&>(x), static_cast<D&&>(depthwise), static_cast<P&&>(pointwise)); \
  }

/// As weft::nn::separable_conv2d, with one spatial axis.
/// @param x [batch, length, in]
/// @param depthwise [size, in, multiplier]
/// @param pointwise [1, in * multiplier, out]
/// @return [batch, windows, out]
WEFT_DETAIL_SEPARABLE_CONVOLUTION(separable_conv1d, 1)

/// A depthwise convolution, which takes the options of weft::nn::conv2d, and then a 1 by 1 one that mixes the channels.
/// @param x [batch, height, width, in]
/// @param depthwise [rows, columns, in, multiplier]
/// @param pointwise [1, 1, in * multiplier, out]
/// @return [batch, windows down, windows across, out]
/// @refuses what weft::nn::conv2d does, and a larger pointwise filter
WEFT_DETAIL_SEPARABLE_CONVOLUTION(separable_conv2d, 2)
#undef WEFT_DETAIL_SEPARABLE_CONVOLUTION

#define WEFT_DETAIL_TRANSPOSED_CONVOLUTION(function, rank)                                                            \
  template <auto... Options, tensor_operand X, tensor_operand W>                                                      \
    requires((detail::convolution_option<decltype(Options)> || extent_argument<decltype(Options)>) && ...)            \
  constexpr auto function(X&& x, W&& filter) {                                                                        \
    using lengths =                                                                                                   \
        detail::spelled_shape<detail::shape_info<typename detail::extents_among<shape<>, Options...>::type>>;         \
    using rule = detail::transposed_rule<detail::function##_name, detail::window_options<rank, Options...>, lengths>; \
    return detail::call<rule>(static_cast<X&&>(x), static_cast<W&&>(filter));                                         \
  }

/// As weft::nn::conv2d_transpose, with one spatial axis.
/// @param x [batch, length, in]
/// @param filter [size, out, in]
/// @return [batch, new length, out]
WEFT_DETAIL_TRANSPOSED_CONVOLUTION(conv1d_transpose, 1)

/// The gradient, for its image, of the weft::nn::conv2d that has the same options and filter.
///
/// With `span = (size - 1) * dilation + 1`, an axis of n elements becomes by default:
/// - with `valid`, `n * stride + max(span - stride, 0)`;
/// - with `same` or `causal`, `n * stride`;
/// - with `padding<...>`, `(n - 1) * stride + span - before - after`, as in PyTorch.
/// @tparam Options those of weft::nn::conv2d. Extents among them, one for each spatial axis, are the result's.
/// @param x [batch, height, width, in]
/// @param filter [rows, columns, out / groups, in]. There is one group unless weft::groups is given.
/// @return [batch, new height, new width, out]
/// @refuses other ranks, integers, unequal `in`, groups that do not divide it, result extents that do not convolve to
/// those of `x`, more padding than the result has elements
/// @throws weft::error if only run-time extents show one of these
WEFT_DETAIL_TRANSPOSED_CONVOLUTION(conv2d_transpose, 2)

/// As weft::nn::conv2d_transpose, with three spatial axes.
/// @param x [batch, depth, height, width, in]
/// @param filter [planes, rows, columns, out, in]
/// @return [batch, new extents..., out]
WEFT_DETAIL_TRANSPOSED_CONVOLUTION(conv3d_transpose, 3)
#undef WEFT_DETAIL_TRANSPOSED_CONVOLUTION

}  // namespace nn
}  // namespace weft
