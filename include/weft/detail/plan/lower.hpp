// Fifth pass: from the user's graph to dataflow. Index maps become views on edges, and `concat` and `cond` become
// stores into one allocation.
#pragma once

#include <weft/detail/plan/constraints.hpp>
#include <weft/detail/plan/dependencies.hpp>
#include <weft/detail/plan/lower_effects.hpp>
#include <weft/detail/plan/narrow_operands.hpp>
#include <weft/detail/plan/pushdown.hpp>

namespace weft::detail::plan {

// The tokens of a random key say in which steps of which sequences it lies.
constexpr draw_entry draw_of(const node_info& key) {
  draw_entry draw{
      .name = key.op->label, .path = 0, .initializer = false, .is_site = (key.op->options & option::site_only) != 0};
  for (const node_info* token = &key; token->arity > 0 && !draw.initializer;) {
    token = token->inputs[0];
    if ((token->op->options & option::initializer) != 0) {
      draw.initializer = true;
    } else if (token->kind == op_kind::effect_token && token->op->sequence_step > 0) {
      draw.path = mix(draw.path, static_cast<hash_t>(token->op->sequence_step));
    }
  }
  return draw;
}

class lowering {
 public:
  constexpr lowering(const flat_graph& graph, const effect_order& order, const constexpr_vector<int>& canonical,
                     liveness& live, size_table& sizes, dataflow& flow)
      : graph_(graph),
        order_(order),
        canonical_(canonical.begin()),
        live_(live),
        sizes_(sizes),
        flow_(flow),
        pushdown_(graph, canonical, live, sizes),
        lowered_(graph, order, canonical_, shape_, sizes, flow),
        reordered_(graph.size()),
        narrow_forms_(find_narrow_forms(graph, canonical_, live)),
        narrow_values_(narrow_forms_.size(), edge{}) {}

  constexpr void run() {
    flow_.nodes.reserve(graph_.size() + graph_.size() / 4);
    flow_.edges.reserve(2 * graph_.size());
    for (int v = 0; v < order_.variables.size(); ++v) {
      const variable_info& info = *order_.variables[v].info;
      flow_.buffers.push(
          {.where = storage::variable, .type = info.type, .index = v, .count = sizes_.of(info.shape->count())});
    }

    // The fetches of each node, as linked lists.
    const int root = graph_.size() - 1;
    constexpr_vector<int> first_fetch(graph_.size(), none);
    constexpr_vector<int> next_fetch(nodes_[root].arity);
    for (int k = nodes_[root].arity - 1; k >= 0; --k) {
      int& first = first_fetch[canonical_[graph_.input(root, k)]];
      next_fetch[k] = first;
      first = k;
    }

    effect_lowering effects(lowered_);
    const guard_id* const effect_guard = live_.effect_guard.begin();
    const guard_id* const value_guard = live_.value_guard.begin();
    for (int n = 0; n < root; ++n) {
      const op_kind kind = nodes_[n].kind;
      const guard_id condition = is_effect(kind) ? effect_guard[n] : value_guard[n];
      if (condition == never) continue;
      build_.guard = condition;
      if (has_halves_ && narrow_forms_[n].is_read && kind != op_kind::map) {
        lower_narrow_form(n);
        if (!narrow_forms_[n].is_read_wide) continue;
      }
      if (kind == op_kind::map) {
        lower_map(n);
      } else if (is_index_map(kind)) {
        lower_index_map(n, values_);
      } else if (kind == op_kind::call || kind == op_kind::loop) {
        effects.lower_call(n);
      } else if (is_effect(kind)) {
        effects.lower_write_or_check(n);
      } else {
        values_[n] = traits_of(kind).is_leaf ? lower_leaf(n) : lower_primitive(n);
      }
      for (int k = first_fetch[n]; k != none && values_[n].node != no_node; k = next_fetch[k]) lower_fetch(n, k);
    }
    dependency_linker(lowered_, live_).run();
  }

 private:
  // A routine that has room for more results, and the first node that asked for it.
  struct shared_step {
    int node;
    node_id step;
  };

  [[nodiscard]] constexpr size count(int n) const { return sizes_.count(shape_[n]); }

  constexpr edge lower_leaf(int n) {
    const node_info& info = *nodes_[n].source;
    const operation& op = *info.op;
    const auto source = [&](storage where, int index) {
      return build_.source({.where = where, .type = info.type, .index = index, .count = count(n)});
    };
    switch (info.kind) {
      case op_kind::constant:
        return build_.filled(op, info.type, unit_size);
      case op_kind::read:
        return lowered_.read_version(order_.variable[n], order_.version[n]);
      case op_kind::placeholder:
        if (op.variable != nullptr) lowered_.layer_operands.push(n);
        return source(storage::feed, flow_.placeholders.push({info.id, op.label}));
      case op_kind::extent_value:
        return source(storage::extent, flow_.extents.push(sizes_.of(op.named_extent)));
      case op_kind::random_key:
        return source(storage::key, flow_.draws.push(draw_of(info)));
      default:  // iota
        return source(storage::position, 0);
    }
  }

  // The index maps that pushdown moved through it are applied to its operands.
  constexpr void lower_map(int n) {
    const flat_node map = nodes_[n];
    const int chain = pushdown_.chain_of(n);
    const shape_id shape = shape_[n];
    edge inputs[max_arity];
    for (int k = 0; k < map.arity; ++k) {
      const int input = canonical_[inputs_[map.first_input + k]];
      inputs[k] = values_[input];
      if ((shape_[input] == shape && chain < 0) || is_reordered_[input]) continue;
      inputs[k] = build_.broadcast(inputs[k], shape_[input], shape);
      for (int c = chain; c >= 0; c = pushdown_.chains[c].next)
        inputs[k] = build_.apply(pushdown_.chains[c].map, inputs[k]);
    }
    if (chain >= 0) is_reordered_[n] = true;
    if (has_halves_ && narrow_forms_[n].is_read) {
      narrow_values_[n] = inputs[0];
      if (!narrow_forms_[n].is_read_wide) return;
    }
    size range = sizes_.count(shape);
    for (int c = chain; c >= 0; c = pushdown_.chains[c].next) range = sizes_.count(pushdown_.chains[c].map.to);
    const operation* const op = map.source->op;
    const node_id added = values_[n].node =
        build_.add({.kind = node_kind::map, .type = map.source->type, .op = op, .count = range, .range = range}, inputs,
                   map.arity);
    if ((op->options & option::runs_early) != 0) flow_.nodes[inputs[map.arity - 1].node].runs_next = added;
  }

  // `values` is values_, or narrow_values_.
  constexpr void lower_index_map(int n, edge* values) {
    const node_info& info = *nodes_[n].source;
    const int input = canonical_[graph_.input(n, 0)];
    const shaped_edge from = values == values_ ? lowered_.operand(n, 0) : narrow_operand(n, 0);
    const bool is_static = add_constraints(info, from.shape, shape_[n], sizes_, flow_.constraints);
    if (from.value.node == no_node) {
      values[n] = build_.filled(copying, info.type, count(n));  // the constraints leave it no elements
    } else if (is_reordered_[input]) {
      values[n] = from.value;
      is_reordered_[n] = true;
    } else if (!is_static && from.value.view != contiguous && from.value.view != repeated) {
      values[n] = build_.copy(from.value, sizes_.count(from.shape));  // its modes need not divide the new axes
    } else {
      values[n] = build_.apply({.kind = info.kind, .op = info.op, .from = from.shape, .to = shape_[n]}, from.value);
    }
  }

  // Rearranges or pads half floats before their cast.
  constexpr void lower_narrow_form(int n) {
    if (is_index_map(nodes_[n].kind)) return lower_index_map(n, narrow_values_.begin());
    narrow_values_[n] = build_.interior_pad(graph_.op(n), narrow_forms_[n].type, shape_[n], narrow_operand(n, 0));
  }

  [[nodiscard]] constexpr shaped_edge narrow_operand(int n, int k) const {
    const int input = canonical_[graph_.input(n, k)];
    return {narrow_values_[input], shape_[input]};
  }

  constexpr edge lower_gemm(int n, const operation& op, dtype type) {
    const narrow_form right = has_halves_ ? narrow_forms_[canonical_[graph_.input(n, 1)]] : narrow_form{};
    if (right.type == dtype::nothing) return build_.gemm(op, type, lowered_.operand(n, 0), lowered_.operand(n, 1));
    const bool both = reads_left_narrow(narrow_forms_[canonical_[graph_.input(n, 0)]], right);
    return build_.gemm(op, type, both ? narrow_operand(n, 0) : lowered_.operand(n, 0), narrow_operand(n, 1));
  }

  constexpr edge lower_primitive(int n) {
    const node_info& info = *nodes_[n].source;
    const operation& op = *info.op;
    switch (info.kind) {
      case op_kind::reduce:
        return build_.reduce(op, info.type, lowered_.operand(n, 0));
      case op_kind::contract:
        return lower_gemm(n, op, info.type);
      case op_kind::gather:
        return build_.gather(op, info.type, lowered_.operand(n, 0), lowered_.operand(n, 1));
      case op_kind::scatter_sum:
        return build_.scatter_sum(op, info.type, shape_[n], lowered_.operand(n, 0), lowered_.operand(n, 1));
      case op_kind::cond:
        return lower_cond(n, info.type);
      case op_kind::interior_pad:
        return build_.interior_pad(op, info.type, shape_[n], lowered_.operand(n, 0));
      case op_kind::routine: {
        if ((op.options & option::barrier) != 0) return lowered_.copy_after_inputs(n);
        if ((op.options & option::async_done) != 0)
          return build_.arrival(lowered_.operand(n, 0).value, lowered_.operand(n, 1).value);
        return build_.result_of(step_for_routine(n), op, info.type, count(n));
      }
      case op_kind::result: {
        const node_id loop = lowered_.effects[graph_.input(n, 0)];
        return loop == no_node ? build_.filled(copying, info.type, count(n))
                               : build_.result_of(loop, op, info.type, count(n));
      }
      default:  // concat
        return build_.concat(op.axis, info.type, shape_[n], lowered_.operands(n));
    }
  }

  // Nodes that are different results of one routine, on the same operands, share a step.
  constexpr node_id step_for_routine(int n) {
    const operation& op = graph_.op(n);
    for (int i = 0; op.key != 0 && i < sharing_.size(); ++i) {
      const int other = sharing_[i].node;
      bool is_same = graph_.op(other).key == op.key && graph_.op(other).result != op.result &&
                     live_.value_guard[other] == live_.value_guard[n];
      for (int k = 0; is_same && k < nodes_[n].arity; ++k)
        is_same = canonical_[graph_.input(other, k)] == canonical_[graph_.input(n, k)];
      if (is_same) return sharing_[i].step;
    }
    const node_kind kind = (op.traits & trait::calls_collective) != 0 ? node_kind::call : node_kind::routine;
    const node_id added = build_.on_arrays(kind, op, lowered_.operands(n));
    if (op.key != 0) sharing_.push({n, added});
    return added;
  }

  constexpr edge lower_cond(int n, dtype type) {
    const edge result = build_.allocate(type, count(n));
    for (const int k : {2, 1}) {
      build_.guard = live_.branch(n, k, live_.value_guard[n]);
      build_.store_into(result, lowered_.operand(n, k).value, count(n));
    }
    return result;
  }

  // A result is computed straight into the caller's memory where it can be.
  constexpr void lower_fetch(int n, int fetch) {
    const edge value = values_[n];
    const node result = flow_.nodes[value.node];
    const buffer output{.where = storage::output, .type = result.type, .index = fetch, .count = count(n)};
    const bool whole = value.view == contiguous && result.guard == always && result.count == output.count;
    if (live_.value_guard[n] != always) {
      lower_guarded_fetch(n, buffer_id{flow_.buffers.push(output)});
    } else if (whole && result.kind == node_kind::allocation && flow_.buffers[result.buffer].where == storage::arena) {
      flow_.buffers[result.buffer] = output;
      flow_.sinks.push(value.node);
    } else if (whole && is_computed(result.kind) && result.buffer == no_buffer) {
      flow_.nodes[value.node].buffer = buffer_id{flow_.buffers.push(output)};
      flow_.sinks.push(value.node);
    } else {
      build_.guard = always;
      flow_.sinks.push(build_.store(value, output.count, buffer_id{flow_.buffers.push(output)}));
    }
  }

  // A loop keeps a residual in every iteration, though its effect may run only in some. In the others it is zeros.
  constexpr void lower_guarded_fetch(int n, buffer_id output) {
    build_.guard = always;
    const node_id cleared =
        build_.store(build_.filled(copying, flow_.buffers[output].type, count(n)), count(n), output);
    build_.guard = live_.value_guard[n];
    const node_id stored = build_.store(values_[n], count(n), output);
    flow_.run_after(stored, cleared);
    flow_.sinks.push(stored);
  }

  const flat_graph& graph_;
  const flat_node* const nodes_ = graph_.nodes.begin();
  const int* const inputs_ = graph_.inputs.begin();
  const effect_order& order_;
  const int* const canonical_;
  liveness& live_;
  size_table& sizes_;
  dataflow& flow_;
  pushdown pushdown_;
  const shape_id* const shape_ = pushdown_.shape.begin();
  lowered_graph lowered_;
  primitive_builder& build_ = lowered_.build;
  edge* const values_ = lowered_.values.begin();
  constexpr_vector<bool> reordered_;  // of each node: pushdown has already applied its reader's index maps
  bool* const is_reordered_ = reordered_.begin();
  constexpr_vector<shared_step> sharing_;
  constexpr_vector<narrow_form> narrow_forms_;
  constexpr_vector<edge> narrow_values_;  // of the nodes whose narrow form is read
  const bool has_halves_ = !narrow_forms_.empty();
};

}  // namespace weft::detail::plan
