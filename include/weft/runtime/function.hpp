/// @file
/// A run of a session behind a type that names only tensors. This is the calling side, which knows no graph.
#pragma once

#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/runtime/detail/function_signature.hpp>

namespace weft {

/// A run of a session, called as a function. Only the specialization for a signature of tensors and numbers exists.
template <class Signature> class function {
  static_assert(
      detail::accepted<detail::offending<Signature>>,
      "weft: function: needs a signature of tensors or numbers; its result may also be void, a tuple or a pair");
};

/// A run of a session, called as a function: `function<tensor<float, 10>(tensor<float, 784>)>`. Its type depends on
/// neither the graph, the back end nor the instruction set.
///
/// The session's variables live until it and all its functions are gone. Together they serve one thread at a time, and
/// so do copies; `fork` gives a function for another thread.
/// @tparam Result `void`, a tensor, a number, or a tuple or pair of tensors and numbers
/// @tparam Parameters tensors, views or numbers
template <detail::function_result Result, detail::function_parameter... Parameters>
class function<Result(Parameters...)> {
  using results = detail::parts_of_result<Result>;
  using destination_tuple = typename results::destination_tuple;
  class call_into;

 public:
  /// Empty. A call throws weft::error.
  function() = default;

  /// Makes each call a `session.run(fetches, placeholders = arguments...)`.
  /// @param session the function shares its variables
  /// @param fetches symbolic expressions, or a tuple or pair of them. Those that have a value are the results, in
  /// order.
  /// @param placeholders one for each parameter
  /// @refuses fetches or placeholders that do not match the signature, and what `session.run` does
  template <class Session, class Fetch, class... Placeholders,
            class Hook = detail::function_hook<std::remove_reference_t<Session>>, class Target = typename Hook::target>
  function(Session&& session, [[maybe_unused]] const Fetch& fetches,
           [[maybe_unused]] const Placeholders&... placeholders)
      : session_(Hook::share(session)),
        code_(Hook::template entry<Target, Fetch, Placeholders...>(decltype(code_){})) {}

  /// Whether the function has a session.
  explicit operator bool() const { return session_.shared_engine != nullptr; }

  /// Runs the session.
  /// @param arguments what could feed placeholders of the parameters' element types and shapes. They are read in place.
  /// @throws weft::error if the function is empty, or as `session.run` does
  template <class... Arguments> Result operator()(const Arguments&... arguments) const {
    auto values = results::unallocated();
    run(std::apply([](auto&... value) { return destination_tuple({&value, {}}...); }, values), arguments...);
    if constexpr (!std::is_void_v<Result>) return std::make_from_tuple<Result>(std::move(values));
  }

  /// The same, for arguments in braces.
  Result operator()(const std::remove_cvref_t<Parameters>&... arguments) const {
    return operator()<std::remove_cvref_t<Parameters>...>(arguments...);
  }

  /// `f.into(a, b)(arguments...)` writes the results as weft::into does. Once the sizes are steady it allocates
  /// nothing.
  /// @param destinations a tensor or a view for each result
  /// @return an object to call at once
  template <class... Destinations> [[nodiscard]] call_into into(Destinations&&... destinations) const {
    return {*this,
            destinations_for<Destinations...>(static_cast<typename results::tensors*>(nullptr), destinations...)};
  }

  /// Does what `session.prepare` does, for sizes up to each extent's bound.
  /// @throws weft::error if the function is empty, or as `session.prepare` does
  void prepare() const {
    code_.prepare(session_.required(), static_cast<detail::argument_view<Parameters>*>(nullptr)...);
  }

  /// The same for sizes up to those of some arguments.
  /// @param largest a tensor for each parameter. Its values are not read.
  void prepare(const detail::part_tensor<Parameters>&... largest) const
    requires(sizeof...(Parameters) > 0)
  {
    [this](const detail::argument_view<Parameters>&... views) {
      code_.prepare(session_.required(), &views...);
    }(largest...);
  }

  /// The same function on a fork of its session. Call this on the thread that uses the session.
  [[nodiscard]] function fork(const fork_options& options = {}) const { return on_session(session_.fork(options)); }

 private:
  template <class First, class... Rest>
  friend std::tuple<function<First>, function<Rest>...> fork_together(const fork_options&, const function<First>&,
                                                                      const function<Rest>&...);

  class call_into {
   public:
    template <class... Arguments> void operator()(const Arguments&... arguments) && {
      callee_.run(destinations_, arguments...);
    }
    void operator()(const std::remove_cvref_t<Parameters>&... arguments) && {
      callee_.run(destinations_, arguments...);
    }

   private:
    friend function;
    call_into(const function& callee, destination_tuple destinations)
        : callee_(callee), destinations_(std::move(destinations)) {}

    const function& callee_;
    destination_tuple destinations_;
  };

  template <class... Destinations, class... Tensors>
  static destination_tuple destinations_for(std::tuple<Tensors...>*, [[maybe_unused]] Destinations&... destinations) {
    if constexpr ((detail::is_kind<Destinations, detail::operand_kind::diagnosed> || ...)) {
      return {};
    } else if constexpr (sizeof...(Destinations) != sizeof...(Tensors) ||
                         !(detail::writable_array<Destinations> && ...)) {
      WEFT_DETAIL_REPORT(
          "function: into needs a tensor or view that can be written for each result, and no temporary tensor", Result,
          Destinations...)
      return {};
    } else if constexpr (!(detail::suits_part<std::remove_cvref_t<Destinations>, Tensors>() && ...)) {
      WEFT_DETAIL_REPORT("function: a destination must have its result's element type and shape", Result,
                         Destinations...)
      return {};
    } else {
      return destination_tuple(detail::destination_for<Tensors>(destinations)...);
    }
  }

  template <class... Arguments> void run([[maybe_unused]] const destination_tuple& destinations,
                                         [[maybe_unused]] const Arguments&... arguments) const {
    if constexpr ((detail::is_kind<Arguments, detail::operand_kind::diagnosed> || ...)) {
      return;
    } else if constexpr (sizeof...(Arguments) != sizeof...(Parameters)) {
      WEFT_DETAIL_REPORT("function: a call needs one argument for each parameter", Result(Parameters...), Arguments...)
    } else if constexpr (!(detail::suits_part<Arguments, detail::part_tensor<Parameters>>() && ...)) {
      WEFT_DETAIL_REPORT("function: an argument must have its parameter's element type and shape",
                         Result(Parameters...), Arguments...)
    } else {
      run_stored(destinations, detail::stored_argument<detail::part_tensor<Parameters>>(arguments)...);
    }
  }

  void run_stored(const destination_tuple& destinations, const auto&... arrays) const {
    const auto& engine = session_.required();
    code_.run(
        engine, destinations,
        detail::view_as<detail::argument_view<Parameters>>(arrays, detail::private_access::of(arrays).readable())...);
  }

  [[nodiscard]] function on_session(detail::shared_session session) const {
    function copy;
    copy.session_ = std::move(session);
    copy.code_ = code_;
    return copy;
  }

  detail::shared_session session_;
  detail::function_code<destination_tuple, detail::argument_view<Parameters>...> code_;
};

/// Puts functions of one session on one fork of it, so that they share the fork's local variables.
/// @param options as for `session.fork`
/// @param first,rest functions that were made from one session
/// @return the tuple of the forked functions
/// @throws weft::error if one is empty, or their sessions differ
template <class First, class... Rest>
std::tuple<function<First>, function<Rest>...> fork_together(const fork_options& options, const function<First>& first,
                                                             const function<Rest>&... rest) {
  if (((rest.session_.required() != first.session_.required()) || ...))
    detail::fail("fork_together", "the functions must share one session");
  const detail::shared_session fork = first.session_.fork(options);
  return {first.on_session(fork), rest.on_session(fork)...};
}

/// The same with the default options.
/// @param first,rest functions that were made from one session
template <class First, class... Rest>
[[nodiscard]] auto fork_together(const function<First>& first, const function<Rest>&... rest) {
  return weft::fork_together(fork_options{}, first, rest...);
}

}  // namespace weft
