// Learns an audio effect from a recording before and after it, then streams a file through it in blocks, as a plug-in
// would. Without arguments it makes its own recordings, in a temporary folder.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>
#include <weft/data.hpp>

#include "network.hpp"
#include "overdrive.hpp"

using namespace weft::literals;
using std::filesystem::path;

namespace {

constexpr auto frames = weft::dim<"frames">;
constexpr auto channels = weft::dim<"channels">;

// Each channel is one row.
struct recording {
  weft::tensor<float, channels, frames> rows;
  int rate;

  [[nodiscard]] std::int64_t length() const { return rows.extent(1); }
  [[nodiscard]] std::span<float> channel(std::int64_t number) {
    return {rows.data() + number * length(), static_cast<std::size_t>(length())};
  }
  void save(const path& file) const { weft::data::save_wav(file, weft::transpose(rows), rate); }
};

recording load(const path& file) {
  const auto [samples, rate] = weft::data::load_wav<frames, channels>(file);
  return {weft::transpose(samples), rate};
}

// The network starts each piece from silence, so its first samples do not count.
constexpr int pieces = 16, warm_up = 128, piece_length = 384, steps = 2500;
constexpr auto dry_pieces = weft::placeholder<"dry", float, pieces, piece_length, 1>;
constexpr auto wet_pieces = weft::placeholder<"wet", float, pieces, piece_length, 1>;
constexpr auto rate = weft::placeholder<"rate", float>;
constexpr auto errors = weft::slice<0, warm_up, 0, -1, -1, -1>(effect_on(dry_pieces).first - wet_pieces);
constexpr auto loss = weft::reduce_mean(weft::square(errors));
constexpr auto step =
    weft::train::adam(rate).apply_gradients(weft::clip_by_global_norm(weft::train::compute_gradients(loss), 0.1_k));

// It leaves out the last tenth, for the test.
weft::session<> train(recording& dry, recording& wet) {
  weft::session trainer({.threads = 1});
  trainer.run(weft::global_variables_initializer(step));
  std::mt19937_64 random(1);
  const auto starts = static_cast<std::uint64_t>(dry.length() * 9 / 10 - piece_length);
  weft::tensor<float, pieces, piece_length, 1> before, after;
  for (int i = 0; i < steps; ++i) {
    for (int piece = 0; piece < pieces; ++piece) {
      const auto channel = (i * pieces + piece) % dry.rows.extent(0);
      const std::size_t start = random() % starts;
      std::copy_n(&dry.channel(channel)[start], piece_length, &before(piece, 0, 0));
      std::copy_n(&wet.channel(channel)[start], piece_length, &after(piece, 0, 0));
    }
    trainer.run(step, dry_pieces = before, wet_pieces = after, rate = 0.02 * (steps - i) / steps);
  }
  return trainer;
}

constexpr auto block = weft::dim<"block", weft::up_to<128>>;
constexpr auto input = weft::placeholder<"input", float, 1, block, 1>;
constexpr auto c = weft::variable<"c", float, 1, units>(weft::zeros_initializer, weft::local);
constexpr auto h = weft::variable<"h", float, 1, units>(weft::zeros_initializer, weft::local);
constexpr auto played = effect_on(input, std::make_pair(c, h));
constexpr auto keep_state = weft::group(weft::assign(c, played.second.first), weft::assign(h, played.second.second));

struct timing {
  double all = 0, slowest = 0;  // in seconds
};

// In place.
timing stream(weft::session<>& trainer, recording& sound) {
  weft::session player({.threads = 1});
  weft::weight_exchange exchange(weft::trainable_variables(loss));
  exchange.prepare(player);
  player.prepare(weft::fetch(played.first, keep_state));
  exchange.publish(trainer);  // whenever the trainer's thread has better weights

  // On the audio thread:
  const auto process = [&](std::span<float> samples) {
    const auto in_place = weft::view_of<1, block, 1>(samples);
    exchange.receive(player);
    player.run(weft::fetch(weft::into(in_place, played.first), keep_state), input = in_place);
  };

  timing times;
  for (std::int64_t channel = 0; channel < sound.rows.extent(0); ++channel) {
    player.run(weft::local_variables_initializer(keep_state));
    for (std::span<float> rest = sound.channel(channel); !rest.empty();) {
      const std::size_t count = std::min<std::size_t>(rest.size(), 128);
      const auto start = std::chrono::steady_clock::now();
      process(rest.first(count));
      const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      times = {times.all + seconds, std::max(times.slowest, seconds)};
      rest = rest.subspan(count);
    }
  }
  return times;
}

// Over the last tenth.
double error_to_signal(recording& got, recording& wanted) {
  double error = 0, signal = 0;
  for (std::int64_t channel = 0; channel < got.rows.extent(0); ++channel) {
    for (std::int64_t i = got.length() * 9 / 10; i < got.length(); ++i) {
      const double target = wanted.rows(channel, i), difference = got.rows(channel, i) - target;
      error += difference * difference, signal += target * target;
    }
  }
  return error / signal;
}

std::vector<path> make_recordings() {
  constexpr int hertz = 48'000, length = 20 * hertz;
  const path folder = std::filesystem::temp_directory_path() / "weft_audio_effect";
  std::filesystem::create_directories(folder);
  recording dry{weft::tensor<float, channels, frames>(1, length), hertz}, wet = dry, other = dry;
  pluck(dry.channel(0), hertz, 1);
  overdrive(dry.channel(0), wet.channel(0), hertz);
  pluck(other.channel(0), hertz, 2);
  dry.save(folder / "dry.wav"), wet.save(folder / "wet.wav"), other.save(folder / "input.wav");
  return {folder / "dry.wav", folder / "wet.wav", folder / "input.wav", folder / "output.wav"};
}

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

}  // namespace

int main(int count, char** arguments) try {
  require(count == 1 || count == 3 || count == 5, "usage: ./run demo audio [dry.wav wet.wav [input.wav output.wav]]");
  const std::vector<path> files = count == 1 ? make_recordings() : std::vector<path>(arguments + 1, arguments + count);
  recording dry = load(files[0]), wet = load(files[1]), sound = load(files[files.size() > 2 ? 2 : 0]);
  require(dry.rate == wet.rate && dry.rate == sound.rate, "the files must have one sample rate");
  require(dry.rows.extent(0) == wet.rows.extent(0) && dry.length() == wet.length(),
          "the dry and the wet file must have the same channels and length, and be aligned sample by sample");
  require(dry.length() >= 4096, "the dry and the wet file must have at least 4,096 samples");
  require(sound.length() > 0, "the input has no samples");

  weft::session trainer = train(dry, wet);
  stream(trainer, dry);
  std::printf("error-to-signal ratio on the tenth that was held out: %.4f\n", error_to_signal(dry, wet));

  const timing times = stream(trainer, sound);
  const double duration = static_cast<double>(sound.length()) / sound.rate;
  std::printf("real-time factor: %.4f, or %.0f times as fast as it plays\n", times.all / duration,
              duration / times.all);
  std::printf("slowest block: %.0f us, of the %.0f us that 128 samples last\n", 1e6 * times.slowest,
              128e6 / sound.rate);
  if (files.size() == 2) return 0;
  sound.save(files[3]);
  std::printf("wrote %s\n", files[3].c_str());
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
