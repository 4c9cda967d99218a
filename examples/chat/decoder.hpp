// A Llama that reads a text in parts, and keeps their keys and values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "llama.hpp"
#include "weights.hpp"

namespace llama {

// A run reads `length` new tokens, after `past` that are in the cache. Together they are `all`.
template <class Size, class Weights> struct with_cache {
  // Beside quantized weights, the rounding of a narrow cache does not show.
  using cached = std::conditional_t<weft::element<Weights>, float, weft::float16>;
  static constexpr int longest_part = 256;
  static constexpr auto length = weft::dim<"length", weft::up_to<longest_part>>;
  static constexpr auto all = weft::dim<"all", weft::up_to<Size::context>>;
  static constexpr auto past = weft::placeholder<"past", std::int32_t>;
  static constexpr auto places = past + weft::range<length>();

  static constexpr auto seen(auto prefix, auto rows) { return layers::cache<all, cached>(prefix, rows, past); }
  static constexpr auto adapted(auto, auto, auto y) { return y; }
};

enum class saved_by : std::uint8_t { transformers, weft };

template <class Size, class Weights, class Use = with_cache<Size, Weights>, class Backend = weft::cpu> class decoder {
  using graph = model<Size, Weights, Use>;
  static constexpr auto ids = weft::placeholder<"ids", std::int32_t, Use::length>;
  static constexpr auto last = weft::dynamic_slice<0, 1>(graph::states(ids), weft::extent_value(Use::length) - 1_k);
  static constexpr auto next_logits = weft::squeeze<0>(graph::logits(last));

 public:
  decoder(const std::filesystem::path& weights, saved_by writer) {
    if (writer == saved_by::weft) {
      weft::io::restore(session_, weft::variables(next_logits), weights);
    } else {
      weft::io::restore(session_, weft::variables(next_logits), weights, published_array, weft::io::rounded);
    }
    session_.freeze();
  }

  // The number of tokens that have been read.
  [[nodiscard]] std::size_t length() const { return length_; }

  void forget_after(std::size_t kept) { length_ = std::min(length_, kept); }

  // Gives the logits of the token after these. A long text is read in parts, whose activations stay in the caches.
  const weft::tensor<float, Size::words>& read(std::span<const std::int32_t> tokens) {
    if (length_ + tokens.size() > Size::context) {
      throw std::runtime_error("the text has " + std::to_string(length_ + tokens.size()) +
                               " tokens, and the model's context is " + std::to_string(Size::context));
    }
    while (!tokens.empty()) {
      const auto part = tokens.first(std::min<std::size_t>(tokens.size(), Use::longest_part));
      session_.run(weft::into(logits_, next_logits), ids = weft::view_of<Use::length>(part),
                   Use::past = static_cast<std::int32_t>(length_));
      length_ += part.size();
      tokens = tokens.subspan(part.size());
    }
    return logits_;
  }

 private:
  weft::session<Backend> session_;
  weft::tensor<float, Size::words> logits_;
  std::size_t length_ = 0;
};

}  // namespace llama
