// Gemms so small that preparing one would take longer than multiplying. A row of C is one register, nothing is packed,
// and many matrices of a batch go through the epilogue together.
#pragma once

#include <utility>
#include <weft/detail/cpu/dot_product.hpp>
#include <weft/detail/cpu/gemm_layout.hpp>
#include <weft/detail/cpu/kernel_interface.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class tiny_gemm {
  using layout = gemm_layout<T, Arch>;
  using simd_ops = simd<T, Arch>;
  using vector = typename simd_ops::vector;
  static constexpr index_t lanes = layout::lanes, max_m = 16, max_k = 32, max_gathered = 128;

 public:
  static bool suits(const layout& gemm, const kernel::launch& launch) {
    if (gemm.n > lanes || gemm.m > max_m || gemm.k == 0 || launch.wideners != nullptr || launch.part.sums != nullptr)
      return false;
    if (!gemm.a.k.is_linear() || !gemm.a.mn.is_linear() || !gemm.b.k.is_linear() || !gemm.b.mn.is_linear())
      return false;
    if (gemm.is_dot_products) return gemm.k <= layout::max_kc;
    return gemm.k <= max_k && (gemm.b.mn.is_contiguous() || gemm.k * gemm.n <= max_gathered);
  }

  WEFT_DETAIL_NOINLINE static void multiply(const layout& gemm, const loop_code& code, const kernel::launch& launch,
                                            const std::uint64_t* uniforms, interval matrices) {
    constexpr index_t max_rows = 8 * max_m;
    alignas(64) T c[(max_rows + 3) * lanes + plan::widest_pack];
    const index_t ldc = gemm.is_dot_products ? 1 : lanes;
    for (index_t matrix = matrices.first; matrix < matrices.end;) {
      const index_t first_row = matrix * gemm.m;
      index_t rows = 0;
      for (; matrix < matrices.end && rows + gemm.m <= max_rows; ++matrix, rows += gemm.m) {
        const T* const a = gemm.a.data + gemm.a_batch.offset(matrix);
        const T* const b = gemm.b.data + gemm.b_batch.offset(matrix);
        gemm.is_dot_products ? multiply_by_column(gemm, a, b, c + rows)
                             : multiply_matrices(gemm, a, b, c + rows * lanes, std::make_integer_sequence<int, 4>{});
      }
      for (index_t i = 0; i < plan::widest_pack; ++i) c[rows * ldc + i] = T{};  // the epilogue loads whole packs
      code.body(launch, epilogue_tile(uniforms, {first_row, first_row + rows}, {0, gemm.n}, c, ldc));
    }
  }

 private:
  WEFT_DETAIL_INLINE static void multiply_by_column(const layout& gemm, const T* a, const T* b, T* c) {
    const index_t lda = gemm.a.mn.inner_stride(), m = gemm.m, k = gemm.k;
    for (index_t i = 0; i < m; ++i) c[i] = dot_product<T, Arch, false>::of(a + i * lda, b, k)[0];
  }

  // The rows R at a time, of which the last may be repeated.
  template <int... R> WEFT_DETAIL_INLINE static void multiply_matrices(const layout& gemm, const T* a, const T* b, T* c,
                                                                       std::integer_sequence<int, R...>) {
    const index_t lda = gemm.a.mn.inner_stride(), step = gemm.a.k.inner_stride(), m = gemm.m, k = gemm.k, n = gemm.n;
    index_t ldb = gemm.b.k.inner_stride();
    T gathered[max_gathered];
    if (const index_t stride = gemm.b.mn.inner_stride(); stride != 1) {
      for (index_t at = 0; at < k; ++at) {
        for (index_t j = 0; j < n; ++j) gathered[at * n + j] = b[at * ldb + j * stride];
      }
      b = gathered, ldb = n;
    }
    for (index_t i = 0; i < m; i += index_t{sizeof...(R)}) {
      const T* const rows[] = {(a + min(i + R, m - 1) * lda)...};
      vector sums[sizeof...(R)]{};
      for (index_t at = 0; at < k; ++at) {
        const vector factors = simd_ops::load_first(b + at * ldb, static_cast<int>(n));
        ((sums[R] = simd_ops::add_product(sums[R], simd_ops::splat(rows[R][at * step]), factors)), ...);
      }
      (simd_ops::store(c + (i + R) * lanes, sums[R]), ...);
    }
  }
};

}  // namespace weft::detail::cpu_backend
