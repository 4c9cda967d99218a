// Runs the passes in order. This is ordinary code: the compiler evaluates it, and tests can also call it at run time.
#pragma once

#include <weft/detail/plan/binding.hpp>
#include <weft/detail/plan/conflicts.hpp>
#include <weft/detail/plan/emit.hpp>
#include <weft/detail/plan/lower.hpp>
#include <weft/detail/plan/schedule.hpp>

namespace weft::detail::plan {

class planner {
 public:
  refusal problem;
  size_table sizes{problem};
  dataflow flow;
  emitted out;
  constexpr_vector<variable_entry> variables;
  constexpr_vector<const symbol*> taken;  // the run-time extents that the program itself binds

  // The inputs of `fetches` are the program's results.
  constexpr explicit planner(const node_info& fetches) {
    const flat_graph graph(fetches);
    const effect_order order(graph, problem);
    if (problem.refused()) return;
    const constexpr_vector<int> same = find_equal_values(graph, order);
    liveness live(graph, same);
    conflict_search(graph, order, same, live).run(problem);
    if (problem.refused()) return;
    lowering(graph, order, same, live, sizes, flow).run();
    if (problem.refused()) return;
    binding_order(flow, sizes).run();
    const constexpr_vector<int> schedule = scheduler(flow, problem).run();
    if (problem.refused()) return;
    emitter(flow, sizes, fusion(flow, sizes, schedule), order, out).run();
    for (const binding& bound : flow.bindings) taken.push(bound.dim);
    for (const variable_history& history : order.variables) {
      const variable_info& info = *history.info;
      variables.push({info.name, info.id, info.type, info.shape, info.local, info.initializer->op->saved_as});
    }
    for (int k = 0; k < fetches.arity; ++k) sizes.shape_index(*fetches.inputs[k]->shape, fetches.inputs[k]->shape_id);
    for (const constraint& c : flow.constraints) sizes.of(c.left), sizes.of(c.right);
  }
};

}  // namespace weft::detail::plan
