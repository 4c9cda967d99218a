// The innermost loop of a matrix product.
#pragma once

#include <utility>
#include <weft/cpu/registers.hpp>

namespace weft::detail::host {

// Steps of depth that are evenly spaced in the left operand.
struct depth_run {
  index_t offset;
  index_t length;
};

template <class T, class Arch> class register_tile {
  using unit = simd<T, Arch>;
  using vector = typename unit::vector;

 public:
  static constexpr int lanes = unit::lanes;
  // Three quarters of the registers hold sums.
  static constexpr int rows = 6;
  static constexpr int vectors = unit::registers / 8;
  // A single row takes several panels at once, to have enough independent sums.
  static constexpr int panels_of_one_row = 8 / vectors;

  struct operands {
    const T* a[rows];  // each row of the left operand; the last is repeated up to an even number
    index_t a_step;
    const depth_run* runs;
    const depth_run* end_of_runs;
    const T* b;
    index_t b_step;
    index_t b_panel;
    T* c;
    index_t c_step;
    int row_count;
    bool add;
  };

  // The height of the next tile. Four rows are the fewest that keep the multipliers busy.
  static int rows_from(index_t remaining) { return static_cast<int>(remaining > 8 ? rows : (remaining > rows ? 4 : remaining)); }

  static void multiply(int vector_count, const operands& o) {
    static constexpr auto table = make_table(std::make_integer_sequence<int, rows / 2 * vectors>{});
    table.entries[(o.row_count - 1) / 2 * vectors + vector_count - 1](o);
  }

  static void multiply_one_row(const operands& o) {
    sized<1, 8, std::make_integer_sequence<int, 8>>::multiply(o);
  }

 private:
  struct function_table {
    void (*entries[rows / 2 * vectors])(const operands&);
  };

  template <int Rows, int Vectors, class Sums> struct sized;

  template <int Rows, int Vectors, int... I> struct sized<Rows, Vectors, std::integer_sequence<int, I...>> {
    __attribute__((flatten)) static void multiply(const operands& o) {
      vector sums[sizeof...(I)] = {(static_cast<void>(I), vector{})...};
      const T* const a[rows] = {o.a[0], o.a[1], o.a[2], o.a[3], o.a[4], o.a[5]};
      const index_t a_step = o.a_step, b_step = o.b_step, b_panel = o.b_panel;
      index_t b_at = 0;
      for (const depth_run* run = o.runs; run != o.end_of_runs; ++run) {
        index_t a_at = run->offset;
        for (index_t k = run->length; k > 0; --k, a_at += a_step, b_at += b_step) {
          const T* const b = o.b + b_at;
          ((sums[I] = unit::fma(a[I / Vectors][a_at] - vector{}, unit::load(b + I % Vectors / vectors * b_panel + I % Vectors % vectors * lanes), sums[I])), ...);
        }
      }
      T* const c = o.c;
      const index_t c_step = o.c_step;
      const bool all = o.row_count == Rows;
      if (o.add) {
        ((I / Vectors < Rows - 1 || all ? void(sums[I] += unit::load(c + I / Vectors * c_step + I % Vectors * lanes)) : void()), ...);
      }
      ((I / Vectors < Rows - 1 || all ? unit::store(c + I / Vectors * c_step + I % Vectors * lanes, sums[I]) : void()), ...);
    }
  };

  template <int... I> static constexpr function_table make_table(std::integer_sequence<int, I...>) {
    return {{&sized<2 * (I / vectors + 1), I % vectors + 1, std::make_integer_sequence<int, 2 * (I / vectors + 1) * (I % vectors + 1)>>::multiply...}};
  }
};

}  // namespace weft::detail::host
