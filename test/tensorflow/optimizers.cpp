#include "support/tensorflow.hpp"

using namespace weft;
using namespace leaves;

const tensorflow_file tf("optimizers");

constexpr auto w = variable<"w", float, 3>();
constexpr auto table = variable<"table", float, 4, 3>();

constexpr auto dense_loss(auto row) { return reduce_sum(sin(w * row)); }

constexpr auto loss(auto row, auto ids) {
  return dense_loss(row) + reduce_sum(sin(gather(table, ids) * row)) + reduce_sum(gather(table, strided_slice<0>(ids)));
}

void check_optimizer(const char* name, auto optimizer) {
  tf.trains(name, [=](auto row, auto ids) { return optimizer.minimize(loss(row, ids)); }, x<n, 3>, i<n, 3>);
}

TEST_CASE("each optimizer, on a dense and a sparse gradient") {
  check_optimizer("sgd", train::sgd(0.1_k));
  check_optimizer("momentum", train::momentum(0.1_k, 0.9_k));
  check_optimizer("nesterov", train::momentum<train::nesterov>(0.1_k, 0.9_k));
  check_optimizer("rmsprop", train::rmsprop(0.1_k));
  check_optimizer("centered rmsprop", train::rmsprop<train::centered>(0.1_k, 0.8_k, 0.5_k, 0.01_k));
  check_optimizer("adagrad", train::adagrad(0.1_k));
  check_optimizer("adam", train::adam(0.1_k, 0.9_k, 0.999_k, 0.01_k));
  tf.trains("adamw", [](auto row) { return train::adamw(0.1_k, 0.3_k).minimize(dense_loss(row)); }, x<n, 3>);
}

TEST_CASE("clipping, schedules and averages") {
  const auto clipped = [](auto row, auto ids) {
    const auto optimizer = train::sgd(train::cosine_decay(0.5_k, train::global_step, 3_k, 0.1_k));
    return optimizer.apply_gradients(clip_by_global_norm(train::compute_gradients(loss(row, ids)), 3_k));
  };
  tf.trains("clipped", clipped, x<n, 3>, i<n, 3>);

  const auto averaged = [](auto row) {
    return group(
        assign(variable<"m", float, 3>(), train::exponential_moving_average(0.6_k).apply(scope<"product">, w * row)),
        train::assign_moving_average(variable<"d", float, 3>(), row, 0.9_k),
        train::assign_moving_average<false>(variable<"p", float, 3>(), row, 0.9_k));
  };
  tf.trains("averages", averaged, x<n, 3>);

  constexpr auto step = i<n>;
  tf.values_match("schedules", train::exponential_decay(0.1_k, step, 4_k, 0.5_k),
                  train::exponential_decay<train::staircase>(0.1_k, step, 4_k, 0.5_k),
                  train::inverse_time_decay(0.1_k, step, 4_k, 0.5_k),
                  train::polynomial_decay(0.1_k, step, 8_k, 0.01_k, 2_k), train::cosine_decay(0.1_k, step, 8_k),
                  train::piecewise_constant(step, std::tuple(3_k, 8_k), std::tuple(1_k, 0.5_k, 0.1_k)));
}
