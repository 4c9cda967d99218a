// Copies a matrix from one strided layout to another. Only the size of the elements matters, so all kernels share it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>
#include <weft/detail/cpu/registers.hpp>

namespace weft::detail::cpu_backend {

// Its strides count elements.
struct strided_matrix {
  std::byte* first;
  index_t row_stride, column_stride;

  void transpose() { std::swap(row_stride, column_stride); }
};

using matrix_copy = void (*)(const strided_matrix& to, const strided_matrix& from, index_t rows, index_t columns);

// It writes only the elements of `to`, and reads nothing before the lowest element of `from` or after the highest.
template <int Size, class Arch> class strided_copy {
 public:
  static void run(const strided_matrix& target, const strided_matrix& source, index_t rows, index_t columns) {
    if (rows == 0 || columns == 0) return;
    // Short rows of a small block. A copy of the two structures would wait for the stores that have just made them.
    if (target.row_stride == 1 && source.row_stride == 1 && target.column_stride != 1)
      return copy_rows(target.first, target.column_stride, source.first, source.column_stride, columns, rows * Size);
    strided_matrix to = target, from = source;
    if (rows > 1 && to.row_stride == 1 && to.column_stride != 1) transpose_all(to, from, rows, columns);
    if (to.column_stride != 1) return copy_elements(to, from, rows, columns);
    if (from.column_stride == 1)
      return copy_rows(to.first, to.row_stride, from.first, from.row_stride, rows, columns * Size);
    if (columns > wide) {
      if (from.column_stride == 0) return shuffle_rows<0>(to, from, rows, columns);
      if (from.column_stride == -1) return shuffle_rows<-1>(to, from, rows, columns);
    }
    if (rows > 1 && from.row_stride == -1) {
      to = {.first = at(to, rows - 1, 0), .row_stride = -to.row_stride, .column_stride = 1};
      from = {.first = at(from, rows - 1, 0), .row_stride = 1, .column_stride = from.column_stride};
    }
    if (rows > 1 && from.row_stride == 1) return copy_transposing(to, from, rows, columns);
    if (columns > wide && from.column_stride == 2) return shuffle_rows<2>(to, from, rows, columns);
    copy_elements(to, from, rows, columns);
  }

 private:
  using element = std::conditional_t<(Size > 2), std::conditional_t<Size == 8, std::int64_t, std::int32_t>,
                                     std::conditional_t<Size == 2, std::int16_t, std::int8_t>>;

  // Every instruction set interleaves 16 bytes in one instruction. AVX-512 need not shuffle 64 narrow elements.
  static constexpr int side = 16 / Size, wide = (Size < 4 && lanes_of<Arch> > 8 ? 32 : lanes_of<Arch> * 4) / Size;
  template <int Lanes> using vector = typename compiler_vector<element, Lanes>::type;

  WEFT_DETAIL_INLINE static std::byte* at(const strided_matrix& m, index_t row, index_t column) {
    return m.first + (row * m.row_stride + column * m.column_stride) * Size;
  }

  static void transpose_all(strided_matrix& to, strided_matrix& from, index_t& rows, index_t& columns) {
    to.transpose();
    from.transpose();
    std::swap(rows, columns);
  }

  template <int Lanes> WEFT_DETAIL_INLINE static vector<Lanes> load(const std::byte* from) {
    vector<Lanes> x;
    std::memcpy(&x, from, sizeof x);
    return x;
  }

  // Lane i of the result is lane Pick[i] of a followed by b.
  template <int... Pick, class Vector> WEFT_DETAIL_INLINE static Vector shuffled(Vector a, Vector b) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, Pick...);
#else
    return __builtin_shuffle(a, b, Vector{Pick...});
#endif
  }

  WEFT_DETAIL_NOINLINE static void copy_elements(strided_matrix to, strided_matrix from, index_t rows,
                                                 index_t columns) {
    if (rows > columns && columns < 16) transpose_all(to, from, rows, columns);
    const index_t to_step = to.column_stride * Size, from_step = from.column_stride * Size;
    for (index_t row = 0; row < rows; ++row) {
      std::byte* const target = at(to, row, 0);
      const std::byte* const source = at(from, row, 0);
      const auto move = [&](index_t i) { std::memcpy(target + i * to_step, source + i * from_step, Size); };
      index_t column = 0;
      for (; column + 2 <= columns; column += 2) move(column), move(column + 1);
      if (column < columns) move(column);
    }
  }

  // A short row is two moves, which may overlap.
  template <int Piece = 16> static void copy_rows(std::byte* to, index_t to_stride, const std::byte* from,
                                                  index_t from_stride, index_t rows, index_t bytes) {
    const index_t to_step = to_stride * Size, from_step = from_stride * Size;
    if (bytes > 2 * Piece) {
      for (index_t row = 0; row < rows; ++row)
        std::memcpy(to + row * to_step, from + row * from_step, static_cast<std::size_t>(bytes));
    } else if (bytes >= Piece) {
      for (index_t row = 0; row < rows; ++row) {
        std::memcpy(to + row * to_step, from + row * from_step, Piece);
        std::memcpy(to + row * to_step + (bytes - Piece), from + row * from_step + (bytes - Piece), Piece);
      }
    } else if constexpr (Piece > Size) {
      copy_rows<Piece / 2>(to, to_stride, from, from_stride, rows, bytes);
    }
  }

  // The elements at from[0], from[Stride] and so on.
  template <int Stride, int... I>
  WEFT_DETAIL_INLINE static vector<wide> load_spaced(const std::byte* from, std::integer_sequence<int, I...>) {
    if constexpr (Stride == 0) {
      element value;
      std::memcpy(&value, from, Size);
      return vector<wide>{} + value;
    } else if constexpr (Stride == -1) {
      const vector<wide> x = load<wide>(from - index_t{wide - 1} * Size);
      return shuffled<(wide - 1 - I)...>(x, x);
    } else {  // the second load ends at the last element
      return shuffled<(2 * I + (2 * I >= wide ? 1 : 0))...>(load<wide>(from),
                                                            load<wide>(from + index_t{wide - 1} * Size));
    }
  }

  // A row's last vector overlaps the one before.
  template <int Stride>
  static void shuffle_rows(strided_matrix to, strided_matrix from, index_t rows, index_t columns) {
    for (index_t row = 0; row < rows; ++row) {
      std::byte* const target = at(to, row, 0);
      const std::byte* const source = at(from, row, 0);
      const auto move = [&](index_t i) {
        const vector<wide> x = load_spaced<Stride>(source + i * Stride * Size, std::make_integer_sequence<int, wide>{});
        std::memcpy(target + i * Size, &x, sizeof x);
      };
      for (index_t column = 0; column < columns - wide; column += wide) move(column);
      move(columns - wide);
    }
  }

  template <int Half, int... I>
  WEFT_DETAIL_INLINE static vector<side> interleaved(vector<side> a, vector<side> b, std::integer_sequence<int, I...>) {
    return shuffled<(Half * side / 2 + I / 2 + I % 2 * side)...>(a, b);
  }

  // Transposes a square by perfect shuffles. If the matrix is narrower, the last of its `columns` is loaded again, and
  // only its `rows` are stored, in ascending order.
  template <int Done = 1, int... I>
  WEFT_DETAIL_INLINE static void transpose_square(const vector<side>* x, std::byte* to, index_t to_step, index_t rows,
                                                  std::integer_sequence<int, I...> lanes) {
    if constexpr (Done == side) {
      ((I < rows ? static_cast<void>(std::memcpy(to + I * to_step, &x[I], 16)) : void()), ...);
    } else {
      const vector<side> mixed[side] = {interleaved<I % 2>(x[I / 2], x[I / 2 + side / 2], lanes)...};
      transpose_square<2 * Done>(mixed, to, to_step, rows, lanes);
    }
  }

  // The squares at a matrix's ends overlap those before.
  template <int... I> WEFT_DETAIL_INLINE static void copy_squares(strided_matrix to, strided_matrix from, index_t rows,
                                                                  index_t columns,
                                                                  std::integer_sequence<int, I...> lanes) {
    const index_t steps[side] = {min<index_t>(I, columns - 1) * from.column_stride * Size...};
    const index_t last_row = max<index_t>(rows - side, 0), last_column = max<index_t>(columns - side, 0);
    // The inner loop goes along the matrix whose vectors lie far apart, or along the only long axis.
    const bool down = last_column == 0 || (last_row > 0 && std::abs(from.column_stride) > std::abs(to.row_stride));
    const index_t last_outer = down ? last_column : last_row, last_inner = down ? last_row : last_column;
    if (!down) to.transpose(), from.transpose();
    const index_t to_step = (down ? to.row_stride : to.column_stride) * Size;
    for (index_t outer = 0; outer < last_outer + side; outer += side) {
      std::byte* const target = at(to, 0, min(outer, last_outer));
      const std::byte* const source = at(from, 0, min(outer, last_outer));
      for (index_t next = 0; next < last_inner + side; next += side) {
        const index_t inner = min(next, last_inner) * Size;
        const vector<side> x[side] = {load<side>(source + (inner * from.row_stride + steps[I]))...};
        transpose_square(x, target + inner * to.row_stride, to_step, rows, lanes);
      }
    }
  }

  // `from` has contiguous columns, and `to` contiguous rows. Where they are shorter than a vector, a load runs on into
  // the next columns, or a store into the next rows. So the last few go one element at a time.
  WEFT_DETAIL_NOINLINE static void copy_transposing(strided_matrix to, strided_matrix from, index_t rows,
                                                    index_t columns) {
    index_t square_rows = rows, square_columns = columns;
    if (rows < side) square_columns = from.column_stride > 0 ? columns - divide_up(side - rows, from.column_stride) : 0;
    if (columns < side) square_rows = to.row_stride == columns ? rows - divide_up(side - columns, columns) : 0;
    if ((rows < side && square_columns < side) || (columns < side && square_rows < side))
      return copy_elements(to, from, rows, columns);
    copy_squares(to, from, square_rows, square_columns, std::make_integer_sequence<int, side>{});
    if (square_rows == rows && square_columns == columns) return;
    const index_t row = square_rows < rows ? square_rows : 0, column = square_columns < columns ? square_columns : 0;
    to.first = at(to, row, column);
    from.first = at(from, row, column);
    copy_elements(to, from, rows - row, columns - column);
  }
};

}  // namespace weft::detail::cpu_backend
