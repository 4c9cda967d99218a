// Trains a convolutional GAN on Fashion-MNIST, and draws what its generator makes.
#include <cstdint>
#include <cstdio>
#include <exception>

#include "support/backend.hpp"
#include "support/epochs.hpp"
#include "support/sheet.hpp"
#include "systems/generative/gan.hpp"

using namespace systems;

namespace {

struct sizes_of_gan {
  static constexpr int side = 28, channels = 32, hidden = 256;
};

using model = gan<sizes_of_gan>;

constexpr int epochs = 4;
constexpr int depth = 62;

constexpr auto batch = dim<"batch", up_to<64>>;
constexpr auto images = placeholder<"images", std::uint8_t, batch, 28, 28>;
constexpr auto rate = placeholder<"rate", float>;

constexpr auto real = expand_dims<3>(cast<float>(images) / 255_k);
constexpr auto noise = random::uniform<"noise", float, batch, depth>(-1_k, 1_k);
constexpr auto step = model::step(train::adam(rate, 0.5_k), real, noise);
constexpr auto samples = model::generated(random::uniform<"samples", float, 120, depth>(-1_k, 1_k), inference);

}  // namespace

int main(int argc, char** argv) try {
  const demo_options options(argc, argv, "gan.png");
  session<backend> players({.seed = 1});
  players.run(global_variables_initializer(step));
  train_for<batch>(epochs, players, options, [&](auto x, auto, float left) {
    return std::get<0>(players.run(fetch(model::losses(real, noise).first, step), images = x, rate = 0.001F * left));
  });
  data::save_png(options.picture, players.run(sheet_of<12>(samples)));
  std::printf("wrote %s\n", options.picture.c_str());
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
