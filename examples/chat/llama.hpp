// A decoder of the Llama family (Touvron and others, 2023). Size is a config.json as a type: see sizes.py.
#pragma once

#include <cstdint>
#include <numbers>
#include <type_traits>
#include <weft/weft.hpp>

namespace llama {

using namespace weft::literals;
using weft::constant;
using weft::scope;
namespace layers = weft::layers;
namespace nn = weft::nn;

// Weights is how the matrices are stored. Use says what lies around them, for decoding or for training:
//   Use::places                  the position of each token, [length]
//   Use::seen(prefix, rows)      the keys or values that the tokens may attend to, given their own
//   Use::adapted(prefix, x, y)   a projection's result
template <class Size, class Weights, class Use> struct model {
  // [layer]
  template <int Units, bool Biased = false> static constexpr auto linear(auto prefix, auto x) {
    const auto bias = std::conditional_t<Biased, decltype(weft::zeros_initializer), decltype(weft::no_bias)>{};
    return layers::dense<Units, Weights>(prefix, x, weft::zeros_initializer, bias);
  }

  // [Heads, length, depth]
  template <int Heads> static constexpr auto in_heads(auto prefix, auto x) {
    const auto projected = Use::adapted(prefix, x, linear<Heads * Size::depth, Size::biased_heads>(prefix, x));
    return weft::transpose<1, 0, 2>(weft::reshape<-1, Heads, Size::depth>(projected));
  }

  static constexpr auto attention(auto prefix, auto x) {
    const auto angles = weft::expand_dims<1>(weft::cast<float>(Use::places)) * frequencies();
    const auto queries = nn::rotary_embedding(in_heads<Size::heads>(prefix / scope<"q_proj">, x), angles);
    const auto new_keys = nn::rotary_embedding(in_heads<Size::key_heads>(prefix / scope<"k_proj">, x), angles);
    const auto keys = Use::seen(prefix / scope<"keys">, new_keys);
    const auto values = Use::seen(prefix / scope<"values">, in_heads<Size::key_heads>(prefix / scope<"v_proj">, x));
    const auto mask = nn::causal_mask<weft::dim_of<decltype(queries), 1>, weft::dim_of<decltype(keys), 1>>();
    const auto mixed = weft::transpose<1, 0, 2>(nn::grouped_query_attention(queries, keys, values, mask));
    return linear<Size::width, Size::biased_output>(prefix / scope<"o_proj">, layers::flatten(mixed));
  }

  static constexpr auto feed_forward(auto prefix, auto x) {
    const auto gate = linear<Size::inner, Size::biased_mlp>(prefix / scope<"gate_proj">, x);
    const auto up = linear<Size::inner, Size::biased_mlp>(prefix / scope<"up_proj">, x);
    return linear<Size::width, Size::biased_mlp>(prefix / scope<"down_proj">, nn::silu(gate) * up);
  }

  static constexpr auto block(auto prefix, auto x) {
    const auto attended = x + attention(prefix / scope<"self_attn">, normalized(prefix / scope<"input_layernorm">, x));
    return attended +
           feed_forward(prefix / scope<"mlp">, normalized(prefix / scope<"post_attention_layernorm">, attended));
  }

  // [length, width]
  static constexpr auto states(auto ids) {
    return weft::repeat<Size::layers>(scope<"model/layers">, embedded(ids),
                                      [](auto prefix, auto x) { return block(prefix, x); });
  }
  // [layer]

  // [length, words]
  static constexpr auto logits(auto states) {
    const auto x = normalized(scope<"model/norm">, states);
    if constexpr (!Size::tied_words) {
      return layers::dense<Size::words, word_weights>(scope<"lm_head">, x, weft::zeros_initializer, weft::no_bias);
    } else if constexpr (weft::element<Weights>) {
      return weft::matmul(x, weft::transpose(weft::cast<float>(embeddings())));
    } else {
      return weft::matmul(x, embeddings());
    }
  }

 private:
  // An error in these goes straight into the logits, so they keep at least 8 bits.
  using word_weights = std::conditional_t<weft::element<Weights>, Weights, weft::quantized<8>>;

  static constexpr auto normalized(auto prefix, auto x) { return layers::rms_norm(prefix, x, constant<Size::epsilon>); }

  // A quantized table has a column for each word.
  static constexpr auto embeddings() {
    if constexpr (weft::element<Weights>) {
      return weft::variable<"model/embed_tokens/weight", Weights, Size::words, Size::width>(weft::zeros_initializer);
    } else {
      return weft::variable<"model/embed_tokens/kernel", word_weights, Size::width, Size::words>(
          weft::zeros_initializer);
    }
  }

  static constexpr auto embedded(auto ids) {
    if constexpr (weft::element<Weights>) {
      return weft::cast<float>(weft::gather(embeddings(), ids));
    } else {
      return weft::dequantize(embeddings(), ids);
    }
  }

  // For long texts, pairs that turn seldom within the first context are slowed down, as in Llama 3.
  static constexpr auto frequencies() {
    const auto usual = nn::rotary_frequencies<Size::depth>(constant<Size::rope_base>);
    const auto turns = usual * constant<Size::rope_context / (2 * std::numbers::pi)>;
    const auto kept = (turns - constant<Size::rope_few_turns>) / constant<Size::rope_many_turns - Size::rope_few_turns>;
    constexpr double slowed = 1 / Size::rope_factor;
    return usual * (constant<slowed> + weft::clip_by_value(kept, 0_k, 1_k) * constant<1 - slowed>);
  }
};

}  // namespace llama
