// The steps that turn tokens back into text. They take the tokens in batches, so that one code serves a whole text and
// a stream.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/tokenizers/detail/byte_spelling.hpp>
#include <weft/tokenizers/detail/normalizers.hpp>

namespace weft::detail::tokenizing {

using token_list = std::vector<std::string>;

// step(batch, is_last) rewrites a batch in place, and may hold some of it back until the last. A step keeps its state
// in itself, so each text takes a copy.
using decoder = std::function<void(token_list&, bool)>;

inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

inline std::string joined(const token_list& tokens) {
  std::string text;
  for (const std::string& token : tokens) text += token;
  return text;
}

inline std::string decode_batch(std::vector<decoder>& steps, token_list batch, bool is_last) {
  for (decoder& step : steps) step(batch, is_last);
  return joined(batch);
}

inline void replace_all(std::string& text, std::string_view wanted, std::string_view content) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = text.find(wanted); at != std::string::npos; at = text.find(wanted, done)) {
    result.append(text, done, at - done).append(content);
    done = at + wanted.size();
  }
  if (done > 0) text = result.append(text, done);
}

// edit(token, is_first)
template <class Edit> decoder for_each_token(Edit edit) {
  return [edit, is_first = true](token_list& batch, bool) mutable {
    for (std::string& token : batch) edit(token, std::exchange(is_first, false));
  };
}

inline decoder space_decoder() {
  return for_each_token([](std::string& token, bool is_first) { token.insert(0, is_first ? 0 : 1, ' '); });
}

inline decoder piece_decoder(const std::string& prefix, bool cleans_up) {
  return for_each_token([=](std::string& token, bool is_first) {
    static constexpr std::pair<std::string_view, std::string_view> clean_ups[] = {
        {" .", "."},   {" ?", "?"},           {" !", "!"},   {" ,", ","},     {" ' ", "'"},   {" n't", "n't"},
        {" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
    if (!is_first) token = token.starts_with(prefix) ? token.substr(prefix.size()) : ' ' + token;
    if (!cleans_up) return;
    for (const auto& [loose, tight] : clean_ups) replace_all(token, loose, tight);
  });
}

inline decoder metaspace_decoder(char32_t mark, bool was_prepended) {
  return for_each_token([=, spelling = utf8_of(mark)](std::string& token, bool is_first) {
    replace_all(token, spelling, is_first && was_prepended ? "" : " ");
  });
}

inline decoder replace_decoder(const pattern& wanted, const std::string& content) {
  return for_each_token([=](std::string& token, bool) {
    fragment part{std::move(token)};
    replace(part, wanted, content);
    token = std::move(part.text);
  });
}

// Removes up to `leading` and `trailing` copies of a character from each token, or once they are fused from the text.
inline decoder strip_decoder(char32_t mark, std::int64_t leading, std::int64_t trailing, bool is_fused) {
  return [=, left = leading, held = std::string()](token_list& batch, bool) mutable {
    for (std::string& token : batch) {
      if (is_fused) {
        token.insert(0, held);
      } else {
        left = leading;
      }
      token.erase(0, end_of_run(token, 0, [&](char32_t c) { return c == mark && left-- > 0; }));
      if (!token.empty()) left = 0;
      std::int64_t right = trailing;
      const std::size_t end =
          start_of_run(token, token.size(), 0, [&](char32_t c) { return c == mark && right-- > 0; });
      held = token.substr(end);
      token.resize(end);
    }
  };
}

// A run of byte tokens is one token. If it is not UTF-8, each of its bytes is U+FFFD. Where the next step does not
// care for the ends of tokens, `is_eager` gives out whole characters before their run ends.
inline decoder fallback_decoder(bool is_eager) {
  return [is_eager, run = std::string()](token_list& batch, bool is_last) mutable {
    token_list result;
    const auto is_whole = [&] { return valid_utf8_bytes(run) == run.size(); };
    const auto end_run = [&] {
      if (!is_whole()) {
        result.insert(result.end(), run.size(), std::string(replacement_character));
      } else if (!run.empty()) {
        result.push_back(run);
      }
      run.clear();
    };
    for (std::string& token : batch) {
      if (const auto byte = fallback_byte(token)) {
        run += *byte;
      } else {
        end_run();
        result.push_back(std::move(token));
      }
    }
    if (is_last || (is_eager && is_whole())) end_run();
    batch = std::move(result);
  };
}

// Of bytes that do not start with a whole character: how many could be the start of one.
inline std::size_t cut_character_length(std::string_view bytes) {
  for (std::size_t length = std::min<std::size_t>(bytes.size(), 3); length > 0; --length) {
    // What may follow a first byte is a range that has one of these two ends.
    for (const char filling : {'\x80', '\xBF'}) {
      if (utf8_length(std::string(bytes.substr(0, length)).append(3, filling)) > length) return length;
    }
  }
  return 0;
}

// Fuses the tokens' bytes. If it `repairs`, each stretch that is not UTF-8 becomes U+FFFD.
inline decoder byte_level_decoder(bool repairs) {
  return [repairs, held = std::string()](token_list& batch, bool is_last) mutable {
    for (const std::string& token : batch) held += spelled_bytes(token);
    std::string text;
    std::string_view rest = held;
    while (true) {
      const std::size_t valid = valid_utf8_bytes(rest);
      text += rest.substr(0, valid);
      rest.remove_prefix(valid);
      const std::size_t cut = cut_character_length(rest);
      if (rest.empty() || (cut == rest.size() && !is_last)) break;
      const std::string_view broken = rest.substr(0, std::max<std::size_t>(cut, 1));
      text += repairs ? replacement_character : broken;
      rest.remove_prefix(broken.size());
    }
    held.erase(0, held.size() - rest.size());
    batch = {std::move(text)};
  };
}

// Holds everything back, for a step that must see the fused text as one token.
inline decoder gathering_decoder() {
  return [text = std::string()](token_list& batch, bool is_last) mutable {
    text += joined(batch);
    batch.assign(is_last ? 1 : 0, is_last ? text : std::string());
  };
}

}  // namespace weft::detail::tokenizing
