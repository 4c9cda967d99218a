// Merges the outputs of some of an encoder's layers.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

enum class mixing { concatenation, average, learned };

template <mixing How, int... Chosen> constexpr auto mixed_layers([[maybe_unused]] auto prefix, auto outputs) {
  const auto chosen = std::make_tuple(std::get<Chosen>(outputs)...);
  constexpr int count = sizeof...(Chosen);
  if constexpr (How == mixing::concatenation) {
    return concat<-1>(chosen);
  } else if constexpr (How == mixing::average) {
    return add_n(chosen) / constant<count>;
  } else {
    return tensordot<1>(stack<-1>(chosen), nn::softmax(get_variable<float, count>(prefix, zeros_initializer)));
  }
}

}  // namespace systems
