// Short-time spectra, as in tf.signal. A signal is [samples], or [samples, channels] whose channels are averaged.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <kissfft.hh>
#include <numbers>
#include <vector>
#include <weft/files/loading.hpp>

namespace weft {
namespace data {

struct mel_options {
  double sample_rate = 16000;
  double lower_hertz = 125, upper_hertz = 3800;
  double offset = 1e-6;  // added before the logarithm
};

}  // namespace data

namespace detail {

template <class X>
concept sampled_signal = concrete<X> && real_element<dtype_of<X>> && (shape_of<X>::rank == 1 || shape_of<X>::rank == 2);

constexpr index_t frames_in(index_t samples, index_t length, index_t step) {
  return samples < length ? 0 : (samples - length) / step + 1;
}
constexpr index_t enclosing_power(index_t length) {
  return static_cast<index_t>(std::bit_ceil(static_cast<std::uint64_t>(length)));
}

template <class X, index_t Length, index_t Step> constexpr auto frame_extent() {
  constexpr index_t most = frames_in(bound_of(value_of<shape_of<X>>.axes[0]), Length, Step);
  if constexpr (is_static(value_of<shape_of<X>>.axes[0]) || most == 0) {
    return most;
  } else {
    return dim<"frames", up_to<most>>;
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
    const auto* own = inside::of(signal).readable() + f * Step * channels;
    for (index_t i = 0; i < Length; ++i) {
      double sum = 0;
      for (index_t c = 0; c < channels; ++c) sum += static_cast<double>(*own++);
      frame[i] = sum / static_cast<double>(channels) * window[i];
    }
    transform.transform(frame.data(), bins.data());
    write(bins.data(), result.data() + f * (Row * ...));
  }
  return result;
}

inline double in_mels(double hertz) { return 1127 * std::log1p(hertz / 700); }

}  // namespace detail

namespace data {

// [frames, Fft / 2 + 1, 2]: real and imaginary parts. Only whole frames count. For a signal with a run-time length,
// the first extent is a run-time one named "frames".
template <std::int64_t Length, std::int64_t Step, std::int64_t Fft = detail::enclosing_power(Length),
          detail::sampled_signal X>
auto stft(const X& signal) {
  constexpr std::int64_t count = Fft / 2 + 1;
  return detail::for_each_frame<Length, Step, Fft, count, 2>(signal, [](const std::complex<double>* bins, float* out) {
    std::copy_n(reinterpret_cast<const double*>(bins), 2 * count, out);
  });
}

// [frames, Fft / 2 + 1]: the magnitudes.
template <std::int64_t Length, std::int64_t Step, std::int64_t Fft = detail::enclosing_power(Length),
          detail::sampled_signal X>
auto spectrogram(const X& signal) {
  constexpr std::int64_t count = Fft / 2 + 1;
  return detail::for_each_frame<Length, Step, Fft, count>(signal, [](const std::complex<double>* bins, float* out) {
    for (std::int64_t i = 0; i < count; ++i) out[i] = static_cast<float>(std::sqrt(std::norm(bins[i])));
  });
}

// Triangles that are evenly spaced on HTK's mel scale.
template <std::int64_t Bins, std::int64_t Mels>
  requires(Bins > 1 && Mels > 0)
tensor<float, Bins, Mels> linear_to_mel_weight_matrix(const mel_options& options = {}) {
  if (!(0 <= options.lower_hertz && options.lower_hertz < options.upper_hertz &&
        2 * options.upper_hertz <= options.sample_rate))
    detail::fail("log_mel", "it needs 0 <= lower_hertz < upper_hertz <= sample_rate / 2");
  const double lowest = detail::in_mels(options.lower_hertz),
               spacing = (detail::in_mels(options.upper_hertz) - lowest) / (Mels + 1);
  tensor<float, Bins, Mels> weights;
  for (std::int64_t bin = 1; bin < Bins; ++bin) {
    const double place =
        (detail::in_mels(options.sample_rate / 2 * static_cast<double>(bin) / (Bins - 1)) - lowest) / spacing;
    for (std::int64_t mel = 0; mel < Mels; ++mel)
      weights(bin, mel) = static_cast<float>(std::max(1 - std::abs(place - static_cast<double>(mel + 1)), 0.0));
  }
  return weights;
}

// [frames, Mels]: log(spectrogram * weights + offset).
template <std::int64_t Length, std::int64_t Step, std::int64_t Mels, std::int64_t Fft = detail::enclosing_power(Length),
          detail::sampled_signal X>
auto log_mel(const X& signal, const mel_options& options = {}) {
  constexpr std::int64_t count = Fft / 2 + 1;
  const auto weights = linear_to_mel_weight_matrix<count, Mels>(options);
  return detail::for_each_frame<Length, Step, Fft, Mels>(signal, [&](const std::complex<double>* bins, float* out) {
    std::fill_n(out, Mels, 0.0F);
    for (std::int64_t bin = 0; bin < count; ++bin) {
      const auto magnitude = static_cast<float>(std::sqrt(std::norm(bins[bin])));
      for (std::int64_t mel = 0; mel < Mels; ++mel) out[mel] += magnitude * weights.data()[bin * Mels + mel];
    }
    for (std::int64_t mel = 0; mel < Mels; ++mel) out[mel] = static_cast<float>(std::log(out[mel] + options.offset));
  });
}

}  // namespace data
}  // namespace weft
