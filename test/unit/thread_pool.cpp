// The thread pool, and snapshots under threads. The workers are std::threads here, which ThreadSanitizer understands,
// and some never turn up.
#include <doctest/doctest.h>

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <vector>
#include <weft/detail/kernel/launch.hpp>
#include <weft/runtime/detail/tensor_memory.hpp>

namespace {

using weft::detail::kernel::thread_pool;

template <int Absent> void start_threads(int threads, void (*work)(void*, int), void* context) {
  std::vector<std::thread> others;
  for (int worker = 1; worker < threads - Absent; ++worker) others.emplace_back(work, context, worker);
  work(context, 0);
  for (std::thread& other : others) other.join();
}

// Each job reads what the one before wrote, in another order.
struct jobs {
  thread_pool& pool;
  std::vector<int> counts = std::vector<int>(50);
  bool fails = false;

  void run() {
    weft::detail::kernel::launch launch{nullptr, nullptr};
    launch.pool = &pool;
    for (int job = 0; job < 100; ++job) {
      const int workers = std::min(launch.workers_for(1'000'000), 2 + job % 4);
      launch.parallel_for(workers, 50, [&](thread_pool::task_cursor& cursor) {
        do {
          ++counts[(cursor.task + 7 * job) % 50];
        } while (cursor.next());
      });
    }
    if (fails) throw std::runtime_error("failed");
  }

  void run_in_pool() {
    pool.run([](void* context) { static_cast<jobs*>(context)->run(); }, this, true);
  }
};

}  // namespace

TEST_CASE("each task runs once, whether threads are started for a job or stand by") {
  for (const auto start : {&start_threads<0>, &start_threads<2>}) {
    thread_pool pool(5, start);
    jobs all{pool};
    for (int run = 0; run < 3; ++run) all.run_in_pool();
    all.fails = true;
    CHECK_THROWS_WITH(all.run_in_pool(), "failed");
    all.fails = false;
    all.run_in_pool();
    CHECK(all.counts == std::vector<int>(50, 500));
  }
}

TEST_CASE("a snapshot keeps its value while another thread writes the tensor") {
  constexpr int bytes = 4096;
  weft::detail::tensor_memory memory(bytes);
  for (int round = 0; round < 100; ++round) {
    const auto fill = [&](int value) {
      memory.before_write();
      std::fill_n(memory.data(), bytes, static_cast<std::byte>(value));
    };
    fill(round);
    long kept = 0;
    std::thread reader([&, held = memory.share()] {
      for (int pass = 0; pass < 10; ++pass) {
        weft::detail::snapshot::reading reading;
        const std::byte* const first = reading.begin(*held);
        kept += std::count(first, first + bytes, static_cast<std::byte>(round));
      }
    });
    if (round % 2 == 0) std::this_thread::yield();
    fill(255);
    reader.join();
    CHECK(kept == 10 * bytes);
  }
}
