// The code for each step of a program: the back end's kernels, and the session's own calls.
#pragma once

#include <array>
#include <weft/detail/cpu/target.hpp>
#include <weft/detail/exec/call_steps.hpp>
#include <weft/detail/kernel/instruction.hpp>
#include <weft/detail/support/owned.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft::detail {

template <class Target, class Program> struct compiled_for;

// For a target: compile<Listing>(id) gives a kernel, and program<Program>(kernels) all that a session needs.
// loop_body<Program>(program) adapts that to running many times in a row.
template <class Target> struct back_end;

template <class Target, class Program> inline constexpr compiled_program compiled_body =
    back_end<Target>::template loop_body<Program>(compiled_for<Target, Program>::value);

// For weft::cpu or weft::cuda.
template <class Backend> struct session_traits {
  static constexpr bool exists = false;
  using native = cpu_backend::native;
};

// A value that is fetched without running the effects that it reaches. The body's own effects say which run.
struct unforced_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = "unforced", .options = option::silent};
  }
};

template <class Target, class Loop, class... Results> struct compiled_loop {
  template <class X> static constexpr auto unforced(X x) { return make<unforced_op, dtype_of<X>, shape_of<X>>(x); }

  template <class Result> static constexpr auto row() {
    if constexpr (Result::kind == result_kind::history) {
      return unforced(node_with<Result::key>());
    } else {
      return weft::no_op();
    }
  }

  template <int K> static constexpr auto next() {
    if constexpr (K < Loop::essential || (std::is_same_v<Results, result_op<result_kind::last, K>> || ...)) {
      return unforced(input_of<K>(node_with<Loop::next>()));
    } else {
      return weft::no_op();
    }
  }

  template <int... K> static constexpr auto body(std::integer_sequence<int, K...>) {
    return plan::program_for(
        mp::mp_list<decltype(next<K>())..., decltype(row<Results>())..., decltype(node_with<Loop::effects>())>{});
  }

  template <class Program> static constexpr const compiled_program* address(Program) {
    if constexpr (any_invalid<Program>) {
      return nullptr;
    } else {
      return &compiled_body<Target, Program>;
    }
  }

  static constexpr const compiled_program* test() {
    if constexpr (Loop::test == 0) {
      return nullptr;
    } else {
      return address(plan::program_for(inputs_with<Loop::test>{}));
    }
  }

  template <class Result> static constexpr loop_result describe() {
    if constexpr (Result::kind == result_kind::count) {
      return {Result::kind, 0, dtype::int64, &measured<shape<>>::value};
    } else if constexpr (Result::kind == result_kind::history) {
      return {Result::kind, 0, definition_of<Result::key>::value.type, definition_of<Result::key>::value.shape};
    } else {
      constexpr const node_info* like = definition_of<Loop::parameters>::value.inputs[Result::key];
      return {Result::kind, static_cast<int>(Result::key), like->type, like->shape};
    }
  }

  static constexpr std::array<loop_operand, Loop::operands> operands = [] {
    std::array<loop_operand, Loop::operands> all{};
    for (int k = 0; k < Loop::operands; ++k) {
      const node_info& own = *definition_of<Loop::parameters>::value.inputs[k];
      all[k] = {own.id, own.type, own.shape};
    }
    return all;
  }();
  static constexpr std::array<loop_result, sizeof...(Results)> results{describe<Results>()...};
  static constexpr extent length = extent_of(Loop::length);
  static constexpr loop_code loop{address(body(std::make_integer_sequence<int, Loop::carried>{})),
                                  test(),
                                  operands,
                                  results,
                                  Loop::carried,
                                  Loop::essential,
                                  Loop::scanned,
                                  &length,
                                  Loop::flags,
                                  Loop::layers};

  static owned<call_step> make_step(session_state& state, int threads) { return make_loop_step(loop, state, threads); }

  static constexpr call_code code{&make_step, false};
};

template <class Op> struct compiled_call {
  static owned<call_step> make_step(session_state& state, int) {
    if constexpr (Op::kind == call_kind::bind) {
      return make_bind_step(*Op::bound.symbols[0], state);
    } else {
      return make_host_step(Op::kind, Op::text, Op::arrays, state);
    }
  }

  static constexpr call_code code{&make_step, Op::kind == call_kind::bind};
};

// Defined in mesh/detail/collective_step.hpp.
template <class Target, class Op> struct compiled_collective;

template <class Target, hash_t Id, int... N>
constexpr const call_code* call_code_for(std::integer_sequence<int, N...>) {
  using op = typename kernel::nth<Id, 0>::op;
  if constexpr (op::kind == call_kind::loop) {
    return &compiled_loop<Target, op, typename kernel::nth<Id, N + 1>::op...>::code;
  } else if constexpr (op::kind == call_kind::collective) {
    return &compiled_collective<Target, op>::code;
  } else {
    return &compiled_call<op>::code;
  }
}

template <class Target, class IrConstant, hash_t Id>
constexpr kernel::compiled compile_step(std::integral_constant<hash_t, Id> id) {
  if constexpr (kernel::with_id<Id>::kind == plan::step_kind::call) {
    return {call_code_for<Target, Id>(std::make_integer_sequence<int, kernel::with_id<Id>::size - 1>{}), nullptr,
            nullptr};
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
template <class Target, class Program> struct compiled_for {
  static constexpr auto kernels =
      compile_each<Target, Program>(std::make_integer_sequence<int, Program::kernel_irs.size>{});
  static constexpr compiled_program value = back_end<Target>::template program<Program>(kernels);
};

}  // namespace weft::detail
