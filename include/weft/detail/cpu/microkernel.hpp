// The innermost loop of a matrix product. A core that is shared with another thread runs it only as fast as it can
// decode, so it has almost no instructions but loads and multiply-adds.
#pragma once

#include <utility>
#include <weft/detail/cpu/registers.hpp>

namespace weft::detail::cpu_backend {

// Steps of depth that are evenly spaced in the left operand.
struct depth_run {
  index_t offset;
  index_t length;
};

// Keeps the compiler from giving each address that is derived from `value` an increment of its own.
#define WEFT_DETAIL_ONE_INCREMENT(value) __asm__("" : "+r"(value))

template <class T, class Arch> class microkernel {
  using unit = simd<T, Arch>;
  using vector = typename unit::vector;

 public:
  static constexpr int lanes = unit::lanes;
  // Three quarters of the registers hold sums.
  static constexpr int rows = 6;
  static constexpr int vectors = unit::registers / 8;
  // A single row takes several panels at once, to have enough independent sums.
  static constexpr int panels_of_one_row = 8 / vectors;

  // A row of tiles. The left operand is contiguous along its depth, or else its rows are adjacent. The rows are rounded
  // up to an even number, which must be readable.
  struct operands {
    const T* a[rows];  // only the first, if they are adjacent
    bool adjacent;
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
    // Bytes to bring into the L2 cache meanwhile, so many beside each tile.
    const char* ahead;
    index_t ahead_left, ahead_each;
  };

  // The height of the next tile. Four rows are the fewest that keep the multipliers busy.
  static int rows_from(index_t remaining) {
    return static_cast<int>(remaining > 8 ? rows : (remaining > rows ? 4 : remaining));
  }

  // Each moves o.b and o.c on.
  static void multiply(index_t tiles, int vector_count, operands& o) {
    static constexpr auto table = make_table(std::make_integer_sequence<int, rows * vectors>{});
    table.entries[((o.row_count - 1) / 2 * vectors + vector_count - 1) * 2 + (o.adjacent ? 1 : 0)](tiles, o);
  }

  static void multiply_one_row(index_t tiles, operands& o) {
    sized<1, 8, true, std::make_integer_sequence<int, 8>>::multiply(tiles, o);
  }

 private:
  static constexpr index_t size = sizeof(T), packed_step = vectors * sizeof(vector);

  WEFT_DETAIL_INLINE static const char* bytes(const T* at) { return reinterpret_cast<const char*>(at); }

  // A function, or GCC's front end would copy the address's expression for each lane.
  WEFT_DETAIL_INLINE static vector spread(const char* element) {
    return *reinterpret_cast<const T*>(element) - vector{};
  }

  struct function_table {
    void (*entries[rows * vectors])(index_t, operands&);
  };

  template <int Rows, int Vectors, bool Adjacent, class Sums> struct sized;

  template <int Rows, int Vectors, bool Adjacent, int... I>
  struct sized<Rows, Vectors, Adjacent, std::integer_sequence<int, I...>> {
    static constexpr bool unrolled = Rows > 2 && Vectors == vectors;

    // One step of depth. Adjacent rows move their pointer, and others share the offset `at`, in bytes, which moves once
    // for several steps.
    template <int Step> WEFT_DETAIL_INLINE static void step(vector* sums, const char** a, index_t at,
                                                            [[maybe_unused]] index_t a_step, const char* b,
                                                            index_t b_panel) {
      const T* const right = reinterpret_cast<const T*>(b + Step * packed_step);
      ((sums[I] = unit::add_product(
            sums[I], spread(Adjacent ? a[0] + I / Vectors * size : a[I / Vectors] + (at + Step * size)),
            unit::load(right + (I % Vectors / vectors * b_panel + I % Vectors % vectors * lanes)))),
       ...);
      if constexpr (Adjacent) {
        a[0] += a_step;
        WEFT_DETAIL_ONE_INCREMENT(a[0]);
      }
    }

    __attribute__((flatten)) static void multiply(index_t tiles, operands& o) {
      const char* a[rows] = {bytes(o.a[0]), bytes(o.a[1]), bytes(o.a[2]), bytes(o.a[3]), bytes(o.a[4]), bytes(o.a[5])};
      const index_t a_step = o.a_step * size, b_step = o.b_step * size, b_panel = o.b_panel;
      for (; tiles > 0; --tiles, o.b += (Vectors + vectors - 1) / vectors * b_panel, o.c += Vectors * lanes) {
        if (o.ahead_left > 0) fetch_ahead(o);
        for (int row = 0; o.add && row < o.row_count; ++row)
          __builtin_prefetch(o.c + row * o.c_step + (Vectors * lanes - 1), 1);
        vector sums[sizeof...(I)] = {(static_cast<void>(I), vector{})...};
        const char* b = bytes(o.b);
        for (const depth_run* run = o.runs; run != o.end_of_runs; ++run) {
          index_t at = run->offset * size, left = run->length;
          if constexpr (Adjacent) a[0] = bytes(o.a[0]) + at;
          if (unrolled && b_step == packed_step) {
            for (const char* const end = b + (left & ~3) * packed_step; b != end;
                 at += 4 * size, b += 4 * packed_step) {
              if constexpr (!Adjacent) WEFT_DETAIL_ONE_INCREMENT(at);
              step<0>(sums, a, at, a_step, b, 0);
              step<1>(sums, a, at, a_step, b, 0);
              step<2>(sums, a, at, a_step, b, 0);
              step<3>(sums, a, at, a_step, b, 0);
            }
            left &= 3;
          }
          for (const index_t end = at + left * size; at != end; at += size, b += b_step) {
            WEFT_DETAIL_ONE_INCREMENT(at);
            step<0>(sums, a, at, a_step, b, b_panel);
          }
        }
        T* c = o.c;
        index_t c_step = o.c_step;
        WEFT_DETAIL_ONE_INCREMENT(c_step);
        const bool all = o.row_count == Rows;
        if (o.add)
          ((I / Vectors < Rows - 1 || all ? void(sums[I] += unit::load(c + I / Vectors * c_step + I % Vectors * lanes))
                                          : void()),
           ...);
        ((I / Vectors < Rows - 1 || all ? unit::store(c + I / Vectors * c_step + I % Vectors * lanes, sums[I])
                                        : void()),
         ...);
      }
    }
  };

  WEFT_DETAIL_INLINE static void fetch_ahead(operands& o) {
    const index_t bytes = min(o.ahead_left, o.ahead_each);
    for (index_t at = 0; at < bytes; at += 64) __builtin_prefetch(o.ahead + at, 0, 2);
    o.ahead += bytes;
    o.ahead_left -= bytes;
  }

  template <int Rows, int Vectors, bool Adjacent> using sized_as =
      sized<Rows, Vectors, Adjacent, std::make_integer_sequence<int, Rows * Vectors>>;

  template <int... I> static constexpr function_table make_table(std::integer_sequence<int, I...>) {
    return {{&sized_as < 2 * (I / 2 / vectors + 1), I / 2 % vectors + 1, I % 2 == 1 > ::multiply...}};
  }
};

#undef WEFT_DETAIL_ONE_INCREMENT

}  // namespace weft::detail::cpu_backend
