// Prints the five likeliest words for each [MASK] in a text.
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <weft/tokenizers.hpp>

#include "bert.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: fill_mask folder 'The capital of France is [MASK].'");
  const std::filesystem::path folder = argv[1];
  const weft::tokenizers::word_piece tokenizer(folder / "vocab.txt");
  const auto ids = tokenizer.encode("[CLS]" + std::string(argv[2]) + "[SEP]");
  if (ids.size() > bert::base::longest)
    throw std::runtime_error("the text has " + std::to_string(ids.size()) + " tokens, and BERT reads at most 512");
  std::vector<std::int32_t> gaps;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] == tokenizer.id("[MASK]")) gaps.push_back(static_cast<std::int32_t>(i));
  }
  if (gaps.empty()) throw std::runtime_error("the text has no [MASK], in capitals, to fill");

  bert::masked_words model(folder / "model.safetensors");
  const auto [values, indices] = weft::top_k<5>(weft::eval(weft::nn::softmax(model(ids, gaps))));
  const auto chances = weft::eval(values);
  const auto words = weft::eval(indices);
  for (std::size_t gap = 0; gap < gaps.size(); ++gap) {
    if (gaps.size() > 1) std::printf("%s[MASK] %zu\n", gap > 0 ? "\n" : "", gap + 1);
    for (int k = 0; k < 5; ++k) std::printf("%.4f  %s\n", chances(gap, k), tokenizer.token(words(gap, k)).c_str());
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
