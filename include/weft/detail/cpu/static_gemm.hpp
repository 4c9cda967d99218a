// A small gemm whose sizes and strides are constants, in tiles of registers that fit its shape. It sums in the order of
// gemm_driver, so the bits agree.
#pragma once

#include <numeric>
#include <utility>
#include <weft/detail/cpu/dot_product.hpp>
#include <weft/detail/kernel/launch.hpp>

namespace weft::detail::cpu_backend {

// Sizes::sizes is the plan::step_sizes of a step for which is_static_gemm holds.
template <class T, class Arch, class Sizes> class static_gemm {
  using simd_ops = simd<T, Arch>;
  using vector = typename simd_ops::vector;
  static constexpr int lanes = simd_ops::lanes;
  static constexpr plan::gemm_shape<index_t> shape = Sizes::sizes.gemm();
  static constexpr plan::gemm_axes<index_t> axes = Sizes::sizes.operand_axes();

 public:
  static constexpr index_t ldc = kernel::leading_dimension(shape.n);
  static constexpr index_t c_elements = shape.batch * shape.m * ldc;

  WEFT_DETAIL_INLINE static void multiply(const T* a, const T* b, T* c) {
    for (index_t matrix = 0; matrix < shape.batch; ++matrix, c += shape.m * ldc) {
      const T* const a_matrix = a + offset<&all_axes::a_batch>(matrix);
      const T* const b_matrix = b + offset<&all_axes::b_batch>(matrix);
      if constexpr (sums_in_lanes(shape.n, axes)) {
        for (index_t row = 0; row < shape.m; ++row) {
          simd_ops::store(c + row * ldc,
                          dot_product<T, Arch, true>::of(a_matrix + offset<&all_axes::a_m>(row), b_matrix, shape.k));
          clear_padding(c + row * ldc);
        }
      } else if constexpr (transposes_b) {
        alignas(64) T copy[shape.k * b_stride];
        transpose_b(b_matrix, copy);
        multiply_matrix(a_matrix, copy, c);
      } else {
        multiply_matrix(a_matrix, b_matrix, c);
      }
    }
  }

 private:
  using all_axes = plan::gemm_axes<index_t>;

  // The size of the fewest equal parts of `total` that are at most `limit`.
  static constexpr int even_part(index_t total, index_t limit) {
    return static_cast<int>(divide_up(total, divide_up(total, limit)));
  }

  // Three quarters of the registers hold a tile. A register of B that several rows share needs one of the others.
  static constexpr index_t tile_registers = simd_ops::registers / 4 * 3;
  static constexpr index_t vectors = divide_up<index_t>(shape.n, lanes);
  static constexpr int nr_vectors = even_part(vectors, shape.m == 1 ? tile_registers : simd_ops::registers / 8);
  // Rows that are not evenly spaced each need a pointer.
  static constexpr int mr = even_part(shape.m, min<index_t>(tile_registers / nr_vectors, axes.a_m.modes > 1 ? 8 : 16));
  static constexpr int last_vectors = static_cast<int>((vectors - 1) % nr_vectors + 1);
  static constexpr int last_lanes = static_cast<int>((shape.n - 1) % lanes + 1);

  // Then a row of A can come straight from the registers of the step that made it.
  static constexpr bool is_unrolled = shape.m == 1 && shape.k <= 32 && shape.k * vectors <= 128;

  static constexpr index_t inner_length(plan::operand_axis<index_t> axis) {
    return axis.modes == 0 ? 1 : axis.length(0);
  }
  static constexpr index_t inner_stride(plan::operand_axis<index_t> axis) {
    return axis.modes == 0 ? 0 : axis.stride(0);
  }

  // A B whose columns are contiguous is copied, so that its rows are.
  static constexpr bool transposes_b = axes.b_n.modes > 1 || (axes.b_n.modes == 1 && axes.b_n.stride(0) != 1);

  // Values of k whose elements are evenly spaced in both operands.
  static constexpr index_t run_length = std::gcd(inner_length(axes.a_k), inner_length(axes.b_k));
  static constexpr index_t a_stride = inner_stride(axes.a_k);
  static constexpr index_t b_stride = transposes_b ? vectors * lanes : inner_stride(axes.b_k);

  template <auto Axis, int Mode = 0> WEFT_DETAIL_INLINE static index_t offset([[maybe_unused]] index_t i) {
    constexpr plan::operand_axis<index_t> axis = axes.*Axis;
    if constexpr (axis.modes == 0) {
      return 0;
    } else {
      constexpr index_t length = axis.length(Mode), stride = axis.stride(Mode);
      if constexpr (Mode + 1 == axis.modes) {
        return i * stride;
      } else {
        return i % length * stride + offset<Axis, Mode + 1>(i / length);
      }
    }
  }

  template <int Count> WEFT_DETAIL_INLINE static vector load_b(const T* from) {
    if constexpr (Count == 1) {
      return simd_ops::splat(*from);
    } else if constexpr ((Count & (Count - 1)) == 0) {
      return vector_prefix<T, lanes, Arch>::load(from, Count);
    } else {
      return simd_ops::load_first(from, Count);
    }
  }

  // The epilogue reads whole packs, and a pack of doubles is two registers.
  WEFT_DETAIL_INLINE static void clear_padding([[maybe_unused]] T* c_row) {
    if constexpr (vectors * lanes % lanes_of<Arch> != 0) simd_ops::store(c_row + vectors * lanes, vector{});
  }

  WEFT_DETAIL_INLINE static vector load_column(const T* b, index_t number, int length) {
    if (last_lanes != lanes && number >= shape.n) return vector{};
    const T* const from = b + offset<&all_axes::b_n>(number);
    return length == lanes ? simd_ops::load(from) : simd_ops::load_first(from, length);
  }

  // One square of registers. The squares at the far edges are not full.
  template <int... I> WEFT_DETAIL_INLINE static void transpose_square(const T* b, T* copy, index_t k, index_t column,
                                                                      std::integer_sequence<int, I...> all_lanes) {
    const auto length = static_cast<int>(shape.k % lanes == 0 ? lanes : min<index_t>(shape.k - k, lanes));
    vector square[lanes] = {load_column(b + k, column + I, length)...};
    simd_ops::transpose(square, all_lanes);
    ((I < length ? simd_ops::store(copy + (k + I) * b_stride + column, square[I]) : void()), ...);
  }

  WEFT_DETAIL_INLINE static void transpose_b(const T* b, T* copy) {
    for (index_t column = 0; column < shape.n; column += lanes) {
      for (index_t k = 0; k < shape.k; k += lanes)
        transpose_square(b, copy, k, column, std::make_integer_sequence<int, lanes>{});
    }
  }

  WEFT_DETAIL_INLINE static void multiply_matrix(const T* a, const T* b, T* c) {
    // Tiles differ by at most one row, since a low one would leave the multipliers idle.
    constexpr index_t low_rows = (round_up<index_t>(shape.m, mr) - shape.m) * (mr - 1);
    for (index_t row = 0; row < shape.m - low_rows; row += mr) multiply_rows<mr>(a, b, c, row);
    if constexpr (low_rows > 0) {
      for (index_t row = shape.m - low_rows; row < shape.m; row += mr - 1) multiply_rows<mr - 1>(a, b, c, row);
    }
  }

  template <int Rows> WEFT_DETAIL_INLINE static void multiply_rows(const T* a, const T* b, T* c, index_t row) {
    constexpr bool has_edge = last_vectors != nr_vectors || last_lanes != lanes;
    constexpr index_t edge = (vectors - (has_edge ? last_vectors : 0)) * lanes;
    if constexpr (edge > 0) {
      for (index_t column = 0; column < edge; column += index_t{nr_vectors} * lanes) {
        multiply_tile<nr_vectors, lanes>(a, b + column, c + column, row,
                                         std::make_integer_sequence<int, Rows * nr_vectors>{});
      }
    }
    if constexpr (has_edge) {
      multiply_tile<last_vectors, last_lanes>(a, b + edge, c + edge, row,
                                              std::make_integer_sequence<int, Rows * last_vectors>{});
    }
    for (int r = 0; r < Rows; ++r) clear_padding(c + (row + r) * ldc);
  }

  // Where no other product shares the element of A, the instruction itself may load and broadcast it.
  template <int Vectors> WEFT_DETAIL_INLINE static vector add_product(vector sum, T a, vector b) {
    if constexpr (Vectors == 1) {
      return simd_ops::fma(simd_ops::splat(a), b, sum);
    } else {
      return simd_ops::add_product(sum, simd_ops::splat(a), b);
    }
  }

  // One value of k. Accumulator I is row I / Vectors, and register I % Vectors of it. The last register has LastLanes
  // columns.
  template <int Vectors, int LastLanes, int... I>
  WEFT_DETAIL_INLINE static void rank_1_update(vector* sums, const T* a, const index_t* row_offsets, const T* b_row) {
    ((sums[I] = add_product<Vectors>(
          sums[I], a[row_offsets[I]],
          load_b<(I % Vectors == Vectors - 1 && !transposes_b ? LastLanes : lanes)>(b_row + I % Vectors * lanes))),
     ...);
  }

  template <int Vectors, int LastLanes, int... I>
  WEFT_DETAIL_INLINE static void multiply_tile(const T* a, const T* b, T* c, index_t row,
                                               std::integer_sequence<int, I...>) {
    vector sums[] = {(static_cast<void>(I), vector{})...};
    const index_t first_row = offset<&all_axes::a_m>(row);
    const index_t row_offsets[] = {(axes.a_m.modes > 1 ? offset<&all_axes::a_m>(row + I / Vectors) - first_row
                                                       : offset<&all_axes::a_m>(I / Vectors))...};
    for (index_t first = 0; first < shape.k; first += run_length) {
      const T* const a_run = a + (first_row + offset<&all_axes::a_k>(first));
      const T* const b_run = b + (transposes_b ? first * b_stride : offset<&all_axes::b_k>(first));
      if constexpr (is_unrolled) {
#ifndef __CUDACC__  // which warns of the pragma
#pragma GCC unroll 32
#endif
        for (index_t k = 0; k < run_length; ++k)
          rank_1_update<Vectors, LastLanes, I...>(sums, a_run + k * a_stride, row_offsets, b_run + k * b_stride);
      } else {
#ifndef __CUDACC__  // which warns of the pragma
#pragma GCC unroll 2
#endif
        for (index_t k = 0; k < run_length; ++k) {
          const T* a_column = a_run + k * a_stride;
          __asm__("" : "+r"(a_column));  // or GCC gives each row a register of its own, and runs out of them
          rank_1_update<Vectors, LastLanes, I...>(sums, a_column, row_offsets, b_run + k * b_stride);
        }
      }
    }
    (simd_ops::store(c + ((row + I / Vectors) * ldc + I % Vectors * lanes), sums[I]), ...);
  }
};

}  // namespace weft::detail::cpu_backend
