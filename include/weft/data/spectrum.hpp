/// @file
/// Short-time spectra, as in `tf.signal`.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <weft/data/detail/framing.hpp>

namespace weft::data {

/// The mel scale of `log_mel` and `linear_to_mel_weight_matrix`.
struct mel_options {
  double sample_rate = 16000;  ///< The signal's, in hertz.
  double lower_hertz = 125;    ///< Where the lowest band begins.
  double upper_hertz = 3800;   ///< Where the highest band ends.
  double offset = 1e-6;        ///< Added before the logarithm.
};

/// The short-time Fourier transform, under Hann's window.
/// Only whole frames count. For a signal of a run-time length, their number is a run-time extent named `frames`.
/// @tparam Length the samples in a frame
/// @tparam Step the samples from the start of one frame to that of the next
/// @tparam Fft the length of the transform; by default the lowest power of two that holds a frame
/// @param signal floating-point [samples], or [samples, channels] whose channels are averaged
/// @return [frames, Fft / 2 + 1, 2], of `float`: the real and imaginary parts
/// @refuses a `Length` or `Step` below 1, `Fft` below `Length`
template <std::int64_t Length, std::int64_t Step, std::int64_t Fft = detail::next_power_of_two(Length),
          detail::sampled_signal X>
auto stft(const X& signal) {
  constexpr std::int64_t count = Fft / 2 + 1;
  return detail::for_each_frame<Length, Step, Fft, count, 2>(signal, [](const std::complex<double>* bins, float* out) {
    std::copy_n(reinterpret_cast<const double*>(bins), 2 * count, out);
  });
}

/// The magnitudes of `stft`.
/// @tparam Length the samples in a frame
/// @tparam Step the samples from the start of one frame to that of the next
/// @tparam Fft the length of the transform; by default the lowest power of two that holds a frame
/// @param signal floating-point [samples], or [samples, channels] whose channels are averaged
/// @return [frames, Fft / 2 + 1], of `float`
/// @refuses a `Length` or `Step` below 1, `Fft` below `Length`
template <std::int64_t Length, std::int64_t Step, std::int64_t Fft = detail::next_power_of_two(Length),
          detail::sampled_signal X>
auto spectrogram(const X& signal) {
  constexpr std::int64_t count = Fft / 2 + 1;
  return detail::for_each_frame<Length, Step, Fft, count>(signal, [](const std::complex<double>* bins, float* out) {
    for (std::int64_t i = 0; i < count; ++i) out[i] = static_cast<float>(std::sqrt(std::norm(bins[i])));
  });
}

/// Triangular filters that are evenly spaced on HTK's mel scale.
/// @tparam Bins those of the spectrogram, `Fft / 2 + 1`
/// @tparam Mels the number of bands
/// @param options the rate and the range
/// @return [Bins, Mels]
/// @throws weft::error unless `0 <= lower_hertz < upper_hertz <= sample_rate / 2`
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
    const double position =
        (detail::in_mels(options.sample_rate / 2 * static_cast<double>(bin) / (Bins - 1)) - lowest) / spacing;
    for (std::int64_t mel = 0; mel < Mels; ++mel)
      weights(bin, mel) = static_cast<float>(std::max(1 - std::abs(position - static_cast<double>(mel + 1)), 0.0));
  }
  return weights;
}

/// `log(matmul(spectrogram, weights) + offset)`, with the weights of `linear_to_mel_weight_matrix`.
/// @tparam Length the samples in a frame
/// @tparam Step the samples from the start of one frame to that of the next
/// @tparam Mels the number of bands
/// @tparam Fft the length of the transform; by default the lowest power of two that holds a frame
/// @param signal floating-point [samples], or [samples, channels] whose channels are averaged
/// @param options the rate, the range and the offset
/// @return [frames, Mels], of `float`
/// @refuses a `Length` or `Step` below 1, `Fft` below `Length`
/// @throws weft::error unless `0 <= lower_hertz < upper_hertz <= sample_rate / 2`
template <std::int64_t Length, std::int64_t Step, std::int64_t Mels,
          std::int64_t Fft = detail::next_power_of_two(Length), detail::sampled_signal X>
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

}  // namespace weft::data
