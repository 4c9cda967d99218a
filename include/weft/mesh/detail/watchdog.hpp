// Ends the process when it has waited too long for the others, or when a GPU's collective has failed, so that the
// launcher ends the job. There is no way back: MPI cannot cancel a collective, and the kernels that follow one that
// NCCL has aborted go on with garbage.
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
#include <weft/mesh/detail/device_collectives.hpp>

namespace weft::detail::mesh_impl {

class watchdog {
 public:
  // A limit of 0 is none.
  watchdog(int rank, std::chrono::milliseconds limit)
      : rank_(rank), limit_(std::min<std::chrono::milliseconds>(limit, max_limit)) {
    if (limit.count() > 0) start();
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

  // Held during each wait. Where they overlap, the time counts from the latest start or end of one.
  class waiting {
   public:
    explicit waiting(watchdog& owner) : owner_(owner) { owner_.count_waits(1); }
    waiting(const waiting&) = delete;
    waiting& operator=(const waiting&) = delete;
    ~waiting() { owner_.count_waits(-1); }

   private:
    watchdog& owner_;
  };

  // From now on, or no longer if it is null.
  void watch(device_collectives* collectives) {
    const std::lock_guard lock(mutex_);
    collectives_ = collectives;
    if (collectives != nullptr && !thread_.joinable()) start();
  }

  void end_job_if_failed() {
    const device_collectives* const collectives = collectives_;
    if (collectives == nullptr) return;
    if (const std::string cause = collectives->failure(); !cause.empty()) end_job(cause.c_str());
  }

  [[noreturn]] void end_job(const char* cause) {
    if (is_ending_.exchange(true)) await_end();
    std::fprintf(stderr, "weft: mesh: rank %d ends the job: %s\n", rank_, cause);
    // A kernel that waits for another rank would keep the GPU busy. Aborting it may hang too.
    if (device_collectives* const collectives = collectives_) {
      std::thread([collectives] {
        collectives->abort();
        std::_Exit(EXIT_FAILURE);
      }).detach();
      std::this_thread::sleep_for(abort_limit);
    }
    std::_Exit(EXIT_FAILURE);
  }

 private:
  static constexpr std::chrono::hours max_limit{24 * 365};
  static constexpr std::chrono::seconds abort_limit{10};
  static constexpr std::chrono::microseconds longest_pause{100'000};

  [[noreturn]] static void await_end() {
    while (true) std::this_thread::sleep_for(abort_limit);
  }

  // A wait that an abort has ended must not pass for one that succeeded.
  void count_waits(int change) {
    if (is_ending_) await_end();
    ++phase_;
    waits_ += change;
  }

  void start() {
    thread_ = std::thread([this] { poll(); });
  }

  // It counts polls and not time, so a job that was suspended as a whole goes on.
  void poll() {
    const auto pause = limit_.count() > 0 ? std::min(limit_ / 10, longest_pause) : longest_pause;
    std::unique_lock lock(mutex_);
    std::uint64_t seen = 0;
    for (std::int64_t unchanged = 0; !woken_.wait_for(lock, pause, [this] { return stopping_; });) {
      const bool is_waiting = waits_ > 0;
      const std::uint64_t phase = phase_;
      unchanged = is_waiting && phase == seen ? unchanged + 1 : 0;
      seen = phase;
      if (is_waiting) end_job_if_failed();
      if (limit_.count() > 0 && unchanged * pause >= limit_)
        end_job("it has waited for another rank for longer than the world's timeout");
    }
  }

  int rank_;
  std::chrono::microseconds limit_;
  std::atomic<int> waits_ = 0;
  std::atomic<std::uint64_t> phase_ = 0;  // counts their starts and ends
  std::atomic<device_collectives*> collectives_ = nullptr;
  std::atomic<bool> is_ending_ = false;
  std::mutex mutex_;
  std::condition_variable woken_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace weft::detail::mesh_impl
