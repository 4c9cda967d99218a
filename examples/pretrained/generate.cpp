// Continues a text with the likeliest token, again and again.
#include <charconv>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <weft/tokenizers.hpp>

#include "gpt2.hpp"

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) throw std::runtime_error("usage: generate folder 'text' [number of tokens]");
  const std::filesystem::path folder = argv[1];
  const std::string_view count = argc == 4 ? argv[3] : "40";
  int left = 0;
  if (std::from_chars(count.data(), count.data() + count.size(), left).ptr != count.data() + count.size() || left < 1)
    throw std::runtime_error("the number of tokens must be a positive integer");

  const weft::tokenizers::byte_pairs tokenizer(folder / "vocab.json", folder / "merges.txt");
  const std::int32_t end_of_text = tokenizer.id("<|endoftext|>");
  std::vector<std::int32_t> ids = tokenizer.encode(argv[2]);
  if (ids.empty()) ids = {end_of_text};
  if (ids.size() >= gpt2::distilled::longest)
    throw std::runtime_error("the text has " + std::to_string(ids.size()) +
                             " tokens, and GPT-2 continues at most 1023");

  gpt2::next_word model(folder / "model.safetensors");
  std::fputs(argv[2], stdout);
  model.continue_greedily(ids, [&](std::int32_t token) {
    if (token == end_of_text) return false;
    std::fputs(tokenizer.decode(std::span(&token, 1)).c_str(), stdout);
    std::fflush(stdout);
    return --left > 0;
  });
  std::puts("");
  if (left > 0 && ids.back() != end_of_text) std::fputs("stopped at GPT-2's longest text, of 1024 tokens\n", stderr);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
