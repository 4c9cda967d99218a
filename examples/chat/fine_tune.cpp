// Trains a Llama's low-rank adapters on a text file. ./run fine-tune gives it its arguments.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <fstream>
#include <iterator>
#include <limits>
#include <random>
#include <weft/tokenizers.hpp>

#include "adapters.hpp"
#include "arguments.hpp"
#include "model_sizes.hpp"

namespace {

using tuner = llama::tuner<model_sizes, llama::WEIGHTS>;

std::vector<std::int32_t> tokens_in(const std::filesystem::path& file, const weft::tokenizers::tokenizer& tokenizer) {
  std::ifstream in(file, std::ios::binary);
  if (!in || std::filesystem::is_directory(file)) throw std::runtime_error(file.string() + ": it cannot be read");
  std::string text(std::istreambuf_iterator<char>(in), {});
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::erase(text, '\r');
  std::vector<std::int32_t> tokens = tokenizer.encode(text);
  if (tokens.size() < 2) throw std::runtime_error(file.string() + ": it has fewer than two tokens");
  return tokens;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) throw std::runtime_error("usage: fine_tune folder tuned-file text-file [steps]");
  const std::filesystem::path folder = argv[1], tuned = argv[2];
  const int steps = argc < 5 ? 40
                             : number_in(argv[4], 1, std::numeric_limits<int>::max(),
                                         "the number of steps must be a positive integer");
  if (std::filesystem::exists(tuned))
    throw std::runtime_error(tuned.string() + ": it exists; remove it, or name another file with --tuned");
  if (!std::filesystem::is_directory(std::filesystem::absolute(tuned).parent_path()))
    throw std::runtime_error(tuned.string() + ": its folder does not exist");
  const std::vector<std::int32_t> tokens = tokens_in(argv[3], weft::tokenizers::tokenizer(folder / "tokenizer.json"));

  tuner model(folder);
  const std::size_t window = std::min<std::size_t>(tokens.size(), tuner::longest + 1);
  std::mt19937 random(1);
  std::uniform_int_distribution<std::size_t> start(0, tokens.size() - window);
  for (int step = 0; step < steps; ++step) {
    const float rate = 2e-3F * static_cast<float>(steps - step) / static_cast<float>(steps);
    std::printf("step %d/%d loss %.4f\n", step + 1, steps,
                model.learn(std::span(tokens).subspan(start(random), window), rate));
    std::fflush(stdout);
  }
  model.save(tuned);
  std::printf("Saved %s\n", tuned.c_str());
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
