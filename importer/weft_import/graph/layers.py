"""Operations with weights. Where those are constants, weft's layers declare them."""

from collections.abc import Sequence

import numpy as np

from ..errors import require
from .arithmetic import add, cast
from .extents import Shape, Size, listed
from .layout import ensure_size, expand_dims, reshape
from .values import Value, broadcast_shape, call, changed, cpp_type, number_code


def layer(kind: str, code: str, x: Value, shape: Sequence[Size], weights: dict[str, Value], *more: str) -> Value:
    return call(kind, f"layers::{code}({listed(['{scope}', '{0}', *more])})", x.dtype, shape, x, weights=weights)


def linear_layer(kind: str, code: str, x: Value, shape: Sequence[Size], kernel: Value, bias: Value | None) -> Value:
    if bias is None:
        value = layer(kind, code, x, shape, {"kernel": kernel}, "weft::glorot_uniform_initializer", "weft::no_bias")
    elif bias.is_constant:
        whole = changed(bias, np.broadcast_to(bias.array.reshape(-1), kernel.shape[-1:]))
        value = layer(kind, code, x, shape, {"kernel": kernel, "bias": whole})
    else:
        return add(linear_layer(kind, code, x, shape, kernel, None), bias)
    value.settings = code
    return value


def dense(x: Value, kernel: Value, bias: Value | None = None) -> Value:
    """The kernel may be of a narrower type."""
    units = kernel.shape[1]
    code = f"dense<{units}>" if kernel.dtype == x.dtype else f"dense<{units}, {cpp_type(kernel.dtype)}>"
    return linear_layer("dense", code, ensure_size(x, -1, kernel.shape[0]), (*x.shape[:-1], units), kernel, bias)


class DynamicQuantization:
    """The settings of the three results of one DynamicQuantizeLinear."""


def dynamic_quantized_dense(x: Value, weights: dict[str, Value], bias: Value | None) -> Value:
    units = weights["kernel"].shape[1]
    code, shape = f"dynamic_quantized_dense<{units}>", (*x.shape[:-1], units)
    if bias is None:
        return layer("quantized_dense", code, x, shape, weights, "weft::no_bias")
    return layer("quantized_dense", code, x, shape, weights | {"bias": bias})


def matmul(a: Value, b: Value) -> Value:
    """As NumPy's."""
    if b.rank == 1:
        y = matmul(a, expand_dims(b, 1))
        return reshape(y, y.shape[:-1])
    if a.rank == 1:
        y = matmul(expand_dims(a, 0), b)
        return reshape(y, y.shape[:-2] + y.shape[-1:])
    if b.is_constant and b.rank == 2 and b.is_real and b.array.size > 0:
        return dense(a, b)
    if a.dtype == "uint8":
        return cast(matmul(cast(a, "int32"), cast(b, "int32")), a.dtype)
    differ = isinstance(a.shape[-1], int) and isinstance(b.shape[-2], int) and a.shape[-1] != b.shape[-2]
    require(not differ, f"[{listed(a.shape)}] cannot multiply [{listed(b.shape)}]")
    shape: Shape = (*broadcast_shape(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    return call("matmul", "weft::matmul", a.dtype, shape, a, b)


def embedding(table: Value, ids: Value) -> Value:
    arguments = listed([*table.shape, *[cpp_type(table.dtype)] * (table.dtype != "float32")])
    code, shape = f"layers::embedding<{arguments}>({{scope}}, {{0}})", (*ids.shape, table.shape[1])
    return call("embedding", code, table.dtype, shape, ids, weights={"embeddings": table})


def layer_norm(x: Value, count: int, gamma: Value, beta: Value | None, epsilon: float) -> Value | None:
    """Over the last `count` axes, or without beta RMS norm. None if the layer cannot hold these weights."""
    shape = x.shape[-count:]
    vectors = {"gamma": gamma} | ({"beta": beta} if beta else {})
    if not all(isinstance(size, int) for size in shape) or (beta is None and count > 1):
        return None
    if not all(
        w.is_constant and w.rank <= x.rank and (1,) * (x.rank - w.rank) + w.shape == (1,) * (x.rank - count) + shape
        for w in vectors.values()
    ):
        return None
    weights = {name: reshape(w, shape) for name, w in vectors.items()}
    code = "rms_norm" if beta is None else "layer_norm" + f"<{listed(range(-count, 0))}>" * (count > 1)
    return layer("norm", code, x, x.shape, weights, number_code(np.float32(epsilon)))
