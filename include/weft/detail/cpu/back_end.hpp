// Joins the CPU's kernels to the session.
#pragma once

#include <weft/detail/cpu/compile.hpp>
#include <weft/detail/exec/compile.hpp>

namespace weft::detail {

owned<executor> make_host_executor(const compiled_program&, session_state&, scratch_memory&, int threads);
owned<packed_operands> make_operand_packer(const compiled_program&);
owned<tile_runner> make_tile_group_runner(const compiled_program&, const plan::execution_order&,
                                          const plan::arena_layout&, int threads);
plan::arena_layout slice_program(const plan::program_tables&, index_t slice_bytes, int threads, plan::execution_order&);
plan::arena_layout slice_loop_body(const plan::program_tables&, index_t slice_bytes, int threads,
                                   plan::execution_order&);

// Templates, so that only the programs that need them compile them.
template <class = void> inline constexpr slicing_code slicing{&slice_program, &make_tile_group_runner};
template <class = void> inline constexpr slicing_code loop_slicing{&slice_loop_body, &make_tile_group_runner};

template <class Arch, bool Threaded> struct back_end<cpu_backend::target<Arch, Threaded>> {
  using target = cpu_backend::target<Arch, Threaded>;

  // In nvcc's pass for the GPU, operations are device functions, and nothing of the host is kept.
  template <class, hash_t Id>
  static constexpr kernel::compiled compile([[maybe_unused]] std::integral_constant<hash_t, Id> id) {
#ifdef __CUDA_ARCH__
    return {};
#else
    return cpu_backend::compile<target>(id);
#endif
  }

  template <class Program> static constexpr compiled_program program(list_view<kernel::compiled> kernels) {
    compiled_program made{
        Program::tables(), kernels, &make_host_executor, &target::available_threads, &target::start_threads,
        nullptr,           nullptr};
    if constexpr (Program::summary.may_slice) made.slicing = &slicing<>;
    if constexpr (Program::summary.has_gemms) made.make_packer = &make_operand_packer;
    return made;
  }

  template <class Program> static constexpr compiled_program loop_body(compiled_program made) {
    if constexpr (Threaded && Program::summary.has_gemms) made.slicing = &loop_slicing<>;
    return made;
  }
};

template <> struct session_traits<cpu> {
  static constexpr bool exists = true;
  using native = cpu_backend::native;
};

}  // namespace weft::detail

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/detail/cpu/back_end.ipp>
#endif
