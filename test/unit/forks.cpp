// Sessions that share their global variables. The `threads` preset runs this under ThreadSanitizer.
#include <atomic>
#include <cstdint>
#include <set>
#include <thread>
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
