// A gemm of a few rows by a large B whose columns are contiguous, as a last layer's is that shares the embeddings.
// Transposing would halve the rate at which B comes from memory, so each element is a dot product, summed in lanes.
#pragma once

#include <utility>
#include <weft/detail/cpu/gemm_layout.hpp>
#include <weft/detail/cpu/load_store.hpp>

namespace weft::detail::cpu_backend {

// The first element of A (operand 0) or of B, in one batch.
template <class T>
const T* gemm_matrix(const kernel::launch& launch, int operand, strided_axis batches, index_t batch) {
  const int access = launch.step->loop_accesses + operand;
  return reinterpret_cast<const T*>(launch.base(access)) + (launch.origins[access] + batches.offset(batch));
}

// Left and Right are floats or half floats.
template <class Left, class Right, class Arch> class streamed_dots {
  using layout = gemm_layout<float, Arch>;
  using simd_ops = simd<float, Arch>;
  using vector = typename simd_ops::vector;
  static constexpr index_t lanes = layout::lanes, max_rows = 4, group = 256;
  static constexpr int streams = 4;

 public:
  // By the sizes alone, and not by this machine's caches, since the order of the sums differs.
  static bool suits(const layout& gemm, const kernel::launch& launch) {
    return launch.packed == nullptr && launch.whole_gemm().m <= max_rows && !gemm.is_dot_products &&
           gemm.a.k.is_contiguous() && gemm.b.k.is_contiguous() && gemm.k * gemm.n > kernel::min_streamed_weights;
  }

  WEFT_DETAIL_NOINLINE static void multiply(const layout& gemm, const loop_code& code, const kernel::launch& launch,
                                            const std::uint64_t* uniforms, const gemm_task<float>& task) {
    const Left* const a = gemm_matrix<Left>(launch, 0, gemm.a_batch, task.batch) + task.k.first;
    const Right* const b = gemm_matrix<Right>(launch, 1, gemm.b_batch, task.batch) + task.k.first;
    alignas(64) float sums[max_rows * group]{};
    for (index_t first = task.columns.first; first < task.columns.end; first += group) {
      const index_t count = min(group, task.columns.end - first), apart = divide_up<index_t>(count, streams);
      for (index_t i = 0; i < apart; ++i) {
        index_t columns[streams];
        const Right* lines[streams];
        for (int s = 0; s < streams; ++s)
          lines[s] = b + gemm.b.mn.offset(first + (columns[s] = min(i + s * apart, count - 1)));
        for (index_t row = 0; row < gemm.m; ++row)
          dots(sums + row * group, columns, a + gemm.a.mn.offset(row), lines, task.k.end - task.k.first,
               std::make_integer_sequence<int, streams>{});
      }
      const index_t before = task.batch * gemm.m;
      if (task.c == nullptr)
        code.body(launch, epilogue_tile(uniforms, {before, before + gemm.m}, {first, first + count}, +sums, group));
      for (index_t row = 0; task.c != nullptr && row < gemm.m; ++row) {
        float* const c = task.c + row * task.ldc + (first - task.columns.first);
        for (index_t i = 0; i < count; ++i)
          c[i] = task.accumulate ? c[i] + sums[row * group + i] : sums[row * group + i];
      }
    }
  }

 private:
  template <bool Full, class T> WEFT_DETAIL_INLINE static vector load(const T* from, index_t count) {
    return load_widened<Arch, Full>(from, static_cast<int>(count)).parts[0];
  }

  template <int... S> WEFT_DETAIL_INLINE static void dots(float* results, const index_t* columns, const Left* a,
                                                          const Right* const* lines, index_t k,
                                                          std::integer_sequence<int, S...>) {
    constexpr index_t line = 64 / sizeof(Right), ahead = 640;
    vector sums[streams]{};
    index_t at = 0;
    for (; at + lanes <= k; at += lanes) {
      if (at % line == 0) (prefetch(lines[S] + at, ahead), ...);
      const vector factors = load<true>(a + at, lanes);
      ((sums[S] = simd_ops::add_product(sums[S], factors, load<true>(lines[S] + at, lanes))), ...);
    }
    if (at < k)
      ((sums[S] = simd_ops::add_product(sums[S], load<false>(a + at, k - at), load<false>(lines[S] + at, k - at))),
       ...);
    ((results[columns[S]] = dot_product<float, Arch, false>::halved(sums[S], lanes)[0]), ...);
  }
};

}  // namespace weft::detail::cpu_backend
