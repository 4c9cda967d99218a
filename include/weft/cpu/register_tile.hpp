// The innermost loop of a matrix product.
#pragma once

#include <utility>
#include <weft/cpu/registers.hpp>

namespace weft::detail::host {

template <class Batch> class register_tile {
  using T = typename Batch::value_type;

 public:
  static constexpr int lanes = Batch::size;
  static constexpr int rows = 6;
  // 24 sums where there are 32 vector registers, and 12 where there are 16.
#ifdef __aarch64__
  static constexpr int vectors = 4;
#else
  static constexpr int vectors = sizeof(Batch) == 64 ? 4 : 2;
#endif

  struct operands {
    index_t depth;
    const T* a[rows];  // each row of the left operand
    index_t a_step;
    const index_t* a_offsets;  // of each step of depth, where they are not evenly spaced; or null
    const T* b;
    index_t b_step;
    T* c;
    index_t c_step;
    bool add;
  };

  // Rounds the rows up to an even number, so a[row_count] must be readable and its row of c writable.
  static void multiply(int row_count, int vector_count, const operands& o) {
    static constexpr auto table = make_table(std::make_integer_sequence<int, rows / 2 * vectors>{});
    table.entries[o.a_offsets != nullptr ? 1 : 0][(row_count - 1) / 2 * vectors + vector_count - 1](o);
  }

 private:
  struct function_table {
    void (*entries[2][rows / 2 * vectors])(const operands&);
  };

  template <int... I> static constexpr function_table make_table(std::integer_sequence<int, I...>) {
    return {{{&sized<2 * (I / vectors + 1), I % vectors + 1, false>...},
             {&sized<2 * (I / vectors + 1), I % vectors + 1, true>...}}};
  }

  template <int Rows, int Vectors, bool Listed> __attribute__((flatten)) static void sized(const operands& o) {
    unrolled<Vectors, Listed>(o, std::make_integer_sequence<int, Rows>{},
                              std::make_integer_sequence<int, Rows * Vectors>{});
  }

  template <int Vectors, bool Listed, int... Row, int... I>
  WEFT_DETAIL_INLINE static void unrolled(const operands& o, std::integer_sequence<int, Row...>,
                                          std::integer_sequence<int, I...>) {
    Batch sums[] = {(static_cast<void>(I), Batch(T{}))...};
    const T* const a[] = {o.a[Row]...};
    const index_t a_step = o.a_step, b_step = o.b_step, c_step = o.c_step;
    index_t a_at = 0, b_at = 0;
    for (index_t k = o.depth; k > 0; --k, a_at += a_step, b_at += b_step) {
      if constexpr (Listed) a_at = o.a_offsets[o.depth - k];
      const T* b = o.b + b_at;
      ((sums[I] = xsimd::fma(Batch(a[I / Vectors][a_at]), Batch::load_unaligned(b + I % Vectors * lanes), sums[I])),
       ...);
    }
    T* const c = o.c;
    if (o.add) ((sums[I] += Batch::load_unaligned(c + I / Vectors * c_step + I % Vectors * lanes)), ...);
    (sums[I].store_unaligned(c + I / Vectors * c_step + I % Vectors * lanes), ...);
  }
};

}  // namespace weft::detail::host
