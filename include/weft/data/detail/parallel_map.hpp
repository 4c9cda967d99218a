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

template <class In, class Out> class parallel_map {
 public:
  using transformation = std::function<Out(In&&, std::uint64_t index)>;

  parallel_map(const std::function<data::cursor<In>(const pass&)>& open, const pass& current, transformation transform,
               int threads, std::size_t capacity)
      : stop_{current.stop},
        inputs_(open({current.epoch, current.stages, &stop_})),
        transform_(std::move(transform)),
        capacity_(capacity) {
    try {
      for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { work(); });
    } catch (...) {
      join();
      throw;
    }
  }

  parallel_map(const parallel_map&) = delete;
  parallel_map& operator=(const parallel_map&) = delete;
  ~parallel_map() { join(); }

  std::optional<Out> next() {
    std::unique_lock lock(slots_mutex_);
    has_result_.wait(lock, [&] { return !slots_.empty() && slots_.front().is_ready; });
    slot first = std::move(slots_.front());
    slots_.pop_front();
    lock.unlock();
    has_room_.notify_one();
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
    std::unique_lock lock(slots_mutex_);
    has_room_.wait(lock, [&] { return stop_.raised || ended_ || slots_.size() < capacity_; });
    return stop_.raised || ended_ ? nullptr : &slots_.emplace_back();
  }

  void work() {
    for (std::unique_lock reading(input_mutex_); slot* const reserved = reserve(); reading.lock()) {
      try {
        ended_ = true;  // unless an element comes
        std::optional<In> input = inputs_.next();
        ended_ = !input.has_value();
        const std::uint64_t index = taken_++;
        reading.unlock();
        if (input.has_value()) reserved->result.emplace(transform_(std::move(*input), index));
      } catch (...) {
        reserved->error = std::current_exception();
        if (reading.owns_lock()) reading.unlock();
      }
      const std::lock_guard lock(slots_mutex_);
      reserved->is_ready = true;
      has_result_.notify_one();
    }
  }

  void join() {
    {
      const std::lock_guard lock(slots_mutex_);
      stop_.raised = true;
    }
    has_room_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  stop_flag stop_;
  std::mutex input_mutex_;  // guards inputs_, taken_ and ended_
  data::cursor<In> inputs_;
  std::uint64_t taken_ = 0;
  bool ended_ = false;
  transformation transform_;
  std::size_t capacity_;
  std::mutex slots_mutex_;
  std::condition_variable has_room_, has_result_;
  std::deque<slot> slots_;
  std::vector<std::thread> threads_;
};

}  // namespace weft::detail
