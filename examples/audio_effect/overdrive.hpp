// Made-up recordings: plucked strings, and the same through an overdrive pedal.
#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <random>
#include <span>

// Notes of a quarter of a second, whose higher harmonics fade first.
inline void pluck(std::span<float> sound, int rate, unsigned seed) {
  std::mt19937 random(seed);
  const auto uniform = [&] { return static_cast<double>(random()) / 0x1p32; };
  const auto note_length = static_cast<std::size_t>(rate / 4);
  double hertz = 0, level = 0;
  for (std::size_t i = 0; i < sound.size(); ++i) {
    if (i % note_length == 0) hertz = 82 * std::exp2(3 * uniform()), level = 0.05 + 0.35 * uniform();
    const double time = static_cast<double>(i % note_length) / rate;
    double sum = 0;
    for (int harmonic = 1; harmonic <= 8; ++harmonic)
      sum += std::sin(2 * std::numbers::pi * harmonic * hertz * time) * std::exp(-5 * harmonic * time) / harmonic;
    sound[i] = static_cast<float>(level * sum);
  }
}

// A high-pass filter, a lopsided soft clipper and a low-pass filter, so it has both memory and distortion.
inline void overdrive(std::span<const float> dry, std::span<float> wet, int rate) {
  const auto smoothing = [&](double hertz) { return 1 - std::exp(-2 * std::numbers::pi * hertz / rate); };
  const double bass_share = smoothing(400), tone_share = smoothing(3000);
  double bass = 0, tone = 0;
  for (std::size_t i = 0; i < dry.size(); ++i) {
    bass += bass_share * (dry[i] - bass);
    tone += tone_share * (std::tanh(12 * (dry[i] - 0.7 * bass) + 0.3) - std::tanh(0.3) - tone);
    wet[i] = static_cast<float>(0.4 * tone);
  }
}
