#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

// One line for an epoch. It is redrawn on a terminal, and printed once elsewhere.
class progress_bar {
 public:
  progress_bar(int epoch, int epochs, std::int64_t images, bool shown = true)
      : epoch_(epoch), epochs_(epochs), total_(images), shown_(shown) {}

  [[nodiscard]] double share() const { return static_cast<double>(done_) / static_cast<double>(total_); }

  void advance(std::int64_t images, float mean_loss) {
    done_ += images;
    loss_ += static_cast<double>(images) * mean_loss;
    const std::int64_t filled = width * done_ / total_;
    if (!shown_ || (done_ < total_ && (!on_terminal_ || filled == filled_))) return;
    filled_ = filled;

    const std::string bar(static_cast<std::size_t>(filled), '#');
    const auto done = static_cast<double>(done_);
    const double seconds = std::chrono::duration<double>(clock::now() - start_).count();
    std::printf("%sepoch %2d/%d [%-*s] loss %.4f %8.0f images/s%s", on_terminal_ ? "\r" : "", epoch_, epochs_, width,
                bar.c_str(), loss_ / done, done / seconds, done_ == total_ ? "\n" : "");
    std::fflush(stdout);
  }

 private:
  using clock = std::chrono::steady_clock;
  static constexpr int width = 30;

  static bool terminal_can_redraw() {
    const char* kind = std::getenv("TERM");
    return isatty(STDOUT_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
  }

  int epoch_, epochs_;
  std::int64_t total_, done_ = 0, filled_ = -1;
  bool shown_;
  double loss_ = 0;
  bool on_terminal_ = terminal_can_redraw();
  clock::time_point start_ = clock::now();
};
