// A plan as constants: made once for each list of fetches, and shared by all back ends.
#pragma once

#include <weft/detail/plan/planner.hpp>
#include <weft/detail/plan/small_program.hpp>
#include <weft/detail/plan/step_sizes.hpp>
#include <weft/detail/support/list_view.hpp>
#include <weft/detail/support/static_vector.hpp>
#include <weft/graph/expr.hpp>

namespace weft::detail::plan {

// X(type, name, where the planner has it, entries for each unit of capacity)
#define WEFT_DETAIL_TABLES(X)                              \
  X(step, steps, out.steps, 1)                             \
  X(access, accesses, out.accesses, 4)                     \
  X(size, sizes, out.sizes, 12)                            \
  X(check_entry, checks, out.checks, 1)                    \
  X(undo_entry, undos, out.undos, 1)                       \
  X(buffer, buffers, flow.buffers, 2)                      \
  X(placeholder_entry, placeholders, flow.placeholders, 1) \
  X(draw_entry, draws, flow.draws, 1)                      \
  X(constraint, constraints, flow.constraints, 1)          \
  X(guard_entry, guards, out.guards, 1)                    \
  X(variable_entry, variables, variables, 1)               \
  X(const symbol*, symbols, sizes.symbols, 1)              \
  X(const symbol*, taken, taken, 1)                        \
  X(extent, taken_from, taken_from, 1)                     \
  X(kernel_ir, kernel_irs, out.kernels.kernel_irs, 1)      \
  X(instruction, instructions, out.kernels.instructions, 2)

// A finished plan, whose type does not depend on the graph.
struct program_tables {
#define WEFT_DETAIL_SPAN(type, name, source, share) list_view<type> name;
  WEFT_DETAIL_TABLES(WEFT_DETAIL_SPAN)
#undef WEFT_DETAIL_SPAN

  [[nodiscard]] constexpr step_sizes<size> sizes_of(const step& s) const { return {s, sizes.data()}; }
};

// A program with fewer elements in all its temporaries does not compile the code for tiling.
inline constexpr index_t min_tiled_elements = index_t{1} << 16U;

// Also the length of each table.
struct plan_summary {
  plan_diagnostic diagnostic{};
  bool is_small = false;
  bool may_tile = false;
  bool has_gemms = false;
  int capacity = 0;  // that would hold every table
#define WEFT_DETAIL_COUNT(type, name, source, share) int name = 0;
  WEFT_DETAIL_TABLES(WEFT_DETAIL_COUNT)
#undef WEFT_DETAIL_COUNT
};

// The planner's memory cannot outlive its evaluation, and the lengths are unknown until then. So it first fills arrays
// of a guessed capacity.
template <int Capacity> struct oversized_plan {
  plan_summary summary;
#define WEFT_DETAIL_MEMBER(type, name, source, share) static_vector<type, (share) * Capacity> name;
  WEFT_DETAIL_TABLES(WEFT_DETAIL_MEMBER)
#undef WEFT_DETAIL_MEMBER

  constexpr explicit oversized_plan(const planner& planned)
      : summary{.diagnostic = planned.diagnostic, .is_small = is_small(planned), .has_gemms = planned.out.has_gemms} {
    summary.may_tile = !summary.is_small && planned.temporaries_reach(min_tiled_elements);
#define WEFT_DETAIL_FILL(type, name, source, share) \
  name.fill(planned.source);                        \
  summary.name = name.size;                         \
  summary.capacity = max(summary.capacity, divide_up(name.size, share));
    WEFT_DETAIL_TABLES(WEFT_DETAIL_FILL)
#undef WEFT_DETAIL_FILL
  }
};

template <hash_t Root, int Capacity>
inline constexpr oversized_plan<Capacity> plan_with_capacity{planner(definition_of<Root>::value)};

template <hash_t Root> inline constexpr int guessed_capacity = 8 + definition_of<Root>::value.weight / 3;
template <hash_t Root> inline constexpr plan_summary summary_for =
    plan_with_capacity<Root, guessed_capacity<Root>>.summary;

// nvcc copies a constant each time it is read, so the oversized one is read only twice.
template <hash_t Root> struct exact_plan {
#define WEFT_DETAIL_MEMBER(type, name, source, share) static_vector<type, summary_for<Root>.name> name;
  WEFT_DETAIL_TABLES(WEFT_DETAIL_MEMBER)
#undef WEFT_DETAIL_MEMBER

  template <int Capacity> constexpr explicit exact_plan(const oversized_plan<Capacity>& oversized) {
#define WEFT_DETAIL_TRIM(type, name, source, share) name.fill(oversized.name);
    WEFT_DETAIL_TABLES(WEFT_DETAIL_TRIM)
#undef WEFT_DETAIL_TRIM
  }
};

// The graph is planned again only if the guessed capacity was too small.
template <hash_t Root> struct program {
  static constexpr plan_summary summary = summary_for<Root>;
  static constexpr const char* chars = summary.diagnostic.name;  // for `quoted`
  static constexpr bool is_joint = (definition_of<Root>::value.traits & trait::calls_collective) != 0;
  static constexpr int capacity = max(guessed_capacity<Root>, summary.capacity);
  WEFT_DETAIL_LOCAL static constexpr exact_plan<Root> exact{plan_with_capacity<Root, capacity>};

  // The parts that templates read.
  static constexpr auto placeholders = exact.placeholders;
  static constexpr auto symbols = exact.symbols;
  static constexpr auto taken = exact.taken;
  static constexpr auto kernel_irs = exact.kernel_irs;
  static constexpr auto instructions = exact.instructions;

#define WEFT_DETAIL_VIEW(type, name, source, share) {exact.name.items, static_cast<std::size_t>(summary.name)},
  static constexpr program_tables tables() { return {WEFT_DETAIL_TABLES(WEFT_DETAIL_VIEW)}; }
#undef WEFT_DETAIL_VIEW
};

#undef WEFT_DETAIL_TABLES

// The root of a program's graph.
struct fetch_op {
  static constexpr operation describe() { return {.kind = op_kind::group, .name = "fetch"}; }
};

template <hash_t Root> constexpr auto checked_program() {
  constexpr plan_error error = summary_for<Root>.diagnostic.error;
  if constexpr (error == plan_error::ok) {
    return program<Root>{};
  } else if constexpr (error == plan_error::variable_redeclared) {
    WEFT_DETAIL_DIAGNOSE("variable: one name is declared with two shapes, element types, initializers or flags",
                         quoted<program<Root>>);
  } else if constexpr (error == plan_error::placeholder_redeclared) {
    WEFT_DETAIL_DIAGNOSE("placeholder: one name is declared with two shapes or element types", quoted<program<Root>>);
  } else if constexpr (error == plan_error::dim_redeclared) {
    WEFT_DETAIL_DIAGNOSE("dim: one name is declared with two bounds", quoted<program<Root>>);
  } else if constexpr (error == plan_error::unordered_writes) {
    WEFT_DETAIL_DIAGNOSE(
        "run: two writes to one variable have no order; order them with sequence or control_dependencies",
        quoted<program<Root>>);
  } else if constexpr (error == plan_error::cyclic_order) {
    WEFT_DETAIL_DIAGNOSE("run: effects wait for each other in a circle; use sequence to run one of them twice",
                         quoted<program<Root>>);
  } else {
    WEFT_DETAIL_DIAGNOSE("run: a program may have at most 255 different run-time extents", program<Root>);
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
