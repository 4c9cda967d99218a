// Builds the dataflow nodes of the primitives that are neither element-wise nor index maps.
#pragma once

#include <weft/detail/plan/builder.hpp>

namespace weft::detail::plan {

// An operand's edge has no node if the operand is empty.
struct shaped_edge {
  edge value;
  shape_id shape;
};

class primitive_builder : public builder {
 public:
  constexpr primitive_builder(dataflow& flow, size_table& sizes) : builder(flow, sizes), flow_(flow), sizes_(sizes) {}

  constexpr edge reduce(const operation& op, dtype type, shaped_edge x) {
    const reduction_shape shape{.outer = sizes_.span(x.shape, 0, op.axis),
                                .length = sizes_.span(x.shape, op.axis, op.end_axis),
                                .inner = sizes_.span(x.shape, op.end_axis)};
    const size count = shape.outer * shape.inner;
    if (x.value.node == no_node) return filled(op, type, count);
    const size row_length = shape.inner == unit_size ? shape.length : shape.inner;
    return {add({.kind = node_kind::reduce,
                 .type = type,
                 .op = op.to_apply,
                 .count = count,
                 .range = sizes_.count(x.shape),
                 .geometry = flow_.reductions.push(shape)},
                &x.value, 1, &row_length)};
  }

  constexpr edge gemm(const operation& op, dtype type, shaped_edge a, shaped_edge b) {
    const int rank = sizes_.rank(a.shape);
    const gemm_shape<size> shape{.batch = sizes_.span(a.shape, 0, rank - 2),
                                 .m = sizes_.axis(a.shape, rank - 2),
                                 .n = sizes_.axis(b.shape, rank - 1),
                                 .k = sizes_.axis(a.shape, rank - 1)};
    const size count = shape.batch * shape.m * shape.n;
    if (a.value.node == no_node) return filled(op, type, count);
    const edge left = as_matrices(a.value, shape.batch, shape.m, shape.k);
    const edge right = as_matrices(b.value, shape.batch, shape.k, shape.n);
    return {add_opaque({.kind = node_kind::gemm,
                        .type = type,
                        .op = &op,
                        .count = count,
                        .range = count,
                        .geometry = flow_.gemms.push(shape)},
                       {left, right})};
  }

  // The table's view stays at index 0; the kernel adds each index times the axis's stride.
  constexpr edge gather(const operation& op, dtype type, shaped_edge table, shaped_edge indices) {
    const scatter_shape<size> shape = indexed(table.shape, op.axis, indices.shape);
    const size count = shape.outer * shape.updates * shape.inner;
    if (table.value.node == no_node) return filled(op, type, count);
    const size table_count = sizes_.count(table.shape);
    const node_id dense_table = dense(table.value, table_count).node;
    mode_list rows{};
    rows.push_merging({shape.inner, unit_size});
    rows.push_merging({shape.updates, zero_size});
    rows.push_merging({shape.outer, shape.length * shape.inner});
    edge inputs[] = {{dense_table, flow_.views.make(rows, none, table_count)}, spread_indices(indices.value, shape)};
    const int axis = flow_.gathers.push({.length = shape.length, .stride = shape.inner});
    return {add({.kind = node_kind::gather, .type = type, .op = &op, .count = count, .range = count, .geometry = axis},
                inputs, 2)};
  }

  // Combines rows into a buffer that holds a tensor of the shape `table`. Returns no_node if there are none.
  constexpr node_id scatter(const operation& op, buffer_id to, shape_id table, shaped_edge indices, shaped_edge rows) {
    if (rows.value.node == no_node) return no_node;
    const size count = sizes_.count(rows.shape);
    const edge dense_indices = dense(indices.value, sizes_.count(indices.shape));
    const edge dense_rows = dense(rows.value, count);
    return add_opaque({.kind = node_kind::scatter,
                       .type = flow_.buffers[to].type,
                       .op = &op,
                       .count = count,
                       .range = count,
                       .buffer = to,
                       .geometry = flow_.scatters.push(indexed(table, op.axis, indices.shape))},
                      {dense_indices, dense_rows});
  }

  constexpr edge scatter_sum(const operation& op, dtype type, shape_id shape, shaped_edge indices, shaped_edge rows) {
    const size count = sizes_.count(shape);
    const edge result = allocate(type, count);
    const node_id cleared = store_into(result, filled(op, type, count), count);
    const node_id added = scatter(op, flow_.nodes[result.node].buffer, shape, indices, rows);
    flow_.run_after(added, cleared);
    flow_.run_after(result.node, added);
    return result;
  }

  // Each part is stored straight into its place in the result.
  constexpr edge concat(int axis, dtype type, shape_id shape, const constexpr_vector<shaped_edge>& parts) {
    const edge result = allocate(type, sizes_.count(shape));
    const size inner = sizes_.span(shape, axis + 1);
    size static_start = zero_size;  // along the axis
    int run_time_offset = none;
    constexpr_vector<node_id> stores;
    for (const shaped_edge& part : parts) {
      if (part.value.node == no_node) continue;
      const size width = sizes_.span(part.shape, axis);
      mode_list place{};
      place.push_merging({width, unit_size});
      place.push_merging({sizes_.span(shape, 0, axis), sizes_.span(shape, axis)});
      const int offset = flow_.views.add_offset(run_time_offset, static_start * inner);
      stores.push(store(part.value, sizes_.count(part.shape), flow_.nodes[result.node].buffer,
                        flow_.views.make(place, offset, sizes_.count(shape))));
      if (const size length = sizes_.axis(part.shape, axis); length.symbols == 0) {
        static_start.factor += length.factor;
      } else {
        run_time_offset = flow_.views.add_offset(run_time_offset, width);
      }
    }
    while (!stores.empty()) flow_.run_after(result.node, stores.pop());
    return result;
  }

  constexpr edge interior_pad(const operation& op, dtype type, shape_id shape, shaped_edge x) {
    const size count = sizes_.count(shape);
    if (x.value.node == no_node) return filled(op, type, count);
    mode_list places{};
    int offset = none;
    for (int axis = sizes_.rank(shape) - 1; axis >= 0; --axis) {
      const size stride = sizes_.span(shape, axis + 1);
      places.push_merging({sizes_.axis(x.shape, axis), stride * size{op.strides->axes[axis].factor, 0}});
      offset = flow_.views.add_offset(offset, sizes_.of(op.starts->axes[axis]) * stride);
    }
    const edge result = allocate(type, count);
    const node_id cleared = store_into(result, filled(op, type, count), count);
    const node_id stored = store_into(result, x.value, sizes_.count(x.shape), flow_.views.make(places, offset, count));
    flow_.run_after(stored, cleared);
    return result;
  }

  // A routine or a call. result_of adds its results.
  constexpr node_id on_arrays(node_kind kind, const operation& op, const constexpr_vector<shaped_edge>& operands) {
    constexpr_vector<edge> inputs;
    const bool is_strided = op.kind == op_kind::routine && (op.to_apply->options & option::strided) != 0;
    for (const shaped_edge& x : operands) {
      if (x.value.node == no_node) {
        inputs.push(allocate(dtype::uint8, zero_size));
      } else {
        inputs.push(is_strided ? with_a_stride_for_each_axis(x) : dense(x.value, sizes_.count(x.shape)));
      }
    }
    node added{.kind = kind, .type = dtype::uint8, .op = &op, .count = zero_size, .range = zero_size, .guard = guard};
    if (op.kind == op_kind::routine) {
      const extent* const axes = op.sizes->axes;
      added.op = op.to_apply;
      routine_shape<size> shape{.items = sizes_.of(axes[0]),
                                .rows = sizes_.of(axes[1]),
                                .columns = sizes_.of(axes[2]),
                                .other = sizes_.of(axes[3])};
      for (int i = 4; i < op.sizes->rank; ++i) shape.extents[i - 4] = sizes_.of(axes[i]);
      added.geometry = flow_.routines.push(shape);
      flow_.first_routine_stride.push(flow_.routine_strides.size());
      for (int k = 0; is_strided && k < inputs.size(); ++k) add_strides(inputs[k], operands[k]);
    }
    return flow_.add(added, inputs.begin(), inputs.size());
  }

  constexpr edge result_of(node_id producer, const operation& op, dtype type, size count) {
    const edge result = leaf(node_kind::allocation, type, op, count, flow_.add_temporary(type, count));
    flow_.run_after(result.node, producer);
    flow_.lists.prepend(flow_.nodes[producer].results, result.node);
    return result;
  }

  // The memory of `pending`, which an asynchronous collective has filled only once `event` has been computed.
  constexpr edge arrival(edge pending, edge event) {
    const node memory = flow_.nodes[pending.node];
    const edge result = leaf(node_kind::allocation, memory.type, copying, memory.count, memory.buffer);
    flow_.run_after(result.node, event.node);
    return result;
  }

 private:
  // A gather has the shape of the scatter that undoes it.
  [[nodiscard]] constexpr scatter_shape<size> indexed(shape_id table, int axis, shape_id indices) const {
    return {.outer = sizes_.span(table, 0, axis),
            .updates = sizes_.count(indices),
            .length = sizes_.axis(table, axis),
            .inner = sizes_.span(table, axis + 1)};
  }

  // A gemm reads a view in place if its modes divide among the three axes.
  constexpr edge as_matrices(edge from, size batch, size rows, size columns) {
    const size count = batch * rows * columns;
    const size lengths[] = {columns, rows, batch};
    const bool usable = from.view == contiguous || from.view == repeated ||
                        split(flow_.views.modes(from.view, count), lengths, 3).possible;
    return usable ? addressable(from, count) : copy(from, count);
  }

  [[nodiscard]] constexpr split_modes modes_of_axes(view_id view, shape_id shape) const {
    size lengths[strided_rank];
    for (int a = 0; a < strided_rank; ++a) lengths[a] = sizes_.axis(shape, strided_rank - 1 - a);
    return split(flow_.views.modes(view, sizes_.count(shape)), lengths, strided_rank);
  }

  // Rows of reals must be contiguous too.
  constexpr edge with_a_stride_for_each_axis(shaped_edge x) {
    const split_modes axes = modes_of_axes(x.value.view, x.shape);
    bool usable = axes.possible;
    for (int a = 0; a < strided_rank; ++a) usable = usable && axes.ends[a + 1] <= axes.ends[a] + 1;
    if (usable && axes.ends[1] == 1 && is_floating(flow_.nodes[x.value.node].type))
      usable = axes.modes.items[0].stride == unit_size;
    return usable ? addressable(x.value, sizes_.count(x.shape)) : copy(x.value, sizes_.count(x.shape));
  }

  // `input` is what with_a_stride_for_each_axis has made of x.
  constexpr void add_strides(edge input, shaped_edge x) {
    const split_modes axes = x.value.node == no_node ? split_modes{} : modes_of_axes(input.view, x.shape);
    for (int a = strided_rank - 1; a >= 0; --a)
      flow_.routine_strides.push(axes.ends[a + 1] > axes.ends[a] ? axes.modes.items[axes.ends[a]].stride : zero_size);
  }

  // The indices, broadcast to the shape of a gather's result.
  constexpr edge spread_indices(edge indices, const scatter_shape<size>& shape) {
    const mode_list index_modes = flow_.views.modes(indices.view, shape.updates);
    mode_list spread{};
    spread.push_merging({shape.inner, zero_size});
    for (int i = 0; i < index_modes.count; ++i) spread.push_merging(index_modes.items[i]);
    spread.push_merging({shape.outer, zero_size});
    const size source_count = indices.view == contiguous ? shape.updates : flow_.nodes[indices.node].count;
    const view_id view = flow_.views.make(spread, flow_.views.offset(indices.view), source_count);
    return view != no_view ? edge{indices.node, view} : spread_indices(copy(indices, shape.updates), shape);
  }

  dataflow& flow_;
  size_table& sizes_;
};

}  // namespace weft::detail::plan
