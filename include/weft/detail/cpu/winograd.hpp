// The transforms of Winograd's F(2x2, 3x3) (Lavin and Gray, 2016): a patch of 4 by 4 pixels gives 2 by 2 results with
// 16 multiplications, not 36. Larger patches would save more, but this one only adds and halves, and a result reads no
// pixel outside its own window.
#pragma once

#include <utility>
#include <weft/detail/cpu/gemm_packing.hpp>
#include <weft/detail/cpu/window_grid.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class winograd {
  using simd_ops = simd<T, Arch>;
  using vector = typename simd_ops::vector;
  using micro = microkernel<T, Arch>;

 public:
  static constexpr index_t lanes = simd_ops::lanes, nr = panel_packer<T, Arch>::nr;
  static constexpr index_t terms = 16;  // of a transformed patch, each with its own gemm

  // Elements from one transformed patch to the next. The spare line keeps patches out of each other's cache sets.
  static constexpr index_t patch_stride(index_t channels) {
    return terms * round_up(channels, lanes) + 64 / index_t{sizeof(T)};
  }

  // Each transform turns `in` numbers into `out`, and is applied along both axes. These three are the paper's B^T, G
  // and A^T.
  struct input_transform {
    static constexpr int in = 4, out = 4;
    WEFT_DETAIL_INLINE static void apply(vector* to, vector a, vector b, vector c, vector d) {
      to[0] = a - c, to[1] = b + c, to[2] = c - b, to[3] = b - d;
    }
  };
  struct filter_transform {
    static constexpr int in = 3, out = 4;
    WEFT_DETAIL_INLINE static void apply(vector* to, vector a, vector b, vector c) {
      to[0] = a, to[1] = (a + c + b) * T(0.5), to[2] = (a + c - b) * T(0.5), to[3] = c;
    }
  };
  struct output_transform {
    static constexpr int in = 4, out = 2;
    WEFT_DETAIL_INLINE static void apply(vector* to, vector a, vector b, vector c, vector d) {
      to[0] = a + b + c, to[1] = b - c - d;
    }
  };
  // The filter's gradient takes the transposes of the last two.
  struct output_transform_transposed {
    static constexpr int in = 2, out = 4;
    WEFT_DETAIL_INLINE static void apply(vector* to, vector a, vector b) {
      to[0] = a, to[1] = a + b, to[2] = a - b, to[3] = -b;
    }
  };
  struct filter_transform_transposed {
    static constexpr int in = 4, out = 3;
    WEFT_DETAIL_INLINE static void apply(vector* to, vector a, vector b, vector c, vector d) {
      to[0] = a + (b + c) * T(0.5), to[1] = (b - c) * T(0.5), to[2] = (b + c) * T(0.5) + d;
    }
  };

  // Transforms a square of `count` channels, which `from` has a pointer to each entry of. Writes whole registers.
  template <class Transform> WEFT_DETAIL_INLINE static void transform(const T* const* from, index_t count, T* to,
                                                                      index_t row_stride, index_t column_stride) {
    using unrolled = square<Transform, std::make_integer_sequence<int, Transform::in>,
                            std::make_integer_sequence<int, Transform::out>>;
    index_t at = 0;
    for (; at + lanes <= count; at += lanes)
      unrolled::template apply<true>(from, at, lanes, to + at, row_stride, column_stride);
    if (at < count)
      unrolled::template apply<false>(from, at, static_cast<int>(count - at), to + at, row_stride, column_stride);
  }

  // The same, from a square whose entries are `step` apart, and are padded to whole registers.
  template <class Transform> WEFT_DETAIL_INLINE static void transform_padded(const T* from, index_t step, index_t count,
                                                                             T* to, index_t row_stride,
                                                                             index_t column_stride) {
    using unrolled = square<Transform, std::make_integer_sequence<int, Transform::in>,
                            std::make_integer_sequence<int, Transform::out>>;
    for (index_t at = 0; at < count; at += lanes)
      unrolled::template apply<true>(strided_pointers{from, step}, at, lanes, to + at, row_stride, column_stride);
  }

  // A pixel beyond an odd edge reaches only results that do not exist, so its neighbour stands in for it.
  WEFT_DETAIL_NOINLINE static void transform_patches(const window_grid& grid, const T* image, interval patches,
                                                     index_t channels, T* to) {
    const index_t term_stride = round_up(channels, lanes), stride = patch_stride(channels);
    for (index_t patch = patches.first; patch < patches.end;) {
      const window_grid::patch_run run = grid.run_from(patch, patches.end);
      for (index_t x = 0; x < run.columns; x += 2, ++patch, to += stride) {
        const T* pixels[terms];
        for (index_t row = 0; row < 4; ++row) {
          const T* const first = image + (run.offset + min(row, run.rows + 1) * grid.row_stride + x * grid.channels);
          const T** const line = pixels + 4 * row;
          line[0] = first, line[1] = first + grid.channels, line[2] = first + 2 * grid.channels;
          line[3] = first + (x + 1 < run.columns ? 3 : 2) * grid.channels;
        }
        transform<input_transform>(pixels, channels, to, 4 * term_stride, term_stride);
      }
    }
  }

  // One of the sixteen gemms. B is whole panels, and one of A's strides is 1.
  struct term_gemm {
    const T* a;
    index_t a_m_stride, a_k_stride;
    const T* b;
    index_t panel_stride;
    T* c;
    index_t ldc;
    index_t m, k, n;
    bool accumulate;
    prefetch_queue* prefetches = nullptr;
  };

  WEFT_DETAIL_NOINLINE static void multiply(const term_gemm& gemm) {
    const k_run whole{.offset = 0, .length = gemm.k};
    typename micro::arguments args{.a_column_major = gemm.a_m_stride == 1,
                                   .lda = gemm.a_k_stride,
                                   .runs = &whole,
                                   .end_of_runs = &whole + 1,
                                   .ldb = nr,
                                   .panel_stride = gemm.panel_stride,
                                   .ldc = gemm.ldc,
                                   .accumulate = gemm.accumulate};
    if (gemm.prefetches != nullptr) args.prefetches = *gemm.prefetches;
    for (index_t row = 0; row < gemm.m; row += args.row_count) {
      args.row_count = micro::next_height(gemm.m - row);
      for (int r = 0; r < micro::mr; ++r) args.a[r] = gemm.a + (row + min(r, args.row_count - 1)) * gemm.a_m_stride;
      args.b = gemm.b, args.c = gemm.c + row * gemm.ldc;
      if (gemm.n >= nr) micro::multiply(gemm.n / nr, micro::nr_vectors, args);
      if (gemm.n % nr != 0) micro::multiply(1, static_cast<int>(divide_up(gemm.n % nr, lanes)), args);
    }
    if (gemm.prefetches != nullptr) *gemm.prefetches = args.prefetches;
  }

 private:
  struct strided_pointers {
    const T* first;
    index_t step;
    WEFT_DETAIL_INLINE const T* operator[](int i) const { return first + i * step; }
  };

  template <class Transform, class In, class Out> struct square;
  template <class Transform, int... I, int... O>
  struct square<Transform, std::integer_sequence<int, I...>, std::integer_sequence<int, O...>> {
    template <bool Full, class From>
    WEFT_DETAIL_INLINE static void along_row(vector* to, From from, int first, index_t at, [[maybe_unused]] int count) {
      if constexpr (Full) {
        Transform::apply(to, simd_ops::load(from[first + I] + at)...);
      } else {
        Transform::apply(to, simd_ops::load_first(from[first + I] + at, count)...);
      }
    }

    WEFT_DETAIL_INLINE static void along_column(const vector* column, T* to, index_t row_stride) {
      vector results[Transform::out];
      Transform::apply(results, column[I * Transform::out]...);
      (simd_ops::store(to + O * row_stride, results[O]), ...);
    }

    template <bool Full, class From> WEFT_DETAIL_INLINE static void apply(From from, index_t at, int count, T* to,
                                                                          index_t row_stride, index_t column_stride) {
      vector rows[Transform::in * Transform::out];
      (along_row<Full>(rows + I * Transform::out, from, I * Transform::in, at, count), ...);
      (along_column(rows + O, to + O * column_stride, row_stride), ...);
    }
  };
};

}  // namespace weft::detail::cpu_backend
