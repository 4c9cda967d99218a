// The code for each step of a program: the back end's kernels, and the session's own calls.
#pragma once

#include <array>
#include <utility>
#include <weft/detail/exec/call_steps.hpp>
#include <weft/detail/exec/planned_loop.hpp>

namespace weft::detail::exec {

// Each back end specializes this for its targets:
//   compile<IrConstant>(id)                 the kernel for one kernel IR
//   program<Program>(kernels)               all that a session needs
//   loop_body<Program, IsRepeat>(program)   the same, adapted to running many times in a row
//   tileable(signature)                     how a `repeat` may join a tile group
template <class Target> struct back_end;

// For weft::cpu or weft::cuda: whether this compiler has that back end, and its `native` target.
template <class Backend> struct session_traits;

template <class Target, class Program> struct WEFT_DETAIL_LOCAL compiled_for;

template <class Target, class Program, bool IsRepeat>
WEFT_DETAIL_LOCAL inline constexpr compiled_program compiled_body =
    back_end<Target>::template loop_body<Program, IsRepeat>(compiled_for<Target, Program>::value);

template <class Target, class Planned> struct WEFT_DETAIL_LOCAL compiled_loop {
  template <class Program> static constexpr const compiled_program* address(Program) {
    if constexpr (any_invalid<Program>) {
      return nullptr;
    } else {
      return &compiled_body<Target, Program, Planned::is_repeat>;
    }
  }

  static constexpr const compiled_program* test() {
    if constexpr (Planned::op::test == 0) {
      return nullptr;
    } else {
      return address(Planned::test());
    }
  }

  static constexpr loop_code loop{.signature = &Planned::signature, .body = address(Planned::body()), .test = test()};

  static owned<call_step> make(session_state& state, int threads) { return make_loop_step(loop, state, threads); }

  static constexpr call_code describe() {
    if constexpr (Planned::is_tileable()) {
      return {.make = &make, .binds = false, .tileable = back_end<Target>::tileable(&Planned::signature)};
    } else {
      return {.make = &make, .binds = false};
    }
  }

  static constexpr call_code code = describe();
};

template <class Op> struct WEFT_DETAIL_LOCAL compiled_call {
  static owned<call_step> make(session_state& state, int) {
    if constexpr (Op::kind == call_kind::bind) {
      return make_bind_step(*Op::bound.symbols[0], state);
    } else {
      return make_host_step(Op::kind, Op::text, Op::arrays, state);
    }
  }

  static constexpr call_code code{.make = &make, .binds = Op::kind == call_kind::bind};
};

// Specialized in mesh/detail/collective_step.hpp.
template <class Target, class Op, call_kind = call_kind::collective> struct collective_call_hook {
  static_assert(accepted<Op>, "weft: a program with collectives needs <weft/mesh.hpp>");
};

template <class Target, hash_t Id> constexpr const call_code* call_code_for() {
  using op = typename kernel::nth<Id, 0>::op;
  if constexpr (op::kind == call_kind::loop) {
    return &compiled_loop<Target, planned_loop_of<Id>>::code;
  } else if constexpr (op::kind == call_kind::collective) {
    return &collective_call_hook<Target, op>::code;
  } else {
    return &compiled_call<op>::code;
  }
}

template <class Target, class IrConstant, hash_t Id>
constexpr kernel::compiled compile_step(std::integral_constant<hash_t, Id> id) {
  if constexpr (kernel::with_id<Id>::kind == plan::step_kind::call) {
    return {call_code_for<Target, Id>(), nullptr, nullptr};
  } else {
    return back_end<Target>::template compile<IrConstant>(id);
  }
}

template <class Target, class Program, int... KernelIr>
constexpr auto compile_each(std::integer_sequence<int, KernelIr...>) {
  return std::array<kernel::compiled, sizeof...(KernelIr)>{
      compile_step<Target, kernel::ir_constant<Program, KernelIr>>(kernel::lift<Program, KernelIr>())...};
}

// The address of `value` names the program for one target.
template <class Target, class Program> struct WEFT_DETAIL_LOCAL compiled_for {
  static constexpr auto kernels =
      compile_each<Target, Program>(std::make_integer_sequence<int, Program::kernel_irs.size>{});
  static constexpr compiled_program value = back_end<Target>::template program<Program>(kernels);
};

}  // namespace weft::detail::exec
