// The tokenizers and the models of examples/pretrained/, at tiny sizes, against the transformers library.
#include <numeric>
#include <weft/tokenizers.hpp>

#include "../../examples/pretrained/bert.hpp"
#include "../../examples/pretrained/gpt2.hpp"
#include "support/files.hpp"

using weft::tokenizers::byte_pairs, weft::tokenizers::word_piece;

namespace {

using ids = std::vector<std::int32_t>;

struct tiny {
  static constexpr int words = 37, longest = 16, width = 8, heads = 2, inner = 20, depth = 2;
};

const ids text{5, 1, 30, 7, 7, 22, 0, 13, 36};

values expected_logits(const char* model, std::size_t first, std::size_t count) {
  const auto all = weft::io::load_npz<double, 9, tiny::words>(fixture("expected.npz"), model);
  return values({all.data() + first * tiny::words, all.data() + (first + count) * tiny::words}, 2e-5);
}

std::string as_on_windows(const std::string& lines) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : lines) saved += c == '\n' ? "\r\n" : std::string{c};
  return saved;
}

}  // namespace

TEST_CASE("the tokenizers give the tokenizers library's ids") {
  const word_piece uncased(fixture("vocab.txt"));
  const auto cased = word_piece::parse(as_on_windows(contents_of(fixture("vocab.txt"))), {.lower_case = false});
  const byte_pairs pairs(fixture("pairs/vocab.json"), fixture("pairs/merges.txt"));
  const auto saved_again = byte_pairs::parse(as_on_windows(contents_of(fixture("pairs/vocab.json"))),
                                             as_on_windows(contents_of(fixture("pairs/merges.txt"))));
  for (const auto& sample : nlohmann::json::parse(contents_of(fixture("tokens.json")))) {
    const std::string sample_text = sample["text"];
    CAPTURE(sample_text);
    CHECK(uncased.encode(sample_text) == sample["uncased"].get<ids>());
    CHECK(cased.encode(sample_text) == sample["cased"].get<ids>());
    CHECK(pairs.encode(sample_text) == sample["pairs"].get<ids>());
    CHECK(saved_again.decode(saved_again.encode(sample_text)) == sample_text);
  }
  CHECK(uncased.decode(uncased.encode("Hello, [MASK] capitals")) == "hello , [MASK] capitals");
  CHECK_FAILS((void)uncased.encode("caf\xe9"), "not UTF-8, at byte 3");
  CHECK_FAILS((void)pairs.token(pairs.size()), "vocab.json: it has no token");
  CHECK_FAILS(word_piece(fixture("pairs/merges.txt")), "merges.txt: it has no token \"[UNK]\"");
  CHECK_FAILS(byte_pairs(fixture("pairs/vocab.json"), fixture("vocab.txt")), "vocab.txt: line 1");
}

TEST_CASE("BERT") {
  bert::masked_words<tiny> model(fixture("bert.safetensors"));
  CHECK(flat(model(text, {0, 1, 2, 3, 4, 5, 6, 7, 8})) == expected_logits("bert", 0, 9));
  CHECK(flat(model(text, {4})) == expected_logits("bert", 4, 1));
  CHECK_FAILS(bert::masked_words<tiny>(fixture("gpt2.safetensors")),
              "\"cls.predictions.bias\" (for \"cls/predictions/bias\") is missing");
}

TEST_CASE("GPT-2 gives the same logits however its cache was filled") {
  gpt2::next_word<tiny> model(fixture("gpt2.safetensors"));
  for (const std::size_t step : {1, 9, 3}) {
    for (std::size_t past = 0; past < text.size(); past += step)
      CHECK(flat(model(past, std::span(text).subspan(past, step))) == expected_logits("gpt2", past + step - 1, 1));
  }
  ids continued = text;
  model.continue_greedily(continued, [](std::int32_t) { return true; });
  const auto last = expected_logits("gpt2", 8, 1).items;
  CHECK((continued.size() == tiny::longest && continued[9] == std::ranges::max_element(last) - last.begin()));
}
