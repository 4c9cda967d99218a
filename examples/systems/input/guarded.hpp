// Small helpers that check what they assume.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <weft/data.hpp>

#include "../vocabulary.hpp"

namespace systems {

// pad_to alone would cut the rows that are too many.
template <int Rows> constexpr auto padded_rows(auto x) {
  const auto rows = strided_slice<0>(extents(x));
  return control_dependencies(assert_that<"too many rows">(rows <= constant<Rows>, rows))(pad_to<0, Rows>(x));
}

// Keeps the first axis and the last, and joins those between.
template <symbolic X> constexpr auto flattened_inside(X x) {
  return control_dependencies(assert_rank_at_least<3>(x))(reshape<dim_of<X, 0>, -1, dim_of<X, -1>>(x));
}

// The value of x, which also stays in a variable for a later look.
constexpr auto tapped(auto prefix, auto x) { return assign(get_variable_like(prefix, x, zeros_initializer, local), x); }

// Frames of 25 ms, every 10 ms, of the mean of the channels.
template <int Mels> auto speech_features(const std::filesystem::path& path) {
  constexpr int rate = 16000;
  const auto sound = data::load_wav<dim<"samples", up_to<60 * rate>>, dim<"channels", up_to<8>>>(path);
  if (sound.sample_rate != rate)
    throw std::runtime_error(path.string() + ": its sample rate is " + std::to_string(sound.sample_rate) +
                             ", not 16000");
  return data::log_mel<400, 160, Mels>(eval(reduce_mean<1>(sound.samples)),
                                       {.sample_rate = rate, .lower_hertz = 100, .upper_hertz = 7000});
}

}  // namespace systems
