// The integers among a layer's options are the sizes of its kernel: one, or one for each spatial axis.
#pragma once

#include <weft/layers/layer.hpp>
#include <weft/nn/convolution.hpp>
#include <weft/nn/pooling.hpp>

namespace weft {
namespace detail {

enum class filter_layout : std::uint8_t { plain, depthwise, separable, transposed };

template <class Name, filter_layout Layout, int Rank, auto Filters, auto... Options, class Scope, class X>
constexpr auto convolution_layer(Scope own, X x, auto kernel_initializer, auto bias_initializer) {
  using options = window_options<Rank, Options...>;
  constexpr int axis = options::channels_first ? 1 : Rank + 1;
  if constexpr (!suits_layer<Name, X, Rank + 2, axis, Rank + 2>()) {
    return invalid{};
  } else if constexpr (!options::valid || integers_among<Options...>().count == 0) {
    return diagnose<Name, diagnostic::window_settings, shape_of<X>>();
  } else {
    constexpr auto in = axis_of<shape_of<X>, axis>();
    const auto kernel = [&]<class Sizes, class Channels>(auto name, Sizes, Channels) {
      return variable_in<dtype_of<X>>(own / name, spliced<Channels, 0, 0, Sizes>{}, kernel_initializer);
    };
    const typename options::sizes sizes;
    if constexpr (Layout == filter_layout::transposed) {
      const auto y =
          call<transposed_rule<Name, options, shape<>>>(x, kernel(scope<"kernel">, sizes, shape<Filters, in>{}));
      return with_bias<axis>(own, y, bias_initializer);
    } else if constexpr (Layout == filter_layout::separable) {
      const auto y = call<separable_rule<Name, options>>(
          x, kernel(scope<"depthwise_kernel">, sizes, shape<in, 1>{}),
          kernel(scope<"pointwise_kernel">, all_equal<Rank, 1>{}, shape<in, Filters>{}));
      return with_bias<axis>(own, y, bias_initializer);
    } else {
      using rule = convolution_rule<Name, options, Layout == filter_layout::depthwise>;
      return with_bias<axis>(own, call<rule>(x, kernel(scope<"kernel">, sizes, shape<in, Filters>{})),
                             bias_initializer);
    }
  }
}

}  // namespace detail

namespace layers {

#define WEFT_DETAIL_CONVOLUTION_LAYER(function, layout, rank)                                                \
  template <extent_argument auto Filters, detail::sized_window_option auto... Options, scope_argument Scope, \
            symbolic X, detail::initializer_argument KernelInitializer = detail::default_initializer,        \
            detail::bias_argument BiasInitializer = detail::filled_initializer<0>>                           \
  constexpr auto function(Scope own, X x, KernelInitializer kernel_initializer = {},                         \
                          BiasInitializer bias_initializer = {}) {                                           \
    return detail::convolution_layer<detail::function##_name, detail::filter_layout::layout, rank, Filters,  \
                                     Options...>(own, x, kernel_initializer, bias_initializer);              \
  }

// With the variables <scope>/kernel and <scope>/bias.
WEFT_DETAIL_CONVOLUTION_LAYER(conv1d, plain, 1)
WEFT_DETAIL_CONVOLUTION_LAYER(conv2d, plain, 2)
WEFT_DETAIL_CONVOLUTION_LAYER(conv3d, plain, 3)
WEFT_DETAIL_CONVOLUTION_LAYER(conv1d_transpose, transposed, 1)
WEFT_DETAIL_CONVOLUTION_LAYER(conv2d_transpose, transposed, 2)

// Filters is the number for each input channel.
WEFT_DETAIL_CONVOLUTION_LAYER(depthwise_conv1d, depthwise, 1)
WEFT_DETAIL_CONVOLUTION_LAYER(depthwise_conv2d, depthwise, 2)

// With <scope>/depthwise_kernel, <scope>/pointwise_kernel and <scope>/bias.
WEFT_DETAIL_CONVOLUTION_LAYER(separable_conv1d, separable, 1)
WEFT_DETAIL_CONVOLUTION_LAYER(separable_conv2d, separable, 2)
#undef WEFT_DETAIL_CONVOLUTION_LAYER

}  // namespace layers
}  // namespace weft
