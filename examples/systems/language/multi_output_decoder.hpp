// Decodes several tracks from one latent vector, each with an LSTM of its own (Roberts and others, 2018).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// (logits, (last c, last h)) for one track of [batch, length, depth].
template <int Units, symbolic Track> constexpr auto track_decoder(auto prefix, auto latent, Track track, auto lengths) {
  const auto [c, h] = split<1, 2>(tanh(layers::dense<2 * Units>(prefix / scope<"start">, latent)));
  const auto [outputs, state] =
      nn::dynamic_rnn(layers::lstm_cell<Units>(prefix / scope<"cell">), shifted_right(track), lengths, std::pair(c, h));
  return std::pair(layers::dense<dim_of<Track, 2>>(prefix / scope<"logits">, outputs), state);
}

// The tracks lie side by side on the last axis, in the targets and in each result.
template <int Units, int... Depths>
constexpr auto multi_output_decoder(auto prefix, auto latent, auto targets, auto lengths) {
  const auto tracks = split<2, sizes<Depths...>>(targets);
  const auto checked = control_dependencies(assert_positive(lengths))(lengths);
  const auto results = generate<sizeof...(Depths)>(
      [=](auto i) { return track_decoder<Units>(prefix / nth<i>, latent, std::get<i>(tracks), checked); });
  const auto join = [](auto... parts) { return concat<-1>(parts...); };
  return std::apply([=](auto... each) { return map_structure(join, each...); }, results);
}

}  // namespace systems
