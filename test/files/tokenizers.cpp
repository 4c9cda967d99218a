// Tiny tokenizer.json files against Hugging Face's library. record_tokenizers.py writes them and their results.
#include <doctest/doctest.h>
#include <regex.h>  // Oniguruma has some of its names

#include <fstream>
#include <sstream>
#include <weft/tokenizers.hpp>

using nlohmann::json;
using weft::tokenizers::byte_pairs, weft::tokenizers::decode_stream, weft::tokenizers::tokenizer,
    weft::tokenizers::word_piece;

// As in support/values.hpp, which includes all of weft.
#define CHECK_FAILS(expression, words) CHECK_THROWS_WITH_AS((void)(expression), doctest::Contains(words), weft::error)

namespace {

using ids = std::vector<std::int32_t>;
using texts = std::vector<std::string>;

std::string path_of(const std::string& name) { return FILES_FOLDER "/tokenizers/" + name + ".tokenizer.json"; }

std::string contents_of(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

tokenizer changed(const std::string& name, const char* place, const char* value) {
  json file = json::parse(contents_of(path_of(name)));
  file[json::json_pointer(place)] = json::parse(value);
  return tokenizer::parse(file.dump());
}

// What each step gives, and then the finish.
texts steps_of(decode_stream stream, const ids& tokens) {
  texts steps;
  for (const std::int32_t id : tokens) steps.push_back(stream.step(id));
  steps.push_back(stream.finish());
  return steps;
}

std::string streamed(const decode_stream& stream, const ids& tokens) {
  std::string text;
  for (const std::string& step : steps_of(stream, tokens)) {
    CHECK(weft::detail::valid_utf8_bytes(step) == step.size());
    text += step;
  }
  return text;
}

std::string repeated(std::string_view part, int count) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

}  // namespace

TEST_CASE("ids and texts are Hugging Face's") {
  const json expected = json::parse(contents_of(FILES_FOLDER "/tokenizers/expected.json"));
  REQUIRE(expected.size() == 8);
  for (const auto& family : expected.items()) {
    CAPTURE(family.key());
    const tokenizer t(path_of(family.key()));
    CHECK(t.size() == family.value()["size"].get<int>());
    for (const json& sample : family.value()["samples"]) {
      const std::string text = sample["text"], decoded = sample["decoded"], without_special = sample["without_special"];
      const ids tokens = sample["ids"];
      CAPTURE(text);
      CHECK(t.encode(text) == tokens);
      CHECK(t.encode(text, {.split_special_tokens = true}) == sample["plain"].get<ids>());
      CHECK(t.with_template(tokens) == sample["with_template"].get<ids>());
      CHECK(t.decode(tokens) == decoded);
      CHECK(t.decode(tokens, {.skip_special_tokens = true}) == without_special);
      CHECK(t.decode(ids(tokens.rbegin(), tokens.rend())) == sample["reversed"].get<std::string>());
      CHECK(streamed(decode_stream(t), tokens) == decoded);
      CHECK(streamed(decode_stream(t, {.skip_special_tokens = true}), tokens) == without_special);
    }
  }
}

TEST_CASE("the vocabulary has the added tokens, and may have gaps") {
  const tokenizer t(path_of("roberta"));
  CHECK(t.token(t.id("<mask>")) == "<mask>");
  CHECK(t.find("東京") == t.size() - 1);
  CHECK(!t.find("<masks>"));
  CHECK_FAILS(t.id("<masks>"), "roberta.tokenizer.json: it has no token \"<masks>\"");
  CHECK_FAILS(t.decode({0, -1}), "it has no token -1");
  CHECK_FAILS(t.decode(std::vector{std::int64_t{1} << 32U}), "it has no token 4294967296");
  CHECK_FAILS(t.encode("caf\xe9"), "not UTF-8, at byte 3");

  const tokenizer gaps = changed("smollm", "/model/vocab/far", "500");
  CHECK(gaps.size() == 501);
  CHECK_FAILS(gaps.token(499), "it has no token 499");
  CHECK(changed("smollm", "/added_tokens/1/id", "77777").id("<s>") == 1);
}

TEST_CASE("a stream gives each character as soon as it is whole") {
  for (const char* name : {"smollm", "llama_2"}) {
    CAPTURE(name);
    const tokenizer t(path_of(name));
    ids tokens = t.encode("🙂");
    tokens.erase(tokens.begin(), tokens.end() - 4);
    CHECK(steps_of(decode_stream(t), tokens) == texts{"", "", "", "🙂", ""});
    CHECK(steps_of(decode_stream(t), {tokens[0]}) == texts{"", "\uFFFD"});
  }
  const tokenizer t(path_of("llama_2"));
  decode_stream stream(tokenizer(path_of("llama_2")));
  CHECK(stream.step(t.id("▁")).empty());
  CHECK_FAILS(stream.step(t.size()), "it has no token");
  CHECK(stream.step(t.id("▁")) == " ");
  CHECK(stream.finish().empty());
  CHECK(stream.step(t.id("▁")).empty());
}

// At these sizes, quadratic time would be minutes.
TEST_CASE("long runs") {
  const tokenizer bytes(path_of("llama_3")), one_word(path_of("llama_2"));
  for (const std::string& text : {repeated("a", 100'000), repeated(" ", 100'000) + "x"}) {
    CHECK(bytes.decode(bytes.encode(text)) == text);
    CHECK(one_word.decode(one_word.encode(text)) == text);
  }
  CHECK(bytes.decode(bytes.encode("x" + repeated("\u0301\u0323", 50'000))) ==
        "x" + repeated("\u0323", 50'000) + repeated("\u0301", 50'000));
  const tokenizer pieces = changed("bert", "/model/max_input_chars_per_word", "1000000");
  CHECK(pieces.decode(pieces.encode(repeated("a", 50'000))) == repeated("a", 50'000));
  const tokenizer runaway = changed("llama_3", "/pre_tokenizer/pretokenizers/0/pattern/Regex", R"("(a|aa)+$")");
  CHECK_FAILS(runaway.encode(repeated("a", 100) + "b"), "gave up on the text");
}

TEST_CASE("what is not supported is refused by name") {
  CHECK_FAILS(changed("bert", "/model/type", R"("Unigram")"), "model is \"Unigram\", which is not supported");
  CHECK_FAILS(changed("bert", "/model", R"({"vocab": [["a", -1.5]]})"), "\"Unigram\"");
  CHECK_FAILS(changed("bert", "/model", R"({"vocab": {"a": 0}})"), "\"WordLevel\"");
  CHECK_FAILS(changed("llama_2", "/normalizer/normalizers/1/type", R"("Precompiled")"),
              "normalizer.normalizers[1] is \"Precompiled\"");
  CHECK_FAILS(changed("bert", "/pre_tokenizer/type", R"("UnicodeScripts")"), "pre_tokenizer is \"UnicodeScripts\"");
  CHECK_FAILS(changed("bert", "/post_processor/type", R"("Other")"), "post_processor is \"Other\"");
  CHECK_FAILS(changed("bert", "/decoder/type", R"("CTC")"), "decoder is \"CTC\"");
  CHECK_FAILS(changed("mistral", "/pre_tokenizer/prepend_scheme", R"("last")"), "prepend_scheme is \"last\"");
  CHECK_FAILS(changed("smollm", "/model/dropout", "0.1"), "model.dropout is not supported");
  CHECK_FAILS(changed("smollm", "/version", R"("2.0")"), "version is \"2.0\"");
}

TEST_CASE("a bad file is refused") {
  const std::string good = contents_of(path_of("smollm"));
  CHECK(tokenizer::parse("\xEF\xBB\xBF" + good).encode("The capital") == tokenizer::parse(good).encode("The capital"));
  CHECK_FAILS(tokenizer(path_of("missing")), "missing.tokenizer.json: cannot be opened");
  CHECK_FAILS(tokenizer(FILES_FOLDER "/fixtures/pairs/vocab.json"), "it is not a tokenizer.json");
  CHECK_FAILS(tokenizer::parse(good.substr(0, 100)), "its JSON is not valid");
  CHECK_FAILS(tokenizer::parse(repeated("[", 20'000) + repeated("]", 20'000)), "its JSON is not an object");
  CHECK_FAILS(tokenizer::parse("version https://git-lfs.github.com/spec/v1"), "Git LFS");
  const std::string deep = repeated(R"({"type": "Sequence", "decoders": [)", 50) + repeated("]}", 50);
  CHECK_FAILS(changed("smollm", "/decoder", deep.c_str()), "nested more than 32 deep");
  CHECK_FAILS(changed("smollm", "/model/vocab", "3"), "model.vocab must be an object");
  for (const char* id : {"-1", "1.5", "0", R"("7")"})
    CHECK_FAILS(changed("smollm", "/model/vocab/a", id), "the token \"a\" needs a number of its own");
  CHECK_FAILS(changed("smollm", "/model/vocab/a", "2000000000"), "out of range");
  for (const char* merge : {R"("a")", R"("a a a")", R"("q q")", R"(["a"])"})
    CHECK_FAILS(changed("smollm", "/model/merges/2", merge), "model.merges[2] is not a merge");
  CHECK_FAILS(changed("smollm", "/added_tokens/0/lstrip", "1"), "added_tokens[0].lstrip must be true or false");
  CHECK_FAILS(changed("smollm", "/added_tokens/0/content", "null"), "added_tokens[0].content is missing");
  CHECK_FAILS(changed("bert", "/added_tokens/4/content", R"("\u200b")"), "the normalizer leaves nothing");
  CHECK_FAILS(changed("bert", "/post_processor/cls/1", "9999"), "cls[1] is 9999, which is no token's id");
  CHECK_FAILS(changed("bert", "/model/unk_token", R"("<none>")").encode("🙂"), "it has no token \"<none>\"");
  CHECK_FAILS(changed("mistral", "/pre_tokenizer/replacement", R"("")"), "must be one character");
  CHECK_FAILS(changed("llama_3", "/pre_tokenizer/pretokenizers/0/pattern/Regex", R"("[a")"), "\"[a\" is not valid");
}

TEST_CASE("word_piece tells a cased vocabulary, and refuses another model's") {
  const std::string uncased = "[UNK]\n[CLS]\n[SEP]\nparis\n", cased = uncased + "Paris\nP\n";
  CHECK(word_piece::parse(uncased).encode("Paris") == ids{3});
  CHECK(word_piece::parse(cased).encode("Paris") == ids{4});
  CHECK(word_piece::parse(cased, {.lower_case = true}).encode("Paris") == ids{3});
  CHECK(word_piece::parse(cased).with_template({4}) == ids{1, 4, 2});
  CHECK_FAILS(word_piece::parse(uncased + "URL\n"), "say whether it needs lower_case");
  CHECK_FAILS(word_piece::parse(uncased + "<mask>\n"), "tokenizer.json");
}

TEST_CASE("byte_pairs keeps bytes that are not UTF-8, and refuses another model's vocabulary") {
  const std::string merges = contents_of(FILES_FOLDER "/fixtures/pairs/merges.txt");
  const json tokens = json::parse(contents_of(FILES_FOLDER "/fixtures/pairs/vocab.json"));
  const auto with = [&](const char* token) {
    json more = tokens;
    more[token] = tokens.size();
    return more.dump();
  };
  const byte_pairs pairs = byte_pairs::parse(tokens.dump(), merges);
  CHECK(pairs.decode({pairs.id("é")}) == "\xE9");
  CHECK_FAILS(byte_pairs::parse(with("<|im_start|>"), merges), "\"<|im_start|>\" comes from no merge");
  CHECK_FAILS(byte_pairs::parse(with("(a"), merges + "( a\n"), "\"(a\" spans two of GPT-2's words");
}
