/// @file
/// Evaluates concrete expressions, by feeding their operands to the program of their graph.
#pragma once

#include <array>
#include <concepts>
#include <utility>
#include <weft/detail/cpu/target.hpp>
#include <weft/detail/exec/engine.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/runtime/detail/destination.hpp>
#include <weft/runtime/detail/lazy_expression.hpp>

namespace weft {
namespace detail {

// The calling thread's engine. That is destroyed before the globals are, so their destructors get a temporary one.
class WEFT_DETAIL_LOCAL concrete_engine {
 public:
  concrete_engine() : temporary_(is_destroyed ? new exec::engine({}) : nullptr) {}

  exec::engine* operator->() { return temporary_ ? &*temporary_ : &of_this_thread(); }

 private:
  static exec::engine& of_this_thread() {
    struct thread_engine {
      exec::engine instance{session_options{}};
      ~thread_engine() { is_destroyed = true; }
    };
    thread_local thread_engine holder;
    return holder.instance;
  }

  static inline thread_local bool is_destroyed = false;
  owned<exec::engine> temporary_;
};

// Calls run(extents, finish), where finish(output) runs the program. Held must not change in between.
template <class Target, class Held, class Run> auto run_held(const Held& held, Run run) {
  using traits = held_traits<Held>;
  using graph = decltype(traits::template graph<0>());
  using program = decltype(runnable_program(mp::mp_list<graph>{}, typename traits::template parameters<0>{}));
  if constexpr (any_invalid<program>) {
    return invalid{};
  } else {
    std::array<exec::input, traits::leaves> inputs;
    std::array<snapshot::reading, traits::leaves> readings;
    traits::template list_inputs<0>(held, inputs.data(), readings.data());
    return concrete_engine()->run(
        exec::compiled_for<Target, program>::value, inputs, [&](const exec::extent_values& extents, auto finish) {
          return run(extents, [&](exec::output result) { finish(list_view<exec::output>(&result, 1)); });
        });
  }
}

struct eval_rule : rule {
  WEFT_DETAIL_NAMED("eval")
  template <class X> static constexpr auto build(X x) {
    if constexpr (has_trait<trait::needs_session, X>) {
      WEFT_DETAIL_DIAGNOSE("eval: a placeholder or a variable needs session.run", X);
    } else {
      return x;
    }
  }
};

// The first operand is the destination. Its sizes matter only when a scalar fills it.
struct store_rule : rule {
  WEFT_DETAIL_NAMED("assignment")
  template <class To, class X> static constexpr auto build(To, X x) {
    if constexpr (shape_of<X>::rank == 0) {
      return broadcast_unchecked<shape_of<To>>(x);
    } else if constexpr (!may_match<shape_of<To>, shape_of<X>>()) {
      return diagnose<store_rule, diagnostic::unequal_shapes, shape_of<To>, shape_of<X>>();
    } else {
      return x;
    }
  }
};

// The hooks of detail/array_interface.hpp.
template <class X> cpu_backend::native target_for(evaluating<X>);

template <class Target>
  requires(!std::same_as<Target, no_target>)
struct assignment_hook<Target> {
  template <class Destination, class Source> static void assign(Destination& destination, Source&& source) {
    using T = dtype_of<Destination>;
    using checked = decltype(call<store_rule>(destination, source));
    if constexpr (!any_invalid<checked>) {
      const auto store = [&](const auto& held) {
        using traits = held_traits<std::remove_cvref_t<decltype(held)>>;
        using graph = decltype(traits::template graph<0>());
        if (tensor_memory* const owner = private_access::of(destination).store.owner())
          owner->before_assignment([&](const snapshot* value) { return traits::snapshot_holds(held, value); });
        run_held<Target>(held, [&](const exec::extent_values& extents, auto finish) {
          destination_memory<Destination, graph> memory(destination, extents);
          finish(memory.as_output());
          memory.commit();
        });
      };
      if constexpr (shape_of<decltype(hold<T>(source))>::rank == 0 && shape_of<Destination>::rank > 0) {
        store(call<store_rule>(destination, static_cast<Source&&>(source)));
      } else {
        store(hold<T>(static_cast<Source&&>(source)));
      }
    }
  }
};

}  // namespace detail

/// Computes an expression now, on the CPU. It uses OpenMP's default threads, and an arena that the calling thread
/// keeps.
/// @param x a concrete expression, or a symbolic one without placeholders and variables
/// @return a weft::tensor with the element type and shape of `x`
/// @refuses a placeholder or a variable, which need a session
/// @throws weft::error if a check in the expression fails
template <tensor_operand X, class Target = detail::cpu_backend::native> auto eval(const X& x) {
  using checked = decltype(detail::call<detail::eval_rule>(x));
  if constexpr (detail::any_invalid<checked>) {
    return detail::invalid{};
  } else {
    return detail::run_held<Target>(detail::hold<dtype_of<X>>(x),
                                    [](const detail::exec::extent_values& extents, auto finish) {
                                      auto result = detail::uninitialized_result<checked>(extents);
                                      finish(detail::exec::output{result.data()});
                                      return result;
                                    });
  }
}

}  // namespace weft
