// Trains a convolutional network with batch normalization and dropout on Fashion-MNIST.
#include <cstdint>
#include <cstdio>
#include <exception>
#include <weft/weft.hpp>

#include "support/backend.hpp"
#include "support/cnn.hpp"
#include "support/epochs.hpp"

namespace {

constexpr int batch_size = 64;
constexpr int epochs = 3;

constexpr auto batch = weft::dim<"batch", weft::up_to<batch_size>>;
constexpr auto images = weft::placeholder<"images", std::uint8_t, batch, 28, 28>;
constexpr auto labels = weft::placeholder<"labels", std::uint8_t, batch>;
constexpr auto rate = weft::placeholder<"rate", float>;

constexpr auto loss = cnn::loss(images, labels);
constexpr auto step = weft::train::adam(rate).minimize(loss);
constexpr auto right_answers = cnn::right_answers(images, labels);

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
