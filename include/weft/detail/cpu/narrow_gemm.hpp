// A gemm whose operands are half floats. With many rows they are widened a block at a time, on their way into the
// buffers that the microkernel reads, so the driver is that of float.
#pragma once

#include <type_traits>
#include <utility>
#include <weft/detail/cpu/drivers.hpp>
#include <weft/detail/cpu/narrow_thin_gemm.hpp>

namespace weft::detail::cpu_backend {

template <class Half, class Arch> class operand_widener {
  using packer = panel_packer<float, Arch>;
  static constexpr index_t nr = packer::nr, halves_in_line = 32, rows_ahead = 12;
  static constexpr index_t narrow_panel = gemm_layout<float, Arch>::narrow_panel;

 public:
  // See operand_wideners.
  static void widen_a(const kernel::launch& launch, index_t batch, interval k, interval rows, void* to, index_t ld) {
    const plan::gemm_axes<index_t> axes = launch.operand_axes();
    const matrix_operand<Half> a{
        .data = gemm_matrix<Half>(launch, 0, {axes.a_batch}, batch), .k = {axes.a_k}, .mn = {axes.a_m}};
    widen(static_cast<float*>(to), ld, a, k, rows);
  }

  static void pack_b(const kernel::launch& launch, index_t batch, interval k, interval columns, void* to) {
    const plan::gemm_axes<index_t> axes = launch.operand_axes();
    const matrix_operand<Half> b{
        .data = gemm_matrix<Half>(launch, 1, {axes.b_batch}, batch), .k = {axes.b_k}, .mn = {axes.b_n}};
    auto* panel = static_cast<float*>(to);
    if (launch.packed != nullptr)
      return widen_panels(panel, reinterpret_cast<const Half*>(launch.packed), launch.gemm().k, k, columns);
    if (b.mn.is_contiguous()) return pack_rows(panel, b, k, columns);
    for (index_t column = columns.first; column < columns.end; column += nr, panel += nr * (k.end - k.first))
      pack_in_pieces(panel, b, k, {column, min(column + nr, columns.end)});
  }

  // All of B, which stays narrow.
  static kernel::panel_layout pack(const kernel::launch& launch, std::byte* memory) {
    const plan::gemm_axes<index_t> axes = launch.operand_axes();
    const matrix_operand<Half> b{
        .data = gemm_matrix<Half>(launch, 1, {axes.b_batch}, 0), .k = {axes.b_k}, .mn = {axes.b_n}};
    const index_t k = launch.gemm().k, n = launch.gemm().n;
    auto* to = reinterpret_cast<Half*>(memory);
    for (index_t first = 0; first < n; first += narrow_panel) {
      const index_t count = min(narrow_panel, n - first);
      index_t offsets[narrow_panel];
      b.mn.list_offsets(offsets, {first, first + count});
      for (index_t line = 0; line < k; ++line) {
        const Half* const row = b.data + b.k.offset(line);
        for (index_t i = 0; i < narrow_panel; ++i) *to++ = i < count ? row[offsets[i]] : Half::from_bits(0);
      }
    }
    return {.k = k,
            .n = n,
            .kc = k,
            .panel = narrow_panel,
            .ragged_unit = narrow_panel,
            .columns = round_up(n, narrow_panel)};
  }

 private:
  static void widen_panels(float* to, const Half* packed, index_t all_k, interval k, interval columns) {
    for (index_t column = columns.first; column < columns.end; column += nr) {
      const index_t ld = packer::panel_ld(columns.end - column);
      const Half* from = packed + (column / narrow_panel * all_k + k.first) * narrow_panel + column % narrow_panel;
      for (index_t line = k.first; line < k.end; ++line, from += narrow_panel, to += ld) {
        prefetch(from, 1024);
        ld == nr ? widen_run<Arch>(to, from, 1, nr) : widen_run<Arch>(to, from, 1, ld);
      }
    }
  }

  // Row by row, which is the order that memory is fastest in.
  static void pack_rows(float* to, const matrix_operand<Half>& b, interval k, interval columns) {
    const index_t kc = k.end - k.first, count = columns.end - columns.first;
    const index_t whole = count / nr * nr, ld = packer::panel_ld(count - whole);
    index_t offsets[packer::max_kc];
    b.k.list_offsets(offsets, k);
    for (index_t line = 0; line < kc; ++line) {
      const Half* const row = b.data + (offsets[line] + columns.first);
      const Half* const later = b.data + (offsets[min(line + rows_ahead, kc - 1)] + columns.first);
      for (index_t i = 0; i < count; i += halves_in_line) __builtin_prefetch(later + i);
      for (index_t i = 0; i < whole; i += nr) widen_run<Arch>(to + i * kc + line * nr, row + i, 1, nr);
      float* const last = to + whole * kc + line * ld;
      widen_run<Arch>(last, row + whole, 1, count - whole);
      for (index_t i = count - whole; i < ld; ++i) last[i] = 0;
    }
  }

  // One panel, through a piece that stays in the L1 cache.
  WEFT_DETAIL_LOCAL static void pack_in_pieces(float* panel, const matrix_operand<Half>& b, interval k,
                                               interval columns) {
    constexpr index_t side = max<index_t>(nr, halves_in_line);
    alignas(64) float piece[side * side];
    static constexpr index_t modes[] = {side, 1, side, side};
    const strided_axis inner{{.table = modes, .first = 0, .modes = 1}}, outer{{.table = modes, .first = 2, .modes = 1}};
    const bool along_k = b.k.inner_stride() == 1;
    const matrix_operand<float> wide{.data = piece, .k = along_k ? inner : outer, .mn = along_k ? outer : inner};
    const index_t count = columns.end - columns.first;
    for (index_t first = k.first; first < k.end; first += side) {
      const index_t length = min(side, k.end - first);
      widen(piece, side, b, {first, first + length}, columns);
      packer::pack_b(panel + (first - k.first) * packer::panel_ld(count), wide, {0, length}, {0, count});
    }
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
      for (index_t i = 0; i < ld; i += halves_in_line)  // the next piece
        prefetch(from.data, (offsets[line] + runs[0].offset + ld + i) * index_t{sizeof(Half)});
      for (const k_run* run = runs; run != end_of_runs; next += run++->length)
        widen_run<Arch>(next, from.data + (offsets[line] + run->offset), inner.inner_stride(), run->length);
    }
  }
};

// Left is Half or float.
template <class Left, class Half, class Arch> class narrow_gemm_driver {
  using wide = gemm_driver<float, Arch>;
  using widener = operand_widener<Half, Arch>;

 public:
  static void run(const void* code, const kernel::launch& launch) { run_with<wide>(code, widening(launch)); }
  static constexpr kernel::workspace need(const void* code, const kernel::launch& launch) {
    return wide::need(code, widening(launch));
  }
  static kernel::panel_layout pack(const kernel::launch& launch, std::byte* to) { return widener::pack(launch, to); }

 private:
  WEFT_DETAIL_LOCAL static constexpr operand_wideners wideners{
      .widen_a = std::is_same_v<Left, Half> ? &widener::widen_a : nullptr,
      .pack_b = &widener::pack_b,
      .multiply_few_rows = &narrow_thin_gemm<Left, Half, Arch>::multiply,
      .has_narrow_a = std::is_same_v<Left, Half>};

  static constexpr kernel::launch widening(kernel::launch launch) {
    launch.wideners = &wideners;
    return launch;
  }
};

}  // namespace weft::detail::cpu_backend
