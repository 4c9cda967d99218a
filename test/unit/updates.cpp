// What optimizers do besides their formulas, which test/tensorflow/optimizers.cpp has.
#include <cstdint>

#include "support/values.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;
namespace layers = weft::layers;
namespace train = weft::train;

namespace {

tested_session prepared(auto... graphs) {
  tested_session session;
  session.run(weft::global_variables_initializer(graphs...));
  return session;
}

constexpr auto g = weft::placeholder<"g", float>;
constexpr auto w = weft::variable<"w", float>(1_k);

// w after each step on the loss g * w.
values walk(auto optimizer, std::initializer_list<float> gradients) {
  const auto step = optimizer.minimize(g * w);
  auto session = prepared(step);
  values path;
  for (const float gradient : gradients) path.items.push_back(session.run(weft::sequence(step, w), g = gradient));
  return path.within(2e-6);
}

constexpr auto moving_mean(auto prefix) {
  return weft::get_variable<float, 1>(prefix / scope<"moving_mean">, weft::zeros_initializer, weft::untrainable);
}

}  // namespace

TEST_CASE("TensorFlow's figures") {
  CHECK(walk(train::adam(0.1_k, 0.9_k, 0.999_k, 0.1_k), {1, 1}) == values{0.975975, 0.945079});
  CHECK(walk(train::momentum(0.1_k, 0.9_k), {1, 1, 1}) == values{0.9, 0.71, 0.439});
  CHECK(walk(train::momentum<train::nesterov>(0.1_k, 0.9_k), {1, 1, 1}) == values{0.81, 0.539, 0.1951});
  CHECK(walk(train::momentum(train::piecewise_constant(train::global_step, std::tuple(0_k), std::tuple(0.1_k, 0.01_k)),
                             0.9_k),
             {1, 1}) == values{0.9, 0.881});
  CHECK(walk(train::multistep_adam<2>(0.1_k), {1, 3, 5, 7}) == values{1, 0.9, 0.9, 1 - 0.191778});
  CHECK(walk(train::sgd(train::linear_warmup(1_k, train::global_step, 2_k)), {1, 1, 1}) == values{0.5, -0.5, -1.5});
  CHECK(walk(train::fixed_loss_scale(train::sgd(0.5_k), 64_k), {1, inf, 1}) == values{0.5, 0.5, 0});
}

TEST_CASE("Adam moves every row of an embedding, and lazy Adam only those that were used") {
  constexpr auto table = weft::variable<"table", float, 2>(weft::ones_initializer);
  constexpr auto count = weft::dim<"count", weft::up_to<2>>;
  constexpr auto ids = weft::placeholder<"ids", std::int32_t, count>;
  const auto after_two = [&](auto optimizer) {
    const auto step = optimizer.minimize(weft::gather(table, ids));
    auto session = prepared(step);
    session.run(step, ids = tensor<std::int32_t, count>{0, 0});
    CHECK_FAILS(session.run(step, ids = tensor<std::int32_t, count>{1, 2}), "gather: index 2");
    session.run(step, ids = tensor<std::int32_t, count>{1});
    return flat(session.run(table)).within(2e-6);
  };
  CHECK(after_two(train::adam(0.1_k)) == values{0.832994, 0.925587});
  CHECK(after_two(train::lazy_adam(0.1_k)) == values{0.9, 0.925587});
}

TEST_CASE("the update of an embedding has no temporary as large as the table") {
  constexpr auto loss = weft::reduce_sum(weft::square(layers::embedding<100000, 8>(scope<"words">, weft::range<4>())));
  for (const std::string& plan :
       {weft::explain(train::sgd(0.1_k).minimize(loss)), weft::explain(train::lazy_adam().minimize(loss))}) {
    CHECK(std::stol(plan.substr(plan.find("arena of ") + 9)) < 4096);
    CHECK(plan.find("800000") == std::string::npos);
  }
}

TEST_CASE("a dynamic loss scale") {
  constexpr auto optimizer = train::dynamic_loss_scale(train::sgd(1_k), 4_k, 10_k);
  constexpr auto step = optimizer.minimize(g * w);
  constexpr auto before = weft::placeholder<"before", std::int64_t>;
  const auto from = [&](int good_steps, float gradient) {
    const auto state = weft::stack(1_k - w, optimizer.scale(), weft::cast<float>(optimizer.good_steps()));
    return flat(prepared(step).run(weft::sequence(weft::assign(optimizer.good_steps(), before), step, state),
                                   g = gradient, before = good_steps));
  };
  CHECK(from(10, not_a_number) == values{0, 2, 0});
  CHECK(from(10, 1) == values{1, 8, 0});
  CHECK(from(9, 1) == values{1, 4, 10});
}

TEST_CASE("moving statistics follow the steps that train their layer") {
  constexpr auto x = weft::placeholder<"x", float, 2, 1>;
  constexpr auto mode = weft::placeholder<"mode", bool>;
  const tensor<float, 2, 1> batch{{2}, {4}};
  const auto normalize = [](auto prefix, auto in, auto how) {
    return layers::batch_normalization(prefix, in, how, 0.9_k);
  };
  constexpr auto a = scope<"a">;
  constexpr auto b = scope<"b">;
  constexpr auto optimizer = train::sgd(0_k);

  constexpr auto y = normalize(a, x, mode);
  auto session = prepared(y, normalize(b, x, mode));
  const auto mean = [&](auto prefix) { return flat(session.run(moving_mean(prefix))).within(1e-6); };
  CHECK(flat(session.run(y, x = batch, mode = true)) == values{-1, 1}.within(1e-3));
  session.run(optimizer.minimize(y), x = batch, mode = false);
  CHECK(mean(a) == values{0});
  session.run(optimizer.apply_gradients(weft::clip_by_global_norm(train::compute_gradients(y), 1_k)), x = batch,
              mode = true);
  CHECK(mean(a) == values{0.3});

  // Twice, in graph order: the second application sees a mean of 10.
  constexpr auto twice =
      normalize(b, normalize(b, x, weft::training) + 10_k, weft::training) + normalize(a, x, weft::training);
  session.run(optimizer.minimize(twice, weft::trainable_variables(b, twice)), x = batch);
  CHECK(mean(b) == values{0.3 * 0.9 + 1});
  CHECK(mean(a) == values{0.3});
  session.run(weft::update_ops(y), x = batch, mode = true);
  CHECK(mean(a) == values{0.57});
}

TEST_CASE("moving averages, weight decay and weight noise") {
  constexpr auto averages = train::exponential_moving_average(0.5_k);
  constexpr auto step = weft::sequence(train::sgd(1_k).minimize(train::weight_decay(0.5_k, w)), averages.apply(w));
  auto session = prepared(step);
  CHECK(session.run(averages.average(w)) == 1);
  session.run(step);
  CHECK(session.run(w) == 0.5);
  CHECK(session.run(averages.average(w)) == 0.75);
  session.run(train::exponential_moving_average(0.5_k, 0_k).apply(w));
  CHECK(flat(session.run(averages.average(w))) == values{0.525}.within(1e-6));

  constexpr auto z = weft::variable<"z", float>(0_k);
  constexpr auto debiased = train::assign_moving_average(z, 10_k, 0.9_k);
  CHECK(flat(prepared(debiased).run(debiased)) == values{10}.within(1e-6));
  CHECK(flat(prepared(z).run(train::assign_moving_average<false>(z, 10_k, 0.9_k))) == values{1}.within(1e-6));

  constexpr auto many = weft::variable<"many", float, 20000>(weft::zeros_initializer);
  constexpr auto spread = weft::sequence(train::weight_noise(scope<"noise">, 2_k, many), weft::reduce_variance(many));
  CHECK(flat(prepared(many).run(spread)) == values{4}.within(0.04));
}

TEST_CASE("an empty batch leaves running state as it was") {
  constexpr auto rows = weft::dim<"rows", weft::up_to<2>>;
  constexpr auto x = weft::placeholder<"x", float, rows, 1>;
  constexpr auto z = weft::variable<"z", float>(7_k);
  constexpr auto averages = train::exponential_moving_average(0.5_k);
  constexpr auto y = layers::batch_normalization(scope<"norm">, x, weft::training, 0.5_k);
  constexpr auto step = weft::group(train::sgd(1_k).minimize(weft::reduce_mean(weft::square(y))),
                                    train::assign_moving_average(z, weft::reduce_mean(x), 0.5_k),
                                    averages.apply(scope<"top">, weft::reduce_max(x)));
  constexpr auto state = weft::stack(z, averages.average(scope<"top">, z),
                                     weft::reduce_sum(layers::batch_normalization(
                                         scope<"norm">, weft::ones<float, 1, 1>(), weft::inference, 0.5_k, 0_k)));
  auto session = prepared(step);
  const auto after = [&](const tensor<float, rows, 1>& batch) {
    session.run(step, x = batch);
    return flat(session.run(state)).within(1e-6);
  };
  CHECK(after(tensor<float, rows, 1>(0)) == values{7, 0, 1});
  CHECK(after({{4}}) == values{4, 2, -std::sqrt(2.0)});
  CHECK(after(tensor<float, rows, 1>(0)) == values{4, 2, -std::sqrt(2.0)});
}

TEST_CASE("what decays reaches 0, and does not stick at a subnormal value") {
  constexpr auto ones_named = [](auto name) { return weft::get_variable<float, 1>(name, weft::ones_initializer); };
  constexpr auto dense = ones_named(scope<"dense">);
  constexpr auto sparse = ones_named(scope<"sparse">);
  constexpr auto half = weft::variable<"half", weft::float16>(1_k);
  constexpr auto step = weft::group(train::momentum(0.1_k, 0.6_k).minimize(weft::gather(sparse, weft::range<1>()) * g),
                                    train::rmsprop<train::centered>(0.1_k, 0.6_k, 0.6_k).minimize(dense * g),
                                    train::assign_moving_average<false>(w, g, 0.6_k),
                                    train::assign_moving_average<false>(half, weft::cast<weft::float16>(g), 0.6_k));
  auto session = prepared(step);
  for (int i = 0; i < 250; ++i) session.run(step, g = i == 0 ? 1.0F : 0.0F);
  constexpr auto slot = [](auto name) {
    return weft::get_variable<float, 1>(name, weft::zeros_initializer, weft::untrainable);
  };
  constexpr auto rms = weft::variable<"dense/rmsprop/rms", float, 1>(weft::ones_initializer, weft::untrainable);
  CHECK(flat(session.run(weft::concat<0>(slot(scope<"sparse/momentum/momentum">), slot(scope<"dense/rmsprop/momentum">),
                                         slot(scope<"dense/rmsprop/mean">), rms,
                                         weft::stack(w, weft::cast<float>(half))))) == values{0, 0, 0, 0, 0, 0});
}

TEST_CASE("a step whose gradient fails inside a loop writes nothing") {
  constexpr auto m = weft::variable<"m", float, 1, 2, 2>(weft::ones_initializer);
  constexpr auto sizes = weft::map_fn([](auto each) { return weft::linalg::slogdet(each).second; }, m);
  constexpr auto step = train::sgd(1_k).minimize(sizes + w, m, w);
  auto session = prepared(step);
  CHECK_FAILS(session.run(weft::sequence(weft::assign(w, 5_k), step)), "slogdet: the matrix is singular");
  CHECK(session.run(w) == 5);
}

TEST_CASE("clipping at the ends of the range") {
  constexpr auto x = weft::placeholder<"x", float, 2>;
  constexpr auto limit = weft::placeholder<"limit", float>;
  constexpr auto both =
      weft::stack(weft::clip_by_norm(x, limit), std::get<0>(weft::clip_by_global_norm(std::tuple(x), limit)));
  const auto clipped = [&](float scale, float most) {
    return flat(tested_session{}.run(weft::concat<0>(both, weft::stack(weft::gradient(both, x))),
                                     x = tensor<float, 2>{3 * scale, 4 * scale}, limit = most))
        .within(1e-6);
  };
  CHECK(clipped(1, inf) == values{3, 4, 3, 4, 2, 2});
  CHECK(clipped(1, 2.5) == values{1.5, 2, 1.5, 2, 0.16, -0.12});
  CHECK(clipped(0, 0) == values{0, 0, 0, 0, 0, 0});
  CHECK(clipped(0, 1) == values{0, 0, 0, 0, 2, 2});
  CHECK(clipped(1e30F, 50) == values{30, 40, 30, 40, 0, 0});
  CHECK(flat(weft::global_norm(std::tuple(tensor<double>(3e200), tensor<double, 1>{4e200}))) ==
        values{5e200}.within(1e-15));
}

TEST_CASE("an initializer reads the variables that are not being initialized as they are") {
  constexpr auto doubled = weft::variable<"doubled", float>(w * 2_k);
  auto session = prepared(doubled);
  CHECK(session.run(weft::sequence(weft::assign(w, 5_k), weft::variables_initializer(doubled), doubled)) == 10);
  CHECK(session.run(weft::sequence(weft::variables_initializer(doubled, w), doubled)) == 2);
}

TEST_CASE("weight norm from data starts with outputs of mean 0 and variance 1") {
  constexpr auto rows = weft::dim<"rows", weft::up_to<16>>;
  constexpr auto x = weft::placeholder<"x", float, rows, 3>;
  constexpr auto y = layers::weight_norm<3, 2>(
      scope<"layer">, x, [](auto in, auto kernel) { return weft::matmul(in, kernel); }, weft::from_data);
  const auto batch = uniformly_filled(tensor<float, rows, 3>(16), 1, 2, 9);
  tested_session session;
  CHECK_FAILS(session.run(weft::global_variables_initializer(y), x = tensor<float, rows, 3>(0)), "not empty");
  session.run(weft::global_variables_initializer(y), x = batch);
  CHECK(flat(session.run(
            weft::stack(std::apply([](auto... each) { return std::tuple(each...); }, weft::nn::moments<0>(y))),
            x = batch)) == values{0, 0, 1, 1}.within(1e-4));
}
