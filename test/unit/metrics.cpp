// Metrics of logits and of sequences, after one update. Inputs have the two extra axes that sequence models give.
#include <algorithm>
#include <cstdint>
#include <random>

#include "support/values.hpp"

using namespace weft::literals;
using weft::placeholder, weft::tensor;
namespace metrics = weft::metrics;

namespace {

constexpr auto metric_scope = weft::scope<"metric">;

values once(auto metric, const auto&... feeds) {
  tested_session session;
  session.run(weft::local_variables_initializer(metric));
  CHECK(session.run(metric.first, feeds...) == 0);
  const float updated = session.run(metric.second, feeds...);
  CHECK(session.run(metric.first) == updated);
  return values{updated}.within(1e-6);
}

constexpr auto widened(auto x) { return weft::expand_dims<1>(weft::expand_dims<1>(x)); }

template <int... E> auto random_ids(unsigned seed, unsigned least, unsigned most) {
  std::mt19937 draw(seed);
  tensor<std::int32_t, E...> ids;
  for (std::int32_t& id : ids) id = static_cast<std::int32_t>(least + draw() % (most - least + 1));
  return ids;
}

}  // namespace

TEST_CASE("metrics of logits") {
  using pairs = tensor<float, 4, 2>;
  constexpr auto labels = placeholder<"labels", float, 4, 2>;
  constexpr auto logits = placeholder<"logits", float, 4, 2>;
  constexpr auto truth = widened(labels);
  constexpr auto scores = widened(logits);
  const pairs one_yes{{-1, 1}, {1, -1}, {1, -1}, {1, -1}}, all_yes{{0, 1}, {0, 1}, {0, 1}, {0, 1}};
  CHECK(once(metrics::sigmoid_accuracy_one_hot(metric_scope, truth, scores),
             logits = pairs{{-1, 1}, {1, -1}, {-1, 1}, {1, -1}},
             labels = pairs{{0, 1}, {1, 0}, {1, 0}, {0, 1}}) == values{0.5});
  CHECK(once(metrics::sigmoid_precision_one_hot(metric_scope, truth, scores), logits = one_yes, labels = all_yes) ==
        values{0.25});
  CHECK(once(metrics::sigmoid_recall_one_hot(metric_scope, truth, scores), logits = one_yes, labels = all_yes) ==
        values{0.25});
  CHECK(once(metrics::sigmoid_cross_entropy_one_hot(metric_scope, truth, scores), logits = one_yes,
             labels = pairs{{0, 1}, {1, 0}, {0, 0}, {0, 1}}) == values{0.688262});
  CHECK(once(metrics::roc_auc(metric_scope, widened(weft::range<4>() % 2_k == 0_k), scores), logits = one_yes) ==
        values{0.7499998});
  CHECK(once(metrics::masked_neg_log_perplexity(metric_scope, weft::zeros<std::int32_t, 4, 1, 1>(), scores,
                                                widened(weft::range<4>() < 2_k)),
             logits = one_yes) == values{-1.126928});
}

TEST_CASE("the edit distance is weighted by the targets' ids") {
  using ids = tensor<std::int32_t, 3, 6>;
  constexpr auto targets = placeholder<"targets", std::int32_t, 3, 6>;
  constexpr auto outputs = placeholder<"outputs", std::int32_t, 3, 6>;
  constexpr auto distance = metrics::sequence_edit_distance(metric_scope, widened(targets), widened(outputs));
  const ids predicted{{3, 4, 5, 1, 0, 0}, {2, 1, 3, 4, 0, 0}, {2, 1, 3, 4, 0, 0}},
      wanted{{5, 4, 5, 1, 0, 0}, {2, 5, 3, 4, 1, 0}, {2, 1, 3, 4, 0, 0}};
  tested_session session;
  session.run(weft::local_variables_initializer(distance));
  CHECK(values{session.run(distance.second, outputs = predicted, targets = wanted)} == values{3.0 / 13}.within(1e-6));
  CHECK(session.run(std::get<0>(weft::local_variables(metric_scope / weft::scope<"count">, distance))) == 13);
}

TEST_CASE("multilabel_match counts rows without labels too") {
  constexpr auto labels = placeholder<"labels", std::int32_t, 100, 10>;
  constexpr auto predictions = placeholder<"predictions", std::int32_t, 100>;
  const auto predicted = random_ids<100>(1, 1, 4), kept = random_ids<100>(2, 0, 1);
  auto wanted = random_ids<100, 10>(3, 0, 4);
  double expected = 0;
  for (int row = 0; row < 100; ++row) {
    int hits = 0;
    for (int at = 0; at < 10; ++at) hits += static_cast<int>((wanted(row, at) *= kept(row)) == predicted(row));
    expected += std::min(hits / 3.0, 1.0) / 100;
  }
  CHECK(once(metrics::multilabel_match<3>(metric_scope, widened(labels), widened(predictions)), labels = wanted,
             predictions = predicted) == values{expected});
}

TEST_CASE("ROUGE-L") {
  CHECK(once(metrics::rouge_l(metric_scope, weft::range<1, 4>(), weft::range<2, 6>())) == values{0.549451});

  constexpr auto references = placeholder<"references", std::int32_t, 12, 12>;
  constexpr auto outputs = placeholder<"outputs", std::int32_t, 12, 12>;
  const auto wanted = random_ids<12, 12>(1, 0, 3), given = random_ids<12, 12>(2, 0, 3);
  double expected = 0;
  for (int row = 0; row < 12; ++row) {
    int common[13][13]{};
    for (int a = 0; a < 12; ++a) {
      for (int b = 0; b < 12; ++b) {
        common[a + 1][b + 1] =
            wanted(row, a) == given(row, b) ? common[a][b] + 1 : std::max(common[a][b + 1], common[a + 1][b]);
      }
    }
    expected += common[12][12] / 12.0 / 12;  // at equal lengths, precision and recall are both the score
  }
  CHECK(once(metrics::rouge_l(metric_scope, widened(references), widened(outputs)), references = wanted,
             outputs = given) == values{expected});
}
