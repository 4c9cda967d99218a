#include "systems/generative/flow_vae.hpp"
#include "systems/generative/gan.hpp"
#include "systems/generative/stacked_autoencoder.hpp"
#include "systems/generative/vector_quantizer.hpp"
#include "twins.hpp"

using namespace systems;
using namespace leaves;

const auto tf = twins_in("systems_generative");

struct tiny {
  static constexpr int words = 5, width = 4, heads = 2, latent = 2, couplings = 2, side = 8, channels = 2, hidden = 3;
  static constexpr auto dropout = 0.1_k;
};

TEST_CASE("flow_prior_vae") {
  constexpr auto model = flow_vae<tiny>(i<2, 4>, j<2, 3>, inference);
  constexpr auto posterior = model.posterior();
  tf.values_match("flow vae", model.lower_bound(posterior.mean() + posterior.stddev() * x<3, 2, 3, 2>));

  const recorded_case recorded("systems_generative", "flow vae");
  constexpr auto noise = (model.latents<1000>() - posterior.mean()) / posterior.stddev();
  const auto [mean, variance] =
      restored_weights::prepared(recorded, noise)
          .run(fetch(reduce_mean<0>(noise), reduce_variance<0>(noise)), i<2, 4> = recorded.tensor_like(i<2, 4>, "i"),
               j<2, 3> = recorded.tensor_like(j<2, 3>, "j"));
  CHECK(flat(mean) == all_equal_to(0, 12, 0.15));
  CHECK(flat(variance) == all_equal_to(1, 12, 0.2));
}

// examples/fashion_mnist_gan.cpp trains it.
TEST_CASE("convolutional_gan") { tf.values_match("gan", gan<tiny>::losses(x<4, 8, 8, 1>, y<4, 2>)); }

TEST_CASE("stacked_autoencoder") {
  constexpr auto result = stacked_autoencoder<3>(scope<"a">, x<1, 8, 2>, z<>);
  const recorded_case recorded("systems_generative", "autoencoder");
  auto session = restored_weights::prepared(recorded, result);
  // How often the result was that of one, two and three levels.
  const auto shares = [&](float bypass) {
    values found{0, 0, 0};
    for (int run = 0; run < 1000; ++run) {
      const values seen = flat(session.run(result, x<1, 8, 2> = recorded.tensor_like(x<1, 8, 2>, "x"), z<> = bypass));
      for (std::size_t levels = 0; levels < 3; ++levels)
        found.items[levels] += seen == values(recorded.at("result/" + std::to_string(levels)).items, 1e-5) ? 0.001 : 0;
    }
    return found;
  };
  CHECK(shares(0) == values{0, 0, 1}.within(1e-9));
  CHECK(shares(0.4F) == values{0.4, 0.6 * 0.4, 0.6 * 0.6}.within(0.05));
}

TEST_CASE("vq_bottleneck") {
  using quantizer = vector_quantizer<3, 1>;
  constexpr auto input = x<4, 1>;
  constexpr auto loss = quantizer::commitment_loss(input, 0.5_k);
  auto session = initialized(loss);
  CHECK(flat(session.run(quantizer::sums)) == flat(session.run(quantizer::codebook)));

  session.run(group(assign(quantizer::codebook, y<3, 1>), assign(quantizer::sums, y<3, 1>)),
              y<3, 1> = tensor<float, 3, 1>{{0}, {10}, {50}});
  const auto [codes, quantized, distance, slope] =
      session.run(fetch(quantizer::nearest(input), quantizer::quantized(input), loss,
                        gradient(loss + reduce_sum(quantizer::quantized(input)), input)),
                  input = tensor<float, 4, 1>{{1}, {2}, {3}, {14}});
  CHECK(flat(codes) == values{0, 0, 0, 1});
  CHECK(flat(quantized) == values{0, 0, 0, 10});
  CHECK(flat(distance) == values{(1 + 4 + 9 + 16) / 4.0});
  CHECK(flat(slope) == values{1.5, 2, 2.5, 3});
  CHECK(flat(session.run(quantizer::counts)) == values{2, 1, 0.5});
  CHECK(flat(session.run(quantizer::codebook)) == values{3 / 2.0, 12 / 1.0, 25 / 0.5}.within(1e-4));
}
