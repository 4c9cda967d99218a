// A plan as constants: made once for each list of fetches, and shared by all back ends.
#pragma once

#include <span>
#include <weft/graph/node.hpp>
#include <weft/plan/planner.hpp>
#include <weft/support/frozen.hpp>

namespace weft::detail::plan {

// X(type, name, where the planner has it, entries for each unit of capacity)
#define WEFT_DETAIL_TABLES(X)                                \
  X(step, steps, out.steps, 1)                               \
  X(access, accesses, out.accesses, 4)                       \
  X(size, sizes, out.sizes, 12)                              \
  X(check_entry, checks, out.checks, 1)                      \
  X(undo_entry, undos, out.undos, 1)                         \
  X(buffer, buffers, flow.buffers, 2)                        \
  X(placeholder_entry, placeholders, flow.placeholders, 1)   \
  X(draw_entry, draws, flow.draws, 1)                        \
  X(constraint, constraints, flow.constraints, 1)            \
  X(guard, guards, flow.guards, 1)                           \
  X(variable_entry, variables, variables, 1)                 \
  X(const symbol*, symbols, sizes.symbols, 1)                \
  X(recipe, recipes, out.book.recipes, 1)                    \
  X(instruction, instructions, out.book.instructions, 3)

struct program_tables {
#define WEFT_DETAIL_SPAN(type, name, source, share) std::span<type const> name;
  WEFT_DETAIL_TABLES(WEFT_DETAIL_SPAN)
#undef WEFT_DETAIL_SPAN
};

template <int Capacity> struct frozen_plan {
  refusal problem;
  int needed = 0;
#define WEFT_DETAIL_MEMBER(type, name, source, share) frozen<type, (share) * Capacity> name;
  WEFT_DETAIL_TABLES(WEFT_DETAIL_MEMBER)
#undef WEFT_DETAIL_MEMBER
};

template <int Capacity> constexpr frozen_plan<Capacity> freeze(const record& fetches) {
  const planner made(fetches);
  frozen_plan<Capacity> result;
  result.problem = made.problem;
#define WEFT_DETAIL_FREEZE(type, name, source, share) \
  result.name.fill(made.source);                      \
  result.needed = larger(result.needed, divide_up(made.source.size(), share));
  WEFT_DETAIL_TABLES(WEFT_DETAIL_FREEZE)
#undef WEFT_DETAIL_FREEZE
  return result;
}

template <hash_t Root, int Capacity> inline constexpr frozen_plan<Capacity> attempt = freeze<Capacity>(definition_of<Root>::value);

// The graph is planned again only if the guessed capacity was too small.
template <hash_t Root> struct program {
  static constexpr int guess = 8 + definition_of<Root>::value.weight / 2;
  static constexpr int capacity = larger(guess, attempt<Root, guess>.needed);
  static constexpr refusal problem = attempt<Root, capacity>.problem;
  static constexpr const char* chars = problem.name;

#define WEFT_DETAIL_TRIM(type, name, source, share) \
  static constexpr auto name = trimmed<attempt<Root, capacity>.name.size>(attempt<Root, capacity>.name);
  WEFT_DETAIL_TABLES(WEFT_DETAIL_TRIM)
#undef WEFT_DETAIL_TRIM

#define WEFT_DETAIL_VIEW(type, name, source, share) {name.items, static_cast<std::size_t>(name.size)},
  static constexpr program_tables tables() { return {WEFT_DETAIL_TABLES(WEFT_DETAIL_VIEW)}; }
#undef WEFT_DETAIL_VIEW
};

#undef WEFT_DETAIL_TABLES

struct fetch_op {
  static constexpr operation describe() { return {.what = role::group, .name = "fetch"}; }
};

template <hash_t Root> constexpr auto checked_program() {
  constexpr mistake what = program<Root>::problem.what;
  if constexpr (what == mistake::ok) {
    return program<Root>{};
  } else if constexpr (what == mistake::variable_redeclared) {
    WEFT_DETAIL_REFUSE("variable: one name is declared with two shapes, element types, initializers or flags", quoted<program<Root>>);
  } else if constexpr (what == mistake::placeholder_redeclared) {
    WEFT_DETAIL_REFUSE("placeholder: one name is declared with two shapes or element types", quoted<program<Root>>);
  } else if constexpr (what == mistake::dim_redeclared) {
    WEFT_DETAIL_REFUSE("dim: one name is declared with two bounds", quoted<program<Root>>);
  } else if constexpr (what == mistake::unordered_writes) {
    WEFT_DETAIL_REFUSE("run: two writes to one variable have no order; order them with sequence or control_dependencies", quoted<program<Root>>);
  } else if constexpr (what == mistake::cyclic_order) {
    WEFT_DETAIL_REFUSE("run: effects wait for each other in a circle; use sequence to run one of them twice", quoted<program<Root>>);
  } else {
    WEFT_DETAIL_REFUSE("run: a program may have at most 255 different run-time extents", program<Root>);
  }
}

// The program that computes some nodes, or `invalid`.
template <class... E> constexpr auto program_for(mp::mp_list<E...>) {
  if constexpr (any_invalid<E...>) {
    return invalid{};
  } else {
    constexpr hash_t root = decltype(make<fetch_op, void, shape<>>(E{}...))::id;
    return checked_program<root>();
  }
}

}  // namespace weft::detail::plan
