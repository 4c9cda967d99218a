// WAV: a RIFF file with a "fmt " chunk and a "data" chunk.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <weft/files/detail/file_reader.hpp>

namespace weft::detail {

struct wav_format {
  enum class encoding : std::uint16_t { integer = 1, real = 3, a_law = 6, mu_law = 7, extensible = 0xFFFE } kind;
  std::size_t channels;
  std::size_t width;  // of one sample, in bytes
  int sample_rate;

  wav_format(std::string_view chunk, const origin& from) {
    byte_reader fields(chunk, from);
    kind = fields.little<encoding>("its format");
    channels = fields.little<std::uint16_t>("its format");
    sample_rate = fields.little<std::int32_t>("its format");
    fields.take(4, "its format");
    const std::size_t frame = fields.little<std::uint16_t>("its format");
    const std::size_t bits = fields.little<std::uint16_t>("its format");
    if (kind == encoding::extensible) kind = load_little<encoding>(fields.take(10, "its format").data() + 8);
    const bool is_companded = kind == encoding::a_law || kind == encoding::mu_law;
    if (kind != encoding::integer && kind != encoding::real && !is_companded)
      from.fail("its encoding " + std::to_string(static_cast<int>(kind)) + " is not PCM, float, A-law or mu-law");
    from.require(channels > 0 && sample_rate > 0 && frame % channels == 0, "its format is corrupt");
    width = frame / channels;
    const bool has_width = is_companded ? width == 1 : kind == encoding::real ? width == 4 || width == 8 : width <= 4;
    from.require(has_width && bits > 0 && bits <= 8 * width, "its sample size is corrupt, or not supported");
  }

  [[nodiscard]] float sample(const char* at) const {
    if (kind == encoding::real)
      return width == 4 ? load_little<float>(at) : static_cast<float>(load_little<double>(at));
    if (kind != encoding::integer) return expand_g711(static_cast<unsigned char>(*at)) * 0x1p-15F;
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < width; ++i)
      bits = (bits >> 8U) | (std::uint32_t{static_cast<unsigned char>(at[i])} << 24U);
    return static_cast<float>(static_cast<std::int32_t>(width == 1 ? bits ^ 0x80000000U : bits)) * 0x1p-31F;
  }

 private:
  // G.711: a sign, an exponent of three bits and a mantissa of four.
  [[nodiscard]] float expand_g711(unsigned byte) const {
    const unsigned code = byte ^ (kind == encoding::a_law ? 0x55U : 0xFFU), exponent = (code >> 4U) & 7U,
                   mantissa = code & 15U;
    const unsigned step = (16 * mantissa + 264) << exponent >> 1U;
    const unsigned size = kind == encoding::mu_law ? step - 132 : exponent == 0 ? 16 * mantissa + 8 : step;
    return (byte & 0x80U) != 0 ? static_cast<float>(size) : -static_cast<float>(size);
  }
};

// Where the samples are.
struct wav_data_chunk {
  std::size_t offset, size;
};

inline std::pair<wav_format, wav_data_chunk> wav_contents(const input_file& file) {
  constexpr std::size_t max_field_bytes = 40;  // of the chunks that are not skipped
  const origin& from = file.from();
  reject_lfs_pointer(file.start(), from);
  file_reader chunks(file);
  const std::string start = chunks.take(12, "the signature");
  from.require(!start.starts_with("RIFX"), "it is a big-endian WAV file, which is not supported");
  from.require((start.starts_with("RIFF") || start.starts_with("RF64")) && start.ends_with("WAVE"),
               "it is not a WAV file");
  std::optional<wav_format> format;
  std::optional<wav_data_chunk> samples;
  std::optional<std::uint64_t> long_size;
  while (!format || !samples) {
    from.require(chunks.remaining() > 0, format ? "it is cut short before its samples" : "it has no format chunk");
    const std::string name = chunks.take(4, "a chunk's name");
    std::size_t size = chunks.little<std::uint32_t>("a chunk's size");
    // A program that writes to a pipe cannot know the size, and states one near the largest, or 0.
    const bool is_unknown = size == UINT32_MAX ||
                            (size >= 0x7FFF0000U && size <= 0x80000000U && size > chunks.remaining()) ||
                            (size == 0 && load_little<std::uint32_t>(start.data() + 4) + std::size_t{8} != file.size());
    if (name == "data" && is_unknown) size = long_size.value_or(chunks.remaining());
    const std::size_t offset = chunks.position();
    chunks.skip(size, name == "data" ? "the sound" : "a chunk");
    if (size % 2 == 1 && chunks.remaining() > 0) chunks.skip(1, "padding");
    if (name == "ds64" && size >= 16) long_size = load_little<std::uint64_t>(file.bytes_from(offset + 8, 8).data());
    if (name == "fmt ") format.emplace(file.bytes_from(offset, std::min(size, max_field_bytes)), from);
    if (name == "data") samples = {offset, size};
  }
  return {*format, *samples};
}

// All that comes before the samples. A format other than PCM needs the chunk "fact".
inline std::string float_wav_header(index_t frames, index_t channels, int sample_rate, const origin& to) {
  constexpr index_t ieee_float = 3, width = 4, header_bytes = 58, limit = index_t{1} << 32U;
  to.require(channels >= 1 && channels * width < 1 << 16, "a WAV file has from 1 to 16,383 channels");
  to.require(sample_rate > 0 && sample_rate * channels * width < limit,
             "the sample rate must be positive, and give less than 4 GiB a second");
  const index_t bytes = frames * channels * width;
  to.require(header_bytes + bytes < limit, "a WAV file must have less than 4 GiB");
  std::string header;
  const auto add = [&](std::string_view name, int field_bytes, std::initializer_list<index_t> fields) {
    header += name;
    for (const index_t field : fields) header += bytes_at(&field, static_cast<std::size_t>(field_bytes));
  };
  add("RIFF", 4, {header_bytes - 8 + bytes});
  add("WAVEfmt ", 4, {18});
  add("", 2, {ieee_float, channels});
  add("", 4, {sample_rate, sample_rate * channels * width});
  add("", 2, {channels * width, 8 * width, 0});
  add("fact", 4, {4, frames});
  add("data", 4, {bytes});
  return header;
}

}  // namespace weft::detail
