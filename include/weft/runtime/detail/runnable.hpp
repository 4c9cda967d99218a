// Checks at compile time that the feeds are enough to run a program, and describes each feed as an input.
#pragma once

#include <weft/detail/cpu/back_end.hpp>
#include <weft/graph/detail/rewrite.hpp>
#include <weft/ops/state/default_placeholder.hpp>
#include <weft/runtime/detail/layout.hpp>

namespace weft::detail {

// The first placeholder that a program needs and the feeds lack, or else the first such run-time extent.
template <class Program, class... Fed> struct missing_feed {
  struct placeholder {
    static constexpr const char* chars = [] {
      for (int i = 0; i < Program::placeholders.size; ++i) {
        if (!any_true({(Fed::id == Program::placeholders.items[i].id)...})) return Program::placeholders.items[i].name;
      }
      return "";
    }();
  };

  struct dim {
    static constexpr const char* chars = [] {
      const list_view<const symbol*> taken(Program::taken.items, Program::taken.size);
      for (int i = 0; i < Program::symbols.size; ++i) {
        const char* name = exec::unbound_name(*Program::symbols.items[i], {&value_of<shape_of<Fed>>...}, taken);
        if (*name != 0) return name;
      }
      return "";
    }();
  };
};

// The program for some fetches, if the placeholders Fed are enough to run it; or `invalid`.
template <class Fetches, class... Fed> constexpr auto runnable_program(Fetches fetches, mp::mp_list<Fed...> fed) {
  using program = decltype(plan::program_for(with_fed_defaults(fetches, fed)));
  if constexpr (any_invalid<program, Fed...>) {
    return invalid{};
  } else if constexpr (missing_feed<program, Fed...>::placeholder::chars[0] != 0) {
    WEFT_DETAIL_DIAGNOSE("run: a placeholder is not fed; add `placeholder = value`",
                         quoted<typename missing_feed<program, Fed...>::placeholder>);
  } else if constexpr (missing_feed<program, Fed...>::dim::chars[0] != 0) {
    WEFT_DETAIL_DIAGNOSE("run: no feed has this run-time extent as an axis, so its size is unknown",
                         quoted<typename missing_feed<program, Fed...>::dim>);
  } else {
    return program{};
  }
}

template <class Program, int I> constexpr auto placeholder_at() {
  constexpr hash_t id = Program::placeholders.items[I].id;
  return node_with<id>();
}

template <class Program, int... I> constexpr auto placeholders_in(std::integer_sequence<int, I...>) {
  return mp::mp_list<decltype(placeholder_at<Program, I>())...>{};
}

// Those that some fetches need, as an mp_list.
template <class Fetches> constexpr auto placeholders_of(Fetches fetches) {
  using program = decltype(plan::program_for(fetches));
  if constexpr (any_invalid<program>) {
    return mp::mp_list<invalid>{};
  } else {
    return placeholders_in<program>(std::make_integer_sequence<int, program::placeholders.size>{});
  }
}

template <class Placeholder, class Shape>
exec::input input_for(const layout<Shape>& sizes, const void* first, bool is_on_device = false) {
  using declared = shape_of<Placeholder>;
  constexpr bool is_proved = is_static(value_of<declared>) && is_static(value_of<Shape>);
  constexpr const char* name = info_of<Placeholder>.op->label;
  exec::input result{.id = Placeholder::id,
                     .name = name,
                     .data = first,
                     .declared = &value_of<declared>,
                     .is_static = is_proved,
                     .sizes = {},
                     .in_session = is_on_device};
  for (int axis = 0; !is_proved && axis < declared::rank; ++axis) result.sizes[axis] = sizes[axis];
  return result;
}

}  // namespace weft::detail
