// Low-rank adapters (Hu and others, 2021) on a Llama's queries, keys and values, and their training.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <tuple>

#include "llama.hpp"
#include "weights.hpp"

namespace llama {

// [adapters]
// An adapter adds nothing at first, since its second matrix is 0.
template <class Use> struct with_adapters : Use {
  static constexpr auto adapted(auto prefix, auto x, auto y) {
    const auto few = layers::dense<8>(prefix / scope<"lora_in">, x, weft::glorot_uniform_initializer, weft::no_bias);
    return y + layers::dense<weft::dim_of<decltype(y), 1>>(prefix / scope<"lora_out">, few, weft::zeros_initializer,
                                                           weft::no_bias);
  }
};
// [adapters]

// Of a tuple of variables, the adapters and their optimizer's slots.
constexpr auto adapters_among(auto variables) {
  constexpr auto if_adapter = []<class V>(V) {
    if constexpr (weft::name_of(V{}).find("/lora_") != std::string_view::npos) {
      return std::tuple<V>{};
    } else {
      return std::tuple<>{};
    }
  };
  return std::apply([=](auto... v) { return std::tuple_cat(if_adapter(v)...); }, variables);
}

template <int Longest> struct whole_text {
  static constexpr auto length = weft::dim<"length", weft::up_to<Longest>>;
  static constexpr auto places = weft::range<length>();
  static constexpr auto seen(auto, auto rows) { return rows; }
};

template <class Size, class Weights> class tuner {
 public:
  static constexpr int longest = Size::context < 256 ? Size::context : 256;

  explicit tuner(const std::filesystem::path& folder) {
    weft::io::restore(session_, weft::variables(loss), folder, published_array, weft::io::rounded);
    session_.run(weft::variables_initializer(adapters_among(weft::variables(step))));
  }

  // One step towards predicting each token but the first from those before it. Gives the loss before the step.
  float learn(std::span<const std::int32_t> tokens, float learning_rate) {
    return std::get<0>(session_.run(weft::fetch(loss, step),
                                    ids = weft::view_of<use::length>(tokens.first(tokens.size() - 1)),
                                    next_ids = weft::view_of<use::length>(tokens.subspan(1)), rate = learning_rate))();
  }

  // The whole model, with its matrices as they are stored.
  void save(const std::filesystem::path& file) { weft::io::save(session_, file); }

 private:
  using use = with_adapters<whole_text<longest>>;
  using graph = model<Size, Weights, use>;
  static constexpr auto ids = weft::placeholder<"ids", std::int32_t, use::length>;
  static constexpr auto next_ids = weft::placeholder<"next_ids", std::int32_t, use::length>;
  static constexpr auto rate = weft::placeholder<"rate", float>;
  static constexpr auto loss =
      weft::reduce_mean(nn::sparse_softmax_cross_entropy_with_logits(next_ids, graph::logits(graph::states(ids))));
  static constexpr auto step = weft::train::adam(rate).minimize(loss, adapters_among(weft::variables(loss)));

  weft::session<> session_;
};

}  // namespace llama
