// How one step can run in tiles. A tile is the same step with a shorter outermost loop and other origins, so no kernel
// knows of it.
#pragma once

#include <numeric>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::exec {

enum class tiling_kind : std::uint8_t {
  untiled,
  independent,  // each tile has results of its own
  reduction,    // its reductions go on from tile to tile
  split_k,      // a gemm in tiles along k, without its epilogue
  epilogue,     // the rest of such a gemm, which runs once
  loop,         // a `repeat`, which takes one tile through all its layers: see loop_tiling.hpp
};

inline constexpr index_t unlimited_tiles = index_t{1} << 30U;

struct step_tiling {
  tiling_kind kind = tiling_kind::untiled;
  plan::size units = plan::zero_size;  // the outermost axis divides into so many, and a tile has a whole number of them
  index_t max_tiles = unlimited_tiles;
  int scaled[4]{};  // which of the program's sizes shrink with the tile
  int scaled_count = 0;
  plan::size operand_travels[2]{};  // of a gemm's A and B: see step_tiler::travel
};

constexpr plan::size common_divisor(plan::size a, plan::size b) {
  plan::size result{std::gcd(a.factor, b.factor), 0};
  for (; a.symbols != 0; a.symbols >>= 8U) {
    const plan::size wider = result * plan::size{1, a.symbols & 255U};
    if (divides(wider, b)) result = wider;
  }
  return result;
}

class step_tiler {
 public:
  // `capacities` are those of a size class. With `workers`, there is one tile for each of so many threads, and no sum
  // may change its order.
  step_tiler(const plan::program_tables& program, const index_t* capacities, int workers = 0)
      : program_(program), capacities_(capacities), workers_(workers) {}

  [[nodiscard]] index_t min_tiles() const { return workers_ > 0 ? workers_ : 3; }
  [[nodiscard]] index_t capacity(plan::size s) const { return evaluate(s, capacities_); }
  [[nodiscard]] index_t bytes_of(int buffer) const {
    return capacity(program_.buffers[buffer].count) * size_of(program_.buffers[buffer].type);
  }

  [[nodiscard]] WEFT_DETAIL_COLD step_tiling along_outermost(const plan::step& s) const {
    if (s.batched_operands > 0) return along_routine_batch(s);
    if (!traits_of(s.kind).has_loops) return {};
    const int length = length_position(s, s.loops - 1);
    const bool in_row = s.loops == s.row_loops;
    // Winograd's patches would follow the tiles.
    if (workers_ > 0 && (program_.kernel_irs[s.ir].needs & plan::need::windows) != 0) return {};
    if (s.kind == plan::step_kind::gemm) return in_row ? step_tiling{} : along_batch_or_m(s, length);
    if (workers_ > 0 && traits_of(s.kind).accumulates) return {};
    if (in_row && s.kind != plan::step_kind::elements && s.kind != plan::step_kind::long_rows) return {};
    const bool one_group =
        s.kind == plan::step_kind::columns && program_.sizes_of(s).columns().groups == plan::unit_size;
    const bool reduces = one_group || (in_row && s.kind == plan::step_kind::long_rows);
    step_tiling tiling{reduces ? tiling_kind::reduction : tiling_kind::independent};
    scale(tiling, length);
    if (s.kind == plan::step_kind::columns)
      scale(tiling, one_group ? column_positions(s).terms : column_positions(s).groups);
    // The kernel may have no code for a tail.
    if (s.loops == 1 && tiling.units.factor % plan::widest_pack == 0) tiling.units.factor /= plan::widest_pack;
    return tiling;
  }

  [[nodiscard]] WEFT_DETAIL_COLD step_tiling along_k(const plan::step& s) const {
    if (s.kind != plan::step_kind::gemm) return {};
    const plan::gemm_shape<plan::size> gemm = program_.sizes_of(s).gemm();
    if (gemm.batch != plan::unit_size) return {};
    const plan::gemm_axes<plan::size> axes = program_.sizes_of(s).operand_axes();
    const step_tiling tiling{.kind = tiling_kind::split_k,
                             .max_tiles = capacity(gemm.k) / min_tile_length(gemm.m * gemm.n)};
    return with_operands(tiling, gemm_positions(s).k, axes.a_k, axes.b_k);
  }

  // Whether the access is the result of a reduction that is finished after the loops.
  [[nodiscard]] WEFT_DETAIL_COLD bool accumulates(const plan::step& s, int access) const {
    if (!traits_of(s.kind).accumulates) return false;
    const plan::kernel_ir& ir = program_.kernel_irs[s.ir];
    for (const plan::instruction& i : program_.instructions.part(ir.first, ir.count)) {
      if (traits_of(i.code).accumulates && i.access == access) return true;
    }
    return false;
  }

  // How far an access moves over all tiles. If that is its buffer's size, each tile has its own run of the buffer:
  // anything else would take the first or the last tile out of bounds.
  [[nodiscard]] WEFT_DETAIL_COLD plan::size travel(const plan::step& s, const step_tiling& tiling, int access) const {
    if (s.kind == plan::step_kind::routine) {
      if (access < s.strided_operands)
        return program_.sizes_of(s).routine().other * program_.sizes_of(s).operand_strides(access)[0];
      const plan::access& array = program_.accesses[s.first_access + access];
      const bool is_batched = access < s.batched_operands || array.direction == plan::direction::write;
      return is_batched ? program_.buffers[array.buffer].count : plan::zero_size;
    }
    if (access >= s.loop_accesses) {
      return tiling.operand_travels[access - s.loop_accesses];
    }
    if (accumulates(s, access)) {
      const plan::buffer& result = program_.buffers[program_.accesses[s.first_access + access].buffer];
      return tiling.kind == tiling_kind::reduction ? plan::zero_size : result.count;
    }
    return program_.sizes_of(s).length(s.loops - 1) * program_.sizes_of(s).stride(access, s.loops - 1);
  }

 private:
  // Each tile of a gemm goes over one whole matrix again, so it must have enough other work.
  [[nodiscard]] index_t min_tile_length(plan::size matrix) const {
    if (workers_ > 0 && capacity(matrix) <= index_t{1} << 18U) return 8;
    return capacity(matrix) <= 4096 ? 48 : 256;
  }

  void scale(step_tiling& tiling, int at) const {
    tiling.units = tiling.scaled_count == 0 ? program_.sizes[at] : common_divisor(tiling.units, program_.sizes[at]);
    tiling.scaled[tiling.scaled_count++] = at;
  }

  // The tiles move along the outermost mode of each operand's axis, if it has one.
  [[nodiscard]] step_tiling with_operands(step_tiling tiling, int length, const plan::operand_axis<plan::size>& a,
                                          const plan::operand_axis<plan::size>& b) const {
    if (a.modes == 0) return {};
    scale(tiling, length);
    const plan::operand_axis<plan::size> axes[] = {a, b};
    for (int operand = 0; operand < 2; ++operand) {
      const int mode = axes[operand].modes - 1;
      if (mode < 0) continue;
      scale(tiling, axes[operand].length_position(mode));
      tiling.operand_travels[operand] = axes[operand].length(mode) * axes[operand].stride(mode);
    }
    return tiling;
  }

  [[nodiscard]] step_tiling along_batch_or_m(const plan::step& s, int length) const {
    const plan::gemm_shape<plan::size> gemm = program_.sizes_of(s).gemm();
    const plan::gemm_axes<plan::size> axes = program_.sizes_of(s).operand_axes();
    step_tiling tiling{tiling_kind::independent};
    scale(tiling, length);
    if (gemm.batch != plan::unit_size)
      return with_operands(tiling, gemm_positions(s).batch, axes.a_batch, axes.b_batch);
    tiling.max_tiles = capacity(gemm.m) / min_tile_length(gemm.k * gemm.n);
    return with_operands(tiling, gemm_positions(s).m, axes.a_m, {});
  }

  [[nodiscard]] step_tiling along_routine_batch(const plan::step& s) const {
    step_tiling tiling{tiling_kind::independent};
    scale(tiling, routine_positions(s).items);
    scale(tiling, routine_positions(s).other);
    // An operand's buffer may count its batch by another run-time extent, which each run checks to be equal.
    for (int a = 0; a < s.accesses; ++a) {
      const plan::size whole = travel(s, tiling, a);
      if (whole != plan::zero_size && !divides(tiling.units, whole)) return {};
    }
    return tiling;
  }

  const plan::program_tables& program_;
  const index_t* capacities_;
  int workers_;
};

}  // namespace weft::detail::exec
