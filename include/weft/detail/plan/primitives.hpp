// The dataflow nodes of the primitives that have a geometry of their own.
#pragma once

#include <weft/detail/plan/builder.hpp>

namespace weft::detail::plan {

// An operand's edge has no node if the operand is empty.
struct shaped_edge {
  edge value;
  int shape;
};

class primitive_builder : public builder {
 public:
  constexpr primitive_builder(dataflow& flow, size_table& sizes) : builder(flow, sizes), flow_(flow), sizes_(sizes) {}

  constexpr edge reduce(const operation& op, dtype type, shaped_edge x) {
    const int last = op.end_axis;
    const geometry g{sizes_.span(x.shape, 0, op.axis), sizes_.span(x.shape, op.axis, last), sizes_.span(x.shape, last),
                     unit_size};
    if (x.value.node == none) return filled(op, type, g.outer * g.inner);
    node made{node_kind::reduce, type, op.combine, g.outer * g.inner, sizes_.count(x.shape)};
    made.shape = flow_.geometries.push(g);
    return {add(made, {x.value}, {g.inner == unit_size ? g.length : g.inner})};
  }

  constexpr edge contract(const operation& op, dtype type, shaped_edge a, shaped_edge b) {
    const int rank = sizes_.rank(a.shape);
    const geometry g{sizes_.span(a.shape, 0, rank - 2), sizes_.axis(a.shape, rank - 1), sizes_.axis(b.shape, rank - 1),
                     sizes_.axis(a.shape, rank - 2)};
    const size count = g.outer * g.rows * g.inner;
    if (a.value.node == none) return filled(op, type, count);
    return {add_opaque(
        {node_kind::contract, type, &op, count, count}, g,
        {as_matrices(a.value, g.outer, g.rows, g.length), as_matrices(b.value, g.outer, g.length, g.inner)})};
  }

  constexpr edge gather(const operation& op, dtype type, shaped_edge table, shaped_edge indices) {
    const geometry g = indexed(table.shape, op.axis, indices.shape);
    const size count = g.outer * g.rows * g.inner;
    if (table.value.node == none) return filled(op, type, count);
    const size table_count = sizes_.count(table.shape);
    const edge source = dense(table.value, table_count);
    mode_list rows{};
    for (const mode m : {mode{g.inner, unit_size}, mode{g.rows, zero_size}, mode{g.outer, g.length * g.inner}})
      rows.push_merging(m);
    node made{node_kind::gather, type, &op, count, count};
    made.shape = flow_.geometries.push(g);
    return {add(made, {{source.node, flow_.views.make(rows, none, table_count)}, spread_indices(indices.value, g)})};
  }

  // Combines rows into a buffer that holds a tensor of the shape `table`.
  constexpr int scatter(const operation& op, int buffer, int table, shaped_edge indices, shaped_edge rows) {
    if (rows.value.node == none) return none;
    const size count = sizes_.count(rows.shape);
    node made{node_kind::scatter, flow_.buffers[buffer].type, &op, count, count};
    made.buffer = buffer;
    return add_opaque(made, indexed(table, op.axis, indices.shape),
                      {dense(indices.value, sizes_.count(indices.shape)), dense(rows.value, count)});
  }

  constexpr edge scatter_sum(const operation& op, dtype type, int shape, shaped_edge indices, shaped_edge rows) {
    const size count = sizes_.count(shape);
    const edge whole = memory(node_kind::assembly, storage::arena, 0, type, count);
    const int cleared = store_into(whole, filled(op, type, count), count);
    const int added = scatter(op, flow_.nodes[whole.node].buffer, shape, indices, rows);
    flow_.run_after(added, cleared);
    flow_.run_after(whole.node, added);
    return whole;
  }

  // Each part is stored straight into its slot.
  constexpr edge concat(int axis, dtype type, int shape, const constexpr_vector<shaped_edge>& parts) {
    const edge whole = memory(node_kind::assembly, storage::arena, 0, type, sizes_.count(shape));
    const size inner = sizes_.span(shape, axis + 1);
    size fixed_start = zero_size;
    int run_time_start = none;
    constexpr_vector<int> stores;
    for (const shaped_edge& part : parts) {
      if (part.value.node == none) continue;
      const size width = sizes_.span(part.shape, axis);
      mode_list slot{};
      slot.push_merging({width, unit_size});
      slot.push_merging({sizes_.span(shape, 0, axis), sizes_.span(shape, axis)});
      const int start = flow_.views.add_offset(run_time_start, fixed_start * inner);
      stores.push(store(part.value, sizes_.count(part.shape), flow_.nodes[whole.node].buffer,
                        flow_.views.make(slot, start, sizes_.count(shape))));
      if (const size length = sizes_.axis(part.shape, axis); length.symbols == 0) {
        fixed_start.factor += length.factor;
      } else {
        run_time_start = flow_.views.add_offset(run_time_start, width);
      }
    }
    while (!stores.empty()) flow_.run_after(whole.node, stores.pop());
    return whole;
  }

  constexpr edge interior_pad(const operation& op, dtype type, int shape, shaped_edge x) {
    const size count = sizes_.count(shape);
    if (x.value.node == none) return filled(op, type, count);
    mode_list places{};
    int start = none;
    for (int axis = sizes_.rank(shape) - 1; axis >= 0; --axis) {
      const size stride = sizes_.span(shape, axis + 1);
      places.push_merging({sizes_.axis(x.shape, axis), stride * size{op.strides->axes[axis].factor, 0}});
      start = flow_.views.add_offset(start, sizes_.of(op.starts->axes[axis]) * stride);
    }
    const edge whole = memory(node_kind::assembly, storage::arena, 0, type, count);
    const int cleared = store_into(whole, filled(op, type, count), count);
    const int stored = store_into(whole, x.value, sizes_.count(x.shape), flow_.views.make(places, start, count));
    flow_.run_after(stored, cleared);
    return whole;
  }

  // A routine or a call. Its results are added later.
  constexpr int on_arrays(node_kind kind, const operation& op, const constexpr_vector<shaped_edge>& operands) {
    constexpr_vector<edge> inputs;
    for (const shaped_edge& x : operands) {
      const bool empty = x.value.node == none;
      inputs.push(empty ? memory(node_kind::assembly, storage::arena, 0, dtype::uint8, zero_size)
                        : dense(x.value, sizes_.count(x.shape)));
    }
    node made{kind, dtype::uint8, op.kind == op_kind::routine ? op.combine : &op, zero_size, zero_size, guard};
    if (op.kind == op_kind::routine) {
      const extent* own = op.sizes->axes;
      made.shape = flow_.geometries.push({sizes_.of(own[0]), sizes_.of(own[2]), sizes_.of(own[3]), sizes_.of(own[1])});
    }
    return flow_.add(made, inputs.begin(), inputs.size());
  }

  // The memory of `filling`, which is complete only once `event` has been made.
  constexpr edge arrival(edge filling, edge event) {
    const node source = flow_.nodes[filling.node];
    const edge whole = leaf(node_kind::assembly, source.type, copying, source.count, source.buffer);
    flow_.run_after(whole.node, event.node);
    return whole;
  }

  constexpr edge result_of(int producer, const operation& op, dtype type, size count) {
    const edge whole = memory(node_kind::assembly, storage::arena, 0, type, count);
    flow_.nodes[whole.node].op = &op;
    flow_.run_after(whole.node, producer);
    flow_.lists.prepend(flow_.nodes[producer].results, whole.node);
    return whole;
  }

 private:
  [[nodiscard]] constexpr geometry indexed(int table, int axis, int indices) const {
    return {sizes_.span(table, 0, axis), sizes_.axis(table, axis), sizes_.span(table, axis + 1), sizes_.count(indices)};
  }

  constexpr edge as_matrices(edge from, size batches, size rows, size columns) {
    const size count = batches * rows * columns;
    const size lengths[] = {columns, rows, batches};
    const bool usable = from.view <= repeated || split(flow_.views.modes(from.view, count), lengths, 3).possible;
    return usable ? addressable(from, count) : copy(from, count);
  }

  constexpr edge spread_indices(edge indices, const geometry& g) {
    const mode_list own = flow_.views.modes(indices.view, g.rows);
    mode_list spread{};
    spread.push_merging({g.inner, zero_size});
    for (int i = 0; i < own.count; ++i) spread.push_merging(own.items[i]);
    spread.push_merging({g.outer, zero_size});
    const size source_count = indices.view == contiguous ? g.rows : flow_.nodes[indices.node].count;
    const int view = flow_.views.make(spread, flow_.views.offset(indices.view), source_count);
    return view != none ? edge{indices.node, view} : spread_indices(copy(indices, g.rows), g);
  }

  dataflow& flow_;
  size_table& sizes_;
};

}  // namespace weft::detail::plan
