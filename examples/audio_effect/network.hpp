// The effect as a network: an LSTM hears one sample at a time, and a dense layer makes of its output what is added.
#pragma once

#include <utility>
#include <weft/weft.hpp>

inline constexpr int units = 16;
inline constexpr auto cell = weft::layers::lstm_cell<units>(weft::scope<"lstm">);

// Takes [batch, time, 1] and a state. Gives the processed sound and the next state.
constexpr auto effect_on(auto dry, auto... state) {
  const auto [outputs, next] = weft::nn::dynamic_rnn(cell, dry, weft::full_length, state...);
  return std::make_pair(dry + weft::layers::dense<1>(weft::scope<"output">, outputs), next);
}
