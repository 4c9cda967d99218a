// Trains a 784-256-10 network on Fashion-MNIST.
#include <cstdint>
#include <cstdio>
#include <exception>
#include <random>
#include <weft/weft.hpp>

#include "data_folder.hpp"
#include "support/image_set.hpp"
#include "support/progress_bar.hpp"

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

void train(weft::session<>& session, image_set& data) {
  std::mt19937 shuffler(1);
  for (int epoch = 0; epoch < epochs; ++epoch) {
    data.shuffle(shuffler);
    const float epoch_rate = 0.002F * static_cast<float>(epochs - epoch) / epochs;
    progress_bar progress(epoch + 1, epochs, data.size());
    for (std::int64_t first = 0; first < data.size(); first += batch_size) {
      const auto [x, y] = data.slice<batch>(first, batch_size);
      const auto [value, _] = session.run(weft::fetch(loss, step), images = x, labels = y, rate = epoch_rate);
      progress.advance(y.extent(0), value);
    }
  }
}

double accuracy(weft::session<>& session, const image_set& data) {
  int right = 0;
  for (std::int64_t first = 0; first < data.size(); first += batch_size) {
    const auto [x, y] = data.slice<batch>(first, batch_size);
    right += session.run(right_answers, images = x, labels = y);
  }
  return right / static_cast<double>(data.size());
}

}  // namespace

int main(int argc, char** argv) try {
  const char* folder = argc > 1 ? argv[1] : data_folder;
  image_set training(folder, "train");
  const image_set test(folder, "t10k");

  weft::session session({.seed = 1});
  session.run(weft::global_variables_initializer(step));
  train(session, training);
  std::printf("test accuracy: %.4f\n", accuracy(session, test));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
