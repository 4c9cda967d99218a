// Joins the CPU's kernels to the session.
#pragma once

#include <weft/cpu/compile.hpp>
#include <weft/runtime/band_runner.hpp>
#include <weft/runtime/compile.hpp>
#include <weft/runtime/host_executor.hpp>
#include <weft/runtime/operand_packer.hpp>

namespace weft::detail {

template <class Arch, bool Threaded> struct back_end<host::target<Arch, Threaded>> {
  using target = host::target<Arch, Threaded>;

  // In nvcc's pass for the GPU, operations are device functions, and nothing of the host is kept.
  template <class, hash_t Id>
  static constexpr kernel::compiled compile([[maybe_unused]] std::integral_constant<hash_t, Id> id) {
#ifdef __CUDA_ARCH__
    return {};
#else
    return host::compile<target>(id);
#endif
  }

  template <class Program> static constexpr compiled_program program(list_view<kernel::compiled> kernels) {
    compiled_program made{
        Program::tables(), kernels, &make_executor<host_executor>, &target::available_threads, &target::start_threads,
        nullptr,           nullptr};
    if constexpr (Program::summary.may_slice) made.slicing = &slicing<>;
    if constexpr (Program::summary.has_products) made.make_packer = &operand_packer::make;
    return made;
  }

  template <class Program> static constexpr compiled_program loop_body(compiled_program made) {
    if constexpr (Threaded && Program::summary.has_products) made.slicing = &loop_slicing<>;
    return made;
  }
};

template <> struct session_traits<cpu> {
  static constexpr bool exists = true;
  using native = host::native;
};

}  // namespace weft::detail
