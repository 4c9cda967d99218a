/// @file
/// A session whose memory is a compile-time constant.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <weft/core/embedded_weights.hpp>
#include <weft/runtime/detail/static_programs.hpp>
#include <weft/runtime/status.hpp>

namespace weft {

/// Runs graphs with static extents, on the calling thread, with no heap, lock, system call, exception or RTTI. Its
/// variables and temporaries are inside the object, so `sizeof` gives its memory, and a copy is a snapshot.
///
/// Its constructor deduces the template's arguments: `static_session session(initializer, step, y)`. It has room for
/// those programs, and runs any other that fits. Results have the bits of a weft::session's that does not slice.
/// @tparam Arch the file's instruction set
/// @tparam Weights those that are compiled in, if any
/// @tparam Fetches the programs
template <class Arch, class Weights, fetch_argument... Fetches> class static_session {
  using memory = decltype(detail::static_session_memory<Arch, Weights, detail::listed_program<Fetches>...>());
  using store = detail::exec::static_store<memory>;

 public:
  /// For a type that was named with `decltype`.
  constexpr static_session() = default;

  /// No variable has a value yet.
  /// @param programs the fetches of each kind of run, an initializer's too; without weft::into
  /// @refuses run-time extents, loops, weft::print, host calls and collectives
  constexpr explicit static_session([[maybe_unused]] const Fetches&... programs) {}

  /// Global variables have their values from a header that `io::embed` wrote. Those that none of the programs writes
  /// are read in place, and take no memory here.
  /// @param weights the name that was given to `io::embed`
  /// @param programs as above
  /// @refuses also an array of another type or shape than its variable, and a global variable that has no array and
  /// that no program writes
  constexpr explicit static_session([[maybe_unused]] Weights weights, [[maybe_unused]] const Fetches&... programs) {}

  /// Chooses the random draws. Both are 0 at first.
  /// @param seed,stream as in weft::session_options
  constexpr void set_seed(std::uint64_t seed, std::uint64_t stream = 0) { store_.seed = seed, store_.stream = stream; }

  /// Computes the fetches, with their effects.
  /// @param fetches weft::into, an effect without a value, or tuples and pairs of these
  /// @param feeds each `placeholder = value`, with a number, or a tensor or view with static extents
  /// @return a failure if a variable has no value or a check fails
  /// @refuses what weft::session does, and a program that needs memory which the listed ones do not
  template <fetch_argument Fetch, detail::feed_argument... Feeds>
  WEFT_DETAIL_INLINE status run([[maybe_unused]] const Fetch& fetches, [[maybe_unused]] const Feeds&... feeds) {
    using fed = detail::fed_placeholders<Feeds...>;
    using planned = decltype(detail::runnable_program(detail::fetched_nodes<Fetch>{}, fed{}));
    using program = decltype(detail::fitting_program<Arch, memory>(
        detail::static_program(planned{}), detail::single_fetches<Fetch>{}, boost::mp11::mp_list<Feeds...>{}));
    if constexpr (detail::any_invalid<program>) {
      return {};
    } else {
      return run_program<program>(fetches, fed{}, detail::fed_elements<void>(feeds)...);
    }
  }

 private:
  template <class Program, class Fetch, class... Placeholders, class... Elements>
  WEFT_DETAIL_INLINE status run_program(const Fetch& fetches, boost::mp11::mp_list<Placeholders...>,
                                        const Elements&... fed) {
    const void* const feeds[] = {fed.readable()..., nullptr};
    std::array<detail::exec::output, boost::mp11::mp_size<detail::fetched_nodes<Fetch>>::value> outputs;
    detail::exec::output* next = outputs.data();
    detail::list_destinations(fetches, next);
    return status(detail::cpu_backend::static_run<Arch, Program, store>::template run<Placeholders::id...>(
        store_, arena_, feeds, outputs.data()));
  }

  alignas(detail::exec::buffer_alignment) std::byte arena_[detail::max<detail::index_t>(memory::arena_bytes(), 1)]{};
  store store_;
};

/// Deduces a session from its programs.
/// @param programs as for the constructor
template <fetch_argument... Fetches> static_session(Fetches... programs)
    -> static_session<detail::cpu_backend::native_arch, detail::no_weights, Fetches...>;

/// Deduces a session from its weights and programs.
/// @param weights,programs as for the constructor
template <class Table, fetch_argument... Fetches> static_session(embedded_weights<Table> weights, Fetches... programs)
    -> static_session<detail::cpu_backend::native_arch, embedded_weights<Table>, Fetches...>;

}  // namespace weft
