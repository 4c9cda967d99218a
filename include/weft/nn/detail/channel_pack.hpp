// The channels of a pixel that one pack holds, and how a stencil reads and writes them.
#pragma once

#include <utility>
#include <weft/graph/detail/routine.hpp>

// A small function of a stencil's loops.
#define WEFT_DETAIL_STEP WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE

namespace weft::detail {

// In a grouped convolution, each group of Out channels reads In channels of the source. A pack holds several whole
// groups, whose inputs are shuffled into place, or part of one, whose inputs are broadcast. If Whole, it has all its
// `width` channels.
template <class Group, int In, int Out, bool Whole> struct channel_pack {
  template <class T> using pack_of = typename Group::template pack_of<T>;
  static constexpr int groups = max(Group::lanes / max(In, Out), 1);
  static constexpr int width = [] {
    int channels = min(groups * Out, Group::lanes);
    while (groups * Out % channels != 0) --channels;
    return channels;
  }();
  static constexpr bool shuffles = groups > 1 && In* Out > 1;
  // How many of a group's inputs are taken at a time.
  static constexpr int inputs = groups == 1 && In % 4 == 0 ? 4 : In;
  WEFT_DETAIL_STEP static std::make_integer_sequence<int, inputs> each_input() { return {}; }

  index_t first;
  int count;
  index_t all;          // of the pixel
  int first_input = 0;  // in the group

  template <class T> WEFT_DETAIL_STEP static pack_of<T> splat(T value) { return value; }

  template <class T> WEFT_DETAIL_STEP pack_of<T> load(const T* pixel) const {
    return Group::template load<is_full>(pixel + first, Whole ? width : count);
  }

  template <class T> WEFT_DETAIL_STEP void store(T* pixel, pack_of<T> value) const {
    if (is_full || count == Group::lanes) return Group::template store<true>(pixel + first, value, count);
    Group::template store<is_full>(pixel + first, value, count);
  }

  // For each channel, input `first_input + I` of its group.
  template <int I, class T> WEFT_DETAIL_STEP pack_of<T> load_input(const T* pixel) const {
    if constexpr (In * Out == 1) {
      return load(pixel);
    } else if constexpr (shuffles) {
      constexpr bool fills_lanes = Whole && groups * In == Group::lanes;
      return Group::template shuffled<input_lanes<I>>(
          Group::template load<fills_lanes>(pixel + first / Out * In, (Whole ? groups : count / Out) * In));
    } else {
      return pixel[first / Out * In + first_input + I];
    }
  }

  // Of that input's row in a filter [inputs, all].
  template <int I> [[nodiscard]] WEFT_DETAIL_STEP index_t filter_row() const { return (first_input + I) * all; }

 private:
  static constexpr bool is_full = Whole && width == Group::lanes;

  template <int I> struct input_lanes {
    template <int Lane> static constexpr int lane = Lane < width ? Lane / Out * In + I : 0;
  };
};

template <class Item, int Count> struct in_registers {
  Item items[Count];
};

}  // namespace weft::detail
