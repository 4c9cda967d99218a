// A convolution and its gradients. It is a gemm whose left operand is a view of the patches, so it takes an epilogue as
// any gemm does.
#pragma once

#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/reduction/reduce.hpp>
#include <weft/ops/shape/window.hpp>

namespace weft::detail {

// Images are [batch, spatial..., in]. Filters are [sizes..., in, out], or [sizes..., in, multiplier] if Depthwise.
template <class Window, bool Depthwise> struct convolution {
  static constexpr const char* name = "convolution";
  static constexpr int rank = Window::rank;
  static constexpr hash_t attribute = mix(Window::id, Depthwise);
  static constexpr int batch_and_count_axes = (Window::plane_tap_axes << rank) + 1;  // a mask, for Window::in_planes

  template <class X> static constexpr auto padded(X x) { return Window::padded(x, typed<dtype_of<X>>(zero)); }

  template <class Result, class X> static constexpr auto patch_matrix(X x) {
    using patches = decltype(Window::template in_patches<Result>(padded(x)));
    constexpr auto m = count_of<shape_of<patches>, 0, rank + 1>();
    constexpr auto k = count_of<shape_of<patches>, rank + 1>();
    return reshape_to<shape<m, k>>(patches{});
  }

  static constexpr auto as_matrix(auto x) { return merge_axes<0, rank + 1>(x); }

  // The filter, shaped to broadcast with Window::in_planes and one more last axis for the multiplier.
  template <class W> static constexpr auto over_planes(W w) {
    return reshape_to<spliced<shape_of<W>, rank, rank, uniform_shape<rank, 1>>>(w);
  }

  // Only Result's batch and spatial extents are used.
  template <class Result, class X, class W> static constexpr auto convolve(X x, W w) {
    constexpr auto in = axis_of<shape_of<W>, rank>();
    constexpr auto out = axis_of<shape_of<W>, rank + 1>();
    if constexpr (Depthwise) {
      constexpr auto channels = product<in, out>;
      const auto terms = insert_axis<2 * rank + 2>(Window::template in_planes<Result>(padded(x))) * over_planes(w);
      const auto y = reshape_to<with_axis<Result, rank + 1, channels>>(
          reduce_keepdims<sum_reducer, Window::plane_tap_axes>(terms));
      return with_gradient_override<convolution, attribute>(y, x, w);
    } else {
      const auto y =
          reshape_to<with_axis<Result, rank + 1, out>>(matmul_rule::build(patch_matrix<Result>(x), as_matrix(w)));
      return with_gradient_override<convolution, attribute>(y, x, w);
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
    using unpadded = typename Window::unpadded;
    const auto spread = Window::template spread_out<Image>(g);
    if constexpr (Depthwise) {
      using planes = decltype(unpadded::template in_planes<Image>(spread));
      using split = spliced<shape_of<planes>, 2 * rank + 1, 2 * rank + 2, subshape<shape_of<W>, rank, rank + 2>>;
      const auto sums =
          reduce_keepdims<sum_reducer, Window::plane_tap_axes>(reshape_to<split>(planes{}) * over_planes(flipped(w)));
      return reshape_to<Image>(reduce_keepdims<sum_reducer, 1 << (2 * rank + 2)>(sums));
    } else {
      return convolution<unpadded, false>::template convolve<Image>(spread, matrix_transpose_rule::build(flipped(w)));
    }
  }

  template <hash_t, int I, class G, class X, class W> static constexpr auto gradient(G g, auto, X x, W w) {
    if constexpr (I == 0) {
      return image_gradient<shape_of<X>>(g, w);
    } else if constexpr (Depthwise) {
      using split = spliced<shape_of<G>, rank + 1, rank + 2, subshape<shape_of<W>, rank, rank + 2>>;
      const auto planes = insert_axis<2 * rank + 2>(Window::template in_planes<shape_of<G>>(padded(x)));
      const auto terms = planes * reshape_to<spliced<split, 1, 1, uniform_shape<rank, 1>>>(g);
      return reshape_to<shape_of<W>>(reduce_keepdims<sum_reducer, batch_and_count_axes>(terms));
    } else {
      return reshape_to<shape_of<W>>(
          matmul_rule::build(matrix_transpose_rule::build(patch_matrix<shape_of<G>>(x)), as_matrix(g)));
    }
  }
};

}  // namespace weft::detail
