// Sessions that share their global variables. The `threads` preset runs this under ThreadSanitizer.
#include <atomic>
#include <cstdint>
#include <set>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "support/values.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;

namespace {

constexpr auto x = weft::placeholder<"x", float, 3, 5, 4>;
constexpr auto hidden = weft::nn::dynamic_rnn(weft::layers::basic_rnn_cell<6>(scope<"cell">), x).second;
constexpr auto y =
    weft::nn::dropout(scope<"drop">, weft::layers::dense<2>(scope<"out">, hidden), 0.25_k, weft::training);
constexpr auto mean = weft::metrics::mean(scope<"mean">, y);
constexpr auto v = weft::variable<"v", float, 500>(weft::zeros_initializer);

values serve(tested_session worker, unsigned number) {
  worker.run(weft::local_variables_initializer(mean));
  values all;
  for (unsigned i = 0; i < 50; ++i) {
    const auto [result, so_far] =
        worker.run(weft::fetch(y, mean.second), x = uniformly_filled(tensor<float, 3, 5, 4>(), 100 * number + i));
    all.items.insert(all.items.end(), result.begin(), result.end());
    all.items.push_back(so_far);
  }
  return all;
}

}  // namespace

TEST_CASE("four threads on forks give a single thread's results") {
  tested_session session({.seed = 2, .threads = 1});
  session.run(weft::global_variables_initializer(y));
  std::vector<values> together(4);
  std::vector<std::thread> threads;
  threads.reserve(together.size());
  for (unsigned k = 0; k < 4; ++k) {
    threads.emplace_back(
        [&together, k, worker = session.fork({.stream = k})]() mutable { together[k] = serve(std::move(worker), k); });
  }
  for (std::thread& thread : threads) thread.join();
  for (unsigned k = 0; k < 4; ++k) CHECK(together[k] == serve(session.fork({.stream = k}), k));
  CHECK(together[0] != serve(session.fork({.stream = 1}), 0));
  CHECK(together[0] == serve(std::move(session), 0));
}

TEST_CASE("forks that are given no stream draw differently, and the same in each run of the program") {
  const auto draws = [](int seed) {
    tested_session parent({.seed = seed});
    auto first = parent.fork(), second = parent.fork(), threaded = parent.fork({.threads = 1});
    auto seeded = parent.fork({.seed = 7}), seeded_too = parent.fork({.seed = 7});
    auto child = first.fork(), sibling = first.fork(), cousin = second.fork();
    std::vector<double> all;
    for (auto* session : {&parent, &first, &second, &threaded, &seeded, &seeded_too, &child, &sibling, &cousin})
      all.push_back(session->run(weft::random::uniform<"u", double>()));
    return all;
  };
  const std::vector<double> all = draws(1);
  CHECK(std::set(all.begin(), all.end()).size() == all.size());
  CHECK(draws(1) == all);
  CHECK(draws(2)[1] != all[1]);
}

TEST_CASE("a fork sees each write of its parent whole") {
  tested_session session({.threads = 1});
  session.run(weft::global_variables_initializer(v));
  std::atomic<int> torn = 0;
  std::thread reader([&torn, worker = session.fork()]() mutable {
    for (float least = 0; least < 300;) {
      const auto [low, high] = worker.run(weft::fetch(weft::reduce_min(v), weft::reduce_max(v)));
      torn += float{low} != float{high} ? 1 : 0;
      least = low;
    }
  });
  for (int i = 0; i < 300; ++i) session.run(weft::group(weft::assign_add(v, 1_k)));
  reader.join();
  CHECK(torn == 0);
}

TEST_CASE("forks and frozen sessions cannot write global variables") {
  auto session = std::make_unique<weft::session<>>(weft::session_options{.threads = 1});
  session->run(weft::global_variables_initializer(v));
  auto worker = session->fork();
  constexpr auto write = weft::group(weft::assign_add(v, 1_k));
  CHECK_FAILS(worker.run(write), "the global variable \"v\" cannot be written: this session is a fork");
  CHECK_FAILS(worker.run(weft::map_fn([=](auto) { return write; }, weft::range<2>())), "is a fork");
  CHECK_FAILS(worker.run(mean.first), "local_variables_initializer");
  session->bind<"peek">([&] { return worker.run(weft::reduce_max(v)); });
  CHECK(session->run(weft::sequence(write, weft::host_call<"peek", float>())) == 1);
  session->freeze();
  CHECK_FAILS(session->run(write), "this session is frozen");
  session.reset();
  CHECK(worker.run(weft::reduce_max(v)) == 1);
}

namespace {

constexpr auto rows = weft::dim<"rows", weft::up_to<100>>;
constexpr auto given = weft::placeholder<"given", float, rows>;
constexpr auto gain = weft::placeholder<"gain", std::int32_t>;
constexpr auto shift = weft::variable<"shift", float>(weft::zeros_initializer);
constexpr auto calls = weft::variable<"calls", std::int32_t>(weft::zeros_initializer, weft::local);
constexpr auto shifted = given * weft::cast<float>(gain) + shift;
using column = tensor<float, rows>;

// Its session ends with the constructor.
struct service {
  weft::function<void()> reset;
  weft::function<void(float)> set;
  weft::function<std::pair<column, std::int32_t>(const column&, std::int32_t)> apply;

  service() {
    constexpr auto next = weft::placeholder<"next", float>;
    tested_session session({.threads = 1});
    reset = {session, weft::local_variables_initializer(calls)};
    set = {session, weft::group(weft::assign(shift, next)), next};
    apply = {session, weft::fetch(shifted, weft::no_op(), weft::assign_add(calls, 1_k)), given, gain};
    reset();
    set(10);
  }
};

}  // namespace

TEST_CASE("functions share a session, and keep it") {
  const service s;
  const auto [first, count] = s.apply({1, 2, 3}, 2);
  CHECK(flat(first) == values{12, 14, 16});
  CHECK(count == 1);
  s.set(tensor<float>(1));
  const auto copy = s.apply;
  CHECK(flat(copy(first * 2, 1).first) == values{25, 29, 33});
  CHECK(flat(copy(tensor<float, 2>{4, 5}, 1).first) == values{5, 6});
  CHECK(copy(column(), 1).first.size() == 0);
  CHECK(s.apply(weft::view_of<rows>(std::span(first)), 1).second == 5);
}

TEST_CASE("a function writes to tensors and views, and to neither if it fails") {
  const service s;
  column result;
  tensor<std::int32_t> count;
  s.apply.into(result, count)({1, 2, 3}, 1);
  CHECK(flat(result) == values{11, 12, 13});
  const auto earlier = result + 0;
  s.apply.into(weft::tensor_view<float, rows>(result), count)(result, 2);
  CHECK(flat(result) == values{32, 34, 36});
  CHECK(flat(earlier) == values{11, 12, 13});

  tensor<float, 2> two;
  CHECK_FAILS(s.apply.into(two, count)(result, 1), "the result has the sizes [3]");
  CHECK_FAILS(s.apply.into(result, count)(tensor<float, weft::dim<"more", weft::up_to<200>>>(101), 1),
              "its bound is 100");
  CHECK_FAILS(s.apply.into(result, count)(two, std::int64_t{1} << 40), "does not fit");
  CHECK(flat(two) == values{0, 0});
  CHECK(flat(result) == values{32, 34, 36});
  CHECK(count() == 2);
  CHECK(s.apply(two, 1).second == 3);
}

TEST_CASE("a function without a session throws") {
  const weft::function<void()> empty;
  CHECK(!empty);
  CHECK_FAILS(empty(), "function: it is empty");
  CHECK_FAILS(empty.fork(), "function: it is empty");
}

TEST_CASE("threads call forks of functions") {
  const service s;
  std::vector<std::pair<column, std::int32_t>> last(3);
  std::vector<std::thread> threads;
  threads.reserve(last.size());
  for (int k = 0; k < 3; ++k) {
    threads.emplace_back([&last, k, forked = weft::fork_together(s.reset, s.apply)] {
      const auto& [reset, apply] = forked;
      reset();
      for (int i = 0; i < 20 + k; ++i) last[k] = apply({1, 2}, k);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (int k = 0; k < 3; ++k) {
    CHECK(flat(last[k].first) == values{10.0 + k, 10.0 + 2 * k});
    CHECK(last[k].second == 20 + k);
  }
  CHECK(s.apply({1}, 1).second == 1);
  CHECK_FAILS(s.set.fork({.threads = 1})(0), "this session is a fork");
  CHECK_FAILS(weft::fork_together(s.reset, s.apply.fork()), "must share one session");
}

TEST_CASE("a receiver sees whole steps, in order, while the trainer goes on") {
  constexpr auto u = weft::variable<"u", float, 300>(weft::zeros_initializer);
  constexpr auto advance = weft::group(weft::assign_add(v, 1_k), weft::assign_add(u, 1_k));
  constexpr int steps = 300;
  weft::weight_exchange exchange(weft::variables(advance));
  std::thread training([&] {
    tested_session trainer;
    trainer.run(weft::global_variables_initializer(advance));
    for (int i = 0; i < steps; ++i) {
      trainer.run(advance);
      exchange.publish(trainer);
    }
  });
  weft::session player({.threads = 1});
  for (float latest = 0; latest < steps; std::this_thread::yield()) {
    if (!exchange.receive(player)) continue;
    const auto [first, second] = player.run(weft::fetch(v, u));
    CHECK(first(0) > latest);
    latest = first(0);
    CHECK(std::count(first.begin(), first.end(), latest) + std::count(second.begin(), second.end(), latest) == 800);
  }
  training.join();
}
