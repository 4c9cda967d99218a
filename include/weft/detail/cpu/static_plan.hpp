// A small program's plan with its sizes as numbers, and which of its steps get code of their own.
#pragma once

#include <weft/detail/cpu/gemm_layout.hpp>
#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::cpu_backend {

// The most that one step keeps on the stack: a gemm's sums, or the rows that a later pass recalls.
inline constexpr index_t max_static_scratch = 32 * index_t{1024};

// A larger B is worth packing once, where it outlasts a run.
inline constexpr index_t max_transposed_bytes = 8 * index_t{1024};

constexpr int kept_rows_of(const plan::program_tables& program, const plan::step& s) {
  const plan::kernel_ir& ir = program.kernel_irs[s.ir];
  int rows = 0;
  for (const plan::instruction& i : program.instructions.part(ir.first, ir.count))
    rows += i.code == plan::opcode::keep ? 1 : 0;
  return rows;
}

// Whether static_gemm suits the operands, and sums in the order of gemm_driver.
template <class Arch> constexpr bool is_static_gemm(const plan::program_tables& program, const plan::step& s) {
  const auto type_of = [&](int operand) {
    return program.buffers[program.accesses[s.first_access + s.loop_accesses + operand].buffer].type;
  };
  const dtype type = type_of(0);
  if (type != type_of(1) || (type != dtype::float32 && type != dtype::float64)) return false;
  if ((program.kernel_irs[s.ir].needs & plan::need::windows) != 0) return false;
  const plan::gemm_shape<plan::size> gemm = program.sizes_of(s).gemm();
  const plan::gemm_axes<plan::size> axes = program.sizes_of(s).operand_axes();
  const index_t max_k = type == dtype::float32 ? gemm_layout<float, Arch>::max_kc : gemm_layout<double, Arch>::max_kc;
  const index_t sums = gemm.batch.factor * gemm.m.factor * kernel::leading_dimension(gemm.n.factor);
  if (gemm.k.factor == 0 || gemm.k.factor > max_k || sums * size_of(type) > max_static_scratch) return false;
  const auto is_contiguous = [](const plan::operand_axis<plan::size>& axis) {
    return axis.modes == 0 || (axis.modes == 1 && axis.stride(0) == plan::unit_size);
  };
  const index_t b_bytes = gemm.k.factor * kernel::leading_dimension(gemm.n.factor) * size_of(type);
  return is_contiguous(axes.b_n) || (is_contiguous(axes.b_k) && b_bytes <= max_transposed_bytes);
}

template <class Arch> constexpr bool is_static_step(const plan::program_tables& program, const plan::step& s) {
  if (plan::range_of(s, program.sizes.data()) == 0) return false;
  if (s.kind == plan::step_kind::gemm) return is_static_gemm<Arch>(program, s);
  if (!traits_of(s.kind).has_loops || s.kind == plan::step_kind::long_rows) return false;
  const bool has_blocks = (program.kernel_irs[s.ir].needs & (plan::need::staging | plan::need::short_rows)) != 0;
  if (has_blocks && plan::range_of(s, program.sizes.data()) >= plan::min_staged_elements) return false;
  const index_t row_length = plan::span_of(s, program.sizes.data(), 0, s.row_loops);
  if (s.kind == plan::step_kind::columns && program.sizes_of(s).columns().terms.factor > block_rows(row_length))
    return false;
  return kept_rows_of(program, s) * kept_row_bytes(row_length) <= max_static_scratch;
}

// Program is small. See plan/small_program.hpp.
template <class Arch, class Program> struct static_plan {
  static constexpr plan::program_tables tables = Program::tables();

  struct numbers {
    index_t sizes[Program::summary.sizes + 1]{};
    index_t origins[Program::summary.accesses + 1]{};
    bool is_static[Program::summary.steps + 1]{};            // for each step
    bool is_shared_code[Program::summary.kernel_irs + 1]{};  // for each kernel IR: whether some step of it is not
    // All steps are static and always run, and a failed check has nothing to undo.
    bool is_straight_line = tables.undos.empty();

    constexpr numbers() {
      for (int i = 0; i < Program::summary.sizes; ++i) sizes[i] = tables.sizes[i].factor;
      for (int a = 0; a < Program::summary.accesses; ++a) {
        const plan::access& access = tables.accesses[a];
        for (int term = 0; term < access.offsets; ++term) origins[a] += sizes[access.first_offset + term];
      }
      for (int number = 0; number < Program::summary.steps; ++number) {
        const plan::step& s = tables.steps[number];
        is_static[number] = is_static_step<Arch>(tables, s);
        if (!is_static[number]) is_shared_code[s.ir] = true;
        if (!is_static[number] || s.guard != always) is_straight_line = false;
      }
    }
  };

  WEFT_DETAIL_LOCAL static constexpr numbers value{};
};

}  // namespace weft::detail::cpu_backend
