#include "systems/language/bert_heads.hpp"
#include "systems/language/decoding.hpp"
#include "systems/language/factored_loss.hpp"
#include "systems/language/layer_mixing.hpp"
#include "twins.hpp"

using namespace systems;
using namespace leaves;

const auto tf = twins_in("systems_language");

TEST_CASE("masked_token_head") {
  tf.matches("masked tokens",
             masked_token_head(scope<"h">, x<n, 5, 4>, variable<"words", float, 7, 3>(), i<n, 3>, j<n, 3>, y<n, 3>));
}

TEST_CASE("sentence_order_and_span_heads") {
  constexpr auto order = sentence_order_head(scope<"order">, x<2, 5, 4>, i<2>, p<>);
  tf.matches("sentences", order, span_head(scope<"span">, x<2, 5, 4>));

  auto session = restored_weights::prepared(recorded_case("systems_language", "sentences"), order);
  const auto answer = [&](bool is_training) {
    return flat(session.run(order.second, x<2, 5, 4> = random_tensor<2, 5, 4>(1), p<> = is_training));
  };
  int dropped = 0;
  for (int run = 0; run < 200; ++run) dropped += static_cast<int>(answer(true) != answer(true));
  CHECK(dropped > 100);
  CHECK(answer(false) == answer(false));
}

TEST_CASE("encoder_layer_mixing") {
  constexpr std::tuple outputs(x<2, 2, 3>, y<2, 2, 3>, z<2, 2, 3>);
  tf.matches("mixing", mixed_layers<mixing::concatenation, 2, 0>(scope<"m">, outputs),
             mixed_layers<mixing::average, 1, 2>(scope<"m">, outputs),
             mixed_layers<mixing::learned, 0, 1, 2>(scope<"m">, outputs));
}

TEST_CASE("decoding_utilities") {
  session<> runner;
  constexpr auto step = beam_step(i<n, 2, 1>, log(x<n, 2>), log(y<n, 2, 3>));
  const auto [coordinates, sequences, scores] =
      runner.run(fetch(batch_coordinates<n, 3>(), step.first, exp(step.second)),
                 i<n, 2, 1> = tensor<std::int32_t, n, 2, 1>{{{5}, {6}}, {{7}, {8}}},
                 x<n, 2> = tensor<float, n, 2>{{0.6F, 0.4F}, {0.1F, 0.9F}},
                 y<n, 2, 3> = tensor<float, n, 2, 3>{{{3, 5, 2}, {9, 0.5F, 0.5F}}, {{8, 1, 1}, {1, 3, 6}}});
  CHECK(flat(coordinates) == values{0, 0, 0, 1, 1, 1});
  CHECK(flat(sequences) == values{6, 0, 5, 1, 8, 2, 8, 1});
  CHECK(flat(scores) == values{0.36, 0.3, 0.54, 0.27}.within(1e-6));

  constexpr auto shares = reduce_mean<0>(one_hot<3>(sampled(broadcast_to<4000, 3>(log(range<1, 4, 1, float>())), z<>)));
  CHECK(flat(runner.run(shares, z<> = 0)) == values{0, 0, 1});
  CHECK(flat(runner.run(shares, z<> = 1)) == values{1.0 / 6, 2.0 / 6, 3.0 / 6}.within(0.03));
  CHECK(flat(runner.run(shares, z<> = 0.5F)) == values{1.0 / 14, 4.0 / 14, 9.0 / 14}.within(0.03));
}

TEST_CASE("factored_cross_entropy") {
  tf.matches("factored", factored_cross_entropy(x<11, 3>, y<6, 3>, i<11>, 0.9_k));

  constexpr auto loss = factored_cross_entropy(x<1024, 8>, y<4096, 8>, i<1024>, 0.9_k);
  constexpr auto both = fetch(loss, gradients(loss, x<1024, 8>, y<4096, 8>));
  session<> timed({.profile = true});
  timed.run(both, x<1024, 8> = random_tensor<1024, 8>(1), y<4096, 8> = random_tensor<4096, 8>(2),
            i<1024> = tensor<std::int32_t, 1024>());
  const std::string plan = timed.profile(both);
  long arenas = 0, bytes = 0;
  for (std::size_t at = plan.find("arena of "); at != std::string::npos; at = plan.find("arena of ", at + 1))
    ++arenas, bytes += std::stol(plan.substr(at + 9));
  constexpr long all_logits = 1024L * 4096 * sizeof(float);
  CHECK(arenas == 3);  // the program's, and each loop's
  CHECK(bytes < all_logits / 3);
}
