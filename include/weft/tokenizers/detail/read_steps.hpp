// Reads the normalizer, the pre-tokenizer and the decoder of a tokenizer.json.
#pragma once

#include <string>
#include <vector>
#include <weft/tokenizers/detail/decoders.hpp>
#include <weft/tokenizers/detail/json_field.hpp>
#include <weft/tokenizers/detail/normalizers.hpp>
#include <weft/tokenizers/detail/pre_tokenizers.hpp>

namespace weft::detail::tokenizing {

// visit(step, type), with each "Sequence" replaced by the steps in its member `list`.
template <class Visit> void for_each_step(const json_field& step, const char* list, const Visit& visit) {
  const std::string type = step["type"].text();
  if (type != "Sequence") return visit(step, type);
  step[list].for_each([&](const json_field& inner) { for_each_step(inner, list, visit); });
}

inline pattern read_pattern(const json_field& field) {
  if (field["Regex"].is_null()) return {field["String"].text(), pattern::syntax::literal, field.from()};
  return {field["Regex"].text(), pattern::syntax::regex, field.from()};
}

inline delimiters read_delimiters(const json_field& field) {
  return field.one_of<delimiters>({"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"});
}

// Older files have only `add_prefix_space`.
inline prepending read_prepending(const json_field& step) {
  if (!step["add_prefix_space"].flag_or(true)) return prepending::never;
  const json_field scheme = step["prepend_scheme"];
  return scheme.is_null() ? prepending::always : scheme.one_of<prepending>({"always", "first", "never"});
}

inline normalizer read_normalizer(const json_field& step, const std::string& type) {
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
    const normal_form form{.compatible = type[2] == 'K', .composed = type.back() == 'C'};
    return [form](fragment& part) { put_in_form(part, form); };
  }
  if (type == "BertNormalizer") {
    const bool lowers_case = step["lowercase"].flag();
    return bert_normalizer{.cleans = step["clean_text"].flag(),
                           .isolates_ideographs = step["handle_chinese_chars"].flag(),
                           .strips_accents = step["strip_accents"].flag_or(lowers_case),
                           .lowers_case = lowers_case};
  }
  if (type == "Lowercase") return put_in_lower_case;
  if (type == "ByteLevel") return spell_bytes;
  if (type == "StripAccents") return [](fragment& part) { part.remove_if(is_mark); };
  if (type == "Strip") {
    const bool left = step["strip_left"].flag(), right = step["strip_right"].flag();
    return [=](fragment& part) { strip(part, left, right); };
  }
  if (type == "Prepend") {
    return [prefix = step["prepend"].text()](fragment& part) {
      if (!part.text.empty()) part.prepend(prefix);
    };
  }
  if (type == "Replace") {
    const pattern wanted = read_pattern(step["pattern"]);
    return [wanted, content = step["content"].text()](fragment& part) { replace(part, wanted, content); };
  }
  step.refuse(type);
}

inline std::vector<normalizer> read_normalizers(const json_field& field) {
  std::vector<normalizer> steps;
  if (field.is_null()) return steps;
  for_each_step(field, "normalizers",
                [&](const json_field& step, const std::string& type) { steps.push_back(read_normalizer(step, type)); });
  return steps;
}

inline std::vector<pre_tokenizer> read_pre_tokenizers(const json_field& field) {
  std::vector<pre_tokenizer> steps;
  if (field.is_null()) return steps;
  for_each_step(field, "pretokenizers", [&](const json_field& step, const std::string& type) {
    if (type == "BertPreTokenizer") {
      add_bert_steps(steps);
    } else if (type == "ByteLevel") {
      add_byte_level_steps(steps, step["add_prefix_space"].flag(), step["use_regex"].flag_or(true), step.from());
    } else if (type == "Metaspace") {
      const char32_t mark = step["replacement"].single_character();
      steps.push_back(metaspace(mark, read_prepending(step)));
      if (step["split"].flag_or(true)) steps.push_back(split_at_character(mark, delimiters::merged_with_next));
    } else if (type == "Split") {
      const delimiters rule = read_delimiters(step["behavior"]);
      const bool inverted = step["invert"].flag();
      steps.push_back(split_at_pattern(read_pattern(step["pattern"]), rule, inverted));
    } else if (type == "Digits") {
      const bool singly = step["individual_digits"].flag();
      steps.push_back(split_at_characters(is_numeric, singly ? delimiters::isolated : delimiters::contiguous));
    } else if (type == "Punctuation") {
      const json_field rule = step["behavior"];
      steps.push_back(
          split_at_characters(is_punctuation, rule.is_null() ? delimiters::isolated : read_delimiters(rule)));
    } else if (type == "CharDelimiterSplit") {
      steps.push_back(split_at_character(step["delimiter"].single_character(), delimiters::removed));
    } else if (type == "WhitespaceSplit" || type == "Whitespace") {
      steps.push_back(split_at_characters(is_white_space, delimiters::removed));
      if (type == "Whitespace") steps.push_back(split_at_characters(is_word_character, delimiters::contiguous));
    } else {
      step.refuse(type);
    }
  });
  return steps;
}

inline std::vector<decoder> read_decoders(const json_field& field) {
  if (field.is_null()) return {space_decoder()};
  std::vector<decoder> steps;
  bool is_fused = false;  // whether the batches are by now parts of one token
  std::vector<std::string> types;
  for_each_step(field, "decoders", [&](const json_field&, const std::string& type) { types.push_back(type); });
  std::size_t next = 0;
  for_each_step(field, "decoders", [&](const json_field& step, const std::string& type) {
    ++next;
    if (is_fused && type != "Strip" && type != "Fuse") steps.push_back(gathering_decoder());
    if (type == "Fuse") {
      is_fused = true;
    } else if (type == "ByteLevel") {
      steps.push_back(byte_level_decoder(true));
      is_fused = true;
    } else if (type == "ByteFallback") {
      steps.push_back(fallback_decoder(next == types.size() || types[next] == "Fuse"));
    } else if (type == "WordPiece") {
      steps.push_back(piece_decoder(step["prefix"].text(), step["cleanup"].flag()));
    } else if (type == "Metaspace") {
      const char32_t mark = step["replacement"].single_character();
      steps.push_back(metaspace_decoder(mark, read_prepending(step) != prepending::never));
    } else if (type == "Replace") {
      steps.push_back(replace_decoder(read_pattern(step["pattern"]), step["content"].text()));
    } else if (type == "Strip") {
      const char32_t mark = step["content"].single_character();
      steps.push_back(strip_decoder(mark, step["start"].natural(), step["stop"].natural(), is_fused));
    } else {
      step.refuse(type);
    }
  });
  return steps;
}

}  // namespace weft::detail::tokenizing
