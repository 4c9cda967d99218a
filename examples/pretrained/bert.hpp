// BERT (Devlin, Chang, Lee and Toutanova, 2018) with its masked-word head, on the transformers library's weights.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>
#include <weft/io.hpp>

#include "weights.hpp"

namespace bert {

using namespace weft::literals;
using weft::scope;
namespace layers = weft::layers;
namespace nn = weft::nn;

struct base {
  static constexpr int words = 30522, longest = 512, width = 768, heads = 12, inner = 3072, depth = 12;
};

constexpr auto normalized(auto prefix, auto x) { return layers::layer_norm(prefix / scope<"LayerNorm">, x, 1e-12_k); }

template <class Size, int Rows> constexpr auto table(auto name) {
  return weft::get_variable<float, Rows, Size::width>(scope<"bert/embeddings"> / name / scope<"weight">);
}

// [layer]
template <class Size> constexpr auto encoder_layer(auto prefix, auto x) {
  const auto mixed = layers::multi_head_attention<Size::heads>(prefix / scope<"attention/self">, x, x);
  const auto attended = normalized(prefix / scope<"attention/output">, x + mixed);
  const auto wide = nn::gelu(layers::dense<Size::inner>(prefix / scope<"intermediate/dense">, attended));
  return normalized(prefix / scope<"output">,
                    attended + layers::dense<Size::width>(prefix / scope<"output/dense">, wide));
}
// [layer]

// From the ids of one text, [length], to [length, width].
template <class Size, auto Length> constexpr auto encoded(auto ids) {
  const auto words = weft::gather(table<Size, Size::words>(scope<"word_embeddings">), ids);
  const auto segment = weft::strided_slice<0>(table<Size, 2>(scope<"token_type_embeddings">));
  const auto places = weft::gather(table<Size, Size::longest>(scope<"position_embeddings">), weft::range<Length>());
  const auto x = weft::expand_dims<0>(normalized(scope<"bert/embeddings">, words + segment + places));
  const auto layer = [](auto prefix, auto state) { return encoder_layer<Size>(prefix, state); };
  return weft::squeeze<0>(weft::repeat<Size::depth>(scope<"bert/encoder/layer">, x, layer));
}

template <class Size> constexpr auto word_logits(auto states) {
  constexpr auto prefix = scope<"cls/predictions">;
  const auto hidden = nn::gelu(layers::dense<Size::width>(prefix / scope<"transform/dense">, states));
  const auto words = weft::transpose(table<Size, Size::words>(scope<"word_embeddings">));
  return weft::matmul(normalized(prefix / scope<"transform">, hidden), words) +
         weft::get_variable<float, Size::words>(prefix / scope<"bias">);
}

template <class Size = base> class masked_words {
  static constexpr auto length = weft::dim<"length", weft::up_to<Size::longest>>;
  static constexpr auto gaps = weft::dim<"gaps", weft::up_to<Size::longest>>;
  static constexpr auto ids = weft::placeholder<"ids", std::int32_t, length>;
  static constexpr auto places = weft::placeholder<"places", std::int32_t, gaps>;
  static constexpr auto logits = word_logits<Size>(weft::gather(encoded<Size, length>(ids), places));

 public:
  explicit masked_words(const std::filesystem::path& weights) {
    const weight_names published(weights, "bert.");
    weft::io::restore(session_, weft::variables(logits), weights, [&](const std::string& name) {
      return weft::io::source{published.of(replaced(name, "self/output", "output/dense")), name.ends_with("kernel")};
    });
    session_.freeze();
  }

  // The logits of the words at some places of a text: [places, words].
  auto operator()(const std::vector<std::int32_t>& text, const std::vector<std::int32_t>& wanted) {
    return session_.run(logits, ids = weft::view_of<length>(text), places = weft::view_of<gaps>(wanted));
  }

 private:
  weft::session<> session_;
};

}  // namespace bert
