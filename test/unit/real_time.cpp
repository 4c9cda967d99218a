// After `prepare`, a run asks nothing of the heap, of a lock or of the kernel.
#include <array>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <vector>

#include "support/system_calls.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor, weft::tensor_view;

namespace {

constexpr auto rows = weft::dim<"rows", weft::up_to<300>>;
constexpr auto x = weft::placeholder<"x", float, rows, 128>;
constexpr auto hidden = weft::nn::relu(weft::layers::dense<128>(scope<"hidden">, x));
constexpr auto blocks = weft::repeat<3>(
    scope<"block">, hidden, [](auto layer, auto h) { return h + weft::tanh(weft::layers::dense<128>(layer, h)); });
constexpr auto y = weft::nn::dropout(scope<"drop">, blocks, 0.25_k, weft::training);

const auto samples = uniformly_filled(tensor<float, 300, 128>(), 1);
auto first_rows(int count) { return tensor_view<const float, rows, 128>(samples.data(), count); }

// It has small temporaries, so that some sizes run in tiles and some do not.
weft::session<> initialized(auto graph) {
  weft::session session({.seed = 1, .threads = 1, .slice_bytes = 1 << 16});
  session.run(weft::global_variables_initializer(graph));
  return session;
}

std::string requests_of_runs(weft::session<>& session) {
  std::vector<float> result(samples.size());
  return requests_of([&] {
    for (const int count : {7, 300, 0, 1, 64, 129, 33}) {
      const tensor_view<float, rows, 128> in_place(result.data(), count);
      session.run(weft::into(in_place, y), x = first_rows(count));
      session.run(weft::into(in_place, y), x = in_place);
    }
  });
}

}  // namespace

TEST_CASE("the watch sees each kind of request") {
  std::vector<int> grown;
  CHECK(requests_of([] {}).empty());
  CHECK_FALSE(requests_of([&] { grown.resize(10); }).empty());
  if (!sees_locks_and_system_calls()) return;
  std::mutex mutex;
  CHECK(requests_of([&] { const std::lock_guard lock(mutex); }) == "lock");
  CHECK(requests_of([] { static_cast<void>(std::remove("")); }) == "system call");
}

TEST_CASE("the first run of a prepared session asks for nothing, at any size") {
  auto session = initialized(y);
  SUBCASE("not prepared") { CHECK_FALSE(requests_of_runs(session).empty()); }
  SUBCASE("prepared") {
    session.prepare(y);
    CHECK(requests_of_runs(session) == "");
  }
  SUBCASE("frozen afterwards") {
    session.prepare(y);
    session.freeze();
    CHECK(requests_of_runs(session) == "");
  }
  SUBCASE("frozen, with forks") {
    session.freeze();
    auto fork = session.fork();
    fork.prepare(y);
    session.prepare(y);
    CHECK(requests_of_runs(fork) == "");
    CHECK(requests_of_runs(session) == "");
  }
}

TEST_CASE("preparing changes no variable, draw or result") {
  for (const bool frozen : {false, true}) {
    auto plain = initialized(y), prepared = initialized(y);
    if (frozen) prepared.freeze();
    prepared.prepare(y);
    for (const int count : {5, 300})
      CHECK(flat(prepared.run(y, x = first_rows(count))).items == flat(plain.run(y, x = first_rows(count))).items);
  }
}

TEST_CASE("a training step, prepared before its variables have values") {
  constexpr auto step = weft::train::sgd(0.125_k).minimize(weft::reduce_mean(weft::square(hidden)));
  weft::session session({.threads = 1});
  session.prepare(step);
  CHECK_FAILS(session.run(step, x = first_rows(2)), "has no value yet");
  session.run(weft::global_variables_initializer(step));
  const values before = flat(std::get<0>(session.run(weft::variables(step))));
  session.prepare(step);
  CHECK(flat(std::get<0>(session.run(weft::variables(step)))).items == before.items);
  CHECK(requests_of([&] { session.run(step, x = first_rows(100)), session.run(step, x = first_rows(3)); }) == "");
  session.freeze();
  CHECK_FAILS(session.prepare(step), "cannot be written: this session is frozen");
}

TEST_CASE("a loop over a length without a bound, and an extent that the run takes") {
  constexpr auto length = weft::dim<"length">;
  constexpr auto kept = weft::dim<"kept">;
  constexpr auto sound = weft::placeholder<"sound", float, 1, length, 2>;
  constexpr auto count = weft::placeholder<"count", std::int64_t>;
  constexpr auto states = weft::nn::dynamic_rnn(weft::layers::basic_rnn_cell<4>(scope<"cell">), sound).first;
  constexpr auto total = weft::reduce_sum(weft::cumsum<1>(weft::take<1, kept>(states, count)));
  auto session = initialized(total);
  const auto first = [](int steps) { return tensor_view<const float, 1, length, 2>(samples.data(), steps); };
  CHECK_FAILS(session.prepare(total), "the extent length has no bound; give feeds");
  session.prepare(total, sound = first(100), count = 0);
  CHECK(requests_of([&] {
          for (const int steps : {100, 40, 64, 1}) {
            for (const int taken : {0, 1, std::min(steps, 37)}) session.run(total, count = taken, sound = first(steps));
          }
        }) == "");
}

TEST_CASE("a decoder's context, which is taken from a cache") {
  constexpr auto context = weft::dim<"context">;
  constexpr auto count = weft::placeholder<"count", std::int32_t>;
  constexpr auto cache = weft::variable<"cache", float, 50, 8>();
  constexpr auto total = weft::reduce_sum(weft::cumsum<0>(weft::take<0, context>(cache, count)));
  auto session = initialized(total);
  session.prepare(total);
  const auto decode = [&] {
    for (int taken = 0; taken <= 50; ++taken) session.run(total, count = taken);
  };
  CHECK(requests_of(decode) == "");
}

TEST_CASE("too many combinations of sizes are refused") {
  constexpr auto cube = weft::placeholder<"cube", float, weft::dim<"a", weft::up_to<65536>>,
                                          weft::dim<"b", weft::up_to<65536>>, weft::dim<"c", weft::up_to<65536>>>;
  CHECK_FAILS(weft::session().prepare(cube + 1_k), "5832 combinations");
}

TEST_CASE("a function and its fork") {
  auto session = initialized(y);
  session.freeze();
  const weft::function<tensor<float, rows, 128>(tensor<float, rows, 128>)> whole(session, y, x);
  const auto fork = whole.fork();
  whole.prepare();
  fork.prepare(tensor<float, rows, 128>(20));
  std::vector<float> result(samples.size());
  CHECK(requests_of([&] {
          whole.into(tensor_view<float, rows, 128>(result.data(), 300))(first_rows(300));
          for (const int count : {20, 3})
            fork.into(tensor_view<float, rows, 128>(result.data(), count))(first_rows(count));
        }) == "");
}

TEST_CASE("receiving weights, a repeat's too") {
  auto trainer = initialized(y);
  weft::session player({.seed = 1, .threads = 1, .slice_bytes = 1 << 16});
  weft::weight_exchange exchange(weft::variables(y));
  exchange.prepare(player);
  CHECK_FAILS(exchange.publish(player), "has no value yet");
  CHECK_FALSE(exchange.receive(player));
  exchange.publish(trainer);
  CHECK(requests_of([&] { exchange.receive(player); }) == "");
  exchange.publish(trainer);
  CHECK(exchange.receive(player));
  CHECK_FALSE(exchange.receive(player));
  CHECK(flat(player.run(y, x = first_rows(9))).items == flat(trainer.run(y, x = first_rows(9))).items);
}
