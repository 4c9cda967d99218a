/// @file
/// Hands the values of variables from a session on one thread to a session on another, which never waits.
#pragma once

#include <atomic>
#include <tuple>
#include <utility>
#include <weft/ops/state/assign.hpp>
#include <weft/runtime/session.hpp>

namespace weft {

/// A triple buffer for some variables. One thread publishes and one receives; neither ever waits for the other, and the
/// receiver gets all the values of one `publish`. It holds three copies of them.
///
/// Each side is a weft::session or a weft::static_session. The receiver has its own variables, so it is no fork, and is
/// not frozen.
/// @tparam Variables deduced by the constructor
template <symbolic... Variables> class weight_exchange {
  static_assert(detail::any_invalid<Variables...> || (detail::is_variable_node<Variables>() && ...),
                "weft: weight_exchange: the list must hold variables");
  using values = std::tuple<detail::tensor_for<Variables>...>;
  using positions = std::index_sequence_for<Variables...>;

 public:
  /// Nothing is published yet.
  /// @param variables such as `trainable_variables(graph)`
  /// @refuses an item that is no variable
  explicit weight_exchange([[maybe_unused]] const std::tuple<Variables...>& variables = {}) {}

  /// Copies the variables out of a session, in place of what has not been received yet.
  /// @param trainer the publishing thread's session
  /// @return whether it did, which only a static session's missing value prevents
  /// @throws weft::error if a variable has no value in a weft::session
  template <class Session> bool publish(Session& trainer) {
    if (!succeeded(
            std::apply([&](auto&... value) { return trainer.run(weft::fetch(weft::into(value, Variables{})...)); },
                       slots_[written_])))
      return false;
    written_ = spare_.exchange(written_ | is_new, std::memory_order_acq_rel) & ~is_new;
    return true;
  }

  /// Copies the latest values into a session, if there are new ones. They also serve as its first values.
  /// @param receiver the receiving thread's session
  /// @return whether there were
  template <class Session> bool receive(Session& receiver) {
    if ((spare_.load(std::memory_order_relaxed) & is_new) == 0) return false;
    read_ = spare_.exchange(read_, std::memory_order_acq_rel) & ~is_new;
    return assign_in(receiver, positions{});
  }

  /// Does for `receive` what `session.prepare` does for a run. A static session needs none.
  /// @param receiver the receiving thread's session
  template <class Backend> void prepare(session<Backend>& receiver) const {
    receiver.prepare(assignments(positions{}));
  }

 private:
  static constexpr unsigned is_new = 4;

  template <std::size_t Position, class Variable> static constexpr auto source() {
    return detail::make<detail::operand_op<Position>, dtype_of<Variable>, shape_of<Variable>>();
  }

  template <std::size_t... Position> static constexpr auto assignments(std::index_sequence<Position...>) {
    return weft::group(weft::assign(Variables{}, source<Position, Variables>())...);
  }

  template <class Session, std::size_t... Position>
  bool assign_in(Session& receiver, std::index_sequence<Position...> all) {
    return succeeded(
        receiver.run(assignments(all), (source<Position, Variables>() = std::get<Position>(slots_[read_]))...));
  }

  static bool succeeded([[maybe_unused]] const auto& result) {
    if constexpr (requires { result.ok(); }) {
      return result.ok();
    } else {
      return true;
    }
  }

  values slots_[3];
  unsigned written_ = 0, read_ = 1;  // the slots that only the publisher and only the receiver touch
  std::atomic<unsigned> spare_ = 2;  // the third, and whether it is new
};

}  // namespace weft
