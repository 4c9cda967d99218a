// The gemm's microkernel: an mr by nr tile of C stays in registers while k runs. A core that is shared with another
// thread runs it only as fast as it can decode, so it has almost no instructions but loads and multiply-adds.
#pragma once

#include <utility>
#include <weft/detail/cpu/prefetch_list.hpp>
#include <weft/detail/cpu/registers.hpp>

namespace weft::detail::cpu_backend {

// Values of k whose elements are evenly spaced in A. A convolution's window has a run for each row of taps.
struct k_run {
  index_t offset;
  index_t length;
};

// Keeps the compiler from giving each address that is derived from `value` an increment of its own.
#define WEFT_DETAIL_ONE_INCREMENT(value) __asm__("" : "+r"(value))

template <class T, class Arch> class microkernel {
  using simd_ops = simd<T, Arch>;
  using vector = typename simd_ops::vector;

 public:
  static constexpr int lanes = simd_ops::lanes;
  // Three quarters of the registers hold accumulators.
  static constexpr int mr = 6;
  static constexpr int nr_vectors = simd_ops::registers / 8;
  static constexpr int nr = nr_vectors * lanes;
  // A single row takes several panels at once, to have enough independent accumulators.
  static constexpr int panels_of_one_row = 8 / nr_vectors;
  // In a whole tile of a packed B.
  static constexpr int k_per_prefetch = 4;

  // Of a row of tiles. Either each row of A is contiguous along k, or A is column-major: its rows are adjacent. The row
  // count is rounded up to an even number, and that many rows must be readable. Strides are in elements.
  struct arguments {
    const T* a[mr] = {};  // each row; only the first is read if A is column-major
    bool a_column_major = false;
    index_t lda = 0;  // from one k to the next, if A is column-major
    const k_run* runs = nullptr;
    const k_run* end_of_runs = nullptr;
    const T* b = nullptr;
    index_t ldb = 0;
    index_t panel_stride = 0;  // from one panel of nr columns to the next
    T* c = nullptr;
    index_t ldc = 0;
    int row_count = 0;
    bool accumulate = false;  // C += AB, rather than C = AB
    prefetch_queue prefetches{};
  };

  // The height of the next tile. Four rows are the fewest that keep the multipliers busy.
  static int next_height(index_t remaining) {
    return static_cast<int>(remaining > 8 ? mr : (remaining > mr ? 4 : remaining));
  }

  // Multiplies `tiles` neighbouring tiles, each `vector_count` registers wide. Both functions move args.b and args.c
  // past them.
  WEFT_DETAIL_LOCAL static void multiply(index_t tiles, int vector_count, arguments& args) {
    static constexpr auto table = make_table(std::make_integer_sequence<int, mr * nr_vectors>{});
    const int entry = ((args.row_count - 1) / 2 * nr_vectors + vector_count - 1) * 2 + (args.a_column_major ? 1 : 0);
    table.entries[entry](tiles, args);
  }

  static void multiply_one_row(index_t tiles, arguments& args) {
    sized<1, 8, true, std::make_integer_sequence<int, 8>>::multiply(tiles, args);
  }

 private:
  static constexpr index_t element_size = sizeof(T), packed_row_bytes = nr_vectors * sizeof(vector);

  WEFT_DETAIL_INLINE static const char* bytes(const T* at) { return reinterpret_cast<const char*>(at); }

  // A function, or GCC's front end would copy the address's expression for each lane.
  WEFT_DETAIL_INLINE static vector broadcast(const char* element) {
    return *reinterpret_cast<const T*>(element) - vector{};
  }

  struct function_table {
    void (*entries[mr * nr_vectors])(index_t, arguments&);
  };

  // The microkernel for one size of tile. Accumulator I is row I / Vectors, and register I % Vectors of it.
  template <int Rows, int Vectors, bool ColumnMajorA, class Accumulators> struct sized;

  template <int Rows, int Vectors, bool ColumnMajorA, int... I>
  struct sized<Rows, Vectors, ColumnMajorA, std::integer_sequence<int, I...>> {
    static constexpr bool unrolled = Rows > 2 && Vectors == nr_vectors;

    // A rank-1 update: one value of k. A column-major A moves its pointer. Otherwise the rows share the byte offset
    // `at`, which moves once for several updates.
    template <int Step> WEFT_DETAIL_INLINE static void rank_1_update(vector* accumulators, const char** a, index_t at,
                                                                     [[maybe_unused]] index_t lda, const char* b,
                                                                     index_t panel_stride) {
      const T* const b_row = reinterpret_cast<const T*>(b + Step * packed_row_bytes);
      ((accumulators[I] = simd_ops::add_product(
            accumulators[I],
            broadcast(ColumnMajorA ? a[0] + I / Vectors * element_size : a[I / Vectors] + (at + Step * element_size)),
            simd_ops::load(b_row + (I % Vectors / nr_vectors * panel_stride + I % Vectors % nr_vectors * lanes)))),
       ...);
      if constexpr (ColumnMajorA) {
        a[0] += lda;
        WEFT_DETAIL_ONE_INCREMENT(a[0]);
      }
    }

    __attribute__((flatten)) static void multiply(index_t tiles, arguments& args) {
      const char* a[mr] = {bytes(args.a[0]), bytes(args.a[1]), bytes(args.a[2]),
                           bytes(args.a[3]), bytes(args.a[4]), bytes(args.a[5])};
      const index_t lda = args.lda * element_size, ldb = args.ldb * element_size, panel_stride = args.panel_stride;
      for (; tiles > 0;
           --tiles, args.b += (Vectors + nr_vectors - 1) / nr_vectors * panel_stride, args.c += Vectors * lanes) {
        for (int row = 0; args.accumulate && row < args.row_count; ++row)
          __builtin_prefetch(args.c + row * args.ldc + (Vectors * lanes - 1), 1);
        vector accumulators[sizeof...(I)] = {(static_cast<void>(I), vector{})...};
        const char* b = bytes(args.b);
        for (const k_run* run = args.runs; run != args.end_of_runs; ++run) {
          index_t at = run->offset * element_size, remaining = run->length;
          if constexpr (ColumnMajorA) a[0] = bytes(args.a[0]) + at;
          if (unrolled && ldb == packed_row_bytes) {
            prefetch_queue prefetches = args.prefetches;
            for (const char* const end = b + (remaining & ~3) * packed_row_bytes; b != end;
                 at += 4 * element_size, b += 4 * packed_row_bytes) {
              if constexpr (!ColumnMajorA) WEFT_DETAIL_ONE_INCREMENT(at);
              prefetches.advance();
              rank_1_update<0>(accumulators, a, at, lda, b, 0);
              rank_1_update<1>(accumulators, a, at, lda, b, 0);
              rank_1_update<2>(accumulators, a, at, lda, b, 0);
              rank_1_update<3>(accumulators, a, at, lda, b, 0);
            }
            args.prefetches.next = prefetches.next;
            remaining &= 3;
          }
          for (const index_t end = at + remaining * element_size; at != end; at += element_size, b += ldb) {
            WEFT_DETAIL_ONE_INCREMENT(at);
            rank_1_update<0>(accumulators, a, at, lda, b, panel_stride);
          }
        }
        T* c = args.c;
        index_t ldc = args.ldc;
        WEFT_DETAIL_ONE_INCREMENT(ldc);
        const bool has_last_row = args.row_count == Rows;
        if (args.accumulate)
          ((I / Vectors < Rows - 1 || has_last_row
                ? void(accumulators[I] += simd_ops::load(c + I / Vectors * ldc + I % Vectors * lanes))
                : void()),
           ...);
        ((I / Vectors < Rows - 1 || has_last_row
              ? simd_ops::store(c + I / Vectors * ldc + I % Vectors * lanes, accumulators[I])
              : void()),
         ...);
      }
    }
  };

  template <int Rows, int Vectors, bool ColumnMajorA> using sized_as =
      sized<Rows, Vectors, ColumnMajorA, std::make_integer_sequence<int, Rows * Vectors>>;

  // [even heights, widths in registers, row-major or column-major A]
  template <int... I> static constexpr function_table make_table(std::integer_sequence<int, I...>) {
    return {{&sized_as < 2 * (I / 2 / nr_vectors + 1), I / 2 % nr_vectors + 1, I % 2 == 1 > ::multiply...}};
  }
};

#undef WEFT_DETAIL_ONE_INCREMENT

}  // namespace weft::detail::cpu_backend
