// Winograd's F(2x2, 3x3) (Lavin and Gray, 2016): a patch of 4 by 4 pixels gives 2 by 2 results in 16 products, not 36.
// Larger patches would save more. This one only adds and halves, and a result reads no pixel outside its own window.
#pragma once

#include <utility>
#include <weft/detail/cpu/panel.hpp>
#include <weft/detail/plan/tables.hpp>

namespace weft::detail::cpu_backend {

// The 3 by 3 windows, one pixel apart, that the two axes of a product's left operand may run through.
struct window_grid {
  index_t channels = 0;  // stays 0 if they do not
  index_t width = 0, height = 0, images = 0;
  index_t line = 0;  // elements from one row of pixels to the next
  strided_axis outer{};

  window_grid(const strided_axis& taps, const strided_axis& places, index_t place_count) {
    if (taps.loops != 2 || places.loops < 2 || place_count == 0) return;
    if (taps.modes[0] != 3 * places.modes[1] || taps.modes[1] != 1 || taps.modes[2] != 3) return;
    if (taps.modes[3] != places.modes[3]) return;
    channels = places.modes[1], line = places.modes[3];
    width = places.modes[0], height = places.modes[2], images = place_count / (width * height);
    outer = {places.loops - 2, places.modes + 4};
  }

  [[nodiscard]] index_t patches_across() const { return (width + 1) / 2; }
  [[nodiscard]] index_t patches_down() const { return (height + 1) / 2; }
  [[nodiscard]] index_t patches() const { return images * patches_down() * patches_across(); }

  // Otherwise the transforms, and the patches that hang over an edge, cost more than is saved.
  [[nodiscard]] bool pays_for(index_t filters) const {
    return channels >= plan::fewest_window_channels && filters >= 16 && patches() >= 32 &&
           3 * patches() <= images * height * width;
  }

  // Neighbouring patches in one row.
  struct run {
    index_t count;
    index_t offset;         // of the first pixel
    index_t place;          // the number of the first result
    index_t rows, columns;  // of results that exist
  };

  [[nodiscard]] run run_from(index_t patch, index_t end) const {
    const index_t row = patch / patches_across(), x = 2 * (patch - row * patches_across());
    const index_t image = row / patches_down(), y = 2 * (row - image * patches_down());
    const index_t count = min(end - patch, patches_across() - x / 2);
    return {count, outer.offset(image) + y * line + x * channels, (image * height + y) * width + x,
            min<index_t>(2, height - y), min(2 * count, width - x)};
  }
};

template <class T, class Arch> class winograd {
  using unit = simd<T, Arch>;
  using vector = typename unit::vector;
  using tiles = microkernel<T, Arch>;

 public:
  static constexpr index_t lanes = unit::lanes, panel = panel_packer<T, Arch>::panel;
  static constexpr index_t terms = 16;

  // Of a transformed patch. The spare line keeps patches out of each other's cache sets.
  static index_t patch_pitch(index_t channels) { return terms * round_up(channels, lanes) + 64 / index_t{sizeof(T)}; }

  // Each rule turns `in` numbers into `out`, and is applied along both axes.
  struct of_pixels {
    static constexpr int in = 4, out = 4;
    WEFT_DETAIL_INLINE static void apply(vector* to, vector a, vector b, vector c, vector d) {
      to[0] = a - c, to[1] = b + c, to[2] = c - b, to[3] = b - d;
    }
  };
  struct of_taps {
    static constexpr int in = 3, out = 4;
    WEFT_DETAIL_INLINE static void apply(vector* to, vector a, vector b, vector c) {
      to[0] = a, to[1] = (a + c + b) * T(0.5), to[2] = (a + c - b) * T(0.5), to[3] = c;
    }
  };
  struct to_results {
    static constexpr int in = 4, out = 2;
    WEFT_DETAIL_INLINE static void apply(vector* to, vector a, vector b, vector c, vector d) {
      to[0] = a + b + c, to[1] = b - c - d;
    }
  };
  // The filter's gradient takes the transposes of the last two.
  struct of_results {
    static constexpr int in = 2, out = 4;
    WEFT_DETAIL_INLINE static void apply(vector* to, vector a, vector b) {
      to[0] = a, to[1] = a + b, to[2] = a - b, to[3] = -b;
    }
  };
  struct to_taps {
    static constexpr int in = 4, out = 3;
    WEFT_DETAIL_INLINE static void apply(vector* to, vector a, vector b, vector c, vector d) {
      to[0] = a + (b + c) * T(0.5), to[1] = (b - c) * T(0.5), to[2] = (b + c) * T(0.5) + d;
    }
  };

  // Writes `count` elements, rounded up to whole registers, for each number of the square that the rule gives.
  template <class Rule>
  WEFT_DETAIL_INLINE static void transform(const T* const* from, index_t count, T* to, index_t down, index_t across) {
    using own = square<Rule, std::make_integer_sequence<int, Rule::in>, std::make_integer_sequence<int, Rule::out>>;
    index_t at = 0;
    for (; at + lanes <= count; at += lanes) own::template apply<true>(from, at, lanes, to + at, down, across);
    if (at < count) own::template apply<false>(from, at, static_cast<int>(count - at), to + at, down, across);
  }

  // The same, from a square whose numbers are `step` apart, and are padded to whole registers.
  template <class Rule> WEFT_DETAIL_INLINE static void transform_own(const T* from, index_t step, index_t count, T* to,
                                                                     index_t down, index_t across) {
    using own = square<Rule, std::make_integer_sequence<int, Rule::in>, std::make_integer_sequence<int, Rule::out>>;
    for (index_t at = 0; at < count; at += lanes)
      own::template apply<true>(evenly{from, step}, at, lanes, to + at, down, across);
  }

  // A pixel beyond an odd edge reaches only results that do not exist, so its neighbour stands in for it.
  WEFT_DETAIL_NOINLINE static void transform_patches(const window_grid& grid, const T* image, interval patches,
                                                     index_t channels, T* to) {
    const index_t term = round_up(channels, lanes), pitch = patch_pitch(channels);
    for (index_t patch = patches.first; patch < patches.end;) {
      const window_grid::run own = grid.run_from(patch, patches.end);
      for (index_t x = 0; x < own.columns; x += 2, ++patch, to += pitch) {
        const T* pixels[terms];
        for (index_t row = 0; row < 4; ++row) {
          const T* const first = image + (own.offset + min(row, own.rows + 1) * grid.line + x * grid.channels);
          const T** const line = pixels + 4 * row;
          line[0] = first, line[1] = first + grid.channels, line[2] = first + 2 * grid.channels;
          line[3] = first + (x + 1 < own.columns ? 3 : 2) * grid.channels;
        }
        transform<of_pixels>(pixels, channels, to, 4 * term, term);
      }
    }
  }

  // One of the sixteen products. The right operand is whole panels.
  struct product {
    const T* a;
    index_t a_row, a_step;
    const T* b;
    index_t b_panel;
    T* c;
    index_t c_row;
    index_t rows, depth, columns;
    bool add;
  };

  WEFT_DETAIL_NOINLINE static void multiply(const product& p) {
    const depth_run whole{0, p.depth};
    typename tiles::operands tile{{},      p.a_row == 1, p.a_step, &whole, &whole + 1, nullptr, panel, p.b_panel,
                                  nullptr, p.c_row,      0,        p.add,  nullptr,    0,       0};
    for (index_t row = 0; row < p.rows; row += tile.row_count) {
      tile.row_count = tiles::rows_from(p.rows - row);
      for (int r = 0; r < tiles::rows; ++r) tile.a[r] = p.a + (row + min(r, tile.row_count - 1)) * p.a_row;
      tile.b = p.b, tile.c = p.c + row * p.c_row;
      if (p.columns >= panel) tiles::multiply(p.columns / panel, tiles::vectors, tile);
      if (p.columns % panel != 0) tiles::multiply(1, static_cast<int>(divide_up(p.columns % panel, lanes)), tile);
    }
  }

 private:
  struct evenly {
    const T* first;
    index_t step;
    WEFT_DETAIL_INLINE const T* operator[](int i) const { return first + i * step; }
  };

  template <class Rule, class In, class Out> struct square;
  template <class Rule, int... I, int... O>
  struct square<Rule, std::integer_sequence<int, I...>, std::integer_sequence<int, O...>> {
    template <bool Full, class From>
    WEFT_DETAIL_INLINE static void along_row(vector* to, From from, int first, index_t at, [[maybe_unused]] int count) {
      if constexpr (Full) {
        Rule::apply(to, unit::load(from[first + I] + at)...);
      } else {
        Rule::apply(to, unit::load_first(from[first + I] + at, count)...);
      }
    }

    WEFT_DETAIL_INLINE static void along_column(const vector* column, T* to, index_t down) {
      vector results[Rule::out];
      Rule::apply(results, column[I * Rule::out]...);
      (unit::store(to + O * down, results[O]), ...);
    }

    template <bool Full, class From>
    WEFT_DETAIL_INLINE static void apply(From from, index_t at, int count, T* to, index_t down, index_t across) {
      vector rows[Rule::in * Rule::out];
      (along_row<Full>(rows + I * Rule::out, from, I * Rule::in, at, count), ...);
      (along_column(rows + O, to + O * across, down), ...);
    }
  };
};

}  // namespace weft::detail::cpu_backend
