// The loops of a stencil. A run of pixels stays in registers while it takes in its terms. All sizes are values, so one
// copy of the loops serves every window.
#pragma once

#include <utility>
#include <weft/nn/detail/stencil.hpp>

namespace weft::detail {

// Brings the next stencil's memory into the cache, a little with each of about `steps` steps. A stencil works on many
// short runs at once, which the processor's own prefetching does not follow.
template <class Group> class prefetcher {
 public:
  WEFT_DETAIL_STEP prefetcher(const stencil& walk, const auto& formula, index_t steps)
      : sources_(formula.sources, walk.next_sources, steps), targets_(formula.result, walk.next_targets, steps) {}

  WEFT_DETAIL_STEP void step() {
    if constexpr (Group::lanes > 1) sources_.step(), targets_.step();
  }

 private:
  struct stream {
    const void* array;
    index_t next, end, share;  // in bytes

    template <class T> WEFT_DETAIL_STEP stream(const T* elements, const stencil_range& wanted, index_t steps)
        : array(elements),
          next(wanted.first * wanted.pitch * index_t{sizeof(T)}),
          end(wanted.end * wanted.pitch * index_t{sizeof(T)}),
          share(divide_up(end - next, max<index_t>(steps - steps / 8, 1))) {}

    WEFT_DETAIL_STEP void step() {
      for (const index_t stop = min(next + share, end); next < stop; next += 64) Group::prefetch(array, next);
    }
  };

  stream sources_, targets_;
};

// Deals the threads of a group out to nested loops, from the innermost.
template <class Group> class thread_grid {
 public:
  struct share {
    index_t first, step;
  };

  WEFT_DETAIL_STEP share split(index_t iterations) {
    const index_t threads = min(count_, max<index_t>(iterations, 1));
    const share mine{.first = index_ % threads, .step = threads};
    index_ /= threads, count_ /= threads;
    return mine;
  }

  // After the last split.
  [[nodiscard]] WEFT_DETAIL_STEP bool is_left_over() const { return index_ != 0; }

 private:
  index_t index_ = Group::thread_index(), count_ = Group::thread_count();
};

// A Formula holds the arrays, and says what is combined: see stencil_formulas.hpp. Columns is the number of targets in
// a row if that is static, or else 0.
template <class Group, class Formula, int Columns> class stencil_loops {
  using traits = typename Formula::traits;
  template <bool Whole> using channels = channel_pack<Group, traits::group_inputs, traits::group_outputs, Whole>;
  static constexpr int width = channels<true>::width, inputs = channels<true>::inputs;

  // Two packs of a pixel share the check of its source, if the registers hold them for six pixels.
  static constexpr int free_registers =
      (Group::registers - 2 - (channels<true>::shuffles ? inputs : 0)) / traits::parts;
  static constexpr int state_packs = traits::state_packs * (traits::sums_inputs ? 1 : inputs);
  static constexpr int factor_packs = traits::sums_inputs ? inputs : 1;
  static constexpr int wanted_registers = factor_packs + (Columns == 0 ? 6 : min(Columns, 6)) * state_packs;
  static constexpr int most_packs = Group::lanes > 1 && 2 * wanted_registers <= free_registers ? 2 : 1;
  static constexpr int most_pixels = min(max((free_registers / most_packs - factor_packs) / state_packs, 3), 8);
  static constexpr int pixels = Columns == 0 ? most_pixels : divide_up(Columns, divide_up(Columns, most_pixels));

  // Up to `pixels` targets of one row, which have the same terms.
  struct pixel_run {
    term_run planes, rows, columns;
    index_t source_origin, term_origin;
    index_t source_step;  // from one pixel to the next
    index_t target, target_step, count;
  };

 public:
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE static void run(const stencil& walk, const Formula formula) {
    const stencil_axis &z = walk.axes[0], &y = walk.axes[1], &x = walk.axes[2];
    const index_t columns = x.targets.count(), phases = walk.transposed ? x.stride : 1;
    const index_t blocks = divide_up<index_t>(walk.channels, most_packs * width);
    thread_grid<Group> threads;
    const auto my_packs = threads.split(blocks);
    const auto my_runs = threads.split(divide_up(columns, pixels * phases));
    const auto my_rows = threads.split(y.targets.count());
    if (threads.is_left_over()) return;

    pixel_run run;
    const index_t runs = phases * divide_up(columns, pixels * phases) * y.targets.count() * z.targets.count();
    prefetcher<Group> ahead(walk, formula, blocks * runs);
    run.source_origin = walk.source_origin, run.term_origin = walk.term_origin;
    run.source_step = (walk.transposed ? 1 : x.stride) * x.sources.pitch, run.target_step = phases * x.targets.pitch;
    for (index_t plane = z.targets.first; plane < z.targets.end; ++plane) {
      run.planes = z.terms_of(plane, walk.transposed);
      for (index_t row = y.targets.first + my_rows.first; row < y.targets.end; row += my_rows.step) {
        run.rows = y.terms_of(row, walk.transposed);
        const index_t row_origin = walk.target_origin + plane * z.targets.pitch + row * y.targets.pitch;
        for (index_t phase = 0; phase < min(phases, columns); ++phase) {
          const index_t column = x.targets.first + phase, in_phase = divide_up(columns - phase, phases);
          const index_t first_source = (run.columns = x.terms_of(column, walk.transposed)).source;
          for (index_t first = my_runs.first * pixels; first < in_phase; first += my_runs.step * pixels) {
            run.columns.source = first_source + first * run.source_step;
            run.target = row_origin + column * x.targets.pitch + first * run.target_step;
            run.count = min<index_t>(pixels, in_phase - first);
            combine_channels(formula, run, ahead, walk.channels, my_packs.first, my_packs.step);
          }
        }
      }
    }
  }

 private:
  WEFT_DETAIL_STEP static void combine_channels(const Formula& formula, const pixel_run& run, prefetcher<Group>& ahead,
                                                index_t all, index_t block, index_t step) {
    constexpr int block_width = most_packs * width;
    constexpr std::make_integer_sequence<int, pixels> each_pixel;
    for (int input = 0; input < (traits::sums_inputs ? 1 : traits::group_inputs); input += inputs) {
      index_t first = block * block_width;
      for (; first + block_width <= all; first += step * block_width) {
        const channels<true> low{.first = first, .count = width, .all = all, .first_input = input};
        ahead.step();
        combine<most_packs>(formula, run, low, each_pixel);
      }
      if constexpr (most_packs > 1 || channels<true>::groups > 1) {
        if (first < all) ahead.step();
        for (; first < all; first += width) {
          const int count = static_cast<int>(min<index_t>(width, all - first));
          const channels<false> rest{.first = first, .count = count, .all = all, .first_input = input};
          combine<1>(formula, run, rest, each_pixel);
        }
      }
    }
  }

  // With one pack to a pixel, nothing reads the `high` values. The folds stay in place: GCC does not inline lambdas
  // here.
  template <int Packs, class Channels, int... P>
  WEFT_DETAIL_STEP static void combine(const Formula& formula, const pixel_run& run, Channels low,
                                       std::integer_sequence<int, P...>) {
    Channels high{
        .first = low.first + (Packs - 1) * width, .count = low.count, .all = low.all, .first_input = low.first_input};
    using state = decltype(formula.start(low));
    state lows[] = {(static_cast<void>(P), formula.start(low))...};
    state highs[] = {(static_cast<void>(P), formula.start(low))...};
    const index_t source_step = run.source_step;
    for (term_run z = run.planes; z.count > 0; z.advance()) {
      if (!z.has_source(z.source)) continue;
      for (term_run y = run.rows; y.count > 0; y.advance()) {
        if (!y.has_source(y.source)) continue;
        const index_t row = run.source_origin + z.source + y.source;
        term_run x = run.columns;
        for (x.term += run.term_origin + z.term + y.term; x.count > 0; x.advance()) {
          for (int input = 0; input < (traits::sums_inputs ? traits::group_inputs : 1); input += inputs) {
            if constexpr (traits::sums_inputs) low.first_input = high.first_input = input;
            const auto low_factor = formula.factor(low, x.term), high_factor = formula.factor(high, x.term);
            ((x.has_source(x.source + P * source_step)
                  ? (formula.add(low, lows[P], low_factor, row + x.source + P * source_step),
                     Packs == 2 ? formula.add(high, highs[P], high_factor, row + x.source + P * source_step) : void())
                  : void()),
             ...);
          }
        }
      }
    }
    ((P < run.count ? (formula.finish(low, lows[P], run.target + P * run.target_step),
                       Packs == 2 ? formula.finish(high, highs[P], run.target + P * run.target_step) : void())
                    : void()),
     ...);
  }
};

}  // namespace weft::detail
