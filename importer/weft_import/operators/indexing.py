"""Operators that take positions as tensors."""

import numpy as np

from ..errors import require
from ..graph.arithmetic import add, cast, equal, less, where
from ..graph.extents import Size, limits
from ..graph.layers import embedding
from ..graph.layout import along, arange, broadcast_to, element, expand_dims, gather, move_axis, part, stack
from ..graph.values import Value, call, changed, in_order, sizes
from ..nodes import Node, operator, static

KEEPING_SIGN = ("reshape", "transpose", "slice", "broadcast", "concat", "stack")


def is_natural(indices: Value) -> bool:
    def is_so(x: Value) -> bool:
        if x.kind == "sizes":
            return all(limits(size)[0] >= 0 for size in x.array.flat)
        return bool((x.array >= 0).all()) if x.is_constant else x.kind in (*KEEPING_SIGN, "range", "argmax", "argmin")

    return all(map(is_so, in_order([indices], lambda x: x.operands if x.kind in KEEPING_SIGN else ())))


def wrapped(indices: Value, length: Size) -> Value:
    """In ONNX a negative index counts from the end. In weft it throws."""
    if is_natural(indices):
        return indices
    if indices.is_constant and isinstance(length, int):
        return changed(indices, np.where(indices.array < 0, indices.array + length, indices.array))
    return where(less(indices, 0), add(indices, sizes(length, indices.dtype)), indices)


@operator("Gather")
def gathered(node: Node) -> Value:
    table, indices = node.all
    axis = table.axis(node.get("axis", 0))
    if indices.is_constant and indices.rank == 0:
        return element(table, axis, int(indices.array))
    if table.is_weight and table.rank == 2 and axis == 0:
        return embedding(table, indices)
    return gather(table, wrapped(indices, table.shape[axis]), axis)


def coordinates(table: Value, indices: Value, axis: int) -> Value:
    """Each index with its own position along the other axes."""
    parts = [along(arange(size), i, indices.rank) for i, size in enumerate(indices.shape)]
    parts[axis] = cast(wrapped(indices, table.shape[axis]), "int64")
    return stack([broadcast_to(x, indices.shape) for x in parts], -1)


@operator("GatherElements")
def gather_elements(node: Node) -> Value:
    table, indices = node.all
    axis = table.axis(node.get("axis", 0))
    rows, places = move_axis(table, axis, -1), move_axis(wrapped(indices, table.shape[axis]), axis, -1)
    for other in range(table.rank - 1):
        rows = part(rows, other, 0, places.shape[other])
    return move_axis(call("gather", "weft::batch_gather", table.dtype, places.shape, rows, places), -1, axis)


def whole_coordinates(table: Value, indices: Value, batch_axes: int = 0) -> Value:
    shape, count = indices.shape[:-1], static(indices.shape[-1])
    if batch_axes == 0 and is_natural(indices):
        return indices
    batches = [broadcast_to(along(arange(shape[i]), i, len(shape)), shape) for i in range(batch_axes)]
    own = [cast(wrapped(element(indices, -1, i), table.shape[batch_axes + i]), "int64") for i in range(count)]
    return stack(batches + own, -1)


@operator("GatherND")
def gather_nd(node: Node) -> Value:
    table, indices = node[0], whole_coordinates(node[0], node[1], node.get("batch_dims", 0))
    shape = indices.shape[:-1] + table.shape[static(indices.shape[-1]) :]
    return call("gather", "weft::gather_nd", table.dtype, shape, table, indices)


@operator("ScatterND", "ScatterElements")
def scatter(node: Node) -> Value:
    table, indices, updates = node.all
    reduction = node.get("reduction", "none")
    require(reduction in ("none", "add"), "only the reductions none and add are supported")
    if node.op == "ScatterND":
        indices = whole_coordinates(table, indices)
    else:
        indices = coordinates(table, indices, table.axis(node.get("axis", 0)))
    code = "weft::tensor_scatter_add" if reduction == "add" else "weft::tensor_scatter_update"
    return call("scatter", code, table.dtype, table.shape, table, indices, updates)


@operator("OneHot")
def one_hot(node: Node) -> Value:
    (depth,), values = node.sizes(1) or [], node[2]
    indices = wrapped(cast(node[0], "int64"), depth)
    axis = node.get("axis", -1) % (indices.rank + 1)
    is_hot = equal(expand_dims(indices, axis), along(arange(depth), axis, indices.rank + 1))
    return where(is_hot, element(values, 0, 1), element(values, 0, 0))


@operator("ReverseSequence")
def reverse_sequence(node: Node) -> Value:
    code = f"weft::reverse_sequence<{node.get('time_axis', 0)}, {node.get('batch_axis', 1)}>"
    return call("reverse", code, node[0].dtype, node[0].shape, *node.all)
