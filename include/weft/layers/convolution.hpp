/// @file
/// Convolutions with their variables.
#pragma once

#include <weft/layers/layer.hpp>
#include <weft/nn/convolution.hpp>
#include <weft/nn/pooling.hpp>

namespace weft {
namespace detail {

template <class T>
concept sized_convolution_option = convolution_option<T> || std::integral<T>;

template <class Name, convolution_kind Kind, int Rank, auto Filters, auto... Options, class Scope, class X>
constexpr auto convolution_layer(Scope prefix, X x, auto kernel_initializer, auto bias_initializer) {
  using options = window_options<Rank, Options...>;
  constexpr int axis = options::channels_first ? 1 : Rank + 1;
  if constexpr (!suits_layer<Name, X, Rank + 2, axis, Rank + 2>()) {
    return invalid{};
  } else if constexpr (!options::has_valid_numbers || integers_among<Options...>().count == 0) {
    return diagnose<Name, diagnostic::window_settings, shape_of<X>>();
  } else if constexpr (!divides_into_groups(value_of<shape_of<X>>.axes[axis], options::groups) ||
                       !divides_into_groups(extent_of(Filters), options::groups)) {
    WEFT_DETAIL_DIAGNOSE("groups: their number must be positive, and divide both the input channels and the filters",
                         Name, shape_of<X>, shape<Filters>);
  } else {
    constexpr auto in = axis_of<shape_of<X>, axis>();
    constexpr index_t count = options::groups;
    const auto kernel = [&]<class Sizes, class Channels>(auto name, Sizes, Channels) {
      return variable_in<dtype_of<X>>(prefix / name, spliced<Channels, 0, 0, Sizes>{}, kernel_initializer);
    };
    const typename options::sizes kernel_sizes;
    if constexpr (Kind == convolution_kind::transposed) {
      constexpr auto group_outputs = derive<symbol_kind::quotient, Filters, count>();
      const auto y = call<transposed_rule<Name, options, shape<>>>(
          x, kernel(scope<"kernel">, kernel_sizes, shape<group_outputs, in>{}));
      return with_bias<axis>(prefix, y, bias_initializer);
    } else if constexpr (Kind == convolution_kind::separable) {
      const auto y = call<separable_rule<Name, options>>(
          x, kernel(scope<"depthwise_kernel">, kernel_sizes, shape<in, 1>{}),
          kernel(scope<"pointwise_kernel">, uniform_shape<Rank, 1>{}, shape<in, Filters>{}));
      return with_bias<axis>(prefix, y, bias_initializer);
    } else {
      using rule = convolution_rule<Name, options, Kind>;
      constexpr auto group_inputs = derive<symbol_kind::quotient, in, count>();
      return with_bias<axis>(prefix,
                             call<rule>(x, kernel(scope<"kernel">, kernel_sizes, shape<group_inputs, Filters>{})),
                             bias_initializer);
    }
  }
}

}  // namespace detail

namespace layers {

#define WEFT_DETAIL_CONVOLUTION_LAYER(function, kind, rank, option)                                                 \
  template <extent_argument auto Filters, detail::sized_##option auto... Options, scope_argument Scope, symbolic X, \
            detail::initializer_argument KernelInitializer = detail::default_initializer,                           \
            detail::bias_argument BiasInitializer = detail::filled_initializer<0>>                                  \
  constexpr auto function(Scope prefix, X x, KernelInitializer kernel_initializer = {},                             \
                          BiasInitializer bias_initializer = {}) {                                                  \
    return detail::convolution_layer<detail::function##_name, detail::convolution_kind::kind, rank, Filters,        \
                                     Options...>(prefix, x, kernel_initializer, bias_initializer);                  \
  }

/// As weft::layers::conv2d, with one spatial axis.
/// @param prefix the scope of `kernel`, [size, in, Filters], and `bias`
/// @param x [batch, length, in]
/// @param kernel_initializer,bias_initializer as there
/// @return [batch, windows, Filters]
WEFT_DETAIL_CONVOLUTION_LAYER(conv1d, plain, 1, convolution_option)

/// weft::nn::conv2d with a kernel and a bias of its own: `conv2d<64, 3, strides<2>, padding<1>>(scope, x)`.
/// @tparam Filters the number of output channels
/// @tparam Options the kernel's size as one integer, or one for each spatial axis, and the options of weft::nn::conv2d.
/// With weft::groups it is a grouped convolution.
/// @param prefix the scope of the variables `kernel`, [rows, columns, in / groups, Filters], and `bias`, [Filters]
/// @param x [batch, height, width, in]
/// @param kernel_initializer Glorot's uniform by default
/// @param bias_initializer zeros by default; or weft::no_bias
/// @return [batch, windows down, windows across, Filters]
/// @refuses a missing size, a run-time `in`, and what weft::nn::conv2d does
WEFT_DETAIL_CONVOLUTION_LAYER(conv2d, plain, 2, convolution_option)

/// As weft::layers::conv2d, with three spatial axes.
/// @param prefix the scope of `kernel`, [planes, rows, columns, in, Filters], and `bias`
/// @param x [batch, depth, height, width, in]
/// @param kernel_initializer,bias_initializer as there
/// @return [batch, windows..., Filters]
WEFT_DETAIL_CONVOLUTION_LAYER(conv3d, plain, 3, convolution_option)

/// As weft::layers::conv2d_transpose, with one spatial axis.
/// @param prefix the scope of `kernel`, [size, Filters, in], and `bias`
/// @param x [batch, length, in]
/// @param kernel_initializer,bias_initializer as there
/// @return [batch, new length, Filters]
WEFT_DETAIL_CONVOLUTION_LAYER(conv1d_transpose, transposed, 1, convolution_option)

/// weft::nn::conv2d_transpose with a kernel and a bias of its own. The result has that function's default extents.
/// @tparam Filters,Options as for weft::layers::conv2d
/// @param prefix the scope of the variables `kernel`, [rows, columns, Filters / groups, in], and `bias`, [Filters]
/// @param x [batch, height, width, in]
/// @param kernel_initializer Glorot's uniform by default
/// @param bias_initializer zeros by default; or weft::no_bias
/// @return [batch, new height, new width, Filters]
WEFT_DETAIL_CONVOLUTION_LAYER(conv2d_transpose, transposed, 2, convolution_option)

/// As weft::layers::depthwise_conv2d, with one spatial axis.
/// @param prefix the scope of `kernel`, [size, in, Filters], and `bias`
/// @param x [batch, length, in]
/// @param kernel_initializer,bias_initializer as there
/// @return [batch, windows, in * Filters]
WEFT_DETAIL_CONVOLUTION_LAYER(depthwise_conv1d, depthwise, 1, window_option)

/// weft::nn::depthwise_conv2d with a kernel and a bias of its own.
/// @tparam Filters the number of filters for each input channel
/// @tparam Options as for weft::layers::conv2d, without groups
/// @param prefix the scope of the variables `kernel`, [rows, columns, in, Filters], and `bias`, [in * Filters]
/// @param x [batch, height, width, in]
/// @param kernel_initializer Glorot's uniform by default
/// @param bias_initializer zeros by default; or weft::no_bias
/// @return [batch, windows down, windows across, in * Filters]
WEFT_DETAIL_CONVOLUTION_LAYER(depthwise_conv2d, depthwise, 2, window_option)

/// As weft::layers::separable_conv2d, with one spatial axis.
/// @param prefix the scope of `depthwise_kernel`, [size, in, 1], `pointwise_kernel`, [1, in, Filters], and `bias`
/// @param x [batch, length, in]
/// @param kernel_initializer,bias_initializer as there
/// @return [batch, windows, Filters]
WEFT_DETAIL_CONVOLUTION_LAYER(separable_conv1d, separable, 1, window_option)

/// weft::nn::separable_conv2d with kernels and a bias of its own.
/// @tparam Filters,Options as for weft::layers::conv2d, without groups
/// @param prefix the scope of the variables `depthwise_kernel`, [rows, columns, in, 1], `pointwise_kernel`, [1, 1, in,
/// Filters], and `bias`, [Filters]
/// @param x [batch, height, width, in]
/// @param kernel_initializer Glorot's uniform by default
/// @param bias_initializer zeros by default; or weft::no_bias
/// @return [batch, windows down, windows across, Filters]
WEFT_DETAIL_CONVOLUTION_LAYER(separable_conv2d, separable, 2, window_option)
#undef WEFT_DETAIL_CONVOLUTION_LAYER

}  // namespace layers
}  // namespace weft
