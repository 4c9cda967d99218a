// A convolution is a matrix product whose left operand is a view of the patches, so it takes an epilogue as any does.
#pragma once

#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/reduction/reduce.hpp>
#include <weft/ops/shape/window.hpp>

namespace weft {
namespace detail {

// Images are [batch, spatial..., in]. Filters are [sizes..., in, out], or [sizes..., in, multiplier] if Depthwise.
template <class Window, bool Depthwise> struct convolution {
  static constexpr const char* name = "convolution";
  static constexpr int rank = Window::rank;
  static constexpr hash_t attribute = mix(Window::id, Depthwise);
  static constexpr int counted_axes = Window::window_axes << rank;  // of Window::in_planes

  template <class X> static constexpr auto padded(X x) { return Window::padded(x, typed<dtype_of<X>>(zero)); }

  template <class Result, class X> static constexpr auto patch_matrix(X x) {
    using patches = decltype(Window::template in_patches<Result>(padded(x)));
    constexpr auto rows = count_of<shape_of<patches>, 0, rank + 1>();
    constexpr auto depth = count_of<shape_of<patches>, rank + 1>();
    return reshape_to<shape<rows, depth>>(patches{});
  }

  static constexpr auto as_matrix(auto x) { return merge_axes<0, rank + 1>(x); }

  // To meet Window::in_planes with one more last axis.
  template <class W> static constexpr auto over_planes(W w) {
    return reshape_to<spliced<shape_of<W>, rank, rank, all_equal<rank, 1>>>(w);
  }

  // Result has the spatial extents of the result.
  template <class Result, class X, class W> static constexpr auto of(X x, W w) {
    constexpr auto in = axis_of<shape_of<W>, rank>();
    constexpr auto out = axis_of<shape_of<W>, rank + 1>();
    if constexpr (Depthwise) {
      constexpr auto channels = product<in, out>;
      const auto terms = insert_axis<2 * rank + 2>(Window::template in_planes<Result>(padded(x))) * over_planes(w);
      const auto y =
          reshape_to<with_axis<Result, rank + 1, channels>>(reduce_kept<sum_reducer, Window::window_axes>(terms));
      return with_own_gradient<convolution, attribute>(y, x, w);
    } else {
      const auto y =
          reshape_to<with_axis<Result, rank + 1, out>>(matmul_rule::build(patch_matrix<Result>(x), as_matrix(w)));
      return with_own_gradient<convolution, attribute>(y, x, w);
    }
  }

  template <int A = 0> static constexpr auto flipped(auto w) {
    if constexpr (A == rank) {
      return w;
    } else {
      return flipped<A + 1>(reverse_axis<A>(w));
    }
  }

  // Another convolution, so that the patches' gradient is never stored.
  template <class Image, class W> static constexpr auto image_gradient(auto g, W w) {
    using back = typename Window::unpadded;
    const auto laid_out = Window::template spread_out<Image>(g);
    if constexpr (Depthwise) {
      using planes = decltype(back::template in_planes<Image>(laid_out));
      using split = spliced<shape_of<planes>, 2 * rank + 1, 2 * rank + 2, subshape<shape_of<W>, rank, rank + 2>>;
      const auto sums =
          reduce_kept<sum_reducer, Window::window_axes>(reshape_to<split>(planes{}) * over_planes(flipped(w)));
      return reshape_to<Image>(reduce_kept<sum_reducer, 1 << (2 * rank + 2)>(sums));
    } else {
      return convolution<back, false>::template of<Image>(laid_out, matrix_transpose_rule::build(flipped(w)));
    }
  }

  template <hash_t, int I, class G, class X, class W> static constexpr auto gradient(G g, auto, X x, W w) {
    if constexpr (I == 0) {
      return image_gradient<shape_of<X>>(g, w);
    } else if constexpr (Depthwise) {
      using split = spliced<shape_of<G>, rank + 1, rank + 2, subshape<shape_of<W>, rank, rank + 2>>;
      const auto planes = insert_axis<2 * rank + 2>(Window::template in_planes<shape_of<G>>(padded(x)));
      const auto terms = planes * reshape_to<spliced<split, 1, 1, all_equal<rank, 1>>>(g);
      return reshape_to<shape_of<W>>(reduce_kept<sum_reducer, counted_axes + 1>(terms));
    } else {
      return reshape_to<shape_of<W>>(
          matmul_rule::build(matrix_transpose_rule::build(patch_matrix<shape_of<G>>(x)), as_matrix(g)));
    }
  }
};

// What Name::convolve(image, filter) may rely on.
template <class Name, class Options, int ChannelAxis> struct filter_rule : Name {
  static constexpr domain accepts = domain::floating;
  static constexpr int rank = Options::rank;

  template <class W> using window = typename Options::template geometry<subshape<shape_of<W>, 0, rank>>;

  template <class X, class W> static constexpr diagnostic problem() {
    if constexpr (!Options::valid) {
      return diagnostic::window_settings;
    } else if constexpr (shape_of<X>::rank != rank + 2 || shape_of<W>::rank != rank + 2) {
      return diagnostic::rank;
    } else if constexpr (!is_static(value_of<shape_of<W>>.count(0, rank)) ||
                         is_exactly(value_of<shape_of<W>>.count(0, rank), 0)) {
      return diagnostic::needs_static;
    } else {
      const extent channels = value_of<shape_of<X>>.axes[Options::channels_first ? 1 : rank + 1];
      return compare_axes(channels, value_of<shape_of<W>>.axes[ChannelAxis]) == equality::impossible
                 ? diagnostic::channels
                 : diagnostic::ok;
    }
  }

  template <class X, class W> static constexpr auto image_for(X x, W) {
    constexpr auto channels = axis_of<shape_of<W>, ChannelAxis>();
    using image = decltype(Options::enter(x));
    return conform<Name, with_axis<shape_of<image>, rank + 1, channels>>(image{});
  }
};

template <class Name, class Options, bool Depthwise> struct convolution_rule
    : filter_rule<Name, Options, Options::rank> {
  template <class X, class W> static constexpr auto build(X x, W w) {
    constexpr diagnostic problem = convolution_rule::template problem<X, W>();
    if constexpr (problem != diagnostic::ok) {
      return diagnose<Name, problem, shape_of<X>, shape_of<W>>();
    } else {
      using window = typename convolution_rule::template window<W>;
      using image = decltype(convolution_rule::image_for(x, w));
      if constexpr (!window::fits(value_of<shape_of<image>>)) {
        return diagnose<Name, diagnostic::window_too_large, shape_of<X>, shape_of<W>>();
      } else {
        return Options::leave(
            convolution<window, Depthwise>::template of<typename window::template result<shape_of<image>>>(image{}, w));
      }
    }
  }
};

// Lengths has the result's spatial extents, or none for the longest that a layer gives.
template <class Name, class Options, class Lengths> struct transposed_rule
    : filter_rule<Name, Options, Options::rank + 1> {
  static constexpr int rank = Options::rank;

  template <class Window, class G> struct spatial {
    template <int A> static constexpr auto axis() {
      if constexpr (Lengths::rank > 0) {
        return axis_of<Lengths, A>();
      } else {
        constexpr auto own = axis_of<G, A + 1>();
        constexpr index_t step = Window::stride(A);
        constexpr index_t more = Options::pads == padding::valid ? max<index_t>(Window::reach(A) - step, 0) : 0;
        constexpr auto stepped = product<own, step>;
        return extent_sum<stepped, more>();
      }
    }
  };

  template <class G, class W> static constexpr auto spread(G g, W w) {
    using window = typename transposed_rule::template window<W>;
    constexpr auto out = axis_of<shape_of<W>, rank>();
    using image = decltype(window::with_spatial(with_axis<shape_of<G>, rank + 1, out>{},
                                                shape_by_axis<spatial<window, shape_of<G>>, rank>()));
    using expected = spliced<shape_of<G>, 1, rank + 1, subshape<typename window::template result<image>, 1, rank + 1>>;
    if constexpr (!common_of<shape_of<G>, expected>::possible) {
      return diagnose<Name, diagnostic::output_size, shape_of<G>, image>();
    } else {
      return Options::leave(convolution<window, false>::template image_gradient<image>(conform<Name, expected>(g), w));
    }
  }

  template <class X, class W> static constexpr auto build(X x, W w) {
    constexpr diagnostic problem = transposed_rule::template problem<X, W>();
    if constexpr (problem != diagnostic::ok) {
      return diagnose<Name, problem, shape_of<X>, shape_of<W>>();
    } else if constexpr (Lengths::rank != 0 && Lengths::rank != rank) {
      return diagnose<Name, diagnostic::output_size, shape_of<X>, Lengths>();
    } else {
      return spread(transposed_rule::image_for(x, w), w);
    }
  }
};

template <class Lengths, auto... Rest> struct extents_among {
  using type = Lengths;
};

template <auto... Found, auto Next, auto... Rest> struct extents_among<shape<Found...>, Next, Rest...>
    : extents_among<std::conditional_t<extent_argument<decltype(Next)>, shape<Found..., Next>, shape<Found...>>,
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

template <class Name, class Options> struct separable_rule : Name {
  static constexpr domain accepts = domain::floating;
  using pointwise_options =
      std::conditional_t<Options::channels_first, window_options<Options::rank, channels_first_flag::set>,
                         window_options<Options::rank>>;

  template <class P> static constexpr auto build(auto x, auto depthwise, P pointwise) {
    const auto spread = convolution_rule<Name, Options, true>::build(x, depthwise);
    if constexpr (any_invalid<decltype(spread)>) {
      return spread;
    } else if constexpr (!is_exactly(value_of<shape_of<P>>.count(0, Options::rank), 1)) {
      return diagnose<Name, diagnostic::window_settings, shape_of<P>>();
    } else {
      return convolution_rule<Name, pointwise_options, false>::build(spread, pointwise);
    }
  }
};

}  // namespace detail

namespace nn {

#define WEFT_DETAIL_CONVOLUTION(function, rank, depthwise)                                                      \
  template <detail::window_option auto... Options, tensor_operand X, tensor_operand W>                          \
  constexpr auto function(X&& x, W&& filter) {                                                                  \
    using rule =                                                                                                \
        detail::convolution_rule<detail::function##_name, detail::window_options<rank, Options...>, depthwise>; \
    return detail::call<rule>(static_cast<X&&>(x), static_cast<W&&>(filter));                                   \
  }

// The filter is [sizes..., in, out], and is not flipped.
WEFT_DETAIL_CONVOLUTION(conv1d, 1, false)
WEFT_DETAIL_CONVOLUTION(conv2d, 2, false)
WEFT_DETAIL_CONVOLUTION(conv3d, 3, false)

// The filter is [sizes..., in, multiplier].
WEFT_DETAIL_CONVOLUTION(depthwise_conv1d, 1, true)
WEFT_DETAIL_CONVOLUTION(depthwise_conv2d, 2, true)
#undef WEFT_DETAIL_CONVOLUTION

#define WEFT_DETAIL_CONVOLUTION_PAIR(separable, transposed, rank)                                              \
  template <detail::window_option auto... Options, tensor_operand X, tensor_operand D, tensor_operand P>       \
  constexpr auto separable(X&& x, D&& depthwise, P&& pointwise) {                                              \
    using rule = detail::separable_rule<detail::separable##_name, detail::window_options<rank, Options...>>;   \
    return detail::call<rule>(static_cast<X&&>(x), static_cast<D&&>(depthwise), static_cast<P&&>(pointwise));  \
  }                                                                                                            \
                                                                                                               \
  template <auto... Options, tensor_operand X, tensor_operand W>                                               \
    requires((detail::window_option<decltype(Options)> || extent_argument<decltype(Options)>) && ...)          \
  constexpr auto transposed(X&& x, W&& filter) {                                                               \
    using lengths =                                                                                            \
        detail::spelled_shape<detail::measured<typename detail::extents_among<shape<>, Options...>::type>>;    \
    using rule =                                                                                               \
        detail::transposed_rule<detail::transposed##_name, detail::window_options<rank, Options...>, lengths>; \
    return detail::call<rule>(static_cast<X&&>(x), static_cast<W&&>(filter));                                  \
  }

// A transposed convolution is the gradient of the one with the same options. Its filter is [sizes..., out, in]. Extents
// among its options are the result's spatial ones.
WEFT_DETAIL_CONVOLUTION_PAIR(separable_conv1d, conv1d_transpose, 1)
WEFT_DETAIL_CONVOLUTION_PAIR(separable_conv2d, conv2d_transpose, 2)
#undef WEFT_DETAIL_CONVOLUTION_PAIR

}  // namespace nn
}  // namespace weft
