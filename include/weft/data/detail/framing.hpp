// Cuts a signal into frames, and transforms each with KISS FFT.
#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <kissfft.hh>
#include <numbers>
#include <vector>
#include <weft/files/detail/loading.hpp>

namespace weft::detail {

template <class X>
concept sampled_signal =
    concrete<X> && floating_element<dtype_of<X>> && (shape_of<X>::rank == 1 || shape_of<X>::rank == 2);

constexpr index_t frames_in(index_t samples, index_t length, index_t step) {
  return samples < length ? 0 : (samples - length) / step + 1;
}
constexpr index_t next_power_of_two(index_t length) {
  return static_cast<index_t>(std::bit_ceil(static_cast<std::uint64_t>(length)));
}

template <class X, index_t Length, index_t Step> constexpr auto frame_extent() {
  constexpr index_t max_frames = frames_in(bound_of(value_of<shape_of<X>>.axes[0]), Length, Step);
  if constexpr (is_static(value_of<shape_of<X>>.axes[0]) || max_frames == 0) {
    return max_frames;
  } else if constexpr (bound_for<axis_of<shape_of<X>, 0>()> == no_bound) {
    return dim<"frames">;
  } else {
    return dim<"frames", up_to<max_frames>>;
  }
}

// write(bins, out) makes a frame's row of the result from its transform.
template <index_t Length, index_t Step, index_t Fft, auto... Row, class X, class Write>
auto for_each_frame(const X& x, Write write) {
  static_assert(Length > 0 && Step > 0 && Fft >= Length,
                "weft: stft: a frame and a step must be positive, and the transform as long as a frame");
  const auto& signal = in_memory(x);
  const index_t channels = shape_of<X>::rank == 2 ? signal.extent(-1) : 1,
                frames = frames_in(signal.extent(0), Length, Step);
  if (channels == 0) fail("stft", "the signal has no channel");
  constexpr auto frame_axis = frame_extent<X, Length, Step>();
  auto result = uninitialized_with<tensor<float, frame_axis, Row...>>({frames, Row...});

  // Hann's window, periodic only for an even length, as TensorFlow's is.
  std::vector<double> window(Length, 1);
  for (index_t i = 0; i < Length && Length > 1; ++i)
    window[i] =
        0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(Length - Length % 2));
  const kissfft<double> transform(Fft, false);
  std::vector<std::complex<double>> frame(Fft), bins(Fft);
  for (index_t f = 0; f < frames; ++f) {
    const auto* sample = private_access::of(signal).readable() + f * Step * channels;
    for (index_t i = 0; i < Length; ++i) {
      double sum = 0;
      for (index_t c = 0; c < channels; ++c) sum += static_cast<double>(*sample++);
      frame[i] = sum / static_cast<double>(channels) * window[i];
    }
    transform.transform(frame.data(), bins.data());
    write(bins.data(), result.data() + f * (Row * ...));
  }
  return result;
}

inline double in_mels(double hertz) { return 1127 * std::log1p(hertz / 700); }

}  // namespace weft::detail
