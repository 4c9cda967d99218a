// Trains a 784-256-10 network on Fashion-MNIST.
#include <cstdint>
#include <cstdio>
#include <exception>
#include <weft/weft.hpp>

#include "support/backend.hpp"
#include "support/epochs.hpp"

using namespace weft::literals;
using weft::scope;

namespace {

constexpr int batch_size = 128;
constexpr int epochs = 10;

// [model]
constexpr auto batch = weft::dim<"batch", weft::up_to<batch_size>>;  // the last batch is short
constexpr auto images = weft::placeholder<"images", std::uint8_t, batch, 28, 28>;
constexpr auto labels = weft::placeholder<"labels", std::uint8_t, batch>;
constexpr auto rate = weft::placeholder<"rate", float>;

constexpr auto pixels = weft::cast<float>(weft::reshape<-1, 784>(images)) / 255_k;
constexpr auto hidden = weft::nn::relu(weft::layers::dense<256>(scope<"hidden">, pixels));
constexpr auto logits = weft::layers::dense<10>(scope<"output">, hidden);
constexpr auto loss = weft::reduce_mean(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
constexpr auto step = weft::train::adam(rate).minimize(loss);
// [model]

constexpr auto is_right = weft::argmax<1>(logits) == weft::cast<std::int64_t>(labels);
constexpr auto right_answers = weft::reduce_sum(weft::cast<std::int32_t>(is_right));

}  // namespace

int main(int argc, char** argv) try {
  weft::session<backend> session({.seed = 1});
  session.run(weft::global_variables_initializer(step));
  const auto learn = [&](auto x, auto y, float left) {
    const auto [value, _] = session.run(weft::fetch(loss, step), images = x, labels = y, rate = 0.002F * left);
    return value;
  };
  const auto count_right = [&](auto x, auto y) { return session.run(right_answers, images = x, labels = y); };
  train_and_test<batch>(session, {argc, argv}, epochs, learn, count_right);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
