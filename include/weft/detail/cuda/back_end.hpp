// Joins the GPU's kernels to the session.
#pragma once

#include <array>
#include <utility>
#include <weft/detail/cuda/compile.hpp>
#include <weft/detail/cuda/device_executor.hpp>
#include <weft/detail/cuda/fused_attention.hpp>
#include <weft/detail/exec/compile.hpp>

namespace weft::detail::cuda_backend {

// The fused kernel for each run of steps that is an attention.
template <class Program> struct attentions_in {
  struct site {
    int first_step;
    int kernel_irs[attention_steps];
  };

  static constexpr auto sites = [] {
    static_vector<site, Program::summary.steps / attention_steps> all;
    if (!Program::summary.has_gemms) return all;
    const plan::program_tables program = Program::tables();
    const constexpr_vector<int> first_steps = attention_search(program).find_all();
    for (const int s : first_steps)
      all.items[all.size++] = {s, {program.steps[s].ir, program.steps[s + 1].ir, program.steps[s + 2].ir}};
    return all;
  }();

  template <int Site, int Position> static constexpr auto link() {
    constexpr int kernel_ir = sites.items[Site].kernel_irs[Position];
    constexpr hash_t id = decltype(kernel::lift<Program, kernel_ir>())::value;
    constexpr plan::kernel_ir header = kernel::ir_constant<Program, kernel_ir>::header;
    constexpr int accesses = header.accesses, row_loops = header.row_loops, outer_loops = header.outer_loops;
    return attention_step<id, loop_nest<accesses, row_loops, outer_loops>>{};
  }

  template <int... C>
  static constexpr std::array<exec::fused_attention_code, sizeof...(C)> compile(std::integer_sequence<int, C...>) {
    return {exec::fused_attention_code{
        sites.items[C].first_step,
        &launch_attention<decltype(link<C, 0>()), decltype(link<C, 1>()), decltype(link<C, 2>())>}...};
  }

  static constexpr int count = sites.size;
  static constexpr std::array<exec::fused_attention_code, count> value =
      compile(std::make_integer_sequence<int, count>{});
};

}  // namespace weft::detail::cuda_backend

namespace weft::detail::exec {

template <class Blas, class Dnn> struct back_end<cuda_backend::target<Blas, Dnn>> {
  using target = cuda_backend::target<Blas, Dnn>;

  template <class IrConstant, hash_t Id>
  static constexpr kernel::compiled compile(std::integral_constant<hash_t, Id> id) {
    constexpr int row_loops = IrConstant::header.row_loops, outer_loops = IrConstant::header.outer_loops;
    return cuda_backend::compile<target, row_loops, outer_loops>(id);
  }

  template <class Program> static constexpr compiled_program program(list_view<kernel::compiled> kernels) {
    return {.tables = Program::tables(),
            .kernels = kernels,
            .make_executor = &cuda_backend::device_executor::make,
            .available_threads = &one_thread,
            .fused_attentions = cuda_backend::attentions_in<Program>::value};
  }

  template <class, bool> static constexpr compiled_program loop_body(const compiled_program& compiled) {
    return compiled;
  }

  static constexpr tileable_loop tileable(const loop_signature*) { return {}; }

 private:
  static int one_thread() { return 1; }
};

template <> struct session_traits<cuda> {
  static constexpr bool exists = true;
  using native = cuda_backend::native;

  static owned<device_memory> open(const cuda_options& options) {
    return owned<device_memory>(new cuda_backend::cuda_memory(options));
  }
};

}  // namespace weft::detail::exec
