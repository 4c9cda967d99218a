/// @file
/// Decodes a text while its tokens are being generated.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>
#include <weft/tokenizers/tokenizer.hpp>

namespace weft::tokenizers {

/// Takes one id at a time, and gives the text that is complete: whole characters, with the spaces that `decode` gives.
class decode_stream {
 public:
  /// Starts a text. To continue a prompt, first `step` through its ids and drop their text.
  /// @param source the tokenizer, which need not outlast the stream
  /// @param options whether special tokens are left out
  explicit decode_stream(const tokenizer& source, decode_options options = {})
      : steps_(source.steps_), decoders_(steps_->decoders), options_(options) {}

  /// Takes the next token.
  /// @param id the token's
  /// @return the text that it completes, which may be empty
  /// @throws weft::error if the id has no token; the stream is then as it was
  std::string step(std::int64_t id) {
    detail::tokenizing::token_list batch;
    steps_->spell(id, options_.skip_special_tokens, batch);
    return detail::tokenizing::decode_batch(decoders_, std::move(batch), false);
  }

  /// Ends the text, and starts another.
  /// @return what was held back, such as U+FFFD for a character that was cut short
  std::string finish() {
    std::vector<detail::tokenizing::decoder> ending = std::exchange(decoders_, steps_->decoders);
    return detail::tokenizing::decode_batch(ending, {}, true);
  }

 private:
  std::shared_ptr<const detail::tokenizing::pipeline> steps_;
  std::vector<detail::tokenizing::decoder> decoders_;
  decode_options options_;
};

}  // namespace weft::tokenizers
