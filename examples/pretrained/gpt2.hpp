// GPT-2 (Radford and others, 2019) with a key/value cache, on the transformers library's weights.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <weft/io.hpp>

#include "weights.hpp"

namespace gpt2 {

using namespace weft::literals;
using weft::scope;
namespace layers = weft::layers;
namespace nn = weft::nn;

struct distilled {
  static constexpr int words = 50257, longest = 1024, width = 768, heads = 12, depth = 6;
};

// A run reads `length` new tokens, after `past` that are in the cache. Together they are `seen`.
template <class Size> struct decoder {
  static constexpr auto length = weft::dim<"length", weft::up_to<Size::longest>>;
  static constexpr auto seen = weft::dim<"seen", weft::up_to<Size::longest>>;
  static constexpr auto ids = weft::placeholder<"ids", std::int32_t, length>;
  static constexpr auto past = weft::placeholder<"past", std::int32_t>;
  static constexpr auto places = past + weft::range<length>();

  static constexpr auto in_heads(auto x) {
    return weft::transpose<1, 0, 2>(weft::reshape<-1, Size::heads, Size::width / Size::heads>(x));
  }

  static constexpr auto attention(auto prefix, auto x) {
    const auto [queries, keys, values] = weft::split<1, 3>(layers::dense<3 * Size::width>(prefix / scope<"c_attn">, x));
    const auto mixed = nn::dot_product_attention(
        in_heads(queries), layers::cache<seen>(prefix / scope<"keys">, in_heads(keys), past),
        layers::cache<seen>(prefix / scope<"values">, in_heads(values), past), nn::causal_mask<length, seen>());
    const auto joined = weft::reshape<-1, Size::width>(weft::transpose<1, 0, 2>(mixed));
    return layers::dense<Size::width>(prefix / scope<"c_proj">, joined);
  }

  static constexpr auto block(auto prefix, auto x) {
    const auto attended = x + attention(prefix / scope<"attn">, layers::layer_norm(prefix / scope<"ln_1">, x, 1e-5_k));
    const auto normalized = layers::layer_norm(prefix / scope<"ln_2">, attended, 1e-5_k);
    const auto wide = nn::gelu_tanh(layers::dense<4 * Size::width>(prefix / scope<"mlp/c_fc">, normalized));
    return attended + layers::dense<Size::width>(prefix / scope<"mlp/c_proj">, wide);
  }

  // Of the word after the last: [words].
  static constexpr auto logits() {
    const auto words = weft::variable<"transformer/wte/weight", float, Size::words, Size::width>();
    const auto positions = weft::variable<"transformer/wpe/weight", float, Size::longest, Size::width>();
    const auto embedded = weft::gather(words, ids) + weft::gather(positions, places);
    const auto states = weft::repeat<Size::depth>(scope<"transformer/h">, embedded,
                                                  [](auto prefix, auto x) { return block(prefix, x); });
    const auto last = weft::dynamic_slice<0, 1>(states, weft::extent_value(length) - 1_k);
    return weft::squeeze<0>(
        weft::matmul(layers::layer_norm(scope<"transformer/ln_f">, last, 1e-5_k), weft::transpose(words)));
  }
};

template <class Size = distilled> class next_word {
  using graph = decoder<Size>;
  static constexpr auto logits = graph::logits();

 public:
  explicit next_word(const std::filesystem::path& weights) {
    const weight_names published(weights, "transformer.");
    weft::io::restore(session_, weft::variables(logits), weights,
                      [&](const std::string& name) { return published.of(name); });
    session_.freeze();
  }

  // The logits after `more`, which follows the first `past` tokens that this has been given.
  auto operator()(std::size_t past, std::span<const std::int32_t> more) {
    return session_.run(logits, graph::ids = weft::view_of<graph::length>(more),
                        graph::past = static_cast<std::int32_t>(past));
  }

  // Appends the likeliest token and calls goes_on(token), until that is false or the model's longest text is reached.
  void continue_greedily(std::vector<std::int32_t>& text, auto goes_on) {
    for (std::size_t past = 0; text.size() < Size::longest;) {
      const auto scores = (*this)(past, std::span(text).subspan(past));
      past = text.size();
      text.push_back(static_cast<std::int32_t>(std::ranges::max_element(scores) - scores.begin()));
      if (!goes_on(text.back())) return;
    }
  }

 private:
  weft::session<> session_;
};

}  // namespace gpt2
