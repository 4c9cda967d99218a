"""Computes what needs no run: nodes on constants, and arithmetic on shapes."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from .graph import extents
from .graph.extents import Size, limits
from .graph.values import Array, Value, constant, sizes
from .nodes import Node

# For each operator that only moves elements, the inputs that it moves.
MOVED = dict.fromkeys(
    [
        "Expand",
        "Flatten",
        "Gather",
        "Identity",
        "Reshape",
        "Slice",
        "Split",
        "Squeeze",
        "Tile",
        "Transpose",
        "Unsqueeze",
    ],
    slice(0, 1),
) | {"Concat": slice(None), "Where": slice(1, 3), "ScatterND": slice(0, 3, 2)}


class Undecided(Exception):
    pass


def evaluated(proto: Any, opset: int, arrays: Sequence[Array]) -> list[Array]:
    node = onnx.NodeProto()
    node.CopyFrom(proto)
    node.input[:] = [name and f"in{i}" for i, name in enumerate(proto.input)]
    node.output[:] = [f"out{i}" for i in range(len(proto.output))]
    feeds = {name: array for name, array in zip(node.input, arrays, strict=True) if name}
    ends = [[onnx.helper.make_empty_tensor_value_info(name) for name in names] for names in (feeds, node.output)]
    with np.errstate(all="ignore"):
        return list(ReferenceEvaluator(onnx.helper.make_graph([node], "", *ends), {"": opset}).run(None, feeds))


def fold_constants(proto: Any, node: Node) -> list[Value]:
    results = [constant(array) for array in evaluated(proto, node.opset, [x and x.array for x in node.inputs])]
    quantized = node.all[:1] if node.op == "DequantizeLinear" else []
    if source := next(iter(quantized + [x for x in node.all if x.is_weight]), None):
        for x in results:
            x.is_weight, x.path = x.is_real and x.rank > 0, source.path
    return results


def decided(low: bool, high: bool) -> bool:
    if low != high:
        raise Undecided
    return low


def is_less(a: Size, b: Size) -> bool:
    return decided(*(end < 0 for end in limits(a - b)))


def is_equal(a: Size, b: Size) -> bool:
    low, high = limits(a - b)
    return decided(a == b, low <= 0 <= high)


def quotient(a: Size, b: Size) -> Size:
    """Towards zero. A size that may be negative by itself, such as length - 3, is not in a model that runs."""
    if isinstance(b, int) and b <= 0:
        raise Undecided
    return -(-a // b) if limits(a)[1] <= 0 else a // b


ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Neg": operator.neg,
    "Div": quotient,
    "Mod": lambda a, b: a - quotient(a, b) * b,
    "Abs": lambda a: -a if is_less(a, 0) else a,
    "Floor": lambda a: a,
    "Ceil": lambda a: a,
    "Min": lambda *all_sizes: reduce(extents.minimum, all_sizes),
    "Max": lambda *all_sizes: reduce(extents.maximum, all_sizes),
}
COMPARISONS: dict[str, Callable[..., Any]] = {
    "Equal": is_equal,
    "Less": is_less,
    "Greater": lambda a, b: is_less(b, a),
    "LessOrEqual": lambda a, b: not is_less(b, a),
    "GreaterOrEqual": lambda a, b: not is_less(a, b),
}


def elements_of(x: Value) -> Array:
    if x.kind == "sizes":
        return x.array
    if not all(float(number).is_integer() for number in x.array.flat):
        raise Undecided
    return np.array([int(number) for number in x.array.flat], dtype=object).reshape(x.shape)


def moved(proto: Any, node: Node) -> list[Value]:
    """The evaluator moves the elements' numbers."""
    data = range(len(node.inputs))[MOVED[node.op]]
    elements: list[Size] = []
    arrays = [x and x.array for x in node.inputs]
    if any(x and x.kind == "sizes" and i not in data for i, x in enumerate(node.inputs)):
        raise Undecided
    for i in data:
        arrays[i] = len(elements) + np.arange(node[i].array.size).reshape(node[i].shape)
        elements += elements_of(node[i]).flat
    table = np.array(elements, dtype=object)
    return [sizes(table[numbers], node[data[0]].dtype) for numbers in evaluated(proto, node.opset, arrays)]


def fold_sizes(proto: Any, node: Node) -> list[Value] | None:
    """None if only a run can compute it."""
    x = node[0]
    try:
        if node.op in MOVED:
            return moved(proto, node)
        if node.op == "Cast" and node.dtype("to") in ("int64", "int32", "float32", "float64"):
            return [sizes(x.array, node.dtype("to"))]
        if node.op == "ReduceProd" and x.rank == 1 and not node.get("noop_with_empty_axes"):
            total = extents.product(x.array)
            return [sizes([total] if node.get("keepdims", 1) else total, x.dtype)]
        function = ARITHMETIC.get(node.op) or COMPARISONS.get(node.op)
        if function is None or (x.is_real and node.op == "Div"):
            return None
        result = np.frompyfunc(function, len(node.all), 1)(*map(elements_of, node.all))
        return [sizes(result, "bool" if node.op in COMPARISONS else x.dtype)]
    except Undecided:
        return None
