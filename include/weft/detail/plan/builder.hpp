// Adds nodes to a dataflow graph, with a copy wherever an operand's view cannot be used as it is.
#pragma once

#include <weft/detail/plan/dataflow.hpp>
#include <weft/detail/plan/index_map.hpp>

namespace weft::detail::plan {

inline constexpr operation copying{.kind = op_kind::map, .name = "copy", .tag = 0};

class builder {
 public:
  int guard = always;  // of the nodes that are added

  constexpr builder(dataflow& flow, size_table& sizes) : flow_(flow), sizes_(sizes), mapper_(sizes, flow.views) {}

  constexpr edge leaf(node_kind kind, dtype type, const operation& op, size count, int buffer) {
    return {flow_.nodes.push({kind, type, &op, count, count, always, buffer})};
  }

  constexpr edge memory(node_kind kind, storage where, int index, dtype type, size count) {
    return leaf(kind, type, copying, count, flow_.buffers.push({where, type, index, count}));
  }

  // op.bits, everywhere.
  constexpr edge filled(const operation& op, dtype type, size count) {
    return {leaf(node_kind::constant, type, op, unit_size, none).node, count == unit_size ? contiguous : repeated};
  }

  constexpr edge copy(edge from, size count) {
    return {add({node_kind::copy, flow_.nodes[from.node].type, &copying, count, count}, {from})};
  }

  constexpr edge addressable(edge from, size count) {
    const node& source = flow_.nodes[from.node];
    const bool generated =
        source.kind == node_kind::constant ||
        (source.kind == node_kind::source && flow_.buffers[source.buffer].where == storage::position);
    return generated ? copy(from, count) : from;
  }

  constexpr edge dense(edge from, size count) {
    return from.view == contiguous ? addressable(from, count) : copy(from, count);
  }

  constexpr edge apply(const index_map& map, edge from) {
    if (map.kind == op_kind::reshape) return from;
    const int view = mapper_.apply(map, from.view, flow_.nodes[from.node].count);
    return view != none ? edge{from.node, view} : apply(map, copy(from, sizes_.count(map.from)));
  }

  constexpr edge broadcast(edge from, int from_shape, int to_shape) {
    if (from_shape == to_shape || sizes_.count(from_shape) == sizes_.count(to_shape)) return from;
    return apply({op_kind::broadcast, nullptr, from_shape, to_shape}, from);
  }

  // A node that loops over its operands together. `required` are cuts of its own.
  constexpr int add(node made, edge* inputs, int arity, std::initializer_list<size> required = {}) {
    made.guard = guard;
    bool has_cuts = required.size() > 0 || (made.target > repeated && flow_.views.has_cuts(made.target));
    for (int k = 0; k < arity && !has_cuts; ++k)
      has_cuts = inputs[k].view > repeated && flow_.views.has_cuts(inputs[k].view);
    if (has_cuts) {
      cut_set cuts{};
      for (const size cut : required) cuts.add(cut);
      flow_.views.add_cuts(made.target, cuts);
      for (int k = 0; k < arity; ++k) {
        if (inputs[k].view <= repeated) continue;
        cut_set joint = cuts;
        if (flow_.views.add_cuts(inputs[k].view, joint)) {
          cuts = joint;
        } else {
          inputs[k] = copy(inputs[k], made.range);
        }
      }
      made.cuts = flow_.cut_sets.push(cuts);
    }
    return flow_.add(made, inputs, arity);
  }

  constexpr int add(node made, std::initializer_list<edge> inputs, std::initializer_list<size> required = {}) {
    edge own[max_arity];
    int arity = 0;
    for (const edge input : inputs) own[arity++] = input;
    return add(made, own, arity, required);
  }

  // A node that reads its operands in its own way.
  constexpr int add_opaque(node made, geometry shape, std::initializer_list<edge> inputs) {
    made.guard = guard;
    made.shape = flow_.geometries.push(shape);
    return flow_.add(made, inputs);
  }

  constexpr int store(edge value, size count, int buffer, int target = contiguous) {
    node made{node_kind::store, flow_.buffers[buffer].type, &copying, count, count};
    made.buffer = buffer;
    made.target = target;
    return add(made, &value, 1);
  }

  constexpr int store_into(edge assembly, edge value, size count, int target = contiguous) {
    const int made = store(value, count, flow_.nodes[assembly.node].buffer, target);
    flow_.run_after(assembly.node, made);
    return made;
  }

 private:
  dataflow& flow_;
  size_table& sizes_;
  index_mapper mapper_;
};

}  // namespace weft::detail::plan
