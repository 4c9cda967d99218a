// Ends the process when it has waited too long for the others, so that the launcher ends the job. MPI and NCCL cannot
// cancel a collective, so there is no way back from such a wait.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace weft::detail::mesh_impl {

[[noreturn]] inline void end_job(int rank, const char* cause) {
  std::fprintf(stderr, "weft: mesh: rank %d ends the job: %s\n", rank, cause);
  std::_Exit(EXIT_FAILURE);
}

class watchdog {
 public:
  // A limit of 0 is none.
  watchdog(int rank, std::chrono::milliseconds limit) {
    if (limit.count() > 0) thread_ = std::thread([=, this] { watch(rank, limit); });
  }

  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;

  ~watchdog() {
    if (!thread_.joinable()) return;
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    woken_.notify_one();
    thread_.join();
  }

  // Held during each wait. They do not nest.
  class waiting {
   public:
    explicit waiting(watchdog& owner) : phase_(owner.phase_) { ++phase_; }
    waiting(const waiting&) = delete;
    waiting& operator=(const waiting&) = delete;
    ~waiting() { ++phase_; }

   private:
    std::atomic<std::uint64_t>& phase_;
  };

 private:
  // It counts polls and not time, so a job that was suspended as a whole goes on.
  void watch(int rank, std::chrono::milliseconds limit) {
    constexpr int polls = 10;
    const auto pause = std::chrono::microseconds(std::min<std::chrono::milliseconds>(limit, max_limit)) / polls;
    std::unique_lock lock(mutex_);
    std::uint64_t seen = 0;
    for (int unchanged = 0; !woken_.wait_for(lock, pause, [this] { return stopping_; });) {
      const std::uint64_t phase = phase_;
      unchanged = phase == seen && phase % 2 == 1 ? unchanged + 1 : 0;
      seen = phase;
      if (unchanged == polls) end_job(rank, "it has waited for another rank for longer than the world's timeout");
    }
  }

  static constexpr std::chrono::hours max_limit{24 * 365};

  std::atomic<std::uint64_t> phase_ = 0;  // odd during a wait
  std::mutex mutex_;
  std::condition_variable woken_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace weft::detail::mesh_impl
