// Loops with one iteration for each layer of a `repeat`, whose body sees that layer's variables.
#pragma once

#include <tuple>
#include <weft/graph/detail/stack.hpp>
#include <weft/ops/control/detail/loop_builder.hpp>

namespace weft::detail {

WEFT_DETAIL_NAME(repeat)

template <class Scope, class Step, class State, class Elements> constexpr auto layer_loop() {
  constexpr auto layers = layer_count<Scope>();
  return loop_builder<loop_form<repeat_name, layers, 0, Scope>, Step, State, Elements>{};
}

template <class Function> struct layer_map_step {
  template <class Rows> static constexpr auto build(std::tuple<> state, Rows rows) {
    return iteration<decltype(state), decltype(Function::build(rows))>{};
  }
};

// As map_fn, with Function::build(rows) as the function.
template <class Scope, class Function, class Elements> constexpr auto for_each_layer(Elements) {
  using loop = decltype(layer_loop<Scope, layer_map_step<Function>, std::tuple<>, Elements>());
  return get_result<1>(decltype(loop::build()){});
}

}  // namespace weft::detail
