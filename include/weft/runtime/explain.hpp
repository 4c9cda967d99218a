/// @file
/// What a program will do, without running it.
#pragma once

#include <array>
#include <string>
#include <weft/detail/cpu/back_end.hpp>
#include <weft/detail/support/list_view.hpp>
#include <weft/runtime/fetch.hpp>
#include <weft/runtime/lazy.hpp>

namespace weft {
namespace detail {

// What `explain` needs of one kernel IR, if it is a loop's.
struct explained_loop {
  std::string (*body_text)(const std::string& indent) = nullptr;
  exec::tileable_loop tileable{};
};

std::string plan_text(const plan::program_tables& program, bool may_tile, const std::string& indent,
                      list_view<explained_loop> loops);
std::string profile_text(const exec::executor& timed);

template <class Program> std::string explain_program(const std::string& indent);

template <class Loop> std::string body_text(const std::string& indent) {
  std::string lines;
  if constexpr (Loop::op::test != 0) lines = explain_program<decltype(Loop::test())>(indent);
  return lines + explain_program<decltype(Loop::body())>(indent);
}

// The body is listed only if it has collectives.
template <hash_t Id> constexpr explained_loop explain_call(std::integral_constant<hash_t, Id>) {
  using op = typename kernel::nth<Id, 0>::op;
  explained_loop loop;
  if constexpr (op::kind == call_kind::loop) {
    using planned = exec::planned_loop_of<Id>;
    if constexpr ((described<op>::info.traits & trait::calls_collective) != 0) loop.body_text = &body_text<planned>;
    if constexpr (planned::is_tileable()) loop.tileable = {&planned::signature, &cpu_backend::tile_loop};
  }
  return loop;
}

template <class Program, int KernelIr> constexpr explained_loop explain_kernel() {
  if constexpr (kernel::ir_constant<Program, KernelIr>::header.kind == plan::step_kind::call) {
    return explain_call(kernel::lift<Program, KernelIr>());
  } else {
    return {};
  }
}

template <class Program> std::string explain_program(const std::string& indent) {
  if constexpr (any_invalid<Program>) {
    return {};
  } else {
    return [&]<int... KernelIr>(std::integer_sequence<int, KernelIr...>) {
      const std::array<explained_loop, sizeof...(KernelIr)> loops{explain_kernel<Program, KernelIr>()...};
      return plan_text(Program::tables(), Program::summary.may_tile, indent, loops);
    }(std::make_integer_sequence<int, Program::kernel_irs.size>{});
  }
}

template <class F> using program_of = decltype(plan::program_for(fetched_nodes<F>{}));

template <class F> constexpr auto inspected_program() {
  if constexpr (concrete<F>) {
    return plan::program_for(
        mp::mp_list<decltype(held_traits<decltype(hold<void>(std::declval<const F&>()))>::template graph<0>())>{});
  } else {
    return program_of<F>{};
  }
}

template <class F>
concept inspectable = fetch_argument<F> || concrete<F>;

}  // namespace detail

/// How many kernels a run launches. A loop counts as one. A later release may need fewer.
/// @param fetches what a session could run, or a concrete expression
/// @return a constant expression
template <detail::inspectable F> constexpr int kernel_count([[maybe_unused]] const F& fetches) {
  using program = decltype(detail::inspected_program<F>());
  if constexpr (detail::any_invalid<program>) {
    return 0;
  } else {
    constexpr int count = program::summary.steps;
    return count;
  }
}

/// Lists a program's kernels, with each run-time extent at its bound, or at 1,024 if it has none. The text is for
/// people, and may change.
/// @param fetches what a session could run, or a concrete expression
/// @return the size of the arena, and a line for each kernel with its operations, bytes and flops
template <detail::inspectable F> std::string explain([[maybe_unused]] const F& fetches) {
  return detail::explain_program<decltype(detail::inspected_program<F>())>({});
}

}  // namespace weft

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/runtime/detail/explain.ipp>
#endif
