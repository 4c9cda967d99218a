/// @file
/// What a run of a weft::static_session returns.
#pragma once

#include <string>
#include <weft/detail/exec/failure_text.hpp>
#include <weft/detail/exec/run_outcome.hpp>

namespace weft {

/// Whether a run succeeded, and why not. A failed run has changed what one that throws would have.
class [[nodiscard]] status {
 public:
  /// Success.
  status() = default;

  /// For weft itself.
  explicit status(const detail::exec::run_outcome& outcome) : outcome_(outcome) {}

  /// Whether the run succeeded.
  [[nodiscard]] bool ok() const { return outcome_.variable == nullptr && outcome_.check.operation == nullptr; }

  /// The same as `ok`.
  explicit operator bool() const { return ok(); }

  /// The name of the operation whose check failed, such as `"gather"`; or null.
  [[nodiscard]] const char* failed_operation() const { return outcome_.check.operation; }

  /// The name of the variable that was read before it had a value; or null.
  [[nodiscard]] const char* missing_variable() const { return outcome_.variable; }

  /// A message like that of weft::error, which is empty after success. Only this member needs a heap.
  [[nodiscard]] std::string message() const {
    if (outcome_.variable != nullptr)
      return std::string("weft: run: the variable \"") + outcome_.variable +
             "\" has no value yet; run its initializer first";
    if (ok()) return {};
    return std::string("weft: ") + outcome_.check.operation + ": " +
           detail::exec::failure_text(outcome_.check, outcome_.found);
  }

 private:
  detail::exec::run_outcome outcome_;
};

}  // namespace weft
