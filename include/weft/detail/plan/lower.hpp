// Fifth pass: from the user's graph to dataflow.
#pragma once

#include <weft/detail/plan/order.hpp>
#include <weft/detail/plan/primitives.hpp>
#include <weft/detail/plan/pushdown.hpp>
#include <weft/detail/plan/simplify.hpp>

namespace weft::detail::plan {

class lowering {
 public:
  constexpr lowering(const flat_graph& graph, const effect_order& order, const constexpr_vector<int>& same,
                     liveness& live, size_table& sizes, dataflow& flow)
      : graph_(graph),
        order_(order),
        same_(same.begin()),
        live_(live),
        sizes_(sizes),
        flow_(flow),
        moved_(graph, same, live, sizes),
        build_(flow, sizes),
        value_(graph.size(), edge{}),
        final_(graph.size()),
        effect_(graph.size(), none),
        states_(order.chains.size() + order.variables.size(), none) {}

  constexpr void run() {
    flow_.nodes.reserve(graph_.size() + graph_.size() / 4);
    flow_.edges.reserve(2 * graph_.size());
    for (int v = 0; v < order_.variables.size(); ++v) {
      const variable_info& info = *order_.variables[v].info;
      flow_.buffers.push({storage::variable, info.type, v, sizes_.of(info.shape->count())});
    }
    const int root = graph_.size() - 1;
    constexpr_vector<int> fetched(graph_.size(), none);
    constexpr_vector<int> next_fetch(nodes_[root].arity);
    for (int k = nodes_[root].arity - 1; k >= 0; --k) {
      int& first = fetched[same_[graph_.input(root, k)]];
      next_fetch[k] = first;
      first = k;
    }
    for (int n = 0; n < root; ++n) {
      const op_kind kind = nodes_[n].kind;
      const int guard = is_effect(kind) ? live_.runs[n] : live_.needed[n];
      if (guard == none) continue;
      build_.guard = guard;
      if (kind == op_kind::map) {
        lower_map(n);
      } else if (is_index_map(kind)) {
        lower_index_map(n);
      } else if (kind == op_kind::call || kind == op_kind::loop) {
        lower_call(n);
      } else if (is_effect(kind)) {
        lower_effect(n);
      } else {
        value_[n] = traits_of(kind).is_leaf ? lower_leaf(n) : lower_primitive(n);
      }
      for (int k = fetched[n]; k != none && value_[n].node != none; k = next_fetch[k]) deliver(n, k);
    }
    link_variables();
    link_layer_operands();
    link_checks();
    link_guards();
  }

 private:
  [[nodiscard]] constexpr size count(int n) const { return sizes_.count(shape_[n]); }
  constexpr int shape_of_record(const node_info& node) { return sizes_.shape_index(*node.shape, node.shape_id); }

  constexpr shaped_edge operand(int n, int k) {
    const int input = same_[inputs_[nodes_[n].first_input + k]];
    const edge value = value_[input];
    return {value, value.node == none ? shape_of_record(*nodes_[input].source) : shape_[input]};
  }

  constexpr edge state(int variable, int version) {
    int& known = states_[order_.variables[variable].first + variable + version];
    if (known != none) return {known};
    const buffer memory = flow_.buffers[variable];
    known = build_.leaf(node_kind::source, memory.type, copying, memory.count, variable).node;
    return {known};
  }

  constexpr edge lower_leaf(int n) {
    const node_info& node = *nodes_[n].source;
    const operation& op = *node.op;
    const auto given = [&](storage where, int index) {
      return build_.memory(node_kind::source, where, index, node.type, count(n));
    };
    switch (node.kind) {
      case op_kind::constant:
        return build_.filled(op, node.type, unit_size);
      case op_kind::read:
        return state(order_.variable[n], order_.version[n]);
      case op_kind::placeholder:
        if (op.variable != nullptr) layer_operands_.push(n);
        return given(storage::feed, flow_.placeholders.push({node.id, op.label}));
      case op_kind::extent_value:
        return given(storage::extent, flow_.extents.push(sizes_.of(op.extent_argument)));
      case op_kind::random_key: {
        const draw_site site = site_of(node);
        return given(storage::key,
                     flow_.draws.push({op.label, site.path, site.initializer, (op.options & option::site) != 0}));
      }
      default:
        return given(storage::position, 0);
    }
  }

  constexpr void lower_map(int n) {
    const flat_node node = nodes_[n];
    const int chain = moved_.chain(n);
    const int shape = shape_[n];
    edge inputs[max_arity];
    for (int k = 0; k < node.arity; ++k) {
      const int input = same_[inputs_[node.first_input + k]];
      inputs[k] = value_[input];
      if ((shape_[input] == shape && chain < 0) || final_[input]) continue;
      inputs[k] = build_.broadcast(inputs[k], shape_[input], shape);
      for (int c = chain; c >= 0; c = moved_.chains[c].next) inputs[k] = build_.apply(moved_.chains[c].map, inputs[k]);
    }
    size range = sizes_.count(shape);
    for (int c = chain; c >= 0; c = moved_.chains[c].next) range = sizes_.count(moved_.chains[c].map.to);
    const operation* const op = node.source->op;
    const int made = value_[n].node =
        build_.add({node_kind::map, node.source->type, op, range, range}, inputs, node.arity);
    if (chain >= 0) final_[n] = true;
    if ((op->options & option::early) != 0) flow_.nodes[inputs[node.arity - 1].node].follower = made;
  }

  constexpr void lower_index_map(int n) {
    const node_info& node = *nodes_[n].source;
    const int input = same_[graph_.input(n, 0)];
    const shaped_edge from = operand(n, 0);
    const bool proved = constrain(node, from.shape, shape_[n]);
    if (from.value.node == none) {
      value_[n] = build_.filled(copying, node.type, count(n));  // the constraints leave it no elements
    } else if (final_[input]) {
      value_[n] = from.value;
      final_[n] = true;
    } else if (!proved && from.value.view > repeated) {
      value_[n] = build_.copy(from.value, sizes_.count(from.shape));
    } else {
      value_[n] = build_.apply({node.kind, node.op, from.shape, shape_[n]}, from.value);
    }
  }

  // Returns whether a reshape's element counts are equal without a check.
  constexpr bool constrain(const node_info& node, int from, int to) {
    const operation& op = *node.op;
    const shape_value& before = *node.inputs[0]->shape;
    if ((op.options & option::checked) != 0) {
      const extent end{op.extent_argument.factor + bound_of(node.shape->axes[op.axis])};
      flow_.constraints.push({op.name, op.label, end, before.axes[op.axis], true});
    }
    if ((op.options & option::at_least) != 0)
      flow_.constraints.push({op.name, op.label, {op.least_length}, before.axes[op.axis], true});
    if (node.kind != op_kind::reshape) return true;
    const bool proved = sizes_.count(from) == sizes_.count(to);
    if ((op.options & option::per_axis) == 0) {
      if (!proved) flow_.constraints.push({op.name, op.label, before.count(), node.shape->count(), false});
      return proved;
    }
    for (int axis = 0; axis < before.rank; ++axis) {
      if (sizes_.axis(from, axis) == sizes_.axis(to, axis)) continue;
      flow_.constraints.push({op.name, op.label, before.axes[axis], node.shape->axes[axis], false});
    }
    return proved;
  }

  constexpr edge lower_primitive(int n) {
    const node_info& node = *nodes_[n].source;
    const operation& op = *node.op;
    switch (node.kind) {
      case op_kind::reduce:
        return build_.reduce(op, node.type, operand(n, 0));
      case op_kind::contract:
        return build_.contract(op, node.type, operand(n, 0), operand(n, 1));
      case op_kind::gather:
        return build_.gather(op, node.type, operand(n, 0), operand(n, 1));
      case op_kind::scatter_sum:
        return build_.scatter_sum(op, node.type, shape_[n], operand(n, 0), operand(n, 1));
      case op_kind::cond:
        return lower_cond(n, node.type);
      case op_kind::interior_pad:
        return build_.interior_pad(op, node.type, shape_[n], operand(n, 0));
      case op_kind::routine: {
        if ((op.options & option::arrives) != 0) return build_.arrival(operand(n, 0).value, operand(n, 1).value);
        const node_kind kind = (op.traits & trait::joint) != 0 ? node_kind::call : node_kind::routine;
        return build_.result_of(build_.on_arrays(kind, op, operands(n)), op, node.type, count(n));
      }
      case op_kind::result: {
        const int loop = effect_[graph_.input(n, 0)];
        return loop == none ? build_.filled(copying, node.type, count(n))
                            : build_.result_of(loop, op, node.type, count(n));
      }
      default:
        return build_.concat(op.axis, node.type, shape_[n], operands(n));
    }
  }

  constexpr constexpr_vector<shaped_edge> operands(int n) {
    constexpr_vector<shaped_edge> all;
    const node_info& node = *nodes_[n].source;
    for (int k = first_value_input(node.kind); k < operands_end(node); ++k) all.push(operand(n, k));
    return all;
  }

  constexpr void lower_call(int n) {
    const node_info& node = *nodes_[n].source;
    constexpr_vector<shaped_edge> given = operands(n);
    int overwrites = none;
    for (const int write : order_.writes) {
      if ((graph_.op(write).options & option::delegated) == 0 || graph_.input(write, 1) != n) continue;
      flow_.lists.prepend(overwrites, write);
      if ((node.op->options & option::in_place) != 0) continue;
      for (shaped_edge& x : given) x = apart_from(order_.variable[write], x);
    }
    const int made = effect_[n] = build_.on_arrays(node_kind::call, *node.op, given);
    flow_.nodes[made].overwrites = overwrites;
    for (int list = overwrites; list != none; list = flow_.lists[list].next) effect_[flow_.lists[list].value] = made;
    if (may_fail(node)) flow_.nodes[made].origin = n;
    if ((node.op->options & option::safe) != 0) flow_.sinks.push(made);
    if ((node.op->options & option::binds) != 0) flow_.bindings.push({node.op->extent_argument.symbols[0], made});
    if (node.type != dtype::nothing)
      value_[n] = build_.result_of(made, *node.op, node.type, sizes_.count(shape_of_record(node)));
  }

  constexpr edge lower_cond(int n, dtype type) {
    const edge whole = build_.memory(node_kind::assembly, storage::arena, 0, type, count(n));
    for (const int k : {2, 1}) {
      build_.guard = live_.branch(n, k, live_.needed[n]);
      build_.store_into(whole, operand(n, k).value, count(n));
    }
    return whole;
  }

  constexpr void lower_effect(int n) {
    const node_info& node = *nodes_[n].source;
    if ((node.op->options & option::delegated) != 0) return;
    if (node.empty || node.inputs[1]->empty) {
      if (node.kind == op_kind::scatter && !node.empty) value_[n] = state(order_.variable[n], order_.version[n] + 1);
      return;
    }
    const int made = effect_[n] = node.kind == op_kind::check ? lower_check(n) : lower_write(n);
    flow_.nodes[made].origin = n;
    if (node.kind != op_kind::check) flow_.sinks.push(made);
  }

  constexpr int lower_check(int n) {
    const shaped_edge holds = operand(n, 1);
    edge inputs[] = {holds.value, {}, {}};
    for (const int k : {2, 3}) {
      const shaped_edge shown = operand(n, k);
      inputs[k - 1] = build_.broadcast(shown.value, shown.shape, holds.shape);
    }
    const size range = sizes_.count(holds.shape);
    return build_.add({node_kind::check, dtype::boolean, &graph_.op(n), range, range}, inputs, 3);
  }

  // A store cannot read other elements of the variable that it overwrites.
  constexpr shaped_edge apart_from(int variable, shaped_edge x) {
    const bool same_memory = x.value.node != none && flow_.nodes[x.value.node].buffer == variable;
    return {same_memory ? build_.copy(x.value, sizes_.count(x.shape)) : x.value, x.shape};
  }

  constexpr int lower_write(int n) {
    const node_info& node = *nodes_[n].source;
    const int variable = order_.variable[n];
    if (node.kind == op_kind::scatter) {
      value_[n] = state(variable, order_.version[n] + 1);
      return build_.scatter(*node.op, variable, shape_of_record(node), apart_from(variable, operand(n, 1)),
                            apart_from(variable, operand(n, 2)));
    }
    const size range = count(n);
    const bool adds = (node.op->options & option::additive) != 0;
    edge value = (adds ? operand(n, 1) : apart_from(variable, operand(n, 1))).value;
    if (adds) {
      edge inputs[] = {state(variable, order_.version[n]), value};
      value = {build_.add({node_kind::map, node.type, node.op->combine, range, range}, inputs, 2)};
    }
    value_[n] = value;
    return build_.store(value, range, variable);
  }

  // A result is computed straight into the caller's memory where it can be.
  constexpr void deliver(int n, int fetch) {
    const edge value = value_[n];
    const node result = flow_.nodes[value.node];
    const buffer output{storage::output, result.type, fetch, count(n)};
    const bool whole = value.view == contiguous && result.guard == always && result.count == count(n);
    if (whole && result.kind == node_kind::assembly && flow_.buffers[result.buffer].where == storage::arena) {
      flow_.buffers[result.buffer] = output;
      flow_.sinks.push(value.node);
    } else if (whole && is_computed(result.kind) && result.buffer == none) {
      flow_.nodes[value.node].buffer = flow_.buffers.push(output);
      flow_.sinks.push(value.node);
    } else {
      build_.guard = always;
      flow_.sinks.push(build_.store(value, count(n), flow_.buffers.push(output)));
    }
  }

  constexpr void link_variables() {
    for (int v = 0; v < order_.variables.size(); ++v) {
      const variable_history history = order_.variables[v];
      int previous = none;
      for (int version = 0; version <= history.writes; ++version) {
        const int current = states_[history.first + v + version];
        flow_.run_after(current, previous);
        int next = none;
        for (int i = version; i < history.writes && next == none; ++i) next = effect_[order_.chains[history.first + i]];
        if (current != none && next != none) flow_.nodes[current].replaced_by = next;
        if (next == none || next != effect_[order_.chains[history.first + version]]) continue;
        flow_.run_after(next, previous);
        previous = next;
      }
    }
  }

  // Such an operand may be the variable's own memory.
  constexpr void link_layer_operands() {
    for (const int n : layer_operands_) {
      for (const variable_history& history : order_.variables) {
        if (history.info->id != graph_.op(n).variable->id || history.writes == 0) continue;
        flow_.nodes[value_[n].node].replaced_by = effect_[order_.chains[history.first]];
      }
    }
  }

  constexpr void link_checks() {
    for (const int check : order_.checks) {
      if (effect_[check] == none) continue;
      flow_.checks.push(effect_[check]);
      for (const int write : order_.writes) {
        if (order_.precedes(write, check) && effect_[write] != effect_[check])
          flow_.run_after(effect_[check], effect_[write]);
      }
    }
  }

  // A predicate gets memory of its own, which no write can change before the guarded steps have looked at it.
  constexpr void link_guards() {
    for (int g = 0; g < live_.guards.size(); ++g) flow_.guards.push(live_.guards[g]);
    if (live_.guards.size() == 1) return;
    constexpr_vector<int> held(graph_.size(), none);
    for (int g = 1; g < flow_.guards.size(); ++g) {
      const int predicate = flow_.guards[g].predicate;
      if (held[predicate] == none && value_[predicate].node != none) {
        build_.guard = live_.needed[predicate];
        held[predicate] = build_.copy(value_[predicate], unit_size).node;
        flow_.nodes[held[predicate]].buffer = flow_.buffers.push({storage::arena, dtype::boolean, 0, unit_size});
      }
      flow_.guards[g].predicate = held[predicate];
    }
    for (int n = 0; n < flow_.nodes.size(); ++n) {
      for (int g = flow_.nodes[n].guard; g > always; g = flow_.guards[g].otherwise) {
        for (int path = g; path != always; path = flow_.guards[path].parent)
          flow_.run_after(n, flow_.guards[path].predicate);
      }
    }
  }

  const flat_graph& graph_;
  const flat_node* const nodes_ = graph_.nodes.begin();
  const int* const inputs_ = graph_.inputs.begin();
  const effect_order& order_;
  const int* const same_;
  liveness& live_;
  size_table& sizes_;
  dataflow& flow_;
  pushdown moved_;
  primitive_builder build_;
  constexpr_vector<edge> value_;
  constexpr_vector<bool> final_;  // the value is already in its reader's index order
  constexpr_vector<int> effect_;
  constexpr_vector<int> states_;
  const int* const shape_ = moved_.shape.begin();
  constexpr_vector<int> layer_operands_;
};

}  // namespace weft::detail::plan
