// The code of the part for PyTorch users in docs/porting.md. It ports these modules, and compares its answers with
// those of PyTorch 2.13. It works in the folder that it is given.
//
//   stem = Conv2d(3, 4, 3, stride=2, padding=1, bias=False)
//   norm = BatchNorm2d(4)
//   depthwise = Conv2d(4, 4, 3, padding=1, groups=4)
//   up = ConvTranspose2d(4, 2, 3, stride=2, padding=1, output_padding=1)
//   fc = Linear(8, 3)
//   features = max_pool2d(relu(norm(stem(images))), 3, stride=2, padding=1)
//   logits = fc(flatten(avg_pool2d(up(depthwise(features)), 3, stride=2, padding=1), 1))
//
//   lstm = LSTM(3, 4, batch_first=True)
//   attention = MultiheadAttention(4, 2, batch_first=True)
//   gru = GRU(4, 3, batch_first=True)
//   encoded = lstm(tokens)[0]
//   summary = gru(attention(encoded, encoded, encoded)[0])[1]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <vector>
#include <weft/io.hpp>

using namespace weft::literals;
using weft::scope, weft::strides, weft::padding;
namespace io = weft::io;
namespace layers = weft::layers;
namespace nn = weft::nn;

namespace {

// In place of trained weights and real inputs: element i is offset + sin(i * i + size).
template <int... Extents> auto synthetic(double offset = 0) {
  weft::tensor<float, Extents...> array;
  for (double i = 0; float& element : array) {
    element = static_cast<float>(offset + std::sin(i * i + static_cast<double>(array.size())));
    ++i;
  }
  return array;
}

// What safetensors.torch.save_file(model.state_dict(), path) writes.
void write_state_dict() {
  io::save_safetensors("torch.safetensors", {{"stem.weight", synthetic<4, 3, 3, 3>()},
                                             {"norm.weight", synthetic<4>(1)},
                                             {"norm.bias", synthetic<4>(0.5)},
                                             {"norm.running_mean", synthetic<4>()},
                                             {"norm.running_var", synthetic<4>(2)},
                                             {"depthwise.weight", synthetic<4, 1, 3, 3>()},
                                             {"depthwise.bias", synthetic<4>()},
                                             {"up.weight", synthetic<4, 2, 3, 3>()},
                                             {"up.bias", synthetic<2>()},
                                             {"fc.weight", synthetic<3, 8>()},
                                             {"fc.bias", synthetic<3>()},
                                             {"lstm.weight_ih_l0", synthetic<16, 3>()},
                                             {"lstm.weight_hh_l0", synthetic<16, 4>()},
                                             {"lstm.bias_ih_l0", synthetic<16>()},
                                             {"lstm.bias_hh_l0", synthetic<16>(0.5)},
                                             {"attention.in_proj_weight", synthetic<12, 4>()},
                                             {"attention.in_proj_bias", synthetic<12>()},
                                             {"attention.out_proj.weight", synthetic<4, 4>()},
                                             {"attention.out_proj.bias", synthetic<4>()},
                                             {"gru.weight_ih_l0", synthetic<9, 4>()},
                                             {"gru.weight_hh_l0", synthetic<9, 3>()},
                                             {"gru.bias_ih_l0", synthetic<9>()},
                                             {"gru.bias_hh_l0", synthetic<9>(0.5)}});
}

bool is_near(const auto& actual, std::initializer_list<float> expected) {
  return std::ranges::equal(actual, expected, [](float a, float b) { return std::abs(a - b) < 1e-4F; });
}

// [network]
template <auto StemPadding> constexpr auto classify(auto nchw) {
  const auto x = weft::transpose<0, 2, 3, 1>(nchw);
  const auto stem =
      layers::conv2d<4, 3, strides<2>, StemPadding>(scope<"stem">, x, weft::he_normal_initializer, weft::no_bias);
  const auto normalized = layers::batch_normalization(scope<"norm">, stem, weft::inference, 0.9_k, 1e-5_k);
  const auto features = nn::max_pool<3, strides<2>, padding<1>>(nn::relu(normalized));
  const auto filtered = layers::depthwise_conv2d<1, 3, padding<1>>(scope<"depthwise">, features);
  const auto up = layers::conv2d_transpose<2, 3, strides<2>, padding<1, 0, 1, 0>>(scope<"up">, filtered);
  const auto pooled = nn::avg_pool<3, strides<2>, padding<1>, weft::count_include_pad>(up);
  return layers::dense<3>(scope<"fc">, layers::flatten(weft::transpose<0, 3, 1, 2>(pooled)));
}
// [network]

// [mapper]
io::source in_pytorch(const std::string& name) {
  static const std::map<std::string, std::string> names{{"kernel", "weight"},
                                                        {"bias", "bias"},
                                                        {"gamma", "weight"},
                                                        {"beta", "bias"},
                                                        {"moving_mean", "running_mean"},
                                                        {"moving_variance", "running_var"}};
  const std::size_t slash = name.rfind('/');
  const std::string key = name.substr(0, slash) + '.' + names.at(name.substr(slash + 1));
  if (name == "depthwise/kernel") return {.name = key, .axes = {2, 3, 0, 1}};
  return {.name = key, .transpose = true};
}
// [mapper]

bool classifies_as_pytorch() {
  constexpr auto images = weft::placeholder<"images", float, 1, 3, 8, 8>;
  constexpr auto logits = classify<padding<1>>(images);
  constexpr auto shifted = classify<weft::same>(images);  // has the same shapes, and other answers
  weft::session session;
  io::restore(session, weft::variables(logits), "torch.safetensors", in_pytorch);
  const auto [right, wrong] = session.run(weft::fetch(logits, shifted), images = synthetic<1, 3, 8, 8>());
  std::printf("padding<1>: %.2f %.2f %.2f\n", right(0, 0), right(0, 1), right(0, 2));
  std::printf("same:       %.2f %.2f %.2f\n", wrong(0, 0), wrong(0, 1), wrong(0, 2));
  const std::initializer_list<float> pytorch{-1.969434F, -2.741055F, 1.175458F};
  return is_near(right, pytorch) && !is_near(wrong, pytorch);
}

// [gru]
template <int Units, class Scope> struct pytorch_gru {
  constexpr auto zero_state(auto x) const { return weft::zeros<float, weft::dim_of<decltype(x), 0>, Units>(); }

  constexpr auto operator()(auto x, auto h) const {
    const auto [xr, xz, xn] = weft::split<1, 3>(layers::dense<3 * Units>(Scope{} / scope<"ih">, x));
    const auto [hr, hz, hn] = weft::split<1, 3>(layers::dense<3 * Units>(Scope{} / scope<"hh">, h));
    const auto update = weft::sigmoid(xz + hz);
    const auto next = update * h + (1_k - update) * weft::tanh(xn + weft::sigmoid(xr + hr) * hn);
    return std::make_pair(next, next);
  }
};
// [gru]

template <int... Extents> auto load(const std::string& key) {
  return io::load_safetensors<float, Extents...>("torch.safetensors", key);
}

// A mapper only renames and transposes, so arrays that are split or joined go through a second file.
void convert_sequence_model() {
  std::vector<io::named_array> arrays;
  const auto add_dense = [&](const std::string& layer, const auto& weight, const auto& bias) {
    arrays.emplace_back(layer + "/kernel", weft::transpose(weight));
    arrays.emplace_back(layer + "/bias", weft::eval(bias));
  };

  // [lstm]
  const auto reorder_gates = [](const auto& gates) {
    const auto [input, forget, candidate, output] = weft::split<0, 4>(gates);
    return weft::concat<0>(input, candidate, forget, output);
  };
  add_dense("lstm", reorder_gates(weft::concat<1>(load<16, 3>("lstm.weight_ih_l0"), load<16, 4>("lstm.weight_hh_l0"))),
            reorder_gates(load<16>("lstm.bias_ih_l0") + load<16>("lstm.bias_hh_l0")));
  // [lstm]

  // [attention]
  const auto [query, key, value] = weft::split<0, 3>(load<12, 4>("attention.in_proj_weight"));
  const auto [query_bias, key_bias, value_bias] = weft::split<0, 3>(load<12>("attention.in_proj_bias"));
  add_dense("attention/query", query, query_bias);
  add_dense("attention/key", key, key_bias);
  add_dense("attention/value", value, value_bias);
  add_dense("attention/output", load<4, 4>("attention.out_proj.weight"), load<4>("attention.out_proj.bias"));
  // [attention]

  add_dense("gru/ih", load<9, 4>("gru.weight_ih_l0"), load<9>("gru.bias_ih_l0"));
  add_dense("gru/hh", load<9, 3>("gru.weight_hh_l0"), load<9>("gru.bias_hh_l0"));
  io::save_safetensors("converted.safetensors", arrays);
}

bool summarizes_as_pytorch() {
  constexpr auto tokens = weft::placeholder<"tokens", float, 1, 5, 3>;
  constexpr auto encoded = nn::dynamic_rnn(layers::lstm_cell<4>(scope<"lstm">, 0_k), tokens).first;
  constexpr auto attended = layers::multi_head_attention<2>(scope<"attention">, encoded, encoded);
  constexpr auto summary = nn::dynamic_rnn(pytorch_gru<3, decltype(scope<"gru">)>{}, attended).second;
  convert_sequence_model();
  weft::session session;
  io::restore(session, weft::variables(summary), "converted.safetensors");
  return is_near(session.run(summary, tokens = synthetic<1, 5, 3>()), {-0.863159F, -0.011104F, 0.011292F});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return std::fputs("usage: from_pytorch folder\n", stderr), 2;
  std::filesystem::create_directories(argv[1]);
  std::filesystem::current_path(argv[1]);
  write_state_dict();
  return classifies_as_pytorch() && summarizes_as_pytorch() ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
