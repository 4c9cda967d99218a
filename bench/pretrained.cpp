// BERT and GPT-2 for pretrained.py. It answers each line of JSON on its input with one on its output.
#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <numeric>
#include <weft/tokenizers.hpp>

#include "../examples/pretrained/bert.hpp"
#include "../examples/pretrained/gpt2.hpp"

namespace {

using ids = std::vector<std::int32_t>;
using nlohmann::json;

double median_seconds(const std::function<void()>& step, double seconds) {
  using clock = std::chrono::steady_clock;
  step();  // the caches hold another process's data
  std::vector<double> times;
  while (times.size() < 3 || std::reduce(times.begin(), times.end()) < seconds) {
    const auto start = clock::now();
    step();
    times.push_back(std::chrono::duration<double>(clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

class server {
 public:
  server(const std::filesystem::path& bert, const std::filesystem::path& gpt2)
      : pieces_(bert / "vocab.txt"),
        pairs_(gpt2 / "vocab.json", gpt2 / "merges.txt"),
        bert_(bert / "model.safetensors"),
        gpt2_(gpt2 / "model.safetensors") {}

  json answer(const json& request) {
    const std::string command = request[0];
    if (command == "tokenize")
      return {pieces_.encode(request[1].get<std::string>()), pairs_.encode(request[1].get<std::string>())};
    if (command == "time") return json::array({median_seconds(step_, request[1])});
    ids text = request[1];
    if (command == "continue") {
      gpt2_.continue_greedily(text, [&](std::int32_t) { return text.size() < request[2]; });
      return text;
    }
    if (command == "bert") {
      step_ = [this, text, places = request[2].get<ids>()] { logits_ = bert_(text, places); };
    } else {
      gpt2_(0, text);
      step_ = [this, text] { next_ = gpt2_(text.size() - 1, std::span(text).last(1)); };
    }
    step_();
    return command == "bert" ? std::vector(logits_.begin(), logits_.end()) : std::vector(next_.begin(), next_.end());
  }

 private:
  weft::tokenizers::word_piece pieces_;
  weft::tokenizers::byte_pairs pairs_;
  bert::masked_words<> bert_;
  gpt2::next_word<> gpt2_;
  decltype(bert_({}, {})) logits_;
  decltype(gpt2_(0, {})) next_;
  std::function<void()> step_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  server models(argv[1], argv[2]);
  for (std::string line; std::getline(std::cin, line);)
    std::cout << models.answer(json::parse(line)) << '\n' << std::flush;
}
