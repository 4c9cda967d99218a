// A gemm's operands and cache blocking, in the terms of BLIS: C[m, n] = A[m, k] B[k, n], in blocks of kc by nc of B.
// Each element is summed in an order that depends on the sizes alone, so threads cannot change it.
#pragma once

#include <weft/detail/cpu/dot_product.hpp>
#include <weft/detail/cpu/gemm_packing.hpp>
#include <weft/detail/cpu/kernel_interface.hpp>

namespace weft::detail::cpu_backend {

// A block of one C, and the part of k that is summed into it.
template <class T> struct gemm_task {
  index_t batch;
  interval rows, columns, k;
  T* c;  // at the first row and column. If null, the sums go through scratch memory to the epilogue.
  index_t ldc;
  bool accumulate;
  bool is_padded = true;  // c's rows are, to whole registers
};

// Read blocks of the operands that are half floats, which nothing else may touch. See narrow_gemm.hpp.
struct operand_wideners {
  // Null if A is not narrow. Gives rows that are `ld` apart if A's inner stride along k is 1, and else such columns.
  void (*widen_a)(const kernel::launch&, index_t batch, interval k, interval rows, void* to, index_t ld);
  // Gives what panel_packer::pack_b would.
  void (*pack_b)(const kernel::launch&, index_t batch, interval k, interval columns, void* to);
  // Does a whole task, if gemm_layout::has_few_narrow_rows.
  void (*multiply_few_rows)(const loop_code&, const kernel::launch&, const std::uint64_t* uniforms,
                            const gemm_task<float>&);
  bool has_narrow_a;  // with a sanitizer, GCC cannot compare a function with null at compile time
};

template <class T, class Arch> struct gemm_layout {
  using packer = panel_packer<T, Arch>;
  using micro = microkernel<T, Arch>;
  static constexpr index_t lanes = micro::lanes, nr = packer::nr, max_kc = packer::max_kc;
  static constexpr index_t max_nc = 256;
  static constexpr index_t strip = 48;          // rows that are packed, and go through the epilogue, together
  static constexpr index_t max_mc = 8 * strip;  // rows of C that wait in scratch memory for further blocks of k
  // Split-k: a small C with a long k is summed in several parts, for the sake of threads. Each thread then also reads
  // the same rows of a layer's weights that it updates, and they need not travel between caches.
  // Splitting changes the order of a sum, so it cannot follow this machine's cache or threads. A part's C must fit a
  // small L2 cache, beside a block of B that takes half and a strip of A. There are parts for up to 16 threads.
  static constexpr index_t max_split_elements = kernel::cache_sizes().level_2 / 2 / index_t{sizeof(T)} - strip * max_kc;
  static constexpr index_t min_split_k = 1024, max_k_splits = 16;
  // Half floats are packed as they are, in panels that run through all of k. A row of one fills a cache line.
  static constexpr index_t narrow_panel = max<index_t>(nr, 32), max_narrow_rows = 6;

  // Of a packed block of B: half of the L2 cache, and at least two panels.
  [[nodiscard]] constexpr index_t block_elements() const {
    return min(max(level_2_bytes / 2 / index_t{sizeof(T)}, 2 * max_kc * nr), 2 * max_kc * max_nc);
  }

  index_t batch, m, k, n;
  index_t ldc;  // of a whole C in scratch memory, and of a whole packed B
  index_t k_splits = 1;
  index_t kc = 0;
  index_t level_2_bytes;
  matrix_operand<T> a{}, b{};
  strided_axis a_batch{}, b_batch{};
  bool widens_a;
  bool is_dot_products;

  constexpr explicit gemm_layout(const kernel::launch& launch)
      : batch(launch.gemm().batch),
        m(launch.gemm().m),
        k(launch.gemm().k),
        n(launch.gemm().n),
        ldc(kernel::leading_dimension(n)),
        level_2_bytes(launch.caches.level_2),
        widens_a(launch.wideners != nullptr && launch.wideners->has_narrow_a),
        is_dot_products(launch.wideners == nullptr && sums_in_lanes(n, launch.operand_axes())) {
    const plan::gemm_axes<index_t> axes = launch.operand_axes();
    a.k = {axes.a_k}, a.mn = {axes.a_m}, a_batch = {axes.a_batch};
    b.k = {axes.b_k}, b.mn = {axes.b_n}, b_batch = {axes.b_batch};
    kc = k <= max_kc ? max<index_t>(k, 1) : divide_up(k, 2 * divide_up(k, 2 * max_kc));
    const plan::gemm_shape<index_t> whole = launch.whole_gemm();
    if (whole.batch == 1 && whole.m * ldc <= max_split_elements && n <= max_nc && k >= 3 * whole.m)
      k_splits = k_splits_for(k);
  }

  static constexpr index_t k_splits_for(index_t k_length) {
    index_t splits = k_length > max_kc ? 2 : 1;
    while (splits < max_k_splits && k_length >= 2 * splits * min_split_k) splits *= 2;
    return splits;
  }

  // See narrow_thin_gemm.hpp.
  [[nodiscard]] bool has_few_narrow_rows(const kernel::launch& launch) const {
    return launch.wideners != nullptr && k > 0 && m <= max_narrow_rows &&
           (launch.packed != nullptr || (b.mn.is_contiguous() ? b.k.is_linear() : b.k.is_contiguous()));
  }

  // A and B are the two accesses after the epilogue's.
  void find_operands(const kernel::launch& launch) {
    const int first = launch.step->loop_accesses;
    if (k == 0) return;
    a.data = reinterpret_cast<const T*>(launch.base(first)) + launch.origins[first];
    b.data = reinterpret_cast<const T*>(launch.base(first + 1)) + launch.origins[first + 1];
    if (launch.widened_operands == nullptr) return;
    if (launch.widened_operands[0] != nullptr) a.data = static_cast<const T*>(launch.widened_operands[0]);
    b.data = static_cast<const T*>(launch.widened_operands[1]);
  }

  // `from` is the matrix of B in that batch.
  static void pack_b(const kernel::launch& launch, index_t batch_index, T* to, const matrix_operand<T>& from,
                     interval k_range, interval n_range) {
    if (launch.wideners != nullptr) return launch.wideners->pack_b(launch, batch_index, k_range, n_range, to);
    packer::pack_b(to, from, k_range, n_range);
  }

  // The elements of a thread's scratch memory, none of which shrinks when a size grows.
  [[nodiscard]] constexpr index_t packed_b_elements() const {
    return min(block_elements(), min(k, max_kc) * round_up(n, nr));
  }
  [[nodiscard]] constexpr index_t packed_a_elements() const {
    return a.k.inner_stride() == 1 && !widens_a ? 0 : strip * round_up<index_t>(min(k, max_kc), 16);
  }
  [[nodiscard]] constexpr index_t c_elements() const { return min(m, k > max_kc ? max_mc : strip) * min(ldc, max_nc); }
  [[nodiscard]] constexpr index_t split_k_elements() const {
    return k_splits_for(k) == 1 ? 0 : k_splits_for(k) * min(m * ldc, max_split_elements);
  }
};

}  // namespace weft::detail::cpu_backend
