// Joins the GPU's kernels to the session.
#pragma once

#include <array>
#include <utility>
#include <weft/cuda/chain.hpp>
#include <weft/cuda/compile.hpp>
#include <weft/runtime/compile.hpp>
#include <weft/runtime/device_executor.hpp>

namespace weft::detail {

template <class Program> struct chains_in {
  struct site {
    int first_step;
    int recipes[gpu::chain_steps];
  };

  static constexpr auto sites = [] {
    frozen<site, Program::summary.steps / gpu::chain_steps> all;
    if (!Program::summary.has_products) return all;
    const plan::program_tables program = Program::tables();
    const table<int> firsts = gpu::chain_search(program).find_all();
    for (const int s : firsts)
      all.items[all.size++] = {s, {program.steps[s].recipe, program.steps[s + 1].recipe, program.steps[s + 2].recipe}};
    return all;
  }();

  template <int Chain, int Position> static constexpr auto link() {
    constexpr int recipe = sites.items[Chain].recipes[Position];
    constexpr hash_t id = decltype(kernel::lift<Program, recipe>())::value;
    constexpr plan::recipe header = kernel::listing<Program, recipe>::header;
    constexpr int accesses = header.accesses, row_loops = header.row_loops, outer_loops = header.outer_loops;
    return gpu::link<id, gpu::nest<accesses, row_loops, outer_loops>>{};
  }

  template <int... C> static constexpr std::array<chain_code, sizeof...(C)> compile(std::integer_sequence<int, C...>) {
    return {chain_code{sites.items[C].first_step,
                       &gpu::start_chain<decltype(link<C, 0>()), decltype(link<C, 1>()), decltype(link<C, 2>())>}...};
  }

  static constexpr int count = sites.size;
  static constexpr std::array<chain_code, count> value = compile(std::make_integer_sequence<int, count>{});
};

template <class Blas, class Dnn> struct back_end<gpu::target<Blas, Dnn>> {
  using target = gpu::target<Blas, Dnn>;

  template <class Listing, hash_t Id> static constexpr kernel::compiled compile(std::integral_constant<hash_t, Id> id) {
    constexpr int row_loops = Listing::header.row_loops, outer_loops = Listing::header.outer_loops;
    return gpu::compile<target, row_loops, outer_loops>(id);
  }

  template <class Program> static constexpr compiled_program program(list_view<kernel::compiled> kernels) {
    return {Program::tables(), kernels, &make_executor<device_executor>, &one_thread, nullptr,
            nullptr,           nullptr, chains_in<Program>::value};
  }

  template <class> static constexpr compiled_program loop_body(const compiled_program& made) { return made; }

 private:
  static int one_thread() { return 1; }
};

template <> struct session_traits<cuda> {
  static constexpr bool exists = true;
  using native = gpu::native;

  static owned<device_memory> open(const cuda_options& options) {
    return owned<device_memory>(new cuda_memory(options));
  }
};

}  // namespace weft::detail
