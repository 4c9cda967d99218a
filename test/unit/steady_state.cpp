// A training step allocates nothing, gives the same bits on any number of threads, and survives a bad batch.
#include <algorithm>
#include <array>
#include <cfenv>
#include <cstdint>

#include "support/allocations.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor, weft::tensor_view;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<200>>;
constexpr auto tokens = weft::placeholder<"tokens", std::int32_t, batch, 5>;
constexpr auto labels = weft::placeholder<"labels", std::int32_t, batch>;
constexpr auto table = weft::variable<"table", float, 50, 67>();
constexpr auto embedded = weft::reshape<-1, 335>(weft::gather(table, tokens));
constexpr auto hidden = weft::tanh(weft::layers::dense<150>(
    scope<"hidden">, embedded + weft::random::normal<"noise", float, batch, 335>(0_k, 0.01_k)));
constexpr auto logits = weft::layers::dense<7>(scope<"output">, hidden);
constexpr auto loss = weft::reduce_mean(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
constexpr auto step = weft::train::adam(0.01_k).minimize(loss);

struct trainer {
  weft::session<> session;
  tensor<std::int32_t, batch, 5> x = uniformly_filled(tensor<std::int32_t, batch, 5>(200), 1, 0, 50);
  tensor<std::int32_t, batch> y = uniformly_filled(tensor<std::int32_t, batch>(200), 2, 0, 7);
  tensor<float, 200, 7> scores;

  explicit trainer(int threads) : session({.seed = 3, .threads = threads}) {
    session.run(weft::global_variables_initializer(step));
  }

  float train(int size) {
    return std::get<0>(session.run(
        weft::fetch(loss, step, weft::into(weft::tensor_view<float, batch, 7>(scores.data(), size), logits)),
        tokens = weft::tensor_view<const std::int32_t, batch, 5>(x.data(), size),
        labels = weft::tensor_view<const std::int32_t, batch>(y.data(), size)));
  }

  values state() {
    values all;
    const auto append = [&](const auto& t) { all.items.insert(all.items.end(), t.begin(), t.end()); };
    std::apply([&](const auto&... t) { (append(t), ...); }, session.run(weft::variables(step)));
    return all;
  }
};

}  // namespace

TEST_CASE("no allocation at a size that rounds up to the same power of two as an earlier one") {
  for (const int threads : {1, 2}) {
    const long at_start = allocations_so_far();
    trainer t(threads);
    for (const int size : {1, 37, 200}) t.train(size);
    const long before = allocations_so_far();
    for (const int size : {200, 37, 1, 64, 129}) t.train(size);
    const long after = allocations_so_far();
    CHECK(before > at_start);
    CHECK(after == before);
  }
}

TEST_CASE("a function takes the same steps, and allocates nothing either") {
  trainer t(1), direct(1);
  const weft::function<std::tuple<float, tensor<float, batch, 7>>(decltype(t.x), decltype(t.y))> train(
      t.session, weft::fetch(loss, step, logits), tokens, labels);
  tensor<float> value;
  tensor<float, batch, 7> scores;
  const auto train_on_37 = [&] {
    train.into(value, tensor_view<float, batch, 7>(t.scores.data(), 37))(
        tensor_view<const std::int32_t, batch, 5>(t.x.data(), 37),
        tensor_view<const std::int32_t, batch>(t.y.data(), 37));
  };
  train_on_37();
  train.into(value, scores)(t.x, t.y);
  const long before = allocations_so_far();
  train.into(value, scores)(t.x, t.y);
  train_on_37();
  CHECK(allocations_so_far() == before);
  for (const int size : {37, 200, 200}) direct.train(size);
  CHECK(direct.train(37) == value());
  CHECK(direct.state() == t.state());
}

TEST_CASE("the same bits on 1, 2 and 5 threads") {
  const auto trained_on = [](int threads) {
    trainer t(threads);
    const float first = t.train(200);
    for (const int size : {200, 200, 131, 200, 200, 200}) t.train(size);
    CHECK(t.train(200) < first / 2);
    return t.state();
  };
  const values alone = trained_on(1);
  CHECK(trained_on(2) == alone);
  CHECK(trained_on(5) == alone);
}

TEST_CASE("a bad batch changes nothing, not even the next draw") {
  trainer t(2), untroubled(2);
  const std::int32_t label = std::exchange(t.y(150), 7);
  CHECK_FAILS(t.train(200), "weft: sparse_softmax_cross_entropy_with_logits: label 7 is outside [0, 7)");
  t.y(150) = label;
  t.train(200);
  untroubled.train(200);
  CHECK(t.state() == untroubled.state());
}

TEST_CASE("convolutions, loops and take allocate nothing either, on any number of threads") {
  constexpr auto kept = weft::dim<"kept", weft::up_to<200>>;
  constexpr auto count = weft::placeholder<"count", std::int32_t>;
  constexpr auto features =
      weft::layers::conv1d<32, 3>(scope<"conv">, weft::gather(table, weft::take<0, kept>(tokens, count)));
  constexpr auto state = weft::nn::dynamic_rnn(weft::layers::basic_rnn_cell<40>(scope<"cell">), features).second;
  constexpr auto descend = weft::train::sgd(0.01_k).minimize(weft::reduce_mean(weft::square(state)));
  const auto x = uniformly_filled(tensor<std::int32_t, batch, 5>(200), 1, 0, 50);
  const auto trained = [&](int threads) {
    weft::session session({.threads = threads});
    session.run(weft::global_variables_initializer(descend));
    for (const int size : {37, 200}) session.run(descend, tokens = x, count = size);
    const long before = allocations_so_far();
    for (const int size : {37, 200}) session.run(descend, tokens = x, count = size);
    const long after = allocations_so_far();
    CHECK(after == before);
    return flat(session.run(table));
  };
  CHECK(trained(1) == trained(3));
}

TEST_CASE("updating a tensor in place allocates nothing") {
  auto w = counting(tensor<float, 1000>());
  const auto g = counting(tensor<float, 1000>());
  const auto update = [&] {
    w = w - 0.5F * g;
    w -= 0.5F * w;
    tensor_view<float, 1000>{w} = w - 0.5F * g;
  };
  update();
  const long before = allocations_so_far();
  update();
  const long after = allocations_so_far();
  CHECK(after == before);
  CHECK(w(8) == -7);
}

TEST_CASE("threads round and flush as the caller does") {
  constexpr auto x = weft::placeholder<"x", float, 1'000'000>;
  const auto tiny = uniformly_filled(tensor<float, 1'000'000>(), 1, 1e-31, 1e-27);
  weft::session one({.threads = 1}), three({.threads = 3});
  const auto result = [&](auto& session) { return session.run(x * 1e-10_k, x = tiny); };
  const auto same = [](const auto& a, const auto& b) { return std::equal(a.begin(), a.end(), b.begin()); };
  const auto usual = result(three);
  const auto check_under = [&](auto change_mode) {
    std::fenv_t saved;
    std::fegetenv(&saved);
    change_mode();
    const auto alone = result(one);
    const std::array shared{result(three), result(three), result(three)};
    std::fesetenv(&saved);
    CHECK(!same(alone, usual));
    for (const auto& each : shared) CHECK(same(each, alone));
    CHECK(same(result(three), usual));
  };
  check_under([] { std::fesetround(FE_UPWARD); });
#ifdef __SSE2__
  check_under([] { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); });
#endif
}
