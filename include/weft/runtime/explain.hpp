/// @file
/// What a program will do, without running it.
#pragma once

#include <array>
#include <string>
#include <weft/detail/exec/compile.hpp>
#include <weft/detail/support/list_view.hpp>
#include <weft/runtime/fetch.hpp>
#include <weft/runtime/lazy.hpp>

namespace weft {
namespace detail {

// Explains the body of a loop. Each kernel IR of a program has one of these, or null.
using body_text = std::string (*)(const std::string& indent);

std::string plan_text(const plan::program_tables& program, bool may_slice, const std::string& indent,
                      list_view<body_text> bodies);
std::string profile_text(const executor& timed);

template <class Program> std::string explain_program(const std::string& indent);

template <hash_t Id, int... N> constexpr body_text joint_body_text(std::integer_sequence<int, N...>) {
  using op = typename kernel::nth<Id, 0>::op;
  if constexpr (op::kind == call_kind::loop && (described<op>::info.traits & trait::joint) != 0) {
    using loop = compiled_loop<void, op, typename kernel::nth<Id, N + 1>::op...>;
    return [](const std::string& indent) {
      std::string lines;
      if constexpr (op::test != 0)
        lines = explain_program<decltype(plan::program_for(inputs_with<op::test>{}))>(indent);
      return lines + explain_program<decltype(loop::body(std::make_integer_sequence<int, op::carried>{}))>(indent);
    };
  } else {
    return nullptr;
  }
}

template <hash_t Id> constexpr body_text body_text_for(std::integral_constant<hash_t, Id>) {
  if constexpr (kernel::with_id<Id>::kind == plan::step_kind::call) {
    return joint_body_text<Id>(std::make_integer_sequence<int, kernel::with_id<Id>::size - 1>{});
  } else {
    return nullptr;
  }
}

// The bodies of loops are listed only if they have collectives.
template <class Program> std::string explain_program(const std::string& indent) {
  if constexpr (any_invalid<Program>) {
    return {};
  } else {
    return [&]<int... KernelIr>(std::integer_sequence<int, KernelIr...>) {
      const std::array<body_text, sizeof...(KernelIr)> bodies{body_text_for(kernel::lift<Program, KernelIr>())...};
      return plan_text(Program::tables(), Program::summary.may_slice, indent, bodies);
    }(std::make_integer_sequence<int, (Program::is_joint ? Program::kernel_irs.size : 0)>{});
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

/// Lists a program's kernels, with run-time extents at their bounds. The text is for people, and may change.
/// @param fetches what a session could run, or a concrete expression
/// @return the size of the arena, and a line for each kernel with its operations, bytes and flops
template <detail::inspectable F> std::string explain([[maybe_unused]] const F& fetches) {
  return detail::explain_program<decltype(detail::inspected_program<F>())>({});
}

}  // namespace weft

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/runtime/detail/explain.ipp>
#endif
