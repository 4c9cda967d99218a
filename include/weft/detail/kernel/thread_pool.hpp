// The worker threads of one run, with work stealing. A job's tasks are divided evenly among the workers' queues. A
// worker whose queue is empty steals from the back of the others, so a slow or absent thread delays nobody.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/back_off.hpp>
#include <weft/detail/support/constexpr_vector.hpp>
#include <weft/detail/support/failure_of.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::kernel {

// Calls work(context, worker) on up to `threads` threads, with the caller as worker 0, and waits for them.
using thread_starter = void (*)(int threads, void (*work)(void* context, int worker), void* context);

class thread_pool {
 public:
  // One worker's way through a job's tasks: do { ... cursor.task ... } while (cursor.next());
  // Without a pool, it counts through [first, end).
  class task_cursor {
   public:
    index_t task;
    int worker;

    task_cursor(thread_pool* pool, int worker_index, index_t first, index_t end)
        : task(first), worker(worker_index), pool_(pool), end_(end) {}

    bool next() {
      ++finished_;
      return pool_ == nullptr ? ++task < end_ : pool_->pop_or_steal_(*pool_, worker, task);
    }

   private:
    friend thread_pool;
    thread_pool* pool_;
    index_t end_;
    index_t finished_ = 0;
  };

  using job = void (*)(const void* context, task_cursor&);

  thread_pool(int size, thread_starter start) : size_(size), start_(start), queues_(size) {}

  [[nodiscard]] int size() const { return size_; }

  // How many threads pay for themselves on a job of `cost` vector instructions.
  int workers_for(index_t cost) {
    large_jobs_ += cost >= 2 * wake_cost ? 1 : 0;
    return static_cast<int>(min<index_t>(max<index_t>(cost / (in_region_ ? dispatch_cost : wake_cost), 1), size_));
  }

  // Runs a job of fewer than 2^31 tasks, which must not throw, and waits for it.
  void parallel_for(int workers, index_t tasks, job work, const void* context) {
    run_job_(*this, workers, tasks, work, context);
  }

  // Calls steps(context) on this thread. If the previous run had several large jobs, one parallel region spans the
  // whole run, and the other workers spin between jobs.
  WEFT_DETAIL_NOINLINE void run(void (*steps)(void*), void* context, bool may_spin) {
    const bool spins = may_spin && large_jobs_ > 1;
    large_jobs_ = 0;
    if (!spins) return steps(context);
    parallel_region region{.pool = this, .steps = steps, .context = context, .failure = nullptr};
    region_ended_.store(false, std::memory_order_relaxed);
    in_region_ = true;
    start_(size_, &run_region, &region);
    in_region_ = false;
    if (region.failure) std::rethrow_exception(region.failure);
  }

 private:
  // In vector instructions: the work that pays for waking a worker, and for giving tasks to one that is spinning.
  static constexpr index_t wake_cost = 24'000, dispatch_cost = 10'000;

  struct alignas(64) work_queue {
    std::atomic<std::uint64_t> tasks;  // a range: the first task in the low half, and the end in the high half
  };

  // What the threads of a parallel region that spans a run share.
  struct parallel_region {
    thread_pool* pool;
    void (*steps)(void*);
    void* context;
    std::exception_ptr failure;
  };

  void run_job(int workers, index_t tasks, job work, const void* context) {
    work_ = work;
    context_ = context;
    workers_.store(workers, std::memory_order_relaxed);
    unfinished_.store(tasks, std::memory_order_relaxed);
    for (int worker = workers - 1; worker >= 0; --worker) {
      const auto first = static_cast<std::uint64_t>(tasks * worker / workers),
                 end = static_cast<std::uint64_t>(tasks * (worker + 1) / workers);
      queues_[worker].tasks.store(first | end << 32U, std::memory_order_release);
    }
    if (!in_region_)
      return start_(size_, [](void* pool, int worker) { static_cast<thread_pool*>(pool)->run_tasks(worker); }, this);
    run_tasks(0);
    for (int waited = 0; unfinished_.load(std::memory_order_acquire) != 0;) back_off(waited);
  }

  static void run_region(void* erased, int worker) {
    parallel_region& region = *static_cast<parallel_region*>(erased);
    if (worker != 0) return region.pool->spin_for_jobs(worker);
    region.failure = failure_of([&] { region.steps(region.context); });
    region.pool->region_ended_.store(true, std::memory_order_release);
  }

  void spin_for_jobs(int worker) {
    for (int waited = 0; !region_ended_.load(std::memory_order_acquire); back_off(waited)) {
      if (is_empty(queues_[worker].tasks.load(std::memory_order_relaxed))) continue;
      run_tasks(worker);
      waited = 0;
    }
  }

  static bool is_empty(std::uint64_t tasks) { return (tasks & 0xFFFFFFFFU) == tasks >> 32U; }

  // The job is read only after a task has been taken, since an unfinished task keeps the job from being replaced.
  WEFT_DETAIL_NOINLINE void run_tasks(int worker) {
    task_cursor cursor(this, worker, 0, 0);
    if (!pop_or_steal(worker, cursor.task)) return;
    work_(context_, cursor);
    unfinished_.fetch_sub(cursor.finished_, std::memory_order_release);
  }

  // Pops the front of the worker's queue, or else steals the back of another's.
  WEFT_DETAIL_NOINLINE bool pop_or_steal(int worker, index_t& task) {
    const int workers = max(workers_.load(std::memory_order_relaxed), worker + 1);
    for (int i = 0; i < workers; ++i) {
      std::atomic<std::uint64_t>& queue = queues_[worker + i < workers ? worker + i : worker + i - workers].tasks;
      for (std::uint64_t tasks = queue.load(std::memory_order_relaxed); !is_empty(tasks);) {
        const std::uint64_t rest = i == 0 ? tasks + 1 : tasks - (std::uint64_t{1} << 32U);
        if (!queue.compare_exchange_weak(tasks, rest, std::memory_order_acquire, std::memory_order_relaxed)) continue;
        task = static_cast<index_t>(i == 0 ? tasks & 0xFFFFFFFFU : rest >> 32U);
        return true;
      }
    }
    return false;
  }

  // Kernels call through these, so that a program that makes no pool links no atomics and no waiting.
  void (*run_job_)(thread_pool&, int, index_t, job, const void*) = [](thread_pool& pool, auto... arguments) {
    pool.run_job(arguments...);
  };
  bool (*pop_or_steal_)(thread_pool&, int, index_t&) = [](thread_pool& pool, int worker, index_t& task) {
    return pool.pop_or_steal(worker, task);
  };
  int size_;
  thread_starter start_;
  constexpr_vector<work_queue> queues_;
  std::atomic<bool> region_ended_ = false;
  alignas(64) job work_ = nullptr;
  const void* context_ = nullptr;
  std::atomic<int> workers_ = 0;
  std::atomic<index_t> unfinished_ = 0;
  alignas(64) index_t large_jobs_ = 0;
  bool in_region_ = false;
};

}  // namespace weft::detail::kernel
