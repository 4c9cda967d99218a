// Joins the CPU's kernels to the session.
#pragma once

#include <type_traits>
#include <weft/detail/cpu/compile.hpp>
#include <weft/detail/cpu/straight_line_call.hpp>
#include <weft/detail/exec/compile.hpp>

namespace weft::detail::cpu_backend {

owned<exec::executor> make_host_executor(const exec::compiled_program&, const exec::executor_context&);
owned<exec::executor> make_straight_line_executor(const exec::compiled_program&, const exec::executor_context&);
owned<exec::packed_operands> make_operand_packer(const exec::compiled_program&);
owned<exec::tile_runner> make_tile_group_runner(const exec::compiled_program&, const exec::execution_order&,
                                                const exec::arena_layout&, int threads);
exec::arena_layout tile_program(const plan::program_tables&, const exec::tiling_request&, exec::execution_order&);
exec::arena_layout tile_loop_body(const plan::program_tables&, const exec::tiling_request&, exec::execution_order&);
owned<exec::loop_tiling> tile_loop(const exec::loop_signature&, const exec::size_class&,
                                   const constexpr_vector<bool>& comes_in_tiles);

// Templates, so that only the programs that need them compile them.
template <class = void>
WEFT_DETAIL_LOCAL inline constexpr exec::tiling_code program_tiling{&tile_program, &make_tile_group_runner};
template <class = void>
WEFT_DETAIL_LOCAL inline constexpr exec::tiling_code loop_body_tiling{&tile_loop_body, &make_tile_group_runner};

}  // namespace weft::detail::cpu_backend

namespace weft::detail::exec {

template <class Arch, bool Threaded, bool Specializes>
struct back_end<cpu_backend::target<Arch, Threaded, Specializes>> {
  using target = cpu_backend::target<Arch, Threaded, Specializes>;

  template <class Program> static constexpr bool specializes = Specializes && Program::summary.is_small;

  template <class Program, int Number> static constexpr bool is_shared_code(kernel::ir_constant<Program, Number>*) {
    if constexpr (specializes<Program>) {
      return cpu_backend::static_plan<Arch, Program>::value.is_shared_code[Number];
    } else {
      return true;
    }
  }

  // In nvcc's pass for the GPU, operations are device functions, and nothing of the host is kept.
  template <class IrConstant, hash_t Id>
  static constexpr kernel::compiled compile([[maybe_unused]] std::integral_constant<hash_t, Id> id) {
#ifdef __CUDA_ARCH__
    return {};
#else
    if constexpr (is_shared_code(static_cast<IrConstant*>(nullptr))) {
      return cpu_backend::compile<cpu_backend::target<Arch, Threaded, false>>(id);
    } else {
      return {};
    }
#endif
  }

  template <class Program> static constexpr compiled_program program(list_view<kernel::compiled> kernels) {
    compiled_program compiled{.tables = Program::tables(),
                              .kernels = kernels,
                              .make_executor = nullptr,
                              .available_threads = &target::available_threads,
                              .start_threads = &target::start_threads};
    if constexpr (is_straight_line<Program>()) {
      compiled.make_executor = &cpu_backend::make_straight_line_executor;
      compiled.straight_line = &cpu_backend::straight_line<Arch, Program>::run;
    } else {
      compiled.make_executor = &cpu_backend::make_host_executor;
      if constexpr (specializes<Program>) compiled.static_steps = cpu_backend::static_steps<Arch, Program>;
      if constexpr (Program::summary.may_tile) compiled.tiling = &cpu_backend::program_tiling<>;
      if constexpr (Program::summary.has_gemms) compiled.make_packer = &cpu_backend::make_operand_packer;
    }
    return compiled;
  }

  template <class Program> static constexpr bool is_straight_line() {
    if constexpr (specializes<Program>) {
      return cpu_backend::static_plan<Arch, Program>::value.is_straight_line;
    } else {
      return false;
    }
  }

  // Whether it is a straight line that becomes steady.
  template <class Program> static constexpr bool is_called_directly() {
    return is_straight_line<Program>() && Program::summary.draws == 0;
  }

  template <class Program, bool IsRepeat> static constexpr compiled_program loop_body(compiled_program compiled) {
    if constexpr (!Program::summary.is_small && (IsRepeat || (Threaded && Program::summary.has_gemms)))
      compiled.tiling = &cpu_backend::loop_body_tiling<>;
    return compiled;
  }

  static constexpr tileable_loop tileable(const loop_signature* loop) { return {loop, &cpu_backend::tile_loop}; }
};

// A back end that this compiler lacks gets the CPU's target, so that its one error has none after it.
template <class Backend> struct session_traits {
  static constexpr bool exists = std::is_same_v<Backend, cpu>;
  using native = cpu_backend::native;
};

}  // namespace weft::detail::exec

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/detail/cpu/back_end.ipp>
#endif
