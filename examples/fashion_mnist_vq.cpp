// Trains an autoencoder that stores an image of Fashion-MNIST as 7 by 7 codes, and a prior that draws new codes.
// The picture has a row of test images, a row of their reconstructions, and a row of samples for each class.
#include <cstdint>
#include <cstdio>
#include <exception>

#include "support/backend.hpp"
#include "support/epochs.hpp"
#include "support/sheet.hpp"
#include "systems/generative/vector_quantizer.hpp"

using namespace systems;

namespace {

constexpr int epochs = 4;
constexpr int codes = 16, depth = 8, places = 7 * 7, classes = 10, columns = 12;
using quantizer = vector_quantizer<codes, depth>;

constexpr auto encoded(auto pixels) {
  const auto a = nn::relu(layers::conv2d<16, 4, strides<2>, same>(scope<"encoder"> / nth<0>, pixels));
  const auto b = nn::relu(layers::conv2d<32, 4, strides<2>, same>(scope<"encoder"> / nth<1>, a));
  return layers::dense<depth>(scope<"encoder"> / nth<2>, b);
}

constexpr auto pixel_logits(auto latents) {
  const auto a = nn::relu(layers::conv2d<32, 3, same>(scope<"decoder"> / nth<0>, latents));
  const auto b = nn::relu(layers::conv2d_transpose<16, 4, strides<2>, same>(scope<"decoder"> / nth<1>, a));
  return layers::conv2d_transpose<1, 4, strides<2>, same>(scope<"decoder"> / nth<2>, b);
}

// [batch, places, codes]. Each place sees the class and the codes before it (Larochelle and Murray, 2011).
constexpr auto code_logits(auto chosen, auto labels) {
  constexpr int width = 128;
  constexpr auto prefix = scope<"prior">;
  const auto seen =
      layers::embedding<places * codes, width>(prefix, chosen + range<places, std::int64_t>() * constant<codes>);
  const auto context =
      cumsum<1, exclusive>(seen) + expand_dims<1>(layers::embedding<classes, width>(prefix / nth<0>, labels));
  const auto hidden = nn::relu(context + get_variable<float, places, width>(prefix / scope<"places">));
  return einsum<"bpw,pwc->bpc">(hidden, get_variable<float, places, width, codes>(prefix / scope<"kernel">)) +
         get_variable<float, places, codes>(prefix / scope<"bias">, zeros_initializer);
}

constexpr auto samples() {
  constexpr int count = classes * columns;
  constexpr auto labels = floordiv(range<count>(), constant<columns>);
  const auto draw_next = [=](auto chosen, auto place) {
    const auto drawn = random::categorical<"codes", 1>(gather<1>(code_logits(chosen, labels), place));
    return where(range<places>() == place, drawn, chosen);
  };
  const auto chosen = foldl(draw_next, range<places>(), zeros<std::int64_t, count, places>());
  return sigmoid(pixel_logits(gather(quantizer::codebook, reshape<count, 7, 7>(chosen))));
}

constexpr auto batch = dim<"batch", up_to<64>>;
constexpr auto images = placeholder<"images", std::uint8_t, batch, 28, 28>;
constexpr auto labels = placeholder<"labels", std::uint8_t, batch>;
constexpr auto rate = placeholder<"rate", float>;

constexpr auto pixels = expand_dims<3>(cast<float>(images) / 255_k);
constexpr auto latents = encoded(pixels);
constexpr auto restored = pixel_logits(quantizer::quantized(latents));
constexpr auto chosen = layers::flatten(quantizer::nearest(latents));
constexpr auto mismatch = reduce_mean(nn::sigmoid_cross_entropy_with_logits(pixels, restored));
constexpr auto surprise =
    reduce_mean(nn::sparse_softmax_cross_entropy_with_logits(chosen, code_logits(chosen, labels)));
constexpr auto step =
    train::adam(rate).minimize(mismatch + 0.25_k * quantizer::commitment_loss(latents, 0.99_k) + surprise);

constexpr auto picture =
    sheet_of<columns>(concat<0>(pad_to<0, columns>(pixels), pad_to<0, columns>(sigmoid(restored)), samples()));

}  // namespace

int main(int argc, char** argv) try {
  const demo_options options(argc, argv, "vq.png");
  const auto test = labelled_images(options.folder, "t10k").first;
  session<backend> model({.seed = 1});
  model.run(global_variables_initializer(step));
  train_for<batch>(epochs, model, options, [&](auto x, auto y, float left) {
    return std::get<0>(model.run(fetch(mismatch, step), images = x, labels = y, rate = 0.004F * left));
  });
  for (const auto& [x, y] : test.batch<batch>().take(1))
    data::save_png(options.picture, model.run(picture, images = x));
  std::printf("wrote %s\n", options.picture.c_str());
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
