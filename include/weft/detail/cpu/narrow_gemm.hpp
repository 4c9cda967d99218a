// A gemm whose operands are half floats. They are widened a block at a time, on their way into the buffers that the
// microkernel reads, so the driver is that of float.
#pragma once

#include <type_traits>
#include <utility>
#include <weft/detail/cpu/drivers.hpp>
#include <weft/detail/cpu/load_store.hpp>

namespace weft::detail::cpu_backend {

template <class Half, class Arch> class operand_widener {
  using packer = panel_packer<float, Arch>;
  static constexpr index_t lanes = lanes_of<Arch>;

 public:
  // See operand_wideners.
  static void widen_a(const kernel::launch& launch, index_t batch, interval k, interval rows, void* to, index_t ld) {
    const plan::gemm_axes<index_t> axes = launch.operand_axes();
    const matrix_operand<Half> a{.data = matrix(launch, 0, {axes.a_batch}, batch), .k = {axes.a_k}, .mn = {axes.a_m}};
    widen(static_cast<float*>(to), ld, a, k, rows);
  }

  static void pack_b(const kernel::launch& launch, index_t batch, interval k, interval columns, void* to) {
    constexpr index_t side = max<index_t>(packer::nr, 32);  // of a piece, which stays in the L1 cache
    const plan::gemm_axes<index_t> axes = launch.operand_axes();
    const matrix_operand<Half> b{.data = matrix(launch, 1, {axes.b_batch}, batch), .k = {axes.b_k}, .mn = {axes.b_n}};
    alignas(64) float piece[side * side];
    static constexpr index_t modes[] = {side, 1, side, side};
    const strided_axis inner{{.table = modes, .first = 0, .modes = 1}}, outer{{.table = modes, .first = 2, .modes = 1}};
    const bool along_k = b.k.inner_stride() == 1;
    const matrix_operand<float> wide{.data = piece, .k = along_k ? inner : outer, .mn = along_k ? outer : inner};
    for (index_t first = k.first; first < k.end; first += side) {
      const index_t length = min(side, k.end - first);
      auto* panel = static_cast<float*>(to);
      for (index_t column = columns.first; column < columns.end; column += packer::nr) {
        const index_t count = min(packer::nr, columns.end - column), ld = packer::panel_ld(count);
        widen(piece, side, b, {first, first + length}, {column, column + count});
        packer::pack_b(panel + (first - k.first) * ld, wide, {0, length}, {0, count});
        panel += ld * (k.end - k.first);
      }
    }
  }

 private:
  static const Half* matrix(const kernel::launch& launch, int operand, strided_axis batches, index_t batch) {
    const int access = launch.step->loop_accesses + operand;
    return reinterpret_cast<const Half*>(launch.base(access)) + (launch.origins[access] + batches.offset(batch));
  }

  // Into lines that are `ld` apart. They run along k if the operand's do, and otherwise along m or n.
  static void widen(float* to, index_t ld, const matrix_operand<Half>& from, interval k, interval mn) {
    const bool along_k = from.k.inner_stride() == 1;
    const strided_axis &inner = along_k ? from.k : from.mn, &outer = along_k ? from.mn : from.k;
    const interval part = along_k ? k : mn, lines = along_k ? mn : k;
    k_run runs[packer::max_kc];
    index_t offsets[packer::max_kc];
    const k_run* const end_of_runs = inner.list_runs(runs, part);
    outer.list_offsets(offsets, lines);
    for (index_t line = 0; line < lines.end - lines.first; ++line) {
      float* next = to + line * ld;
      for (const k_run* run = runs; run != end_of_runs; next += run++->length)
        widen_run(next, from.data + (offsets[line] + run->offset), inner.inner_stride(), run->length);
    }
  }

  WEFT_DETAIL_INLINE static void widen_run(float* to, const Half* from, index_t stride, index_t length) {
    index_t i = 0;
    for (; stride == 1 && i + lanes <= length; i += lanes)
      store<true>(to + i, to_float(load<Arch, true>(from + i, lanes)), lanes);
    for (; i < length; ++i) to[i] = from[i * stride];
  }
};

// Left is Half or float.
template <class Left, class Half, class Arch> class narrow_gemm_driver {
  using wide = gemm_driver<float, Arch>;
  using widener = operand_widener<Half, Arch>;

 public:
  static void run(const void* code, const kernel::launch& launch) { run_with<wide>(code, widening(launch)); }
  static kernel::workspace need(const void* code, const kernel::launch& launch) {
    return need_of<wide>(code, widening(launch));
  }
  static void pack(const kernel::launch& launch, std::byte* to) { pack_with<wide>(widening(launch), to); }

 private:
  static kernel::launch widening(kernel::launch launch) {
    static constexpr operand_wideners wideners{.widen_a = std::is_same_v<Left, Half> ? &widener::widen_a : nullptr,
                                               .pack_b = &widener::pack_b};
    launch.wideners = &wideners;
    return launch;
  }
};

}  // namespace weft::detail::cpu_backend
