#include "systems/training/averaging.hpp"
#include "systems/training/loss_scaling.hpp"
#include "systems/training/privacy.hpp"
#include "systems/training/regularizers.hpp"
#include "systems/training/replicas.hpp"
#include "systems/training/word_regression.hpp"
#include "twins.hpp"

using namespace systems;
using namespace leaves;

const auto tf = twins_in("systems_training");

constexpr auto loss_of = [](auto prefix, auto ids, auto targets) {
  return word_regression_loss<9, 2>(prefix, ids, targets);
};
constexpr auto w = variable<"w", float, 4>(ones_initializer);

TEST_CASE("multistep_and_sparse_adam") {
  const auto whole_batch = [](auto ids, auto targets) { return sparse_step(loss_of(scope<"m">, ids, targets), 0.1_k); };
  tf.trains("adam", whole_batch, i<3, 4, 2>, x<3, 4>);
  const auto two_halves = [](auto ids, auto targets) {
    return map_fn([](auto half) { return accumulating_step<2>(loss_of(scope<"m">, half.first, half.second), 0.1_k); },
                  std::pair(reshape<2, 2, 2>(ids), reshape<2, 2>(targets)));
  };
  tf.trains("adam", two_halves, i<3, 4, 2>, x<3, 4>);
}

TEST_CASE("gradient_sparsity_and_weight_averaging") {
  constexpr auto sparsity = gradient_sparsity(train::compute_gradients(w * x<4>), 0.5_k);
  constexpr weight_averaging averaging{std::tuple(w)};
  auto session = initialized(fetch(sparsity.second, averaging.sample(), averaging.swap_in()));
  session.run(sparsity.second, x<4> = tensor<float, 4>{1, 0, 0, 0});
  session.run(sparsity.second, x<4> = tensor<float, 4>{1, 2, 0, 3});
  CHECK(session.run(sparsity.first) == 0.25 / 4 + 0.75 / 2);

  const auto sample_at = [&](float value) {
    session.run(sequence(assign(w, z<> * ones_like(w)), averaging.sample()), z<> = value);
  };
  const auto after = [&](auto effect) { return flat(session.run(sequence(effect, w))); };
  for (const float value : {1.0F, 2.0F, 6.0F}) sample_at(value);
  CHECK(after(averaging.swap_in()) == all_equal_to(3, 4));
  CHECK(after(averaging.restore()) == all_equal_to(6, 4));
  session.run(averaging.reset());
  sample_at(8);
  CHECK(after(averaging.swap_in()) == all_equal_to(8, 4));
}

TEST_CASE("weight_decay_and_noise") {
  constexpr auto noisy = variable<"body/kernel", float, 2000>(ones_initializer);
  constexpr auto others = std::tuple(variable<"body/bias", float>(2_k), variable<"head/kernel", float>(3_k));
  constexpr auto loss = regularized(reduce_mean(noisy) + add_n(others), 0.01_k, scope<"body">, 0.1_k);
  auto session = initialized(loss);
  const float found = session.run(loss);
  double sum = 0, squares = 0;
  for (const double weight : session.run(noisy)) sum += weight, squares += weight * weight;
  CHECK(values{found} == values{sum / 2000 + 5 + 0.01 * (squares + 9) / 2}.within(1e-5));
  CHECK(values{sum / 2000, std::sqrt(squares / 2000 - std::pow(sum / 2000, 2))} == values{1, 0.1}.within(0.01));
  CHECK(flat(session.run(stack(others))) == values{2, 3});
}

TEST_CASE("automatic_loss_scaling") {
  constexpr auto updates = variable<"updates", float>(0_k);
  constexpr auto scaling = train::dynamic_loss_scale(train::sgd(1_k), 4_k, 10_k);
  constexpr auto step = worker_step(train::sgd(1_k), scaling, -updates * x<>, p<>, q<>);
  // (updates, scale, good steps)
  const auto after = [&](int good_steps, float gradient, bool is_enabled, bool is_chief) {
    constexpr auto state = stack(updates, scaling.scale(), cast<float>(scaling.good_steps()));
    return flat(initialized(step).run(sequence(assign(scaling.good_steps(), cast<std::int64_t>(i<>)), step, state),
                                      i<> = good_steps, x<> = gradient, p<> = is_enabled, q<> = is_chief));
  };
  CHECK(after(10, 1, false, true) == values{1, 4, 10});
  CHECK(after(10, not_a_number, false, true) == values{not_a_number, 4, 10});
  CHECK(after(10, 1, true, false) == values{1, 4, 10});
  CHECK(after(10, not_a_number, true, true) == values{0, 2, 0});
  CHECK(after(10, 1, true, true) == values{1, 8, 0});
  CHECK(after(9, 1, true, true) == values{1, 4, 10});
}

TEST_CASE("replicated_training") {
  const auto step = [](auto ids, auto targets) {
    const auto job = replicated<2>(loss_of, ids, targets);
    return sequence(job.copy_to_replicas(), job.step(train::momentum(0.1_k, 0.9_k)));
  };
  tf.trains("whole batch", step, i<3, 4, 2>, x<3, 4>);
}

TEST_CASE("differential_privacy") {
  using buffer = tensor_buffer<2, 8, 2, 3>;
  constexpr auto item = [](auto first) { return buffer::append(reshape<2, 3>(range<6, float>() + first)); };
  const auto contents_after = [](auto appends) {
    auto session = initialized(appends);
    session.run(appends);
    const auto [size, capacity, items] = session.run(fetch(buffer::items.size(), buffer::capacity, buffer::values()));
    return std::pair(values{static_cast<double>(size), static_cast<double>(capacity)}, flat(items - 1));
  };
  CHECK(contents_after(sequence(item(1_k), item(7_k))) == std::pair(values{2, 2}, flat(counting(tensor<float, 12>()))));
  CHECK(contents_after(sequence(item(1_k), item(7_k), item(13_k))) ==
        std::pair(values{3, 4}, flat(counting(tensor<float, 18>()))));

  constexpr auto sums = private_sums(std::tuple(x<n>, y<n, 1>), cast<float>(5_k), z<>);
  auto session = initialized(sums);
  const auto query = [&](float deviation) {
    const auto [first, second] =
        session.run(sums, x<n> = tensor<float, n>{1, 6}, y<n, 1> = tensor<float, n, 1>{{2}, {8}}, z<> = deviation);
    return values{first, second(0)};
  };
  CHECK(query(0) == values{1 + 3, 2 + 4}.within(1e-6));
  values moments{0, 0, 0};
  for (int run = 0; run < 1000; ++run) {
    const std::vector<double> noisy = query(2).items;
    const double a = (noisy[0] - 4) / 2, b = (noisy[1] - 6) / 2;
    moments = {moments.items[0] + a * a / 1000, moments.items[1] + b * b / 1000, moments.items[2] + a * b / 1000};
  }
  CHECK(moments == values{1, 1, 0}.within(0.15));
  CHECK(flat(reduce_sum<0>(session.run(privacy_ledger::values()))) == values{2 * 1001, 5 * 1001, 2 * 1000});
}
