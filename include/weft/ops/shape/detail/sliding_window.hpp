// Sliding windows over the spatial axes of [batch, spatial..., channels]. They are views, and cost no memory.
#pragma once

#include <cstdint>
#include <weft/ops/indexing/gather.hpp>
#include <weft/ops/shape/pad.hpp>
#include <weft/ops/shape/transpose.hpp>

namespace weft::detail {

template <int Axis, index_t Stride, index_t Dilation> struct window_op {
  static constexpr operation describe() {
    return {.kind = op_kind::window,
            .name = "window",
            .tag = hash({hash_text("window"), Axis, Stride, Dilation}),
            .differentiable = 1,
            .axis = Axis,
            .stride = Stride,
            .dilation = Dilation};
  }

  template <int, class G, class X> static constexpr auto gradient(G g, auto, X) {
    constexpr auto length = axis_of<shape_of<X>, Axis>();
    constexpr auto count = axis_of<shape_of<G>, Axis>();
    constexpr auto size = axis_of<shape_of<G>, Axis + 1>();
    if constexpr (Dilation == 1 && is_exactly(extent_of(size), Stride)) {
      constexpr auto covered = product<count, size>;
      return interior_pad_axis<Axis, length, 0>(reshape_to<with_axis<shape_of<X>, Axis, covered>>(g));
    } else {
      const auto starts = insert_axis<1>(weft::range<count, std::int64_t>()) * literal<std::int64_t, Stride>{};
      const auto positions = starts + weft::range<size, std::int64_t>() * literal<std::int64_t, Dilation>{};
      return scatter_sum_rows<shape_of<X>, Axis>(positions, g);
    }
  }
};

// Replaces Axis by Count windows of Size elements. The caller has made sure that they fit.
template <int Axis, auto Count, auto Size, index_t Stride, index_t Dilation = 1, class X> constexpr auto windows(X x) {
  return make<window_op<Axis, Stride, Dilation>, dtype_of<X>, spliced<shape_of<X>, Axis, Axis + 1, shape<Count, Size>>>(
      x);
}

// Length + Change, or 0 if that is negative.
template <auto Length, index_t Change> constexpr auto extent_plus() {
  constexpr index_t magnitude = Change < 0 ? -Change : Change;
  return derive<(Change > 0 ? symbol_kind::sum : symbol_kind::excess), Length, magnitude>();
}

// The numbers are part of node ids.
enum class padding_mode : std::uint8_t { valid = 0, same = 1, causal = 2, explicit_amounts = 3 };

// The geometry of a convolution or a pooling. Sizes, Strides and Dilations are shapes with a number for each spatial
// axis. For explicit padding, Amounts has two for each: before and after.
template <padding_mode Mode, class Sizes, class Strides, class Dilations, class Amounts = shape<>>
struct sliding_window {
  static constexpr int rank = Sizes::rank;
  static constexpr padding_mode mode = Mode;
  static constexpr bool is_explicit = Mode == padding_mode::explicit_amounts;
  static constexpr hash_t id = [] {
    const hash_t geometry =
        hash({static_cast<hash_t>(Mode), shape_info<Sizes>::id, shape_info<Strides>::id, shape_info<Dilations>::id});
    return is_explicit ? mix(geometry, shape_info<Amounts>::id) : geometry;
  }();

  // Masks of the axes that run through one window.
  static constexpr int plane_tap_axes = (2 << rank) - 2;                      // in `in_planes`: 1 to rank
  static constexpr int interleaved_tap_axes = ((1 << 2 * rank) - 1) / 3 * 4;  // in `interleaved`: 2, 4, ...

  // The windows of the convolution that gives the image's gradient.
  using unpadded = sliding_window<padding_mode::valid, Sizes, uniform_shape<rank, 1>, Dilations>;

  static constexpr index_t stride(int axis) { return value_of<Strides>.axes[axis].factor; }
  static constexpr index_t dilation(int axis) { return value_of<Dilations>.axes[axis].factor; }
  static constexpr index_t size(int axis) { return bound_of(value_of<Sizes>.axes[axis]); }
  static constexpr index_t taps_from(int axis) { return bound_of(value_of<Sizes>.count(axis, rank)); }
  static constexpr index_t dilated_size(int axis) { return (size(axis) - 1) * dilation(axis) + 1; }

  // These are 0 in the other modes.
  static constexpr index_t explicit_before(int axis) { return explicit_amount(2 * axis); }
  static constexpr index_t explicit_after(int axis) { return explicit_amount(2 * axis + 1); }
  static constexpr index_t explicit_total(int axis) { return explicit_before(axis) + explicit_after(axis); }

  // Whether each window begins where the one before it ends.
  static constexpr bool abut() {
    for (int axis = 0; axis < rank; ++axis) {
      if (size(axis) != stride(axis) || dilation(axis) != 1) return false;
    }
    return true;
  }

  // Whether a window fits in the padded image, when its run-time extents are at their bounds.
  static constexpr bool fits(const shape_value& image) {
    for (int axis = 0; axis < rank && !pads_to_fit; ++axis) {
      if (dilated_size(axis) > bound_of(image.axes[axis + 1]) + explicit_total(axis)) return false;
    }
    return true;
  }

  // Whether explicit padding can give a window that holds only padding, on an axis of this length. An amount as large
  // as the window always counts, even where the stride steps over it.
  static constexpr bool has_empty_window(int axis, index_t length) {
    if (!is_explicit) return false;
    if (max(explicit_before(axis), explicit_after(axis)) >= dilated_size(axis)) return true;
    if (length >= dilation(axis)) return false;  // the taps cannot straddle the image
    const index_t last_start = length + explicit_after(axis) - dilated_size(axis);
    for (index_t start = -explicit_before(axis); start <= last_start; start += stride(axis)) {
      const index_t first_tap = start >= 0 ? start : start + divide_up(-start, dilation(axis)) * dilation(axis);
      if (first_tap >= length) return true;
    }
    return false;
  }

  // How many windows lie along spatial axis A.
  template <int A, class Image> static constexpr auto count() {
    constexpr auto length = axis_of<Image, A + 1>();
    constexpr index_t step = stride(A), growth = pads_to_fit ? 0 : explicit_total(A) - (dilated_size(A) - 1);
    constexpr auto starts = extent_plus<length, growth>();
    return extent_divided_up<starts, step>();
  }

  template <int A, class Image> static constexpr auto total_padding() {
    [[maybe_unused]] constexpr index_t step = stride(A), span = dilated_size(A), amount = explicit_total(A);
    if constexpr (!pads_to_fit) {
      return product<amount>;
    } else if constexpr (Mode == padding_mode::causal || step == 1) {
      return product<span - 1>;
    } else {
      constexpr auto length = axis_of<Image, A + 1>();
      constexpr auto window_count = count<A, Image>();
      constexpr auto stepped = product<window_count, step>;
      constexpr auto needed = extent_sum<stepped, span>();
      constexpr auto present = extent_sum<length, step>();
      return extent_excess<needed, present>();
    }
  }

  // Of an odd total, `same` puts the extra element at the end.
  template <int A, class Image> static constexpr auto padding_before() {
    if constexpr (is_explicit) {
      constexpr index_t amount = explicit_before(A);
      return product<amount>;
    } else {
      constexpr auto total = total_padding<A, Image>();
      return derive<symbol_kind::quotient, total, Mode == padding_mode::causal ? 1 : 2>();
    }
  }

  // What can be computed for each spatial axis of an image.
  enum class quantity : std::uint8_t { window_count, padded_length, padded_start, spread_length, spread_start };

  template <quantity What, class Image> struct per_axis {
    template <int A> static constexpr auto axis() {
      [[maybe_unused]] constexpr auto length = axis_of<Image, A + 1>();
      [[maybe_unused]] constexpr index_t overlap = dilated_size(A) - 1;
      if constexpr (What == quantity::window_count) {
        return count<A, Image>();
      } else if constexpr (What == quantity::padded_length) {
        constexpr auto total = total_padding<A, Image>();
        return extent_sum<length, total>();
      } else if constexpr (What == quantity::padded_start) {
        return padding_before<A, Image>();
      } else if constexpr (What == quantity::spread_length) {
        constexpr index_t margins = overlap + surplus_before(A) + surplus_after(A);
        return extent_sum<length, margins>();
      } else {
        constexpr auto before = padding_before<A, Image>();
        return extent_excess<overlap, before>();
      }
    }
  };

  // The shape Outer, with the Image's quantities as its spatial extents.
  template <quantity What, auto... Outer, auto... Image>
  static constexpr auto with_quantity(shape<Outer...>, shape<Image...>) {
    return with_spatial(shape<Outer...>{}, shape_by_axis<per_axis<What, shape<Image...>>, rank>());
  }

  template <auto... Outer, auto... Spatial> static constexpr auto with_spatial(shape<Outer...>, shape<Spatial...>) {
    return spell_shape<splice_source<shape<Outer...>, 1, sizeof...(Spatial) + 1, shape<Spatial...>>>();
  }

  template <class Image> using result = decltype(with_quantity<quantity::window_count>(Image{}, Image{}));

  template <class X> static constexpr auto padded(X x, auto value) {
    constexpr shape_of<X> image;
    return pad_with<decltype(with_quantity<quantity::padded_length>(image, image)),
                    decltype(with_quantity<quantity::padded_start>(uniform_shape<rank + 2, 0>{}, image))>(x, value);
  }

  // For strides of 1: puts zeros around a result's gradient, so that the `unpadded` window at each place of the Image,
  // flipped, covers all the results that the place contributed to.
  template <class Image, class G> static constexpr auto spread_out(G g) {
    using lengths = decltype(with_quantity<quantity::spread_length>(shape_of<G>{}, Image{}));
    using starts = decltype(with_quantity<quantity::spread_start>(uniform_shape<rank + 2, 0>{}, Image{}));
    const auto spread = interior_pad<lengths, starts, uniform_shape<rank + 2, 1>>(g);
    if constexpr (is_explicit) {
      return without_surplus<Image>(spread);
    } else {
      return spread;
    }
  }

  // [batch, count 0, size 0, count 1, size 1, ..., channels], with the counts of Result.
  template <class Result, int A = rank - 1> static constexpr auto interleaved(auto padded) {
    if constexpr (A < 0) {
      return padded;
    } else {
      constexpr auto window_count = axis_of<Result, A + 1>();
      constexpr auto size = axis_of<Sizes, A>();
      constexpr index_t step = stride(A), gap = dilation(A);
      return interleaved<Result, A - 1>(windows<A + 1, window_count, size, step, gap>(padded));
    }
  }

  // [batch, counts..., sizes..., channels]: each patch is a row.
  template <class Result> static constexpr auto in_patches(auto padded) {
    constexpr permutation order = deinterleaving(false);
    return permute<order>(interleaved<Result>(padded));
  }

  // [batch, sizes..., counts..., channels]: a reduction over a window adds whole planes.
  template <class Result> static constexpr auto in_planes(auto padded) {
    constexpr permutation order = deinterleaving(true);
    return permute<order>(interleaved<Result>(padded));
  }

 private:
  static constexpr bool pads_to_fit = Mode == padding_mode::same || Mode == padding_mode::causal;

  static constexpr index_t explicit_amount(int i) { return is_explicit ? value_of<Amounts>.axes[i].factor : 0; }

  // The padding that is too far out to share a window with an element of the image.
  static constexpr index_t surplus_before(int axis) { return surplus(axis, explicit_before(axis)); }
  static constexpr index_t surplus_after(int axis) { return surplus(axis, explicit_after(axis)); }
  static constexpr index_t surplus(int axis, index_t amount) {
    return max<index_t>(amount - (dilated_size(axis) - 1), 0);
  }

  // Drops the gradients of the windows that hold only padding.
  template <class Image, int A = 0> static constexpr auto without_surplus(auto spread) {
    if constexpr (A == rank) {
      return spread;
    } else {
      constexpr auto length = axis_of<Image, A + 1>();
      constexpr index_t overlap = dilated_size(A) - 1, skipped = surplus_before(A);
      constexpr auto start = product<skipped>;
      constexpr auto kept = extent_sum<length, overlap>();
      return without_surplus<Image, A + 1>(slice_axis<A + 1, start, kept>(spread));
    }
  }

  static constexpr permutation deinterleaving(bool sizes_first) {
    permutation order = place_axis(2 * rank + 1, 2 * rank + 1);
    for (int a = 0; a < rank; ++a) {
      order |= place_axis(1 + a, sizes_first ? 2 * a + 2 : 2 * a + 1) |
               place_axis(1 + rank + a, sizes_first ? 2 * a + 1 : 2 * a + 2);
    }
    return order;
  }
};

}  // namespace weft::detail
