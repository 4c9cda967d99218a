/// @file
/// One pass over a dataset.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <utility>
#include <weft/data/detail/pass.hpp>

namespace weft::data {

/// One pass over a dataset, from `dataset::iterator`. It can be moved, and not copied.
/// @tparam T the type of the elements
template <class T> class cursor {
 public:
  /// A pass that has ended.
  cursor() = default;

  /// @cond
  template <class Next> cursor(detail::pass current, Next next)
      : pass_(std::move(current)), stage_(new stage_with<Next>(std::move(next))) {}
  /// @endcond

  /// The next element, or `std::nullopt` at the end and ever after.
  /// If a stage throws, so does this, and every later call throws the same exception.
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
    Next next_item;
    explicit stage_with(Next function) : next_item(std::move(function)) {}
    std::optional<T> next() override { return next_item(); }
  };

  detail::pass pass_;
  std::unique_ptr<stage> stage_;
  std::exception_ptr error_;
};

}  // namespace weft::data
