#include "support/tensorflow.hpp"

using namespace weft;
using namespace leaves;

const tensorflow_file tf("statistics");

constexpr auto metric_scope = scope<"metric">;

// The updates for each row of the sequences.
void check_metric(const char* name, auto metric, auto... sequences) {
  tf.values_match(
      name, map_fn([=](auto rows) { return std::apply(metric, rows).second; }, std::tuple(sequences..., z<n, m>)));
}

#define CHECK_METRIC(name, ...) \
  check_metric(#name, [](auto... rows) { return metrics::name(metric_scope, rows...); }, __VA_ARGS__)

TEST_CASE("streaming metrics") {
  check_metric(
      "mean", [](auto row, auto weights) { return metrics::mean(metric_scope, row, expand_dims<1>(weights)); },
      x<n, m, 2>);
  CHECK_METRIC(accuracy, i<n, m>, j<n, m>);
  CHECK_METRIC(mean_absolute_error, x<n, m>, y<n, m>);
  CHECK_METRIC(mean_squared_error, x<n, m>, y<n, m>);
  CHECK_METRIC(root_mean_squared_error, x<n, m>, y<n, m>);
  CHECK_METRIC(precision, p<n, m>, q<n, m>);
  CHECK_METRIC(recall, p<n, m>, q<n, m>);
  CHECK_METRIC(true_positives, p<n, m>, q<n, m>);
  CHECK_METRIC(false_positives, p<n, m>, q<n, m>);
  CHECK_METRIC(true_negatives, p<n, m>, q<n, m>);
  CHECK_METRIC(false_negatives, p<n, m>, q<n, m>);
  CHECK_METRIC(auc, p<n, m>, x<n, m>);
}

TEST_CASE("distributions") {
  constexpr auto at = z<n, 3>;
  constexpr auto each = distributions::normal(x<n, 3>, y<3>);
  constexpr auto joint = distributions::multivariate_normal_diag(x<n, 3>, y<3>);
  tf.matches("normal", each.log_prob(at), each.entropy(), each.kl_divergence(distributions::normal(at, 2_k)),
             each.prob(at), each.cdf(at), joint.log_prob(at), joint.entropy(),
             joint.kl_divergence(distributions::multivariate_normal_diag(at, 2_k)));
  constexpr auto classes = distributions::categorical(x<n, 4>);
  tf.matches("categorical", classes.log_prob(i<m, n>), classes.entropy(),
             classes.kl_divergence(distributions::categorical(y<n, 4>)), classes.mode());
}
