// Times the steps of a profiling session.
#pragma once

#include <cstdint>
#ifdef __unix__
#include <ctime>
#else
#include <chrono>
#endif

namespace weft::detail::exec {

// What a profiling session knows of one step.
struct step_time {
  std::int64_t runs = 0;
  std::int64_t nanoseconds = 0;
};

// Adds its own lifetime to a step's time, if it is given one. <chrono> would add a tenth to a small program's compile
// time.
class stopwatch {
 public:
  explicit stopwatch(step_time* time) : time_(time) {
    if (time_ != nullptr) time_->nanoseconds -= now();
  }
  stopwatch(const stopwatch&) = delete;
  stopwatch& operator=(const stopwatch&) = delete;
  ~stopwatch() {
    if (time_ != nullptr) time_->nanoseconds += now();
  }

  static std::int64_t now() {
#ifdef __unix__
    std::timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC, &time);
    return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
#else
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
  }

 private:
  step_time* time_;
};

}  // namespace weft::detail::exec
