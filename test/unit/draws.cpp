// Initializers, dropout and distributions, by the statistics of their draws.
#include <cmath>
#include <cstdint>

#include "support/values.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;

namespace {

// (largest size, deviation), as multiples of `unit`.
values spread_of(auto initializer, double unit) {
  const auto w = weft::initial_value<"w", float, 3, 3, 40, 80>(initializer);
  const values found = flat(weft::stack(weft::reduce_max(weft::abs(w)), weft::sqrt(weft::reduce_mean(w * w))));
  return values{found.items[0] / unit, found.items[1] / unit}.within(0.015);
}

}  // namespace

TEST_CASE("variance scaling") {
  const values truncated{2 / 0.8796, 1}, uniform{std::sqrt(3), 1};
  CHECK(spread_of(weft::variance_scaling_initializer(), std::sqrt(1.0 / 360)) == truncated);
  CHECK(spread_of(weft::he_normal_initializer, std::sqrt(2.0 / 360)) == truncated);
  CHECK(spread_of(weft::variance_scaling_initializer<weft::fan_out, weft::uniform>(3_k), std::sqrt(3.0 / 720)) ==
        uniform);
  CHECK(spread_of(weft::glorot_uniform_initializer, 0.0745 / std::sqrt(3)) == uniform);
  CHECK(spread_of(weft::uniform_unit_scaling_initializer(2_k), 2 * std::sqrt(1.0 / 360)) == uniform);
  const values wide =
      spread_of(weft::variance_scaling_initializer<weft::fan_avg, weft::untruncated_normal>(), std::sqrt(1.0 / 540));
  CHECK(wide.items[0] > 3.3);
  CHECK(wide.items[1] == doctest::Approx(1).epsilon(0.015));
}

TEST_CASE("orthogonal: columns if tall, rows if wide, with unbiased signs") {
  constexpr auto tall =
      weft::reshape<6, 4>(weft::initial_value<"tall", float, 2, 3, 4>(weft::orthogonal_initializer(2_k)));
  CHECK(flat(weft::matmul(weft::transpose(tall), tall)) == flat(weft::eye<float, 4>() * 4_k).within(1e-5));
  constexpr auto wide = weft::initial_value<"wide", float, 2, 5>(weft::orthogonal_initializer);
  CHECK(flat(weft::matmul(wide, weft::transpose(wide))) == values{1, 0, 0, 1}.within(1e-5));
  tested_session session;
  int positive = 0;
  for (int i = 0; i < 400; ++i) positive += session.run(wide)(0, 0) > 0 ? 1 : 0;
  CHECK(std::abs(positive - 200) < 40);
  CHECK(flat(weft::initial_value<"eye", float, 2, 2>(weft::identity_initializer(3_k))) == values{3, 0, 0, 3});
}

TEST_CASE("dropout scales the survivors, with one mask forward and backward") {
  constexpr auto x = weft::placeholder<"x", float, 100, 200>;
  constexpr auto mode = weft::placeholder<"mode", bool>;
  constexpr auto drop_scope = scope<"drop">;
  const tensor<float, 100, 200> ones = weft::ones<float, 100, 200>();
  constexpr auto y = weft::layers::dropout(drop_scope, x, 0.75_k, mode);
  static_assert(std::is_same_v<decltype(weft::nn::dropout(drop_scope, x, 0.5_k, weft::inference)),
                               std::remove_const_t<decltype(x)>>);
  tested_session session;
  const auto run = [&](bool training) {
    return session.run(weft::fetch(y, weft::gradient(y, x), weft::nn::dropout(drop_scope, x * 1_k, 0.75_k, mode),
                                   weft::nn::dropout<0>(drop_scope, x, 0.5_k, mode)),
                       x = ones, mode = training);
  };
  const auto [dropped, slope, other_input, by_columns] = run(true);
  CHECK(flat(weft::reduce_all(dropped == 0 || dropped == 4)) == values{1});
  CHECK(flat(weft::reduce_mean(dropped)) == values{1}.within(0.04));
  CHECK(flat(slope) == flat(dropped));
  CHECK(flat(other_input) != flat(dropped));
  CHECK(flat(weft::reduce_min<0>(by_columns)) == flat(weft::reduce_max<0>(by_columns)));
  CHECK(flat(std::get<0>(run(true))) != flat(dropped));
  CHECK(flat(std::get<0>(run(false))) == flat(ones));
}

TEST_CASE("a dropout wrapper draws for each step") {
  constexpr auto cell =
      weft::layers::dropout_wrapper(scope<"drop">, weft::layers::multi_rnn_cell(), 0.5_k, 0.5_k, weft::training);
  const auto outputs = weft::eval(weft::nn::dynamic_rnn(cell, weft::ones<float, 1, 4000, 1>()).first);
  CHECK(flat(weft::reduce_max(outputs)) == values{4});
  CHECK(flat(weft::reduce_mean(outputs)) == values{1}.within(0.1));
}

TEST_CASE("samples follow their distributions") {
  const tensor<float, 2, 3> logits = weft::log(tensor<float, 2, 3>{{0.2F, 0.8F, 0}, {5, 2, 3}});
  const auto classes = weft::eval(weft::random::multinomial<"pick", 20000>(logits));
  static_assert(std::is_same_v<decltype(classes), const tensor<std::int64_t, 2, 20000>>);
  CHECK(flat(weft::reduce_mean<1>(weft::one_hot<3>(classes))) == values{0.2, 0.8, 0, 0.5, 0.2, 0.3}.within(0.012));
  CHECK(flat(weft::reduce_max(weft::strided_slice<0>(classes))) == values{1});
  const tensor<float, 3, 3> edges{{not_a_number, -1e30F, -inf}, {1, inf, inf}, {-inf, not_a_number, -inf}};
  CHECK(flat(weft::random::multinomial<"pick", 2>(edges)) == values{1, 1, 1, 1, 0, 0});

  constexpr auto x = weft::placeholder<"x", float, 2>;
  constexpr auto samples = weft::distributions::multivariate_normal_diag(x, x * 2_k).sample<"draw", 20000>();
  constexpr auto picked = weft::cast<float>(weft::distributions::categorical(weft::log(x)).sample<"class", 20000>());
  const auto [moments, slope, second] =
      tested_session{}.run(weft::fetch(weft::fetch(weft::reduce_mean<0>(samples), weft::reduce_variance<0>(samples)),
                                       weft::gradient(weft::reduce_mean<0>(samples), x), weft::reduce_mean(picked)),
                           x = tensor<float, 2>{1, 3});
  CHECK(flat(std::get<0>(moments)) == values{1, 3}.within(0.05));
  CHECK(flat(std::get<1>(moments)) == values{4, 36}.within(0.04));
  CHECK(flat(slope) == values{1, 1}.within(0.05));
  CHECK(flat(second) == values{0.75}.within(0.012));
}
