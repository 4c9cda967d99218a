// The threads of one run. Work is dealt out in equal runs of tasks, and a thread that has finished its own takes from
// the ends of the others', so a slow or absent thread delays nobody.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/back_off.hpp>
#include <weft/detail/support/constexpr_vector.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::kernel {

// Calls work(context, member) on up to `threads` threads, with the caller as member 0, and waits for them.
using thread_starter = void (*)(int threads, void (*work)(void* context, int worker), void* context);

class thread_pool {
 public:
  // The tasks of one thread: do { ... task ... } while (next());
  class claim {
   public:
    index_t task;
    int worker;

    claim(thread_pool* pool, int own, index_t first, index_t end) : task(first), worker(own), pool_(pool), end_(end) {}

    bool next() {
      ++finished_;
      return pool_ == nullptr ? ++task < end_ : pool_->take(worker, task);
    }

   private:
    friend thread_pool;
    thread_pool* pool_;
    index_t end_;
    index_t finished_ = 0;
  };

  using job = void (*)(const void* context, claim&);

  thread_pool(int size, thread_starter start) : size_(size), start_(start), hands_(size) {}

  [[nodiscard]] int size() const { return size_; }

  // How many threads pay for themselves on a job of `cost` vector instructions.
  int workers_for(index_t cost) {
    large_jobs_ += cost >= 2 * cost_of_waking ? 1 : 0;
    return static_cast<int>(min<index_t>(max<index_t>(cost / (held_ ? cost_of_dealing : cost_of_waking), 1), size_));
  }

  // Fewer than 2^31 tasks, which must not throw.
  WEFT_DETAIL_NOINLINE void share(int workers, index_t tasks, job work, const void* context) {
    work_ = work;
    context_ = context;
    workers_.store(workers, std::memory_order_relaxed);
    unfinished_.store(tasks, std::memory_order_relaxed);
    for (int m = workers - 1; m >= 0; --m) {
      const auto first = static_cast<std::uint64_t>(tasks * m / workers),
                 end = static_cast<std::uint64_t>(tasks * (m + 1) / workers);
      hands_[m].tasks.store(first | end << 32U, std::memory_order_release);
    }
    if (!held_)
      return start_(size_, [](void* self, int worker) { static_cast<thread_pool*>(self)->help(worker); }, this);
    help(0);
    for (int waited = 0; unfinished_.load(std::memory_order_acquire) != 0;) back_off(waited);
  }

  // Calls steps(context) on this thread. If the run before had several large jobs, the others stand by meanwhile.
  WEFT_DETAIL_NOINLINE void run(void (*steps)(void*), void* context, bool may_hold) {
    const bool busy = may_hold && large_jobs_ > 1;
    large_jobs_ = 0;
    if (!busy) return steps(context);
    holding own{this, steps, context, nullptr};
    dismissed_.store(false, std::memory_order_relaxed);
    held_ = true;
    start_(size_, &hold, &own);
    held_ = false;
    if (own.failure) std::rethrow_exception(own.failure);
  }

 private:
  static constexpr index_t cost_of_waking = 24'000, cost_of_dealing = 10'000;

  struct alignas(64) hand {
    std::atomic<std::uint64_t> tasks;  // the first in the low half, and the end in the high one
  };

  struct holding {
    thread_pool* pool;
    void (*steps)(void*);
    void* context;
    std::exception_ptr failure;
  };

  static void hold(void* erased, int worker) {
    holding& own = *static_cast<holding*>(erased);
    if (worker != 0) return own.pool->stand_by(worker);
    try {
      own.steps(own.context);
    } catch (...) {
      own.failure = std::current_exception();
    }
    own.pool->dismissed_.store(true, std::memory_order_release);
  }

  void stand_by(int worker) {
    for (int waited = 0; !dismissed_.load(std::memory_order_acquire); back_off(waited)) {
      if (is_empty(hands_[worker].tasks.load(std::memory_order_relaxed))) continue;
      help(worker);
      waited = 0;
    }
  }

  static bool is_empty(std::uint64_t tasks) { return (tasks & 0xFFFFFFFFU) == tasks >> 32U; }

  // The job is read only once a task is held, which keeps it from being replaced.
  WEFT_DETAIL_NOINLINE void help(int worker) {
    claim own(this, worker, 0, 0);
    if (!take(worker, own.task)) return;
    work_(context_, own);
    unfinished_.fetch_sub(own.finished_, std::memory_order_release);
  }

  WEFT_DETAIL_NOINLINE bool take(int worker, index_t& task) {
    const int workers = max(workers_.load(std::memory_order_relaxed), worker + 1);
    for (int i = 0; i < workers; ++i) {
      std::atomic<std::uint64_t>& hand = hands_[worker + i < workers ? worker + i : worker + i - workers].tasks;
      for (std::uint64_t tasks = hand.load(std::memory_order_relaxed); !is_empty(tasks);) {
        const std::uint64_t rest = i == 0 ? tasks + 1 : tasks - (std::uint64_t{1} << 32U);
        if (!hand.compare_exchange_weak(tasks, rest, std::memory_order_acquire, std::memory_order_relaxed)) continue;
        task = static_cast<index_t>(i == 0 ? tasks & 0xFFFFFFFFU : rest >> 32U);
        return true;
      }
    }
    return false;
  }

  int size_;
  thread_starter start_;
  constexpr_vector<hand> hands_;
  std::atomic<bool> dismissed_ = false;
  alignas(64) job work_ = nullptr;
  const void* context_ = nullptr;
  std::atomic<int> workers_ = 0;
  std::atomic<index_t> unfinished_ = 0;
  alignas(64) index_t large_jobs_ = 0;
  bool held_ = false;
};

}  // namespace weft::detail::kernel
