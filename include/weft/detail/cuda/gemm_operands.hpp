// The operands of a gemm, C[m, n] = A[m, k] B[k, n]. As in CuTe, an axis is one or more modes, each a length and a
// stride.
#pragma once

#include <weft/detail/cuda/loop_nest.hpp>

namespace weft::detail::cuda_backend {

struct axis_mode {
  fast_divisor length;
  index_t stride;
};

// `mn_axis` is A's m, or B's n.
enum matrix_axis : std::uint8_t { k_axis, mn_axis, batch_axis, axis_count };

struct batched_operand {
  const void* data;
  int firsts[axis_count], counts[axis_count];  // of each axis's modes
  axis_mode modes[max_rank + axis_count];      // innermost first

  [[nodiscard]] WEFT_DETAIL_DEVICE index_t offset(matrix_axis axis, index_t i) const {
    index_t sum = 0;
    const int last = firsts[axis] + counts[axis] - 1;
    for (int mode = firsts[axis]; mode < last; ++mode) sum += modes[mode].length.divmod(i) * modes[mode].stride;
    return counts[axis] == 0 ? 0 : sum + i * modes[last].stride;
  }

  [[nodiscard]] list_view<axis_mode> modes_of(matrix_axis axis) const {
    return {modes + firsts[axis], static_cast<std::size_t>(counts[axis])};
  }

  // Of the innermost mode.
  [[nodiscard]] WEFT_HOST_DEVICE index_t stride(matrix_axis axis) const {
    return counts[axis] == 0 ? 0 : modes[firsts[axis]].stride;
  }

  // Leaves out the modes whose length is 1 in this run.
  static batched_operand of(const plan::operand_axis<index_t>& k, const plan::operand_axis<index_t>& mn,
                            const plan::operand_axis<index_t>& batch) {
    batched_operand operand{};
    int used = 0;
    const auto add = [&](matrix_axis axis, const plan::operand_axis<index_t>& source) {
      operand.firsts[axis] = used;
      for (int mode = 0; mode < source.modes; ++mode) {
        if (source.length(mode) != 1)
          operand.modes[used++] = {.length = fast_divisor::of(source.length(mode)), .stride = source.stride(mode)};
      }
      operand.counts[axis] = used - operand.firsts[axis];
    };
    add(k_axis, k);
    add(mn_axis, mn);
    add(batch_axis, batch);
    return operand;
  }
};

struct gemm_problem : plan::gemm_shape<index_t> {
  explicit gemm_problem(const kernel::launch& launch) : plan::gemm_shape<index_t>(launch.gemm()) {}

  [[nodiscard]] WEFT_HOST_DEVICE index_t results() const { return batch * m * n; }
};

// Below this many multiply-adds, a launch of its own costs more than a library's faster code saves.
inline constexpr index_t min_library_work = index_t{1} << 24U;

inline bool suits_libraries(const gemm_problem& shape) {
  return shape.k > 0 && shape.results() >= divide_up(min_library_work, shape.k);
}

struct gemm_operands : gemm_problem {
  batched_operand a, b;

  // Without their data.
  explicit gemm_operands(const kernel::launch& launch) : gemm_problem(launch), a{}, b{} {
    const plan::gemm_axes<index_t> axes = launch.operand_axes();
    a = batched_operand::of(axes.a_k, axes.a_m, axes.a_batch);
    b = batched_operand::of(axes.b_k, axes.b_n, axes.b_batch);
  }

  // Types is a kernel::product_types. A and B are the two accesses after the epilogue's.
  template <class Types> static gemm_operands of(const kernel::launch& launch) {
    gemm_operands gemm(launch);
    if (gemm.k == 0 || gemm.results() == 0) return gemm;
    const int first = launch.step->loop_accesses;
    gemm.a.data = reinterpret_cast<const typename Types::left*>(launch.base(first)) + launch.origins[first];
    gemm.b.data = reinterpret_cast<const typename Types::right*>(launch.base(first + 1)) + launch.origins[first + 1];
    return gemm;
  }
};

// A C that was computed before the epilogue's launch: by a library, or in several splits of k that are still to be
// added.
struct stored_result {
  void* data = nullptr;
  index_t row_stride = 0, column_stride = 1, batch_stride = 0;
  index_t splits = 1, split_stride = 0;
  bool is_rounded = false;  // to the type of the operands, which are half floats
};

}  // namespace weft::detail::cuda_backend
