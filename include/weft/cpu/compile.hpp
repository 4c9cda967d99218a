// The CPU's code for each kernel of a program.
#pragma once

#include <array>
#include <utility>
#include <weft/cpu/loop_body.hpp>
#include <weft/cpu/loops.hpp>
#include <weft/cpu/matmul.hpp>
#include <weft/cpu/scatter.hpp>

namespace weft {

// The back end that runs on the host's processors.
struct cpu {};

namespace detail::host {

template <class I> using is_product = mp::mp_bool<I::code == opcode::product>;

template <class Target, class Kernel> constexpr kernel::compiled compile(Kernel) {
  using instructions = typename Kernel::instructions;
  if constexpr (Kernel::kind == plan::step_kind::scatter) {
    using only = mp::mp_first<instructions>;
    constexpr auto index_type = static_cast<dtype>(only::parameter);
    using driver = scatter_driver<typename only::op, typename only::value_type, decltype(zero_of<index_type>()), Target>;
    return {nullptr, &driver::run, &driver::need};
  } else if constexpr (Kernel::kind == plan::step_kind::product) {
    using driver = matmul_driver<typename mp::mp_first<mp::mp_copy_if<instructions, is_product>>::value_type, Target>;
    return {&loop_body<typename Target::arch, Kernel>::code, &driver::run, &driver::need};
  } else {
    return {&loop_body<typename Target::arch, Kernel>::code, &loop_driver<Target>::run, &loop_driver<Target>::need};
  }
}

template <class Target, class Program, int... Recipe> constexpr auto compile_each(std::integer_sequence<int, Recipe...>) {
  return std::array<kernel::compiled, sizeof...(Recipe)>{compile<Target>(kernel::lift<Program, Recipe>())...};
}

template <class Target, class Program>
inline constexpr auto kernels_of = compile_each<Target, Program>(std::make_integer_sequence<int, Program::recipes.size>{});

}  // namespace detail::host
}  // namespace weft
