#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <string>
#include <type_traits>
#include <weft/runtime/explain.hpp>
#include <weft/runtime/feed.hpp>
#include <weft/runtime/fetch.hpp>

namespace weft {

// Owns variables by name, and runs any graph on them. It serves one thread at a time.
template <std::same_as<cpu> Backend = cpu> class session {
 public:
  session() : session(session_options{}) {}
  explicit session(const session_options& options) : engine_(std::make_unique<detail::engine>(options)) {}

  // Returns a tensor for a tensor, weft::done for an effect without a value or for into(...), and a std::tuple for a
  // tuple. Only a program's first run allocates anything but its results.
  template <class Target = detail::host::native, fetch_argument Fetch, detail::feed_argument... Feeds>
  auto run(const Fetch& fetches, const Feeds&... feeds) {
    using fed = detail::fed_placeholders<Feeds...>;
    using program = decltype(detail::runnable_program(detail::fetched_nodes<Fetch>{}, fed{}));
    if constexpr (detail::any_invalid<program>) {
      return decltype(std::declval<detail::pending<Fetch>>().result()){};  // so that no second error follows
    } else {
      return run_program(detail::compiled_for<Target, program>, fetches, fed{}, detail::fed_elements<Target>(feeds)...);
    }
  }

  // explain(fetches), with the mean time of each kernel in this session's runs. Needs the option `profile`.
  template <class Target = detail::host::native, fetch_argument Fetch> std::string profile(const Fetch&) {
    using program = detail::program_of<Fetch>;
    if (!engine().options().profile) detail::fail("profile", "the session was made without {.profile = true}");
    if constexpr (detail::any_invalid<program>) {
      return {};
    } else {
      return detail::program_report(program::tables())
          .text(engine().executor_for(detail::compiled_for<Target, program>).times());
    }
  }

 private:
  detail::engine& engine() {
    if (!engine_) detail::fail("session", "it was moved from");
    return *engine_;
  }

  template <class Fetch, class... Placeholders, class... Elements>
  auto run_program(const detail::compiled_program& program, const Fetch& fetches, boost::mp11::mp_list<Placeholders...>,
                   const Elements&... given) {
    const std::array<detail::input, sizeof...(Elements)> inputs{detail::input_for<Placeholders>(given)...};
    const detail::extent_values extents(inputs);
    detail::pending<Fetch> results(fetches, extents);
    std::array<detail::output, boost::mp11::mp_size<detail::fetched_nodes<Fetch>>::value> outputs;
    detail::output* next = outputs.data();
    results.list(next);
    engine().executor_for(program).run(inputs, extents, outputs);
    return results.result();
  }

  std::unique_ptr<detail::engine> engine_;
};

}  // namespace weft
