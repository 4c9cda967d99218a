/// @file
/// The options of convolutions and poolings: their padding, and the place and the groups of the channels.
#pragma once

#include <cstdint>
#include <weft/graph/options.hpp>
#include <weft/ops/shape/detail/sliding_window.hpp>

namespace weft {
namespace detail {

enum class channels_first_flag : std::uint8_t { set };

template <class T>
concept window_option = one_of<T, padding_mode, channels_first_flag> || list_option<T, list_kind::strides> ||
                        list_option<T, list_kind::dilations> || list_option<T, list_kind::padding>;

template <class T>
concept convolution_option = window_option<T> || list_option<T, list_kind::groups>;

// A shape with one of Source's numbers for each spatial axis, or 1 where it has none.
template <class Source, int Rank> struct spatial_source {
  static constexpr shape_value value = [] {
    shape_value result;
    for (int axis = 0; axis < Rank; ++axis) result.push(extent{Source::numbers.for_axis(axis, 1)});
    return result;
  }();
};

// A shape with Source's amounts before and after each of Rank axes.
template <class Source, int Rank> struct amounts_source {
  static constexpr shape_value value = [] {
    const number_list list = Source::numbers;
    shape_value result;
    for (int i = 0; i < 2 * Rank; ++i)
      result.push(extent{max<index_t>(list.count == 2 * Rank ? list.items[i] : list.for_axis(i / 2, 0), 0)});
    return result;
  }();
};

constexpr bool all_at_least(const number_list& list, index_t minimum) {
  for (int i = 0; i < list.count; ++i) {
    if (list.items[i] < minimum) return false;
  }
  return true;
}

constexpr bool suits_axes(const number_list& list, int rank) {
  return all_at_least(list, 1) && (list.count <= 1 || list.count == rank);
}

constexpr bool suits_padding(const number_list& list, int rank) {
  return all_at_least(list, 0) && (list.count == 1 || list.count == rank || list.count == 2 * rank);
}

// The options of a convolution or a pooling over Rank spatial axes.
template <int Rank, auto... Options> struct window_options {
  struct stride_source {
    static constexpr number_list numbers = list_among<list_kind::strides, Options...>();
  };
  struct dilation_source {
    static constexpr number_list numbers = list_among<list_kind::dilations, Options...>();
  };
  struct padding_source {
    static constexpr number_list numbers = list_among<list_kind::padding, Options...>();
  };
  struct size_source {
    static constexpr number_list numbers = integers_among<Options...>();
  };

  static constexpr int rank = Rank;
  static constexpr bool has_valid_numbers = suits_axes(stride_source::numbers, Rank) &&
                                            suits_axes(dilation_source::numbers, Rank) &&
                                            suits_axes(size_source::numbers, Rank);
  static constexpr bool channels_first = has_flag<channels_first_flag::set, Options...>;

  static constexpr bool has_groups = (list_option<decltype(Options), list_kind::groups> || ...);
  static constexpr index_t groups = list_among<list_kind::groups, Options...>().for_axis(0, 1);

  static constexpr int amount_lists = (0 + ... + (list_option<decltype(Options), list_kind::padding> ? 1 : 0));
  static constexpr padding_mode mode = amount_lists > 0                             ? padding_mode::explicit_amounts
                                       : has_flag<padding_mode::same, Options...>   ? padding_mode::same
                                       : has_flag<padding_mode::causal, Options...> ? padding_mode::causal
                                                                                    : padding_mode::valid;
  static constexpr bool has_rival_paddings = amount_lists > 1 ||
                                             (amount_lists == 1 &&
                                              (std::is_same_v<decltype(Options), padding_mode> || ...));
  static constexpr bool has_valid_padding =
      amount_lists == 0 || (!has_rival_paddings && suits_padding(padding_source::numbers, Rank));

  using sizes = spelled_shape<spatial_source<size_source, Rank>>;
  using strides = spelled_shape<spatial_source<stride_source, Rank>>;
  template <class Sizes, class Strides = strides> using geometry =
      sliding_window<mode, Sizes, Strides, spelled_shape<spatial_source<dilation_source, Rank>>,
                     spelled_shape<amounts_source<padding_source, amount_lists == 0 ? 0 : Rank>>>;

  static constexpr permutation channels_last_order = [] {
    permutation order = place_axis(Rank + 1, channels_first ? 1 : Rank + 1);
    for (int a = 1; a <= Rank; ++a) order |= place_axis(a, channels_first ? a + 1 : a);
    return order;
  }();

  static constexpr auto to_channels_last(auto x) { return permute<channels_last_order>(x); }

  template <class Y> static constexpr auto from_channels_last(Y y) {
    constexpr permutation back = inverse_permutation(channels_last_order, Rank + 2);
    if constexpr (any_invalid<Y>) {
      return y;
    } else {
      return permute<back>(y);
    }
  }
};

// For options that lack `has_valid_padding`.
template <class Name, class Options> constexpr auto diagnose_padding() {
  if constexpr (Options::has_rival_paddings) {
    WEFT_DETAIL_DIAGNOSE("padding: cannot be combined with valid, same, causal or another padding", Name);
  } else {
    WEFT_DETAIL_DIAGNOSE(
        "padding: takes one amount, one for each spatial axis, or two for each, and none may be negative", Name,
        Options);
  }
}

}  // namespace detail

/// No padding, the default of convolutions and poolings. An axis of n elements gives `(n - span) / stride + 1`
/// windows, where `span` is `(size - 1) * dilation + 1`.
inline constexpr detail::padding_mode valid = detail::padding_mode::valid;

/// TensorFlow's `SAME`: the least padding that gives `ceil(n / stride)` windows. Of an odd total, the extra element
/// goes at the end. With a stride above 1 the amounts depend on n, and may differ from PyTorch's; see weft::padding.
inline constexpr detail::padding_mode same = detail::padding_mode::same;

/// Pads `(size - 1) * dilation` elements at the beginning only, so that no window sees a later position than its own.
/// It gives `ceil(n / stride)` windows.
inline constexpr detail::padding_mode causal = detail::padding_mode::causal;

/// Explicit padding of a convolution or a pooling, as PyTorch's `padding`. An axis of n elements gives
/// `(n + before + after - span) / stride + 1` windows, where `span` is `(size - 1) * dilation + 1`. A transposed
/// convolution removes the amounts from its result.
/// @tparam Amounts one number for both ends of all spatial axes; one for both ends of each; or two for each, before
/// and after: `padding<top, bottom, left, right>`
/// @refuses a negative amount, another number of amounts, and a second padding such as `same` beside it
template <std::int64_t... Amounts> inline constexpr auto padding =
    detail::listed<detail::list_kind::padding, Amounts...>::is::list;

/// Cuts a convolution's input and output channels into equal groups of neighbours, as PyTorch's `groups` does. An
/// output channel reads only the inputs of its own group.
/// @tparam Count how many groups there are
/// @refuses a count that is not positive, or does not divide both numbers of channels
template <std::int64_t Count> inline constexpr auto groups = detail::listed<detail::list_kind::groups, Count>::is::list;

/// The operand and the result are [batch, channels, spatial...] in place of [batch, spatial..., channels]. Filters keep
/// their layout.
inline constexpr detail::channels_first_flag channels_first = detail::channels_first_flag::set;

}  // namespace weft
