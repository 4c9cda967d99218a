// One pass over a dataset.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>
#include <weft/data/detail/epochs.hpp>

namespace weft {
namespace detail {

// Ends the stages that a worker thread pulls from, even ones that would never give another element.
struct stop_flag {
  const stop_flag* outer;
  std::atomic<bool> raised = false;
};

struct pass {
  epoch_number epoch;                           // what makes one pass's draws differ from another's
  std::shared_ptr<const random_stages> stages;  // of the dataset whose epoch it is
  const stop_flag* stop = nullptr;

  [[nodiscard]] bool is_abandoned() const {
    for (const stop_flag* flag = stop; flag != nullptr; flag = flag->outer) {
      if (flag->raised.load(std::memory_order_relaxed)) return true;
    }
    return false;
  }
};

}  // namespace detail

namespace data {

// It gives nothing after the end. After an error, it throws that error again.
template <class T> class cursor {
 public:
  cursor() = default;

  template <class Next> cursor(detail::pass own, Next next)
      : pass_(std::move(own)), stage_(new stage_with<Next>(std::move(next))) {}

  std::optional<T> next() {
    if (error_) std::rethrow_exception(error_);
    if (!stage_ || pass_.is_abandoned()) return std::nullopt;
    try {
      std::optional<T> item = stage_->next();
      if (!item.has_value()) stage_.reset();
      return item;
    } catch (...) {
      error_ = std::current_exception();
      stage_.reset();
      throw;
    }
  }

 private:
  struct stage {
    virtual ~stage() = default;
    virtual std::optional<T> next() = 0;
  };

  template <class Next> struct stage_with final : stage {
    Next function;
    explicit stage_with(Next own) : function(std::move(own)) {}
    std::optional<T> next() override { return function(); }
  };

  detail::pass pass_;
  std::unique_ptr<stage> stage_;
  std::exception_ptr error_;
};

}  // namespace data

namespace detail {

template <class T> class pass_iterator {
 public:
  using value_type = T;
  using difference_type = std::ptrdiff_t;

  explicit pass_iterator(data::cursor<T> items) : items_(std::move(items)), item_(items_.next()) {}

  T& operator*() const { return *item_; }
  T* operator->() const { return &*item_; }
  bool operator==(std::default_sentinel_t) const { return !item_.has_value(); }
  void operator++(int) { ++*this; }

  pass_iterator& operator++() {
    item_ = items_.next();
    return *this;
  }

 private:
  data::cursor<T> items_;
  mutable std::optional<T> item_;
};

}  // namespace detail
}  // namespace weft
