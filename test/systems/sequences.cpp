#include "systems/input/packing.hpp"
#include "systems/language/multi_output_decoder.hpp"
#include "systems/language/seq2seq.hpp"
#include "systems/language/shuffle_exchange.hpp"
#include "twins.hpp"

using namespace systems;
using namespace leaves;

const auto tf = twins_in("systems_language");

struct tiny {
  static constexpr int words = 9, width = 2, depth = 2;
  static constexpr auto dropout = 0.1_k;
};

struct reverser {
  static constexpr int words = 5, width = 16, depth = 1;
  static constexpr auto dropout = 0_k;
};

// The share of right digits in sequences that it has not been trained on.
static float accuracy_of_reversing() {
  constexpr auto digits = random::uniform<"digits", std::int32_t, 32, 4, 1, 1>(1_k, 5_k);
  constexpr auto targets = reverse<1>(digits);
  constexpr auto logits = plain_seq2seq<reverser>(digits, targets, training);
  constexpr auto step =
      train::adam(0.03_k).minimize(reduce_mean(nn::sparse_softmax_cross_entropy_with_logits(targets, logits)));
  constexpr auto accuracy = reduce_mean(cast<float>(cast<std::int32_t>(argmax<-1>(logits)) == targets));
  auto session = initialized(step);
  float latest = 0;
  for (int number = 0; number < 250; ++number) latest = std::get<0>(session.run(fetch(accuracy, step)));
  return latest;
}

TEST_CASE("lstm_seq2seq") {
  constexpr auto plain = plain_seq2seq<tiny>(i<3, 5, 1, 1>, j<3, 6, 1, 1>, inference);
  constexpr auto attentive = attentive_seq2seq<tiny>(i<n, m, 1, 1>, j<n, k, 1, 1>, inference);
  constexpr auto bidirectional = bidirectional_seq2seq<tiny>(i<3, 5, 1, 1>, j<3, 6, 1, 1>, inference);
  static_assert(has_shape<shape<3, 6, 1, 1, 9>>(plain) && has_shape<shape<3, 6, 1, 1, 9>>(bidirectional));
  static_assert(has_shape<shape<n, k, 1, 1, 9>>(attentive));
  tf.values_match("plain", plain);
  tf.values_match("attentive", attentive);
  tf.values_match("bidirectional", bidirectional);
  CHECK(accuracy_of_reversing() > 0.95);
}

TEST_CASE("shuffle_exchange") { tf.values_match("shuffle exchange", shuffle_exchange(scope<"s">, x<2, 8, 2>)); }

TEST_CASE("packing_and_multi_output_decoder") {
  const auto pack = [](const tensor<std::int32_t, n, 5>& ids) {
    return session().run(packed<3, 4>(i<n, 5>), i<n, 5> = ids);
  };
  const auto [ids, segments, positions] = pack({{1, 2, 0, 0, 0}, {3, 4, 0, 0, 0}, {5, 0, 0, 0, 0}, {6, 7, 8, 9, 0}});
  CHECK(flat(ids) == values{1, 2, 3, 4, 5, 0, 0, 0, 6, 7, 8, 9});
  CHECK(flat(segments) == values{1, 1, 2, 2, 1, 0, 0, 0, 1, 1, 1, 1});
  CHECK(flat(positions) == values{0, 1, 0, 1, 0, 0, 0, 0, 0, 1, 2, 3});
  CHECK_FAILS(pack({{1, 2, 3, 4, 5}}), "an example is longer than a row");
  CHECK_FAILS(pack({{1, 1, 1, 0, 0}, {2, 2, 2, 0, 0}, {3, 3, 3, 0, 0}, {4, 4, 4, 0, 0}}),
              "the examples need more rows");

  tf.values_match("tracks", multi_output_decoder<2, 2, 3>(scope<"d">, x<n, 3>, y<n, m, 5>, i<n>));
}
