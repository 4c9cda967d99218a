// Loops with an iteration for each layer of a `repeat`, in which the layer's variables are at hand.
#pragma once

#include <tuple>
#include <weft/graph/detail/stack.hpp>
#include <weft/ops/control/loops.hpp>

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

// As map_fn, of Function::build(rows).
template <class Scope, class Function, class Elements> constexpr auto for_each_layer(Elements) {
  using loop = decltype(layer_loop<Scope, layer_map_step<Function>, std::tuple<>, Elements>());
  return part_of<1>(decltype(loop::build()){});
}

}  // namespace weft::detail
