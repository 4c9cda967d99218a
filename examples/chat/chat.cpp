// Streams a Llama's answer to a question, or converses. ./run chat gives it its arguments.
#include <algorithm>
#include <cstdint>
#include <exception>
#include <iostream>
#include <limits>
#include <random>
#include <string>

#include "adapters.hpp"
#include "arguments.hpp"
#include "conversation.hpp"
#include "decoder.hpp"
#include "model_sizes.hpp"

namespace {

using cache = llama::with_cache<model_sizes, llama::WEIGHTS>;
using decoder =
    llama::decoder<model_sizes, llama::WEIGHTS, std::conditional_t<TUNED, llama::with_adapters<cache>, cache>>;

// [sampling]
constexpr auto words = weft::dim<"words", weft::up_to<model_sizes::words>>;
constexpr auto logits = weft::placeholder<"logits", float, words>;
constexpr auto temperature = weft::placeholder<"temperature", float>;
constexpr auto top_p = weft::placeholder<"top_p", float>;
constexpr auto next_token = weft::random::sample_token<"next", 50>(logits, temperature, top_p);
// [sampling]

class chat {
 public:
  chat(const std::filesystem::path& folder, const std::filesystem::path& tuned, float heat, float mass)
      : tokenizer_(folder / "tokenizer.json"),
        format_(folder, tokenizer_),
        model_(TUNED ? tuned : folder, TUNED ? llama::saved_by::weft : llama::saved_by::transformers),
        sampler_({.seed = std::random_device{}(), .threads = 1}),
        heat_(heat),
        mass_(mass) {}

  // Throws, and forgets the question, if it does not fit in the context.
  void answer(std::string_view question, int most_tokens) {
    std::vector<std::int32_t> tokens = format_.turn(question, model_.length() == 0);
    tokens.insert(tokens.begin(), unread_.begin(), unread_.end());
    if (tokens.empty()) throw std::runtime_error("the text is empty");
    weft::tokenizers::decode_stream stream(tokenizer_, {.skip_special_tokens = true});
    for (int count = 0; count < most_tokens && !tokens.empty(); ++count) {
      const std::int32_t token = draw(model_.read(tokens));
      tokens.assign(format_.ends_answer(token) ? 0 : 1, token);
      if (!tokens.empty()) std::cout << stream.step(token) << std::flush;
      if (model_.length() == model_sizes::context) break;
    }
    unread_ = tokens;
    std::cout << stream.finish() << '\n' << std::flush;
    if (!tokens.empty() && model_.length() == model_sizes::context)
      std::cerr << "stopped at the end of the model's context, of " << model_sizes::context << " tokens\n";
  }

 private:
  // A model may have more logits than its tokenizer has tokens.
  std::int32_t draw(const weft::tensor<float, model_sizes::words>& all) {
    const std::span known(all.data(), std::min<std::size_t>(all.size(), tokenizer_.size()));
    return sampler_.run(next_token, logits = weft::view_of<words>(known), temperature = heat_, top_p = mass_)();
  }

  weft::tokenizers::tokenizer tokenizer_;
  conversation_format format_;
  decoder model_;
  weft::session<> sampler_;
  float heat_, mass_;
  std::vector<std::int32_t> unread_;  // the last token of an answer that was cut short
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 5 || argc > 7)
    throw std::runtime_error("usage: chat folder tuned-file temperature top-p ['question' [tokens]]");
  const auto heat = number_in<float>(argv[3], 0, 1000, "the temperature must be from 0 to 1000");
  const auto mass =
      number_in<float>(argv[4], std::numeric_limits<float>::min(), 1, "top-p must be above 0 and at most 1");
  const int most_tokens = argc < 7 ? 512
                                   : number_in(argv[6], 1, std::numeric_limits<int>::max(),
                                               "the number of tokens must be a positive integer");
  chat talk(argv[1], argv[2], heat, mass);
  if (argc > 5) return talk.answer(argv[5], most_tokens), 0;

  std::cerr << "Type a line to get an answer, and Ctrl-D to end.\n";
  int status = 0;
  for (std::string line; std::cerr << "> ", std::getline(std::cin, line);) try {
      if (line.ends_with('\r')) line.pop_back();
      if (!line.empty()) talk.answer(line, most_tokens);
    } catch (const std::runtime_error& failure) {
      std::cerr << failure.what() << '\n';
      status = 1;
    }
  std::cerr << '\n';
  return status;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
