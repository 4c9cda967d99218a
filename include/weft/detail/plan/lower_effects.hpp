// Part of the fifth pass: writes, checks, calls and loops as dataflow nodes.
#pragma once

#include <weft/detail/plan/lowered_graph.hpp>

namespace weft::detail::plan {

class effect_lowering {
 public:
  constexpr explicit effect_lowering(lowered_graph& lowered) : lowered_(lowered) {}

  constexpr void lower_call(int n) {
    const node_info& info = *graph_.nodes[n].source;
    const unsigned options = info.op->options;
    constexpr_vector<shaped_edge> operands = lowered_.operands(n);
    int writes = none;
    for (const int write : order_.writes) {
      if ((graph_.op(write).options & option::done_by_loop) == 0 || graph_.input(write, 1) != n) continue;
      flow_.write_lists.prepend(writes, write);
      if ((options & option::in_place) != 0) continue;
      for (shaped_edge& x : operands) x = unaliased(order_.variable[write], x);
    }
    const node_id call = lowered_.effects[n] = build_.on_arrays(node_kind::call, *info.op, operands);
    flow_.nodes[call].delegated_writes = writes;
    for (int list = writes; list != none; list = flow_.write_lists[list].next)
      lowered_.effects[flow_.write_lists[list].value] = call;
    if (may_fail(info)) flow_.nodes[call].effect = n;
    if ((options & option::cannot_fail) != 0) flow_.sinks.push(call);
    if ((options & option::binds_extent) != 0)
      flow_.bindings.push({info.op->named_extent.symbols[0], call, limit_of_take(info)});
    if (info.type != dtype::nothing)
      lowered_.values[n] = build_.result_of(call, *info.op, info.type, sizes_.count(lowered_.intern_shape(info)));
  }

  // Its last input is the axis's size. In a loop's body, that may have become a parameter.
  static constexpr extent limit_of_take(const node_info& take) {
    const node_info* size = take.inputs[take.arity - 1];
    while (size->kind == op_kind::alias) size = size->inputs[0];
    if (size->kind == op_kind::extent_value) return size->op->named_extent;
    return {.factor = size->kind == op_kind::constant ? static_cast<index_t>(size->op->bits) : no_bound};
  }

  constexpr void lower_write_or_check(int n) {
    const node_info& info = *graph_.nodes[n].source;
    if ((info.op->options & option::done_by_loop) != 0) return;
    if (info.kind == op_kind::scatter && !info.empty)
      lowered_.values[n] = lowered_.read_version(order_.variable[n], order_.version[n] + 1);
    if (info.empty || info.inputs[1]->empty) return;
    const bool checks = info.kind == op_kind::check;
    const node_id effect = checks ? lower_check(n) : (info.kind == op_kind::write ? lower_write(n) : lower_scatter(n));
    lowered_.effects[n] = effect;
    flow_.nodes[effect].effect = n;
    if (!checks) flow_.sinks.push(effect);
  }

 private:
  // The two values that a failure shows are broadcast to the condition's shape.
  constexpr node_id lower_check(int n) {
    const shaped_edge condition = lowered_.operand(n, 1);
    edge inputs[] = {condition.value, {}, {}};
    for (const int k : {2, 3}) {
      const shaped_edge shown = lowered_.operand(n, k);
      inputs[k - 1] = build_.broadcast(shown.value, shown.shape, condition.shape);
    }
    const size range = sizes_.count(condition.shape);
    return build_.add(
        {.kind = node_kind::check, .type = dtype::boolean, .op = &graph_.op(n), .count = range, .range = range}, inputs,
        3);
  }

  constexpr node_id lower_write(int n) {
    const node_info& info = *graph_.nodes[n].source;
    const int variable = order_.variable[n];
    const size range = sizes_.count(lowered_.intern_shape(info));
    const shaped_edge operand = lowered_.operand(n, 1);
    edge value;
    if ((info.op->options & option::additive) != 0) {
      edge inputs[] = {lowered_.read_version(variable, order_.version[n]), operand.value};
      value.node = build_.add(
          {.kind = node_kind::map, .type = info.type, .op = info.op->to_apply, .count = range, .range = range}, inputs,
          2);
    } else {
      value = unaliased(variable, operand).value;
    }
    lowered_.values[n] = value;
    return build_.store(value, range, buffer_of_variable(variable));
  }

  constexpr node_id lower_scatter(int n) {
    const node_info& info = *graph_.nodes[n].source;
    const int variable = order_.variable[n];
    const shaped_edge indices = unaliased(variable, lowered_.operand(n, 1));
    const shaped_edge rows = unaliased(variable, lowered_.operand(n, 2));
    return build_.scatter(*info.op, buffer_of_variable(variable), lowered_.intern_shape(info), indices, rows);
  }

  // A store cannot read other elements of the variable that it overwrites, so it gets a copy.
  constexpr shaped_edge unaliased(int variable, shaped_edge x) {
    if (x.value.node != no_node && flow_.nodes[x.value.node].buffer == buffer_of_variable(variable))
      x.value = build_.copy(x.value, sizes_.count(x.shape));
    return x;
  }

  lowered_graph& lowered_;
  const flat_graph& graph_ = lowered_.graph;
  const effect_order& order_ = lowered_.order;
  size_table& sizes_ = lowered_.sizes;
  dataflow& flow_ = lowered_.flow;
  primitive_builder& build_ = lowered_.build;
};

}  // namespace weft::detail::plan
