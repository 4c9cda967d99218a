// Adds nodes to a dataflow graph, with a copy wherever an operand's view cannot be used as it is.
#pragma once

#include <weft/detail/plan/dataflow.hpp>
#include <weft/detail/plan/index_map.hpp>

namespace weft::detail::plan {

class builder {
 public:
  guard_id guard = always;  // of the nodes that are added

  constexpr builder(dataflow& flow, size_table& sizes) : flow_(flow), sizes_(sizes), mapper_(sizes, flow.views) {}

  constexpr edge leaf(node_kind kind, dtype type, const operation& op, size count, buffer_id memory) {
    return {node_id{
        flow_.nodes.push({.kind = kind, .type = type, .op = &op, .count = count, .range = count, .buffer = memory})}};
  }

  constexpr edge source(buffer memory) {
    return leaf(node_kind::source, memory.type, copying, memory.count, buffer_id{flow_.buffers.push(memory)});
  }

  constexpr edge allocate(dtype type, size count) {
    return leaf(node_kind::allocation, type, copying, count, flow_.add_temporary(type, count));
  }

  // op.bits, everywhere.
  constexpr edge filled(const operation& op, dtype type, size count) {
    const node_id scalar = leaf(node_kind::constant, type, op, unit_size, no_buffer).node;
    const view_id view = count == unit_size ? contiguous : repeated;
    return {scalar, view};
  }

  constexpr edge copy(edge from, size count) {
    const dtype type = flow_.nodes[from.node].type;
    return {add({.kind = node_kind::copy, .type = type, .count = count, .range = count}, &from, 1)};
  }

  // The same elements, in memory.
  constexpr edge addressable(edge from, size count) {
    const node& producer = flow_.nodes[from.node];
    const bool generated =
        producer.kind == node_kind::constant ||
        (producer.kind == node_kind::source && flow_.buffers[producer.buffer].where == storage::position);
    return generated ? copy(from, count) : from;
  }

  // And in row-major order.
  constexpr edge dense(edge from, size count) {
    return from.view == contiguous ? addressable(from, count) : copy(from, count);
  }

  constexpr edge apply(const index_map& map, edge from) {
    if (map.kind == op_kind::reshape) return from;
    const view_id view = mapper_.apply(map, from.view, flow_.nodes[from.node].count);
    return view != no_view ? edge{from.node, view} : apply(map, copy(from, sizes_.count(map.from)));
  }

  constexpr edge broadcast(edge from, shape_id from_shape, shape_id to_shape) {
    if (from_shape == to_shape || sizes_.count(from_shape) == sizes_.count(to_shape)) return from;
    return apply({.kind = op_kind::broadcast, .op = nullptr, .from = from_shape, .to = to_shape}, from);
  }

  // A node that loops over its operands together. Its loops must also divide at `boundary`, unless that is null. An
  // operand whose view cannot share the loop nest is replaced by a copy.
  constexpr node_id add(node added, edge* inputs, int arity, const size* boundary = nullptr) {
    added.guard = guard;
    bool has_boundaries =
        boundary != nullptr || (added.store_view != contiguous && flow_.views.has_boundaries(added.store_view));
    for (int k = 0; k < arity && !has_boundaries; ++k) {
      const view_id view = inputs[k].view;
      has_boundaries = view != contiguous && view != repeated && flow_.views.has_boundaries(view);
    }
    if (has_boundaries) added.boundaries = share_loop_nest(added, inputs, arity, boundary);
    return flow_.add(added, inputs, arity);
  }

  // A node that reads its operands in its own way.
  constexpr node_id add_opaque(node added, std::initializer_list<edge> inputs) {
    added.guard = guard;
    return flow_.add(added, inputs);
  }

  constexpr node_id store(edge value, size count, buffer_id to, view_id view = contiguous) {
    const dtype type = flow_.buffers[to].type;
    return add(
        {.kind = node_kind::store, .type = type, .count = count, .range = count, .buffer = to, .store_view = view},
        &value, 1);
  }

  constexpr node_id store_into(edge allocation, edge value, size count, view_id view = contiguous) {
    const node_id stored = store(value, count, flow_.nodes[allocation.node].buffer, view);
    flow_.run_after(allocation.node, stored);
    return stored;
  }

 private:
  // Returns the position of the nest's boundary_set.
  constexpr int share_loop_nest(const node& added, edge* inputs, int arity, const size* boundary) {
    boundary_set boundaries{};
    if (boundary != nullptr) boundaries.add(*boundary);
    flow_.views.add_boundaries(added.store_view, boundaries);
    for (int k = 0; k < arity; ++k) {
      if (inputs[k].view == contiguous || inputs[k].view == repeated) continue;
      boundary_set joint = boundaries;
      if (flow_.views.add_boundaries(inputs[k].view, joint)) {
        boundaries = joint;
      } else {
        inputs[k] = copy(inputs[k], added.range);
      }
    }
    return flow_.boundary_sets.push(boundaries);
  }

  dataflow& flow_;
  size_table& sizes_;
  index_mapper mapper_;
};

}  // namespace weft::detail::plan
