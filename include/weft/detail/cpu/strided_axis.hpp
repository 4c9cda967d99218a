// Where the elements of a gemm's operand lie. As in CuTe, an axis is one or more modes, each a length and a stride.
#pragma once

#include <weft/detail/cpu/interval.hpp>
#include <weft/detail/cpu/microkernel.hpp>
#include <weft/detail/plan/step_sizes.hpp>

namespace weft::detail::cpu_backend {

// Mode 0 is the innermost.
struct strided_axis : plan::operand_axis<index_t> {
  [[nodiscard]] bool is_linear() const { return modes <= 1; }
  [[nodiscard]] constexpr index_t inner_stride() const { return modes == 0 ? 1 : stride(0); }
  [[nodiscard]] bool is_contiguous() const { return is_linear() && inner_stride() == 1; }

  // Whether `count` neighbours cross at most one end of the innermost mode.
  [[nodiscard]] bool has_runs_of(index_t count) const { return is_linear() || length(0) >= count; }

  [[nodiscard]] strided_axis innermost() const { return {{.table = table, .first = first, .modes = 1}}; }
  [[nodiscard]] constexpr strided_axis modes_from(int mode) const {
    return {{.table = table, .first = length_position(mode), .modes = modes - mode}};
  }

  [[nodiscard]] index_t offset(index_t i) const {
    return is_linear() ? (modes == 0 ? 0 : i * stride(0)) : nested_offset(i);
  }

  // Returns the end of the list.
  WEFT_DETAIL_NOINLINE k_run* list_runs(k_run* runs, interval range) const {
    for (index_t i = range.first; i < range.end; i += runs++->length) {
      *runs = {.offset = offset(i),
               .length = is_linear() ? range.end - i : min(range.end - i, length(0) - i % length(0))};
    }
    return runs;
  }

  WEFT_DETAIL_NOINLINE void list_offsets(index_t* offsets, interval range) const {
    for (index_t i = range.first; i < range.end;) {
      const index_t end = is_linear() ? range.end : min(range.end, i + length(0) - i % length(0));
      const index_t step = inner_stride();
      for (index_t at = offset(i); i < end; ++i, at += step) *offsets++ = at;
    }
  }

 private:
  [[nodiscard]] WEFT_DETAIL_NOINLINE index_t nested_offset(index_t i) const {
    index_t sum = 0;
    for (int mode = 0; mode < modes - 1; ++mode) {
      sum += i % length(mode) * stride(mode);
      i /= length(mode);
    }
    return sum + i * stride(modes - 1);
  }
};

// One matrix of A or B. `mn` is A's m, or B's n.
template <class T> struct matrix_operand {
  const T* data;
  strided_axis k, mn;
};

}  // namespace weft::detail::cpu_backend
