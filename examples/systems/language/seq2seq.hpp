// LSTM encoders and decoders (Sutskever and others, 2014; Luong and others, 2015). The id 0 pads a sequence.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

constexpr auto lengths_of(auto ids) { return count_nonzero<1, 2, 3>(ids); }

template <class Size, int Width = Size::width> constexpr auto lstm_stack(auto prefix, auto mode) {
  const auto cells = generate<Size::depth>([=](auto i) {
    return layers::dropout_wrapper(prefix / nth<i>, layers::lstm_cell<Width>(prefix / nth<i>), Size::dropout, 0_k,
                                   mode);
  });
  return std::apply([](auto... cell) { return layers::multi_rnn_cell(cell...); }, cells);
}

// The decoder takes one step past each target, in which to say that it has ended.
template <class Size, symbolic Targets> constexpr auto decoded(auto cell, auto first_state, Targets targets) {
  const auto x = shifted_right(embedded<Size>(scope<"targets">, targets));
  const auto steps = minimum(lengths_of(targets) + 1_k, cast<std::int64_t>(strided_slice<1>(extents(targets))));
  return word_logits<Size>(nn::dynamic_rnn(cell, x, steps, first_state).first);
}

// The encoder reads backwards, which brings the first words of both sides close.
template <class Size> constexpr auto plain_seq2seq(auto inputs, auto targets, auto mode) {
  const auto x = reverse_sequence(embedded<Size>(scope<"inputs">, inputs), lengths_of(inputs));
  const auto state = nn::dynamic_rnn(lstm_stack<Size>(scope<"encoder">, mode), x, lengths_of(inputs)).second;
  return decoded<Size>(lstm_stack<Size>(scope<"decoder">, mode), state, targets);
}

template <class Size> constexpr auto attentive_seq2seq(auto inputs, auto targets, auto mode) {
  const auto [memory, state] = nn::dynamic_rnn(lstm_stack<Size>(scope<"encoder">, mode),
                                               embedded<Size>(scope<"inputs">, inputs), lengths_of(inputs));
  constexpr auto prefix = scope<"attention">;
  const auto cell =
      layers::attention_wrapper<Size::width>(prefix, lstm_stack<Size>(scope<"decoder">, mode),
                                             layers::luong_attention<Size::width>(prefix, memory, lengths_of(inputs)));
  return decoded<Size>(cell, cell.state_from(state), targets);
}

template <class Size> constexpr auto bidirectional_seq2seq(auto inputs, auto targets, auto mode) {
  const auto [forward, backward] =
      nn::bidirectional_dynamic_rnn(lstm_stack<Size>(scope<"forward">, mode), lstm_stack<Size>(scope<"backward">, mode),
                                    embedded<Size>(scope<"inputs">, inputs), lengths_of(inputs))
          .second;
  const auto state = map_structure([](auto a, auto b) { return concat<1>(a, b); }, forward, backward);
  return decoded<Size>(lstm_stack<Size, 2 * Size::width>(scope<"decoder">, mode), state, targets);
}

}  // namespace systems
