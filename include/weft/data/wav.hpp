/// @file
/// WAV files.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <weft/data/detail/wav_format.hpp>
#include <weft/files/detail/atomic_file.hpp>
#include <weft/files/detail/loading.hpp>

namespace weft {
namespace data {

/// A decoded sound.
/// @tparam Samples,Channels the extents of `samples`
template <extent_argument auto Samples, extent_argument auto Channels> struct audio {
  tensor<float, Samples, Channels> samples;  ///< A file's integers are scaled to [-1, 1).
  int sample_rate;                           ///< In hertz.
};

}  // namespace data

namespace detail {

template <auto Samples, auto Channels> auto parse_wav(const input_file& file) {
  const origin& from = file.from();
  using samples = tensor<float, Samples, Channels>;
  const auto [format, sound] = wav_contents(file);
  const std::size_t frame = format.channels * format.width;
  from.require(sound.size % frame <= sound.size / frame * frame % 2,
               "it is cut short within a sample");  // but for padding
  const size_list sizes{static_cast<index_t>(sound.size / frame), static_cast<index_t>(format.channels)};
  expected_array_for<samples>().require({foreign_type_of(dtype::float32), sizes}, from);
  data::audio<Samples, Channels> result{uninitialized_with<samples>(sizes), format.sample_rate};
  float* const out = result.samples.data();
  const std::size_t count = result.samples.size(), block = read_ahead_bytes / format.width;
  for (std::size_t done = 0; done < count; done += block) {
    const std::size_t length = std::min(block, count - done);
    const std::string part = file.bytes_from(sound.offset + done * format.width, length * format.width);
    for (std::size_t i = 0; i < length; ++i) out[done + i] = format.sample(part.data() + i * format.width);
  }
  return result;
}

}  // namespace detail

namespace data {

/// Decodes a WAV or RF64 file of integer, floating-point, A-law or mu-law samples.
/// @tparam Samples,Channels the extents. A run-time one takes the file's size, up to its bound.
/// @param bytes the file's contents
/// @param name where they came from, for errors
/// @return `audio<Samples, Channels>`
/// @throws weft::error if the file is corrupt, is big-endian, has another encoding, or does not fit the extents
template <extent_argument auto Samples, extent_argument auto Channels, detail::byte_range Bytes>
auto decode_wav(const Bytes& bytes, std::string name = {}) {
  return detail::parse_wav<Samples, Channels>(
      detail::input_file(detail::origin{"decode_wav", std::move(name)}, detail::bytes_of(bytes)));
}

/// Reads a file as `decode_wav` reads bytes.
/// @tparam Samples,Channels the extents. A run-time one takes the file's size, up to its bound.
/// @param path the file
/// @return `audio<Samples, Channels>`
/// @throws weft::error if the file is corrupt, is big-endian, has another encoding, or does not fit the extents
template <extent_argument auto Samples, extent_argument auto Channels>
auto load_wav(const std::filesystem::path& path) {
  return detail::parse_wav<Samples, Channels>(detail::input_file(path, "load_wav"));
}

/// Writes a WAV file of 32-bit floating-point samples, which loses nothing. It replaces a file all at once.
/// @param path the file
/// @param samples a concrete tensor of floats, [samples, channels]
/// @param sample_rate in hertz
/// @throws weft::error if the rate is not positive, there are no channels or more than 16,383, the file would have
///   4 GiB or more, or it cannot be written
template <concrete Samples>
  requires std::same_as<dtype_of<Samples>, float> && (shape_of<Samples>::rank == 2)
void save_wav(const std::filesystem::path& path, const Samples& samples, int sample_rate) {
  const auto& sound = detail::in_memory(samples);
  const detail::foreign_array array = detail::as_foreign(sound);
  detail::atomic_file file(path, "save_wav");
  file.append(detail::float_wav_header(array.sizes[0], array.sizes[1], sample_rate, file.to()));
  file.append({array.data, array.bytes()});
  file.commit();
}

}  // namespace data
}  // namespace weft
