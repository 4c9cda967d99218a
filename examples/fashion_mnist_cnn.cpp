// Trains a convolutional network with batch normalization and dropout on Fashion-MNIST.
#include <cstdint>
#include <cstdio>
#include <exception>
#include <weft/weft.hpp>

#include "support/backend.hpp"
#include "support/epochs.hpp"

using namespace weft::literals;
using weft::scope;
namespace layers = weft::layers;
namespace nn = weft::nn;

namespace {

constexpr int batch_size = 64;
constexpr int epochs = 3;

constexpr auto batch = weft::dim<"batch", weft::up_to<batch_size>>;
constexpr auto images = weft::placeholder<"images", std::uint8_t, batch, 28, 28>;
constexpr auto labels = weft::placeholder<"labels", std::uint8_t, batch>;
constexpr auto rate = weft::placeholder<"rate", float>;

// [model]
template <int Filters> constexpr auto block(auto own, auto x, auto mode) {
  const auto features = layers::conv2d<Filters, 3, weft::same>(own / scope<"conv">, x);
  return nn::max_pool<2>(nn::relu(layers::batch_normalization(own / scope<"norm">, features, mode)));
}

// Equal scopes share their weights, so both modes are one model.
constexpr auto logits(auto mode) {
  const auto pixels = weft::expand_dims<3>(weft::cast<float>(images) / 255_k);
  const auto features = block<64>(scope<"second">, block<32>(scope<"first">, pixels, mode), mode);
  const auto hidden = nn::relu(layers::dense<128>(scope<"hidden">, layers::flatten(features)));
  return layers::dense<10>(scope<"output">, layers::dropout(scope<"dropout">, hidden, 0.25_k, mode));
}
// [model]

constexpr auto loss = weft::reduce_mean(nn::sparse_softmax_cross_entropy_with_logits(labels, logits(weft::training)));
constexpr auto step = weft::train::adam(rate).minimize(loss);
constexpr auto is_right = weft::argmax<1>(logits(weft::inference)) == weft::cast<std::int64_t>(labels);
constexpr auto right_answers = weft::reduce_sum(weft::cast<std::int32_t>(is_right));

}  // namespace

int main(int argc, char** argv) try {
  weft::session<backend> session({.seed = 1});
  session.run(weft::global_variables_initializer(step));
  const auto learn = [&](auto x, auto y, float left) {
    return std::get<0>(session.run(weft::fetch(loss, step), images = x, labels = y, rate = 0.001F * left));
  };
  const auto count_right = [&](auto x, auto y) { return session.run(right_answers, images = x, labels = y); };
  train_and_test<batch>(session, {argc, argv}, epochs, learn, count_right);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
