"""Gives constants their code: small ones are written out, and the others become variables."""

from collections.abc import Sequence

import numpy as np

from ..graph.arithmetic import subtract
from ..graph.extents import Size, collected, listed, terms_of
from ..graph.layout import arange, broadcast_to, reshape, stack
from ..graph.values import Value, call, constant, cpp_type, in_order, number_code, rewritten
from ..patterns.simplifying import merged

MAX_WRITTEN = 8  # elements


def spelled_out(results: Sequence[Value]) -> list[Value]:
    for x in in_order(results):
        for y in x.operands:
            if y.kind == "constant" and not (y.is_weight and y.path):  # it is named after its first reader
                y.path = (*(x.path or ()), "weight" if y.is_weight else "table")
    return merged(rewritten(results, spell))


def spell(x: Value) -> Value:
    if x.kind == "sizes":
        elements = [size_value(size, x.dtype) for size in x.array.flat]
        return reshape(stack(elements, 0) if len(elements) > 1 else elements[0], x.shape)
    if x.kind != "constant":
        return x
    arguments, flat = listed([cpp_type(x.dtype), *x.shape]), x.array.reshape(-1)
    if flat.size == 0:
        return call("filled", f"weft::zeros<{arguments}>()", x.dtype, x.shape)
    if x.is_weight:
        return call("variable", f"weft::get_variable<{arguments}>({{scope}})", x.dtype, x.shape, weights={"": x})
    if flat.tobytes() == flat[:1].tobytes() * flat.size:
        if flat[0] == 1 or not any(flat[:1].tobytes()):
            return call("filled", f"weft::{'ones' if flat[0] else 'zeros'}<{arguments}>()", x.dtype, x.shape)
        number = call("filled", f"weft::cast<{cpp_type(x.dtype)}>({number_code(flat[0])})", x.dtype, ())
        return broadcast_to(number, x.shape)
    if x.dtype in ("int32", "int64") and np.array_equal(flat, np.arange(flat.size)):
        return reshape(arange(flat.size, x.dtype), x.shape)
    if flat.size <= MAX_WRITTEN:
        return call("listed", f"weft::constant_tensor<{arguments}>({listed(map(number_code, flat))})", x.dtype, x.shape)
    code = f"weft::get_variable<{arguments}>({{scope}}, weft::zeros_initializer, weft::untrainable)"
    return call("table", code, x.dtype, x.shape, weights={"": x})


def size_value(size: Size, dtype: str) -> Value:
    if isinstance(size, int):
        return spell(constant(size, dtype))
    added = collected(term for term in terms_of(size) if term[1] > 0)
    if added != size:  # an extent cannot be negative
        return subtract(size_value(added, dtype), size_value(added - size, dtype))
    return call("filled", f"weft::cast<{cpp_type(dtype)}>(weft::extent_value({size}))", dtype, ())
