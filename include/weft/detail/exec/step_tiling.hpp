// How a step can run in slices. A slice is the same step with a shorter outermost loop and other origins, so no kernel
// knows of it.
#pragma once

#include <weft/detail/plan/program.hpp>

namespace weft::detail::plan {

enum class tiling_kind : std::uint8_t {
  whole,     // it cannot, or need not
  apart,     // each slice has results of its own
  summed,    // its reductions go on from slice to slice
  depth,     // a product along its depth, without its epilogue
  epilogue,  // the rest of such a product, once
};

struct step_tiling {
  tiling_kind kind = tiling_kind::whole;
  size units = zero_size;  // a slice has a whole number of these
  index_t most_slices = index_t{1} << 30U;
  int scaled[4]{};  // the sizes that shrink
  int scaled_count = 0;
  int operand_modes[2]{none, none};  // a product: where the length and the stride are that move each operand
};

constexpr size common_divisor(size a, size b) {
  size result{a.factor, 0};
  for (index_t other = b.factor; other != 0;) {
    const index_t rest = result.factor % other;
    result.factor = other;
    other = rest;
  }
  for (; a.symbols != 0; a.symbols >>= 8U) {
    const size wider = result * size{1, a.symbols & 255U};
    if (divides(wider, b)) result = wider;
  }
  return result;
}

// The places of a product's sizes. Its axes are: left depth, rows and batches; right columns, depth and batches.
struct gemm_sizes {
  static constexpr int left_depth = 0, left_rows = 1, left_batches = 2, right_columns = 3, right_depth = 4,
                       right_batches = 5;
  int batches, rows, depth, columns;
  int axes[7]{};  // where each begins, with its number of modes

  constexpr gemm_sizes(const program_tables& program, const step& s)
      : batches(s.first_geometry), rows(batches + 1), depth(batches + 2), columns(batches + 3) {
    axes[0] = batches + 4;
    for (int a = 0; a < 6; ++a) axes[a + 1] = axes[a] + 1 + 2 * static_cast<int>(program.sizes[axes[a]].factor);
  }

  [[nodiscard]] constexpr int outermost_mode(int axis) const {
    return axes[axis + 1] == axes[axis] + 1 ? none : axes[axis + 1] - 2;
  }
};

class step_tiler {
 public:
  // With `sharers`, the slices are one for each of so many threads, and no sum may change its order.
  step_tiler(const program_tables& program, const index_t* bounds, int sharers = 0)
      : program_(program), bounds_(bounds), sharers_(sharers) {}

  [[nodiscard]] index_t fewest_slices() const { return sharers_ > 0 ? sharers_ : 3; }

  [[nodiscard]] index_t bound(size s) const { return evaluate(s, bounds_); }

  [[nodiscard]] WEFT_DETAIL_COLD step_tiling outermost(const step& s) const {
    if (s.kind > step_kind::gemm) return {};
    const int length = s.first_size + s.loops - 1;
    const bool in_row = s.loops == s.row_loops;
    // Winograd's patches would follow the slices.
    if (sharers_ > 0 && (program_.kernel_irs[s.ir].needs & need::windows) != 0) return {};
    if (s.kind == step_kind::gemm) return in_row ? step_tiling{} : of_product(s, length);
    if (sharers_ > 0 && (s.kind == step_kind::columns || s.kind == step_kind::long_rows)) return {};
    if (in_row && s.kind != step_kind::elements && s.kind != step_kind::long_rows) return {};
    const bool one_group = s.kind == step_kind::columns && program_.sizes[s.first_geometry] == unit_size;
    step_tiling cut{one_group || (in_row && s.kind == step_kind::long_rows) ? tiling_kind::summed : tiling_kind::apart};
    scale(cut, length);
    if (s.kind == step_kind::columns) scale(cut, s.first_geometry + (one_group ? 1 : 0));
    if (s.loops == 1 && cut.units.factor % widest_pack == 0)
      cut.units.factor /= widest_pack;  // it may have no code for a tail
    return cut;
  }

  [[nodiscard]] WEFT_DETAIL_COLD step_tiling along_depth(const step& s) const {
    if (s.kind != step_kind::gemm) return {};
    const gemm_sizes at(program_, s);
    if (program_.sizes[at.batches] != unit_size) return {};
    step_tiling cut{tiling_kind::depth};
    cut.most_slices =
        bound(program_.sizes[at.depth]) / least_length(program_.sizes[at.rows] * program_.sizes[at.columns]);
    return with_operands(cut, at.depth, at.outermost_mode(at.left_depth), at.outermost_mode(at.right_depth));
  }

  // Whether the access is the result of a reduction that is finished after the loops.
  [[nodiscard]] WEFT_DETAIL_COLD bool accumulates(const step& s, int access) const {
    if (s.kind != step_kind::columns && s.kind != step_kind::long_rows) return false;
    const kernel_ir& own = program_.kernel_irs[s.ir];
    for (const instruction& i : program_.instructions.part(own.first, own.count)) {
      if ((i.code == opcode::partial || i.code == opcode::accumulate) && i.slot == access) return true;
    }
    return false;
  }

  // How far an access moves over all slices. If that is its buffer's size, each slice has its own run of the buffer:
  // anything else would take the first or the last slice out of bounds.
  [[nodiscard]] WEFT_DETAIL_COLD size travel(const step& s, const step_tiling& cut, int access) const {
    if (access >= s.loop_accesses) {
      const int mode = cut.operand_modes[access - s.loop_accesses];
      return mode == none ? zero_size : program_.sizes[mode] * program_.sizes[mode + 1];
    }
    if (accumulates(s, access)) {
      return cut.kind == tiling_kind::summed
                 ? zero_size
                 : program_.buffers[program_.accesses[s.first_access + access].buffer].count;
    }
    const int length = s.first_size + s.loops - 1;
    return program_.sizes[length] * program_.sizes[length + (access + 1) * s.loops];
  }

 private:
  // Each slice of a product goes over one whole matrix again, so it must have enough other work.
  [[nodiscard]] index_t least_length(size matrix) const {
    if (sharers_ > 0 && bound(matrix) <= index_t{1} << 18U) return 8;
    return bound(matrix) <= 4096 ? 48 : 256;
  }

  void scale(step_tiling& cut, int at) const {
    cut.units = cut.scaled_count == 0 ? program_.sizes[at] : common_divisor(cut.units, program_.sizes[at]);
    cut.scaled[cut.scaled_count++] = at;
  }

  [[nodiscard]] step_tiling with_operands(step_tiling cut, int length, int left, int right) const {
    if (left == none) return {};
    cut.operand_modes[0] = left;
    cut.operand_modes[1] = right;
    for (const int at : {length, left, right}) {
      if (at != none) scale(cut, at);
    }
    return cut;
  }

  [[nodiscard]] step_tiling of_product(const step& s, int length) const {
    const gemm_sizes at(program_, s);
    step_tiling cut{tiling_kind::apart};
    scale(cut, length);
    if (program_.sizes[at.batches] != unit_size)
      return with_operands(cut, at.batches, at.outermost_mode(at.left_batches), at.outermost_mode(at.right_batches));
    cut.most_slices =
        bound(program_.sizes[at.rows]) / least_length(program_.sizes[at.depth] * program_.sizes[at.columns]);
    return with_operands(cut, at.rows, at.outermost_mode(at.left_rows), none);
  }

  const program_tables& program_;
  const index_t* bounds_;
  int sharers_;
};

}  // namespace weft::detail::plan
