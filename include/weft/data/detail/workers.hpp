// Threads that work ahead of a pipeline's reader. Results and errors reach it in the order of their elements.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>
#include <weft/data/cursor.hpp>

namespace weft::detail {

template <class In, class Out> class workers {
 public:
  using transformation = std::function<Out(In&&, std::uint64_t index)>;

  workers(const std::function<data::cursor<In>(const pass&)>& open, const pass& own, transformation transform,
          int threads, std::size_t ahead)
      : stop_{own.stop},
        inputs_(open({own.epoch, own.stages, &stop_})),
        transform_(std::move(transform)),
        ahead_(ahead) {
    try {
      for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { work(); });
    } catch (...) {
      join();
      throw;
    }
  }

  workers(const workers&) = delete;
  workers& operator=(const workers&) = delete;
  ~workers() { join(); }

  std::optional<Out> next() {
    std::unique_lock lock(state_);
    finished_.wait(lock, [&] { return !slots_.empty() && slots_.front().is_ready; });
    slot first = std::move(slots_.front());
    slots_.pop_front();
    lock.unlock();
    room_.notify_one();
    if (first.error) std::rethrow_exception(first.error);
    return std::move(first.result);
  }

 private:
  struct slot {
    std::optional<Out> result;
    std::exception_ptr error;
    bool is_ready = false;
  };

  // Null when there is no more to do. A deque's other elements stay in place while it changes at its ends.
  slot* reserve() {
    std::unique_lock lock(state_);
    room_.wait(lock, [&] { return stop_.raised || ended_ || slots_.size() < ahead_; });
    return stop_.raised || ended_ ? nullptr : &slots_.emplace_back();
  }

  void work() {
    for (std::unique_lock reading(reader_); slot* const own = reserve(); reading.lock()) {
      try {
        ended_ = true;  // unless an element comes
        std::optional<In> input = inputs_.next();
        ended_ = !input.has_value();
        const std::uint64_t index = taken_++;
        reading.unlock();
        if (input.has_value()) own->result.emplace(transform_(std::move(*input), index));
      } catch (...) {
        own->error = std::current_exception();
        if (reading.owns_lock()) reading.unlock();
      }
      const std::lock_guard lock(state_);
      own->is_ready = true;
      finished_.notify_one();
    }
  }

  void join() {
    {
      const std::lock_guard lock(state_);
      stop_.raised = true;
    }
    room_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  stop_flag stop_;
  std::mutex reader_;  // for the next three
  data::cursor<In> inputs_;
  std::uint64_t taken_ = 0;
  bool ended_ = false;
  transformation transform_;
  std::size_t ahead_;
  std::mutex state_;
  std::condition_variable room_, finished_;
  std::deque<slot> slots_;
  std::vector<std::thread> threads_;
};

}  // namespace weft::detail
