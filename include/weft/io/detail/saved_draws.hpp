// What a checkpoint holds of one rank's random draws.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>
#include <weft/detail/exec/session_state.hpp>
#include <weft/io/named_array.hpp>

namespace weft::detail {

inline std::string hexadecimal(std::uint64_t number, std::size_t digits) {
  std::string text(digits, '0');
  for (; digits-- > 0; number /= 16) text[digits] = "0123456789abcdef"[number % 16];
  return text;
}

struct saved_draws {
  std::uint64_t seed = 0, stream = 0, forks = 0;
  std::map<hash_t, std::uint64_t> counts;

  saved_draws() = default;

  explicit saved_draws(const exec::draw_state& state) : seed(state.seed), stream(state.stream), forks(state.forks) {
    state.counters.for_each([&](hash_t key, const exec::draw_counter& counter) {
      if (counter.runs > 0) counts[key] = counter.runs;
    });
  }

  // From another rank's words().
  explicit saved_draws(std::span<const std::uint64_t> words) : seed(words[0]), stream(words[1]), forks(words[2]) {
    for (std::size_t at = 3; at < words.size(); at += 2) counts[words[at]] = words[at + 1];
  }

  bool operator==(const saved_draws&) const = default;

  // For MPI: the seed, the stream, the forks, and then each key and its count.
  [[nodiscard]] std::vector<std::uint64_t> words() const {
    std::vector<std::uint64_t> all{seed, stream, forks};
    for (const auto& [key, runs] : counts) {
      all.push_back(key);
      all.push_back(runs);
    }
    return all;
  }

  [[nodiscard]] io::metadata strings() const {
    io::metadata all{
        {"seed", std::to_string(seed)}, {"stream", std::to_string(stream)}, {"forks", std::to_string(forks)}};
    for (const auto& [key, runs] : counts) all[hexadecimal(key, 16)] = std::to_string(runs);
    return all;
  }

  // The entries that turn `other` into this when it reads them.
  [[nodiscard]] io::metadata differences_from(const saved_draws& other) const {
    io::metadata differences = strings();
    for (const auto& [key, text] : other.strings()) {
      if (differences.try_emplace(key, "0").first->second == text) differences.erase(key);
    }
    return differences;
  }

  void read(const io::metadata& entries, const origin& from) {
    const auto number_in = [&](const std::string& text, int base) {
      std::uint64_t number = 0;
      const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number, base);
      from.require(problem == std::errc{} && end == text.data() + text.size(), "its draw counts are corrupt");
      return number;
    };
    for (const auto& [key, text] : entries)
      (key == "seed"     ? seed
       : key == "stream" ? stream
       : key == "forks"  ? forks
                         : counts[number_in(key, 16)]) = number_in(text, 10);
  }

  // After this, `resume` cannot fail.
  void make_room_in(exec::draw_state& state) const {
    for (const auto& [key, runs] : counts) state.counters.obtain(key);
  }

  // With `keeps_others`, a draw that the checkpoint lacks keeps its count. Otherwise it starts again at 0.
  void resume(exec::draw_state& state, const session_options& options, bool keeps_others) const {
    state.seed = options.seed.value_or(seed);
    state.stream = options.stream.value_or(stream);
    state.forks = std::max(state.forks, forks);  // or a new fork could repeat one that is still in use
    state.counters.for_each([&](hash_t key, exec::draw_counter& counter) {
      const auto count = counts.find(key);
      counter.runs = count != counts.end() ? count->second : keeps_others ? counter.runs.load() : 0;
    });
  }
};

}  // namespace weft::detail
