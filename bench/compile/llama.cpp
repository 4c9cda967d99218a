// A Llama of SmolLM2-135M's sizes, for inference with a key/value cache, on random weights. -DSTACK=unroll compiles
// each layer apart.
#include <cstdint>
#include <cstdio>
#include <weft/weft.hpp>

#ifndef LAYERS
#define LAYERS 30
#endif
#ifndef STACK
#define STACK repeat
#endif

using namespace weft::literals;
using weft::scope;

namespace {

constexpr int words = 49152, longest = 8192, width = 576, hidden = 1536, heads = 9, groups = 3, depth = width / heads;

// A run reads `length` new tokens, after `past` that are in the cache. Together they are `seen`.
constexpr auto length = weft::dim<"length", weft::up_to<longest>>;
constexpr auto seen = weft::dim<"seen", weft::up_to<longest>>;
constexpr auto ids = weft::placeholder<"ids", std::int32_t, length>;
constexpr auto past = weft::placeholder<"past", std::int32_t>;
constexpr auto places = past + weft::range<length>();

constexpr auto frequencies = weft::pow(100000_k, weft::range<depth / 2, float>() * weft::constant<-2.0 / depth>);
constexpr auto angles = weft::reshape<-1, 1, 1>(weft::cast<float>(places)) * frequencies;

constexpr auto rms_norm(auto prefix, auto x) {
  return x * weft::rsqrt(weft::reduce_mean<weft::keepdims, -1>(weft::square(x)) + 1e-5_k) *
         weft::get_variable<float, width>(prefix / scope<"weight">, weft::ones_initializer);
}

template <int Units> constexpr auto linear(auto prefix, auto x) {
  return weft::layers::dense<Units>(prefix, x, weft::random_normal_initializer(0_k, 0.02_k), weft::no_bias);
}

template <int Heads> constexpr auto in_heads(auto prefix, auto x) {
  return weft::reshape<-1, Heads, depth>(linear<Heads * depth>(prefix, x));
}

constexpr auto rotated(auto x) {
  const auto [first, second] = weft::split<2, 2>(x);
  return weft::concat<2>(first * weft::cos(angles) - second * weft::sin(angles),
                         second * weft::cos(angles) + first * weft::sin(angles));
}

// [groups, 1, seen, depth]
constexpr auto with_earlier(auto prefix, auto rows) {
  const auto cache = weft::get_variable<float, longest, groups, depth>(prefix, weft::zeros_initializer, weft::local);
  const auto all = weft::take<0, seen>(weft::scatter_update(cache, places, rows), past + weft::extent_value(length));
  return weft::expand_dims<1>(weft::transpose<1, 0, 2>(all));
}

// The heads of a group share their keys and values.
constexpr auto attention(auto prefix, auto x) {
  const auto queries =
      weft::reshape<-1, groups, heads / groups, depth>(rotated(in_heads<heads>(prefix / scope<"q_proj">, x)));
  const auto keys = with_earlier(prefix / scope<"keys">, rotated(in_heads<groups>(prefix / scope<"k_proj">, x)));
  const auto values = with_earlier(prefix / scope<"values">, in_heads<groups>(prefix / scope<"v_proj">, x));
  const auto mixed = weft::nn::dot_product_attention(weft::transpose<1, 2, 0, 3>(queries), keys, values,
                                                     weft::nn::causal_mask<length, seen>());
  return linear<width>(prefix / scope<"o_proj">, weft::reshape<-1, width>(weft::transpose<2, 0, 1, 3>(mixed)));
}

constexpr auto swiglu(auto prefix, auto x) {
  const auto gate = linear<hidden>(prefix / scope<"gate_proj">, x);
  return linear<width>(prefix / scope<"down_proj">,
                       gate * weft::sigmoid(gate) * linear<hidden>(prefix / scope<"up_proj">, x));
}

constexpr auto block = [](auto prefix, auto x) {
  const auto attended = x + attention(prefix / scope<"self_attn">, rms_norm(prefix / scope<"input_layernorm">, x));
  return attended + swiglu(prefix / scope<"mlp">, rms_norm(prefix / scope<"post_attention_layernorm">, attended));
};

constexpr auto embeddings = weft::variable<"model/embed_tokens/weight", float, words, width>();
constexpr auto states = weft::STACK<LAYERS>(scope<"model/layers">, weft::gather(embeddings, ids), block);
constexpr auto last =
    rms_norm(scope<"model/norm">, weft::dynamic_slice<0, 1>(states, weft::extent_value(length) - 1_k));
constexpr auto next_word = weft::argmax<0>(weft::squeeze<0>(weft::matmul(last, weft::transpose(embeddings))));

}  // namespace

int main() {
  weft::session session;
  session.run(weft::group(weft::global_variables_initializer(next_word), weft::local_variables_initializer(next_word)));
  session.freeze();
  weft::tensor<std::int32_t, length> word(1);
  word(0) = 1;
  for (std::int32_t place = 0; place < 8; ++place) {
    word(0) = static_cast<std::int32_t>(session.run(next_word, ids = word, past = place)());
    std::printf("%d\n", word(0));
  }
}
