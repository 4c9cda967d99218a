"""Reductions, running sums, softmax and sorting."""

from ..errors import require
from ..graph.arithmetic import apply, cast, equal, index_of, reduce, softmax, subtract
from ..graph.extents import listed, product
from ..graph.layout import along, arange, expand_dims, move_axis, part, reshape, reverse, with_size
from ..graph.loops import parameter, unpacked
from ..graph.values import Value, call, sizes
from ..nodes import Node, operator, static

# What is applied to the elements, the reduction, and what is applied to its result.
REDUCTIONS = {
    "ReduceSum": ("", "reduce_sum", ""),
    "ReduceMean": ("", "reduce_mean", ""),
    "ReduceProd": ("", "reduce_prod", ""),
    "ReduceMax": ("", "reduce_max", ""),
    "ReduceMin": ("", "reduce_min", ""),
    "ReduceL1": ("weft::abs", "reduce_sum", ""),
    "ReduceL2": ("weft::square", "reduce_sum", "weft::sqrt"),
    "ReduceSumSquare": ("weft::square", "reduce_sum", ""),
    "ReduceLogSum": ("", "reduce_sum", "weft::log"),
    "ReduceLogSumExp": ("", "reduce_logsumexp", ""),
}


@operator(*REDUCTIONS)
def reduced(node: Node) -> Value:
    x, (first, function, last) = node[0], REDUCTIONS[node.op]
    keeps_all = node.get("noop_with_empty_axes")
    axes = node.integers(1, "axes") or ([] if keeps_all else range(x.rank))
    if x.dtype == "bool":
        function = "reduce_any" if function == "reduce_max" else "reduce_all"
    elif not x.is_real and (last or function == "reduce_logsumexp"):
        x = cast(x, "float64")
    y = reduce(function, apply(first, x) if first else x, axes, bool(node.get("keepdims", 1)))
    return cast(apply(last, y) if last else y, node[0].dtype)


@operator("ArgMax", "ArgMin")
def place_of_extreme(node: Node) -> Value:
    x, function = node[0], node.op.lower()
    axis = x.axis(node.get("axis", 0))
    if node.get("select_last_index"):
        found = subtract(sizes(x.shape[axis] - 1), index_of(function, reverse(x, axis), axis))
    else:
        found = index_of(function, x, axis)
    return expand_dims(found, axis) if node.get("keepdims", 1) else found


@operator("Softmax", "LogSoftmax", "Hardmax")
def normalized(node: Node) -> Value:
    x = node[0]
    axis = x.axis(node.get("axis", -1 if node.opset >= 13 else 1))
    if node.opset < 13:  # it takes all the axes from there on as one
        x = reshape(x, (*x.shape[:axis], product(x.shape[axis:])))
    if node.op == "Hardmax":
        places = along(arange(x.shape[axis]), axis, x.rank)
        y = cast(equal(expand_dims(index_of("argmax", x, axis), axis), places), x.dtype)
    else:
        y = softmax(x, axis, "softmax" if node.op == "Softmax" else "log_softmax")
    return reshape(y, node[0].shape)


@operator("CumSum", "CumProd")
def running(node: Node) -> Value:
    x = node[0]
    flags = [flag for name, flag in [("exclusive", "weft::exclusive"), ("reverse", "weft::reversed")] if node.get(name)]
    function = node.op.lower()
    return call(
        function, f"weft::{function}<{listed([x.axis(int(node.array(1).item())), *flags])}>", x.dtype, x.shape, x
    )


@operator("TopK")
def top_k(node: Node) -> list[Value]:
    x, count = node[0], (node.sizes(1) or [0])[0]
    axis = x.axis(node.get("axis", -1))
    node.ignore("sorted")
    require(not isinstance(x.shape[axis], int) or static(count) <= static(x.shape[axis]), "k exceeds the axis")
    if node.get("largest", 1):
        last = move_axis(x, axis, -1)
        shape = with_size(last.shape, x.rank - 1, static(count))
        pair = call("top_k", f"weft::top_k<{count}>", "", (), last)
        found = unpacked(pair, [parameter("", x.dtype, shape), parameter("", "int32", shape)])
        values, indices = (move_axis(y, -1, axis) for y in found)
    else:
        values = part(call("sort", f"weft::sort<{axis}>", x.dtype, x.shape, x), axis, 0, count)
        indices = part(call("argsort", f"weft::argsort<{axis}>", "int32", x.shape, x), axis, 0, count)
    return [values, cast(indices, "int64")]
