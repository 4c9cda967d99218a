// Runs a stencil over the windows of images [batch, spatial..., channels], as a routine. An item is a band of one
// image, cut along the first spatial axis.
#pragma once

#include <numeric>
#include <weft/nn/detail/stencil_formulas.hpp>
#include <weft/nn/detail/stencil_loops.hpp>
#include <weft/ops/shape/detail/sliding_window.hpp>

namespace weft::detail {

enum class stencil_flow : std::uint8_t {
  to_windows,  // from the image, with the taps as terms
  to_image,    // from the windows: the transposed stencil
  to_taps,     // from the image, with a band's windows as terms. Each item has a result of its own.
};

// A sliding_window's numbers, for three axes of which the leading ones may be missing.
struct window_numbers {
  struct axis {
    index_t size = 1, stride = 1, dilation = 1, period = 1;
    index_t before = 0;  // or `none` for weft::same, where it depends on the length
  };

  axis axes[3];
  int first_axis;
  index_t band;

  template <class Window> static constexpr window_numbers of(index_t band) {
    window_numbers numbers{.axes = {}, .first_axis = 3 - Window::rank, .band = band};
    for (int a = 0; a < Window::rank; ++a) {
      numbers.axes[numbers.first_axis + a] = {
          .size = Window::size(a),
          .stride = Window::stride(a),
          .dilation = Window::dilation(a),
          .period = Window::stride(a) / std::gcd(Window::stride(a), Window::dilation(a)),
          .before = Window::mode == padding_mode::same     ? none
                    : Window::mode == padding_mode::causal ? Window::dilated_size(a) - 1
                                                           : Window::explicit_before(a)};
    }
    return numbers;
  }

  // The item's extents are the image's lengths, then the counts of windows. Its columns are the target's channels.
  [[nodiscard]] WEFT_HOST_DEVICE WEFT_DETAIL_NOINLINE stencil walk(const routine_item& item, stencil_flow flow,
                                                                   term_layout terms, int in, int out) const {
    const bool to_image = flow == stencil_flow::to_image, to_taps = flow == stencil_flow::to_taps;
    const index_t bands = item.items / item.other, image = item.number / bands, first = item.number % bands * band;
    index_t target_pitch = item.columns * (to_taps ? in : 1);
    index_t term_pitch = terms == term_layout::numbers ? 1 : item.columns * (to_taps ? 1 : in);
    index_t source_pitch = item.columns / out * in;
    if (terms == term_layout::patches) source_pitch *= axes[0].size * axes[1].size * axes[2].size;

    stencil result{};
    for (int a = 2; a >= 0; --a) {
      const axis& window = axes[a];
      const index_t length = a < first_axis ? 1 : item.extents[a - first_axis];
      const index_t count = a < first_axis ? 1 : item.extents[3 + a - 2 * first_axis];
      const index_t overhang = (count - 1) * window.stride + (window.size - 1) * window.dilation + 1 - length;
      stencil_axis& along = result.axes[a] = {
          .targets = {.first = 0, .end = to_taps ? window.size : (to_image ? length : count), .pitch = target_pitch},
          .terms = {.first = 0, .end = to_taps ? count : window.size, .pitch = term_pitch},
          .sources = {.first = 0, .end = to_image ? count : length, .pitch = source_pitch},
          .stride = to_taps ? window.dilation : window.stride,
          .dilation = to_taps ? window.stride : window.dilation,
          .before = window.before != none ? window.before : max<index_t>(overhang, 0) / 2,
          .period = window.period};
      target_pitch *= along.targets.end, term_pitch *= along.terms.end, source_pitch *= along.sources.end;
    }
    stencil_range& banded = to_taps ? result.axes[first_axis].terms : result.axes[first_axis].targets;
    banded.first = first, banded.end = min(banded.end, first + band);
    result.transposed = to_image;
    result.channels = item.columns;
    result.target_origin = (to_taps ? item.number : image) * target_pitch;
    result.term_origin = to_taps ? image * term_pitch : 0;
    result.source_origin = image * source_pitch;
    if (!to_taps) look_ahead(result, item, image);
    return result;
  }

  // The next band's sources begin after this one's last, and are about as many.
  WEFT_HOST_DEVICE void look_ahead(stencil& walk, const routine_item& item, index_t image) const {
    const stencil_axis& along = walk.axes[first_axis];
    const stencil_range& sources = along.sources;
    const index_t last = along.targets.end - 1;
    const index_t last_source = walk.transposed
                                    ? (last + along.before) / along.stride
                                    : last * along.stride + (along.terms.end - 1) * along.dilation - along.before;
    const index_t next = image * sources.end + min(max<index_t>(last_source + 1, 0), sources.end);
    const index_t more = walk.transposed ? divide_up(band, along.stride) : band * along.stride;
    walk.next_sources = {.first = next, .end = min(next + more, item.other * sources.end), .pitch = sources.pitch};
    // Phases write a row in several passes, each with gaps.
    if (!walk.transposed || walk.axes[2].stride == 1) return;
    const index_t length = item.extents[0], done = image * length + along.targets.end;
    walk.next_targets = {.first = done, .end = min(done + band, item.other * length), .pitch = along.targets.pitch};
  }
};

template <class Formula, class Window, stencil_flow Flow, class Result, class... Operands> struct stencil_routine
    : routine<stencil_routine<Formula, Window, Flow, Result, Operands...>> {
  using traits = typename Formula::traits;
  static constexpr const char* name = Formula::name;
  static constexpr hash_t attribute = hash({traits::attribute, Window::id, static_cast<hash_t>(Flow)});
  // All but a filter.
  static constexpr int batched_operands =
      traits::terms == term_layout::pixels && Flow != stencil_flow::to_taps ? 1 : sizeof...(Operands);
  // Long enough to repay an item's start, or the memory of its own sums, and short enough to share one image out.
  static constexpr index_t band = (Window::rank == 1 ? 192 : (Window::rank == 2 ? 4 : 1)) *
                                  (Flow == stencil_flow::to_taps && Window::rank < 3 ? 2 : 1);
  static constexpr window_numbers numbers = window_numbers::of<Window>(band);
  static constexpr int columns = Flow == stencil_flow::to_taps ? static_cast<int>(numbers.axes[2].size) : 0;

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, Result* result, const Operands*... operands) {
    constexpr window_numbers window = numbers;
    stencil_loops<ThreadGroup, Formula, columns>::run(
        window.walk(item, Flow, traits::terms, traits::group_inputs, traits::group_outputs),
        Formula{result, operands...});
  }

  template <auto Channels, class Outer, auto... Lengths, auto... Counts>
  static constexpr auto over(Outer, shape<Lengths...>, shape<Counts...>, auto... operands) {
    using banded = std::conditional_t<Flow == stencil_flow::to_image, shape<Lengths...>, shape<Counts...>>;
    constexpr auto batch = axis_of<Outer, 0>();
    constexpr auto length = axis_of<banded, 0>();
    constexpr auto other_lengths = count_of<banded, 1>();
    constexpr index_t band_length = band, taps = Window::taps_from(0), inputs = traits::group_inputs;
    constexpr auto bands = extent_divided_up<length, band_length>();
    constexpr auto items = product<batch, bands>;
    // For each channel of an item, roughly in vector instructions.
    constexpr index_t cost_of_row = band_length * divide_up<index_t>(taps * inputs, 16);
    constexpr auto cost = product<cost_of_row, other_lengths>;
    using result = std::conditional_t<Flow == stencil_flow::to_taps, shape<items, taps, inputs, Channels>,
                                      spliced<shape<batch, Channels>, 1, 1, banded>>;
    return run_routine<stencil_routine, Result, spelled_shape<shape_info<result>>, items, cost, Channels, batch,
                       Lengths..., Counts...>(operands...);
  }
};

// Only the batch and the spatial extents of Image and Windows are used. The result has Channels.
// With `to_taps` it is [parts to be summed, taps, inputs of a group, Channels].
template <class Formula, class Window, stencil_flow Flow, class Image, class Windows, auto Channels, class... X>
constexpr auto run_stencil(X... operands) {
  using result = std::remove_pointer_t<decltype(Formula::result)>;
  return stencil_routine<Formula, Window, Flow, result, dtype_of<X>...>::template over<Channels>(
      Image{}, subshape<Image, 1, Window::rank + 1>{}, subshape<Windows, 1, Window::rank + 1>{}, operands...);
}

}  // namespace weft::detail
