// Reads a tokenizer.json: its model, added tokens and template here, and its other steps through read_steps.hpp.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/tokenizers/detail/pipeline.hpp>
#include <weft/tokenizers/detail/read_steps.hpp>
#include <weft/tokenizers/detail/read_tokens.hpp>

namespace weft::detail::tokenizing {

// Older files do not name it.
inline std::string model_type(const json_field& model) {
  if (!model["type"].is_null()) return model["type"].text();
  if (!model["merges"].is_null()) return "BPE";
  if (model["vocab"].is_list()) return "Unigram";
  return model["max_input_chars_per_word"].is_null() ? "WordLevel" : "WordPiece";
}

inline pair_model read_pair_model(const json_field& model, const vocabulary& tokens) {
  if (const json_field dropout = model["dropout"]; !dropout.is_null() && dropout.number() != 0)
    dropout.fail("is not supported; set it to null");
  pair_options options;
  if (!model["unk_token"].is_null()) options.unknown = model["unk_token"].text();
  options.prefix = model["continuing_subword_prefix"].text_or("");
  options.suffix = model["end_of_word_suffix"].text_or("");
  options.fuses_unknown = model["fuse_unk"].flag_or(false);
  options.falls_back_to_bytes = model["byte_fallback"].flag_or(false);
  options.tries_whole_word = model["ignore_merges"].flag_or(false);
  pair_model pairs(std::move(options));
  model["merges"].for_each([&](const json_field& merge) {
    if (merge.is_text() && merge.text().starts_with("#version")) return;
    const bool is_valid = merge.is_text()
                              ? pairs.add_merge(merge.text(), tokens).has_value()
                              : merge.size() == 2 && pairs.add_merge(merge.at(0).text(), merge.at(1).text(), tokens);
    if (!is_valid) merge.fail("is not a merge of two tokens into a third");
  });
  return pairs;
}

inline void read_model(const json_field& model, pipeline& steps) {
  const std::string type = model_type(model);
  if (type != "BPE" && type != "WordPiece") model.refuse(type);
  steps.model_tokens = read_tokens(model["vocab"]);
  if (type == "BPE") {
    steps.model = read_pair_model(model, steps.model_tokens);
    return;
  }
  piece_model pieces;
  pieces.unknown = model["unk_token"].text();
  pieces.prefix = model["continuing_subword_prefix"].text();
  pieces.max_characters = model["max_input_chars_per_word"].natural();
  steps.model = std::move(pieces);
}

// As in Hugging Face's library, the ids that the file gives them do not count: a token has the model's id, or else the
// next after the model's tokens.
inline void read_added_tokens(const json_field& list, pipeline& steps) {
  if (list.is_null()) return;
  std::map<std::string, added_token> tokens;
  std::int32_t next = steps.model_tokens.count();
  list.for_each([&](const json_field& entry) {
    const std::string content = entry["content"].text();
    if (content.empty()) return;
    std::optional<std::int32_t> id = tokens.contains(content) ? tokens[content].id : steps.model_tokens.find(content);
    if (!id) {
      if (steps.has(next)) entry.fail("would take the id " + std::to_string(next) + ", which another token has");
      id = next++;
    }
    tokens[content] = {.id = *id,
                       .special = entry["special"].flag(),
                       .normalized = entry["normalized"].flag(),
                       .single_word = entry["single_word"].flag(),
                       .strips_left = entry["lstrip"].flag(),
                       .strips_right = entry["rstrip"].flag()};
  });
  for (const auto& [content, token] : tokens) steps.add_token(content, token);
}

inline std::int32_t read_id(const json_field& field, const pipeline& steps) {
  if (!steps.has(field.natural())) field.fail("is " + std::to_string(field.natural()) + ", which is no token's id");
  return static_cast<std::int32_t>(field.natural());
}

inline text_template read_single_template(const json_field& step, const pipeline& steps) {
  text_template frame;
  int texts = 0;
  step["single"].for_each([&](const json_field& item) {
    if (item["SpecialToken"].is_null()) {
      if (const json_field name = item["Sequence"]["id"]; name.text() != "A") name.refuse(name.text());
      ++texts;
      return;
    }
    step["special_tokens"][item["SpecialToken"]["id"].text()]["ids"].for_each(
        [&](const json_field& id) { (texts == 0 ? frame.before : frame.after).push_back(read_id(id, steps)); });
  });
  if (texts != 1) step["single"].fail("must hold the text once");
  return frame;
}

inline text_template read_template(const json_field& field, const pipeline& steps) {
  if (field.is_null()) return {};
  std::optional<text_template> frame;
  for_each_step(field, "processors", [&](const json_field& step, const std::string& type) {
    if (type == "ByteLevel") return;  // it changes only offsets
    if (type != "TemplateProcessing" && type != "BertProcessing" && type != "RobertaProcessing") step.refuse(type);
    if (frame) step.fail("is a second template, which is not supported");
    if (type == "TemplateProcessing") {
      frame = read_single_template(step, steps);
    } else {
      const std::int32_t first = read_id(step["cls"].at(1), steps), last = read_id(step["sep"].at(1), steps);
      frame = {.before = {first}, .after = {last}};
    }
  });
  return frame.value_or(text_template{});
}

inline pipeline read_pipeline(std::string_view bytes, const origin& from) {
  const nlohmann::json document = parse_object(bytes, from);
  const json_field file(document, from);
  from.require(document.contains("model") && document["model"].is_object(),
               "it has no model, so it is not a tokenizer.json");
  if (const std::string version = file["version"].text_or("1.0"); version != "1.0") file["version"].refuse(version);
  pipeline steps(from);
  read_model(file["model"], steps);
  steps.normalizers = read_normalizers(file["normalizer"]);
  steps.pre_tokenizers = read_pre_tokenizers(file["pre_tokenizer"]);
  read_added_tokens(file["added_tokens"], steps);
  steps.frame = read_template(file["post_processor"], steps);
  steps.decoders = read_decoders(file["decoder"]);
  return steps;
}

}  // namespace weft::detail::tokenizing
