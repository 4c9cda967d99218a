// Checks at compile time what a static session is given, and finds the memory that its programs need together.
#pragma once

#include <boost/hana/ext/std/pair.hpp>
#include <boost/hana/ext/std/tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <weft/detail/cpu/static_run.hpp>
#include <weft/runtime/detail/feed.hpp>
#include <weft/runtime/fetch.hpp>

namespace weft::detail {

struct no_weights {};

template <class Table> constexpr list_view<embedded_array> arrays_of(embedded_weights<Table>) { return Table::arrays; }
constexpr list_view<embedded_array> arrays_of(no_weights) { return {}; }

constexpr bool has_calls(const plan::program_tables& program) {
  for (const plan::step& s : program.steps) {
    if (s.kind == plan::step_kind::call) return true;
  }
  return false;
}

// The program, or `invalid`.
template <class Program> constexpr auto static_program(Program program) {
  if constexpr (any_invalid<Program>) {
    return invalid{};
  } else if constexpr (Program::symbols.size > 0 || Program::taken.size > 0) {
    WEFT_DETAIL_DIAGNOSE("static_session: every extent must be static; use a number in place of each run-time dim",
                         Program);
  } else if constexpr (has_calls(Program::tables())) {
    WEFT_DETAIL_DIAGNOSE(
        "static_session: cannot run a loop, print, host_call or collective; use unroll, or call a cell once in each "
        "run",
        Program);
  } else {
    return program;
  }
}

template <class Fetch> using listed_program =
    decltype(static_program(decltype(plan::program_for(fetched_nodes<Fetch>{})){}));

// The Layout of an exec::static_store.
template <class Arch, class Weights, class... Programs> struct static_memory_for {
  static constexpr index_t alignment = 4 * cpu_backend::lanes_of<Arch>;
  static constexpr exec::static_store_layout<(0 + ... + Programs::summary.variables),
                                             (0 + ... + Programs::summary.draws)>
      value{{Programs::tables()...}, arrays_of(Weights{}), alignment};
  static constexpr const char* chars = value.culprit;  // for `quoted`

  static constexpr index_t arena_bytes() {
    index_t most = 0;
    ((most = max(most, cpu_backend::static_layout<Arch, Programs>.bytes)), ...);
    return most;
  }
};

// After a diagnostic it is that of no program, and `is_valid` is false.
template <class Layout, bool IsValid> struct checked_memory : Layout {
  static constexpr bool is_valid = IsValid;
};

template <class Arch, class Weights, class... Programs> constexpr auto static_session_memory() {
  using nothing = checked_memory<static_memory_for<Arch, no_weights>, false>;
  if constexpr (any_invalid<Programs...>) {
    return nothing{};
  } else {
    using memory = static_memory_for<Arch, Weights, Programs...>;
    if constexpr (memory::value.error == exec::store_error::ok) {
      return checked_memory<memory, true>{};
    } else {
      if constexpr (memory::value.error == exec::store_error::redeclared) {
        WEFT_DETAIL_REPORT("static_session: one name is declared with two shapes, element types, initializers or flags",
                           quoted<memory>)
      } else if constexpr (memory::value.error == exec::store_error::other_array) {
        WEFT_DETAIL_REPORT("static_session: the embedded array has another element type or shape than its variable",
                           quoted<memory>)
      } else {
        WEFT_DETAIL_REPORT(
            "static_session: the embedded weights lack this variable; list its initializer, or check its name",
            quoted<memory>)
      }
      return nothing{};
    }
  }
}

template <class Memory, class Program> struct lacking_name {
  static constexpr const char* chars = Memory::value.lacks(Program::tables());
};

template <class F> inline constexpr bool is_static_fetch = std::is_void_v<dtype_of<fetched_node<F>>>;
template <class Target, class E> inline constexpr bool is_static_fetch<fetch_into<Target, E>> =
    !on_device<Target> && is_static(value_of<shape_of<Target>>);

template <class Fed, class Value> constexpr bool is_static_feed(mp::mp_identity<feed<Fed, Value>>) {
  if constexpr (stored_tensor<Value>) {
    return is_static(value_of<shape_of<Value>>) && is_static(value_of<shape_of<Fed>>);
  } else {
    return std::is_arithmetic_v<std::remove_cvref_t<Value>>;
  }
}

// The program of a run, or `invalid`.
template <class Arch, class Memory, class Program, class... Feeds, class... Fetches>
constexpr auto fitting_program([[maybe_unused]] Program program, mp::mp_list<Fetches...>, mp::mp_list<Feeds...>) {
  if constexpr (any_invalid<Program> || !Memory::is_valid) {
    return invalid{};
  } else if constexpr (!(is_static_fetch<Fetches> && ...)) {
    WEFT_DETAIL_DIAGNOSE(
        "static_session: a run returns a status, so fetch each value into a tensor or view with static extents, or "
        "drop it with group",
        Fetches...);
  } else if constexpr (!(is_static_feed(mp::mp_identity<Feeds>{}) && ...)) {
    WEFT_DETAIL_DIAGNOSE("static_session: a feed must be a number, or a tensor or view with static extents", Feeds...);
  } else if constexpr (lacking_name<Memory, Program>::chars[0] != 0) {
    WEFT_DETAIL_DIAGNOSE(
        "static_session: it has no memory for this variable or draw; list these fetches where the session is made",
        quoted<lacking_name<Memory, Program>>);
  } else if constexpr (cpu_backend::static_layout<Arch, Program>.bytes > Memory::arena_bytes()) {
    WEFT_DETAIL_DIAGNOSE(
        "static_session: it has too little memory for this run; list these fetches where the session is made", Program);
  } else {
#ifdef __CUDACC__
    WEFT_DETAIL_DIAGNOSE("static_session: it is for the CPU; run it in a file that nvcc does not compile", Program);
#else
    return program;
#endif
  }
}

template <class Target, class E>
WEFT_DETAIL_INLINE void list_destinations(const fetch_into<Target, E>& fetch, exec::output*& next) {
  static_cast<void>(private_access::of(fetch.target).readable());
  *next++ = {.data = const_cast<std::remove_reference_t<Target>&>(fetch.target).data(), .fresh = false};
}

template <class F> WEFT_DETAIL_INLINE void list_destinations([[maybe_unused]] const F& fetches, exec::output*& next) {
  if constexpr (has_destination<F>) {
    boost::hana::unpack(fetches, [&](const auto&... item) { (list_destinations(item, next), ...); });
  } else {
    next += mp::mp_size<single_fetches<F>>::value;
  }
}

}  // namespace weft::detail
