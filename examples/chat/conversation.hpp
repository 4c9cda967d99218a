// The tokens around the turns of a chat. A model's own template is a Jinja program, so this only recognizes the usual
// ones by their marks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>
#include <weft/tokenizers.hpp>

class conversation_format {
 public:
  using ids = std::vector<std::int32_t>;

  conversation_format(const std::filesystem::path& folder, const weft::tokenizers::tokenizer& tokenizer)
      : tokenizer_(tokenizer) {
    for (const char* file : {"config.json", "generation_config.json"}) {
      const nlohmann::json ends = member(folder / file, "eos_token_id");
      for (const nlohmann::json& id : ends) {  // one number, or a list
        if (id.is_number_integer()) ends_.insert(id.get<std::int32_t>());
      }
    }
    const nlohmann::json in_config = member(folder / "tokenizer_config.json", "chat_template");
    const std::string source =
        contents_of(folder / "chat_template.jinja") + (in_config.is_null() ? "" : in_config.dump());
    if (source.empty()) return;
    marks_ = &marks_in(source);
    if (const auto end = tokenizer.find(marks_->end_of_turn)) ends_.insert(*end);
    std::smatch system;
    if (std::regex_search(source, system,
                          std::regex(R"(<\|im_start\|>system(?:\\+n|\n)([^<{'\\]{1,500})<\|im_end\|>)")))
      opening_ = "<|im_start|>system\n" + system.str(1) + "<|im_end|>\n";
  }

  // All that comes between the model's last words and its next answer. A model without a template continues the text.
  [[nodiscard]] ids turn(std::string_view text, bool is_first) const {
    if (marks_ == nullptr) return is_first ? tokenizer_.with_template(plain(text)) : plain(text);
    ids all = tokenizer_.encode((is_first ? marks_->start + opening_ : std::string(marks_->end_of_turn) + marks_->gap) +
                                marks_->user);
    for (const ids& part : {plain(marks_->before_text + std::string(text)), tokenizer_.encode(marks_->answer)})
      all.insert(all.end(), part.begin(), part.end());
    return all;
  }

  [[nodiscard]] bool ends_answer(std::int32_t token) const { return ends_.contains(token); }

 private:
  struct marks {
    const char *sign, *start, *user, *before_text, *answer, *end_of_turn, *gap;
  };

  static const marks& marks_in(const std::string& source) {
    static constexpr marks known[] = {
        {"<|im_start|>", "", "<|im_start|>", "user\n", "<|im_end|>\n<|im_start|>assistant\n", "<|im_end|>", "\n"},
        {"<|start_header_id|>", "<|begin_of_text|>", "<|start_header_id|>user<|end_header_id|>", "\n\n",
         "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n", "<|eot_id|>", ""},
        {"<|user|>", "", "", "<|user|>\n", "</s>\n<|assistant|>\n", "</s>", "\n"},
        {"[INST]", "<s>", "[INST]", " ", " [/INST]", "</s>", ""}};
    for (const marks& format : known) {
      if (source.find(format.sign) != std::string::npos) return format;
    }
    throw std::runtime_error("the model's chat template is none of ChatML's, Llama 3's, Zephyr's and Mistral's");
  }

  // Empty if there is no such file.
  static std::string contents_of(const std::filesystem::path& file) {
    std::ifstream in(file, std::ios::binary);
    return {std::istreambuf_iterator<char>(in), {}};
  }

  static nlohmann::json member(const std::filesystem::path& file, const char* key) {
    if (!std::filesystem::exists(file)) return {};
    const nlohmann::json all = nlohmann::json::parse(contents_of(file), nullptr, false);
    if (!all.is_object()) throw std::runtime_error(file.string() + ": it is no JSON object");
    return all.value(key, nlohmann::json());
  }

  // The user's words cannot end a turn.
  [[nodiscard]] ids plain(std::string_view text) const {
    return tokenizer_.encode(text, {.split_special_tokens = true});
  }

  weft::tokenizers::tokenizer tokenizer_;
  const marks* marks_ = nullptr;
  std::string opening_;
  std::set<std::int32_t> ends_;
};
