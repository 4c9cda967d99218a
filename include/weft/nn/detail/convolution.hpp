// A convolution and its gradients. It is a gemm whose left operand is a view of the patches, so it takes an epilogue as
// any gemm does. Groups of channels are the gemm's batch, unless they are too narrow for it and go to a stencil.
#pragma once

#include <weft/nn/detail/stencil_routine.hpp>
#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/reduction/reduce.hpp>
#include <weft/ops/shape/window.hpp>

namespace weft::detail {

// Fewer channels than this fill too little of a gemm's registers.
inline constexpr index_t min_gemm_channels = 9;

// Images are [batch, spatial..., Groups * in], filters [sizes..., in, Groups * out], and results [batch, counts...,
// Groups * out]. Each of the three is bilinear in the other two, so their gradients are made of each other.
template <class Window, auto Groups = 1> struct convolution {
  static constexpr const char* name = "convolution";
  static constexpr int rank = Window::rank;

  // Only Result's batch and spatial extents are used.
  template <class Result, class X, class W> static constexpr auto convolve(X x, W w) {
    using sizes = group_sizes<shape_of<W>>;
    constexpr auto channels = axis_of<shape_of<W>, rank + 1>();
    if constexpr (sizes::suit_stencil) {
      using formula = filtered_sum<dtype_of<X>, sizes::in, sizes::out>;
      const auto y = run_stencil<formula, Window, stencil_flow::to_windows, shape_of<X>, Result, channels>(x, w);
      return computing<result_role>(y, x, w);
    } else {
      const auto y = matmul_rule::build(patch_matrix<Result>(x), by_group(w));
      return computing<result_role>(joined<with_axis<Result, rank + 1, channels>>(y), x, w);
    }
  }

  template <class Image, class G, class W> static constexpr auto image_gradient(G g, W w) {
    using sizes = group_sizes<shape_of<W>>;
    // A pack of a stencil's source would otherwise give a single channel of the image.
    if constexpr (sizes::suit_stencil && sizes::out <= 8 * sizes::in) {
      using formula = filtered_sum<dtype_of<G>, sizes::out, sizes::in>;
      constexpr auto channels = axis_of<Image, rank + 1>();
      const auto sums =
          run_stencil<formula, Window, stencil_flow::to_image, Image, shape_of<G>, channels>(g, swapped(w));
      return computing<image_role>(sums, g, w);
    } else if constexpr (suits_flipping(value_of<Image>, value_of<shape_of<G>>, sizes::in, sizes::out)) {
      using back = convolution<typename Window::unpadded, Groups>;
      return back::template convolve<Image>(Window::template spread_out<Image>(g), swapped(flipped(w)));
    } else {
      return computing<image_role>(overlap_added<Image>(g, w), g, w);
    }
  }

  template <class Filter, class X, class G> static constexpr auto filter_gradient(X x, G g) {
    using sizes = group_sizes<Filter>;
    if constexpr (sizes::suit_stencil) {
      using formula = filter_gradient_sum<dtype_of<X>, sizes::in, sizes::out>;
      constexpr auto channels = axis_of<Filter, rank + 1>();
      const auto parts = run_stencil<formula, Window, stencil_flow::to_taps, shape_of<X>, shape_of<G>, channels>(x, g);
      return computing<filter_role>(reshape_to<Filter>(reduce_keepdims<sum_reducer, 1>(parts)), x, g);
    } else {
      const auto patches = matrix_transpose_rule::build(patch_matrix<shape_of<G>>(x));
      return computing<filter_role>(joined<Filter>(matmul_rule::build(patches, by_group(g))), x, g);
    }
  }

  // `a` and `b` are the operands of the one of the three that Attribute names.
  template <hash_t Attribute, int I, class G, class A, class B> static constexpr auto gradient(G g, auto, A a, B b) {
    if constexpr (Attribute == result_role && I == 0) {
      return image_gradient<shape_of<A>>(g, b);
    } else if constexpr (Attribute == result_role) {
      return filter_gradient<shape_of<B>>(a, g);
    } else if constexpr (Attribute == image_role && I == 0) {
      return convolve<shape_of<A>>(g, b);
    } else if constexpr (Attribute == image_role) {
      return filter_gradient<shape_of<B>>(g, a);
    } else if constexpr (I == 0) {
      return image_gradient<shape_of<A>>(b, g);
    } else {
      return convolve<shape_of<B>>(a, g);
    }
  }

 private:
  static constexpr bool is_grouped = !is_exactly(extent_of(Groups), 1);
  static constexpr hash_t result_role = mix(Window::id, is_grouped ? id_of(extent_of(Groups)) : 0);
  static constexpr hash_t image_role = mix(result_role, 1), filter_role = mix(result_role, 2);

  template <hash_t Role> static constexpr auto computing(auto value, auto a, auto b) {
    return with_gradient_override<convolution, Role>(value, a, b);
  }

  // The channels of one group. A stencil splits a group only into equal packs, so it takes no large odd number.
  template <class Filter> struct group_sizes {
    static constexpr extent inputs() { return value_of<Filter>.axes[rank]; }
    static constexpr extent outputs() {
      return divide_exactly(value_of<Filter>.axes[rank + 1], extent_of(Groups)).value;
    }
    static constexpr bool is_narrow(const extent& e) {
      const index_t channels = bound_of(e);
      return is_static(e) && channels > 0 && (channels < min_gemm_channels || (channels <= 32 && channels % 4 == 0));
    }
    static constexpr bool suit_stencil = is_grouped && is_narrow(inputs()) && is_narrow(outputs());
    static constexpr int in = static_cast<int>(bound_of(inputs())), out = static_cast<int>(bound_of(outputs()));
  };

  // [rows, Groups, columns], from any shape whose last axis has the groups.
  template <class X> static constexpr auto split_groups(X x) {
    constexpr int last = shape_of<X>::rank - 1;
    constexpr auto rows = count_of<shape_of<X>, 0, last>();
    constexpr auto channels = axis_of<shape_of<X>, last>();
    constexpr auto columns = derive<symbol_kind::quotient, channels, Groups>();
    return reshape_to<shape<rows, Groups, columns>>(x);
  }

  static constexpr permutation first_two_exchanged = axes_first({1}, 3);

  // A matrix for each group, or only one, whose rows are all but the last axis.
  static constexpr auto by_group(auto x) {
    if constexpr (is_grouped) {
      return permute<first_two_exchanged>(split_groups(x));
    } else {
      return merge_axes<0, rank + 1>(x);
    }
  }

  // Undoes by_group.
  template <class Shape> static constexpr auto joined(auto matrices) {
    if constexpr (is_grouped) {
      return reshape_to<Shape>(permute<first_two_exchanged>(matrices));
    } else {
      return reshape_to<Shape>(matrices);
    }
  }

  template <class Result, class X> static constexpr auto patch_matrix(X x) {
    using patches = decltype(Window::template in_patches<Result>(Window::padded(x, typed<dtype_of<X>>(zero))));
    constexpr auto m = count_of<shape_of<patches>, 0, rank + 1>();
    constexpr auto all_k = count_of<shape_of<patches>, rank + 1>();
    if constexpr (is_grouped) {
      constexpr auto k = derive<symbol_kind::quotient, all_k, Groups>();
      return reshape_to<shape<Groups, m, k>>(by_group(patches{}));
    } else {
      return reshape_to<shape<m, all_k>>(patches{});
    }
  }

  template <int A = 0> static constexpr auto flipped(auto w) {
    if constexpr (A == rank) {
      return w;
    } else {
      return flipped<A + 1>(reverse_axis<A>(w));
    }
  }

  // The filter [sizes..., out, Groups * in].
  template <class W> static constexpr auto swapped(W w) {
    if constexpr (is_grouped) {
      constexpr auto in = axis_of<shape_of<W>, rank>();
      constexpr auto channels = axis_of<shape_of<W>, rank + 1>();
      constexpr auto out = derive<symbol_kind::quotient, channels, Groups>();
      constexpr auto inputs = product<Groups, in>;
      constexpr permutation order = identity_permutation(rank) | place_axis(rank, rank + 2) |
                                    place_axis(rank + 1, rank + 1) | place_axis(rank + 2, rank);
      const auto split = reshape_to<spliced<shape_of<W>, rank + 1, rank + 2, shape<Groups, out>>>(w);
      return reshape_to<spliced<shape_of<W>, rank, rank + 2, shape<out, inputs>>>(permute<order>(split));
    } else {
      return matrix_transpose_rule::build(w);
    }
  }

  // Whether the image's gradient is best made by a convolution with the flipped filter, which never stores the patches'
  // gradient. That has a window for each pixel of the image, and so multiplies zeros if there are fewer results. Its
  // gemm has only `in` columns.
  static constexpr bool suits_flipping(const shape_value& image, const shape_value& result, index_t in, index_t out) {
    for (int axis = 0; axis < rank; ++axis) {
      if (Window::stride(axis) > 1) return false;
    }
    const index_t taps = Window::taps_from(0);
    const auto pixels = static_cast<double>(bound_of(image.count(1, rank + 1)));  // bounds may be huge
    const auto windows = static_cast<double>(bound_of(result.count(1, rank + 1)));
    const bool patches_are_large =
        windows * static_cast<double>(taps * in) > pixels * static_cast<double>(8 * max(in, out));
    return taps == 1 || patches_are_large || (in >= min_gemm_channels && 2 * pixels <= 3 * windows);
  }

  // A gemm gives the patches' gradient, and each pixel sums its own part of the patches that hold it (col2im).
  template <class Image, class G, class W> static constexpr auto overlap_added(G g, W w) {
    using formula = reduced_sources<dtype_of<G>, sum_reducer, term_layout::patches>;
    const auto patches = matmul_rule::build(by_group(g), matrix_transpose_rule::build(by_group(w)));
    constexpr auto in = axis_of<shape_of<W>, rank>();
    constexpr auto batch = axis_of<Image, 0>();
    constexpr auto all_images = product<Groups, batch>;
    constexpr auto pixels = count_of<Image, 0, rank + 1>();
    const auto images =
        run_stencil<formula, Window, stencil_flow::to_image, with_axis<Image, 0, all_images>, shape_of<G>, in>(patches);
    if constexpr (is_grouped) {
      return joined<Image>(reshape_to<shape<Groups, pixels, in>>(images));
    } else {
      return reshape_to<Image>(images);
    }
  }
};

}  // namespace weft::detail
