// Runs the passes in order. This is ordinary code: the compiler evaluates it, and tests can also call it at run time.
#pragma once

#include <weft/detail/plan/binding.hpp>
#include <weft/detail/plan/emit.hpp>
#include <weft/detail/plan/lower.hpp>
#include <weft/detail/plan/schedule.hpp>
#include <weft/detail/plan/value_numbering.hpp>
#include <weft/detail/plan/write_conflicts.hpp>

namespace weft::detail::plan {

class planner {
 public:
  plan_diagnostic diagnostic;  // after an error, the tables are incomplete
  size_table sizes{diagnostic};
  dataflow flow;
  emitted_tables out;
  constexpr_vector<variable_entry> variables;
  constexpr_vector<const symbol*> taken;  // the run-time extents that the program's own `take`s bind
  constexpr_vector<extent> taken_from;    // for each, the axis that it cannot exceed

  // The inputs of `fetches` are the program's results.
  constexpr explicit planner(const node_info& fetches) {
    const flat_graph graph(fetches);
    const effect_order order(graph, diagnostic);
    if (diagnostic.failed()) return;
    const constexpr_vector<int> canonical = find_equal_values(graph, order);
    liveness live(graph, canonical);
    write_conflict_search(graph, order, canonical, live).run(diagnostic);
    if (diagnostic.failed()) return;
    lowering(graph, order, canonical, live, sizes, flow).run();
    if (diagnostic.failed()) return;
    binding_order(flow, sizes).run();
    const constexpr_vector<node_id> schedule = scheduler(flow, diagnostic).run();
    if (diagnostic.failed()) return;
    emitter(flow, sizes, fusion(flow, sizes, schedule), order, out).run();

    for (const binding& bound : flow.bindings) taken.push(bound.dim), taken_from.push(bound.limit);
    for (const variable_history& history : order.variables) variables.push(variable_entry::of(*history.info));
    // A run also needs the extents that only an empty result or a constraint mentions.
    for (int k = 0; k < fetches.arity; ++k) sizes.intern(*fetches.inputs[k]->shape, fetches.inputs[k]->shape_id);
    for (const constraint& c : flow.constraints) sizes.of(c.left), sizes.of(c.right);
  }

  // Whether the temporaries, at the bounds of the extents, have so many elements together.
  [[nodiscard]] constexpr bool temporaries_reach(index_t elements) const {
    for (const buffer& memory : flow.buffers) {
      if (memory.where == storage::arena) elements -= sizes.bound(memory.count);
      if (elements <= 0) return true;
    }
    return false;
  }
};

}  // namespace weft::detail::plan
