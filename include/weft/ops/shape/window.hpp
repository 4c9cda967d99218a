// Sliding windows over the spatial axes of [batch, spatial..., channels]. They are views, and cost no memory.
#pragma once

#include <weft/graph/options.hpp>
#include <weft/ops/indexing/gather.hpp>
#include <weft/ops/shape/pad.hpp>
#include <weft/ops/shape/transpose.hpp>

namespace weft {
namespace detail {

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
    constexpr auto whole = axis_of<shape_of<X>, Axis>();
    constexpr auto count = axis_of<shape_of<G>, Axis>();
    constexpr auto size = axis_of<shape_of<G>, Axis + 1>();
    if constexpr (Dilation == 1 && is_exactly(extent_of(size), Stride)) {
      constexpr auto covered = product<count, size>;
      return interior_pad_axis<Axis, whole, 0>(reshape_to<with_axis<shape_of<X>, Axis, covered>>(g));
    } else {
      const auto first = insert_axis<1>(weft::range<count, std::int64_t>()) * literal<std::int64_t, Stride>{};
      const auto positions = first + weft::range<size, std::int64_t>() * literal<std::int64_t, Dilation>{};
      return sum_rows<shape_of<X>, Axis>(positions, g);
    }
  }
};

// Replaces Axis by Count windows of Size elements. The caller has made sure that they fit.
template <int Axis, auto Count, auto Size, index_t Stride, index_t Dilation = 1, class X> constexpr auto windows(X x) {
  return make<window_op<Axis, Stride, Dilation>, dtype_of<X>, spliced<shape_of<X>, Axis, Axis + 1, shape<Count, Size>>>(
      x);
}

enum class padding : std::uint8_t { valid, same, causal };
enum class channels_first_flag : std::uint8_t { set };

template <class T>
concept window_option = one_of<T, padding, channels_first_flag> || list_option<T, list_kind::strides> ||
                        list_option<T, list_kind::dilations>;

template <class Source, int Rank> struct spatial_source {
  static constexpr shape_value value = [] {
    shape_value result;
    for (int axis = 0; axis < Rank; ++axis) result.axes[result.rank++].factor = Source::numbers.for_axis(axis, 1);
    return result;
  }();
};

constexpr bool suits_axes(const number_list& list, int rank) {
  for (int i = 0; i < list.count; ++i) {
    if (list.items[i] < 1) return false;
  }
  return list.count <= 1 || list.count == rank;
}

// Sizes, Strides and Dilations are shapes with a number for each spatial axis.
template <padding Padding, class Sizes, class Strides, class Dilations> struct sliding {
  static constexpr int rank = Sizes::rank;
  static constexpr hash_t id =
      hash({static_cast<hash_t>(Padding), measured<Sizes>::id, measured<Strides>::id, measured<Dilations>::id});
  static constexpr int window_axes = (2 << rank) - 2;             // of `in_planes`
  static constexpr int tap_axes = ((1 << 2 * rank) - 1) / 3 * 4;  // of `interleaved`
  using unpadded = sliding<padding::valid, Sizes, all_equal<rank, 1>, Dilations>;

  static constexpr index_t stride(int axis) { return value_of<Strides>.axes[axis].factor; }
  static constexpr index_t dilation(int axis) { return value_of<Dilations>.axes[axis].factor; }
  static constexpr index_t size(int axis) { return bound_of(value_of<Sizes>.axes[axis]); }
  static constexpr index_t elements_from(int axis) { return bound_of(value_of<Sizes>.count(axis, rank)); }
  static constexpr index_t reach(int axis) { return (size(axis) - 1) * dilation(axis) + 1; }

  static constexpr bool fits(const shape_value& image) {
    for (int axis = 0; axis < rank && Padding == padding::valid; ++axis) {
      if (reach(axis) > bound_of(image.axes[axis + 1])) return false;
    }
    return true;
  }

  template <int A, class Image> static constexpr auto count() {
    constexpr auto length = axis_of<Image, A + 1>();
    constexpr index_t step = stride(A), lost = Padding == padding::valid ? reach(A) - 1 : 0;
    constexpr auto starts = extent_excess<length, lost>();
    return extent_divided_up<starts, step>();
  }

  template <int A, class Image> static constexpr auto added() {
    constexpr index_t step = stride(A), span = reach(A);
    if constexpr (Padding == padding::valid) {
      return 0;
    } else if constexpr (Padding == padding::causal || step == 1) {
      return product<span - 1>;
    } else {
      constexpr auto length = axis_of<Image, A + 1>();
      constexpr auto windows = count<A, Image>();
      constexpr auto stepped = product<windows, step>;
      constexpr auto needed = extent_sum<stepped, span>();
      constexpr auto present = extent_sum<length, step>();
      return extent_excess<needed, present>();
    }
  }

  // Of an odd amount, the extra cell goes at the end.
  template <int A, class Image> static constexpr auto before() {
    constexpr auto total = added<A, Image>();
    return derive<symbol_kind::quotient, total, Padding == padding::causal ? 1 : 2>();
  }

  enum class measure : std::uint8_t { count, before, padded, spread, spread_before };

  template <measure What, class Image> struct spatial {
    template <int A> static constexpr auto axis() {
      [[maybe_unused]] constexpr auto length = axis_of<Image, A + 1>();
      [[maybe_unused]] constexpr index_t overlap = reach(A) - 1;
      if constexpr (What == measure::count) {
        return count<A, Image>();
      } else if constexpr (What == measure::before) {
        return before<A, Image>();
      } else if constexpr (What == measure::padded) {
        constexpr auto extra = added<A, Image>();
        return extent_sum<length, extra>();
      } else if constexpr (What == measure::spread) {
        return extent_sum<length, overlap>();
      } else {
        constexpr auto first = before<A, Image>();
        return extent_excess<overlap, first>();
      }
    }
  };

  // Around, with its spatial axes measured from those of Image.
  template <measure What, auto... Around, auto... Image>
  static constexpr auto measured_on(shape<Around...>, shape<Image...>) {
    return with_spatial(shape<Around...>{}, shape_by_axis<spatial<What, shape<Image...>>, rank>());
  }

  template <auto... Around, auto... Spatial> static constexpr auto with_spatial(shape<Around...>, shape<Spatial...>) {
    return spell_shape<splice_source<shape<Around...>, 1, sizeof...(Spatial) + 1, shape<Spatial...>>>();
  }

  template <class Image> using result = decltype(measured_on<measure::count>(Image{}, Image{}));

  template <class X> static constexpr auto padded(X x, auto value) {
    constexpr shape_of<X> image;
    return pad_with<decltype(measured_on<measure::padded>(image, image)),
                    decltype(measured_on<measure::before>(all_equal<rank + 2, 0>{}, image))>(x, value);
  }

  // Lays out a result's gradient so that `unpadded` windows, flipped, meet each place of the Image with all that it
  // fed.
  template <class Image, class G> static constexpr auto spread_out(G g) {
    using large = decltype(measured_on<measure::spread>(shape_of<G>{}, Image{}));
    using starts = decltype(measured_on<measure::spread_before>(all_equal<rank + 2, 0>{}, Image{}));
    return interior_pad<large, starts, spliced<all_equal<rank + 2, 1>, 1, rank + 1, Strides>>(g);
  }

  // [batch, count 0, size 0, count 1, size 1, ..., channels], with the counts of Result.
  template <class Result, int A = rank - 1> static constexpr auto interleaved(auto padded) {
    if constexpr (A < 0) {
      return padded;
    } else {
      constexpr auto number = axis_of<Result, A + 1>();
      constexpr auto size = axis_of<Sizes, A>();
      constexpr index_t step = stride(A), gap = dilation(A);
      return interleaved<Result, A - 1>(windows<A + 1, number, size, step, gap>(padded));
    }
  }

  static constexpr permutation sorted(bool sizes_first) {
    permutation order = place_axis(2 * rank + 1, 2 * rank + 1);
    for (int a = 0; a < rank; ++a) {
      order |= place_axis(1 + a, sizes_first ? 2 * a + 2 : 2 * a + 1) |
               place_axis(1 + rank + a, sizes_first ? 2 * a + 1 : 2 * a + 2);
    }
    return order;
  }

  // [batch, counts..., sizes..., channels]: each patch is a row.
  template <class Result> static constexpr auto in_patches(auto padded) {
    constexpr permutation order = sorted(false);
    return permute<order>(interleaved<Result>(padded));
  }

  // [batch, sizes..., counts..., channels]: a reduction over a window adds whole planes.
  template <class Result> static constexpr auto in_planes(auto padded) {
    constexpr permutation order = sorted(true);
    return permute<order>(interleaved<Result>(padded));
  }
};

// The options of a convolution or a pooling over Rank spatial axes.
template <int Rank, auto... Options> struct window_options {
  struct stride_source {
    static constexpr number_list numbers = list_among<list_kind::strides, Options...>();
  };
  struct dilation_source {
    static constexpr number_list numbers = list_among<list_kind::dilations, Options...>();
  };
  struct size_source {
    static constexpr number_list numbers = integers_among<Options...>();
  };

  static constexpr int rank = Rank;
  static constexpr bool valid = suits_axes(stride_source::numbers, Rank) &&
                                suits_axes(dilation_source::numbers, Rank) && suits_axes(size_source::numbers, Rank);
  static constexpr bool channels_first = has_flag<channels_first_flag::set, Options...>;
  static constexpr padding pads = has_flag<padding::same, Options...>
                                      ? padding::same
                                      : (has_flag<padding::causal, Options...> ? padding::causal : padding::valid);

  using sizes = spelled_shape<spatial_source<size_source, Rank>>;
  using strides = spelled_shape<spatial_source<stride_source, Rank>>;
  template <class Sizes, class Strides = strides> using geometry =
      sliding<pads, Sizes, Strides, spelled_shape<spatial_source<dilation_source, Rank>>>;

  static constexpr permutation to_channels_last = [] {
    permutation order = place_axis(Rank + 1, channels_first ? 1 : Rank + 1);
    for (int a = 1; a <= Rank; ++a) order |= place_axis(a, channels_first ? a + 1 : a);
    return order;
  }();

  static constexpr auto enter(auto x) { return permute<to_channels_last>(x); }

  template <class Y> static constexpr auto leave(Y y) {
    constexpr permutation back = inverse(to_channels_last, Rank + 2);
    if constexpr (any_invalid<Y>) {
      return y;
    } else {
      return permute<back>(y);
    }
  }
};

}  // namespace detail

// The paddings of convolutions and poolings. `valid` is the default; `causal` pads only the beginning.
inline constexpr detail::padding valid = detail::padding::valid;
inline constexpr detail::padding same = detail::padding::same;
inline constexpr detail::padding causal = detail::padding::causal;

// [batch, channels, spatial...] in place of [batch, spatial..., channels].
inline constexpr detail::channels_first_flag channels_first = detail::channels_first_flag::set;

}  // namespace weft
