"""Applies all patterns, from the inputs on, and has the small ones."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..graph import layers
from ..graph.arithmetic import apply
from ..graph.layout import moves_nothing, reshape
from ..graph.values import Value, in_order, rewritten
from .activations import activation, written_softmax
from .attention import attention
from .matching import either_way
from .normalizations import normalization
from .quantization import quantized_dense


def simplified(results: Sequence[Value]) -> list[Value]:
    results = merged(results)
    readers = Counter(y for x in in_order(results) for y in x.operands) + Counter(results)

    def simplify(x: Value) -> Value:
        for rule in (
            plainer,
            lambda y: with_bias(y, readers),
            activation,
            written_softmax,
            normalization,
            attention,
            quantized_dense,
        ):
            if (found := rule(x)) is not None and found.shape == x.shape:
                readers[found] = max(readers[found], 1) + readers[x] - 1
                return found
        return x

    return merged(rewritten(results, simplify))


def merged(results: Sequence[Value]) -> list[Value]:
    """Makes equal values one. Weights that have different names stay apart, even if they are equal now."""
    known: dict[Any, Value] = {}

    def first_like(x: Value) -> Value:
        if x.kind in ("input", "parameter", "function", "sizes"):
            return x
        x.weights = {name: first_like(w) for name, w in x.weights.items()}
        key: tuple[Any, ...] = (x.kind, x.code, x.dtype, x.shape, x.operands, tuple(x.weights.items()))
        if x.is_constant:
            key += (x.is_weight and x.path, hashlib.sha256(x.array.tobytes()).digest())
        return known.setdefault(key, x)

    return rewritten(results, first_like)


def plainer(x: Value) -> Value | None:
    a, b = (*x.operands, x, x)[:2]
    if (x.kind == "weft::pow" and b.scalar == 2) or (x.kind == "*" and a is b):
        return apply("weft::square", a)
    if x.kind == "weft::reciprocal" and a.kind == "weft::sqrt":
        return apply("weft::rsqrt", a.operands[0])
    if x.kind == "/" and a.scalar == 1 and not a.is_weight and b.kind == "weft::sqrt":
        return apply("weft::rsqrt", b.operands[0])
    if x.kind in ("*", "/") and b.scalar == 1 and not b.is_weight:
        return a
    if x.kind == "transpose" and moves_nothing(a.shape, x.settings):
        return reshape(a, x.shape)
    if x.kind == "reshape" and a.kind == "reshape":
        return reshape(a, x.shape)
    if x.kind == "reshape" and a.kind == "dense" and a.operands[0].kind == "reshape":  # Gemm takes only matrices
        rows = a.operands[0].operands[0]
        if rows.shape == (*x.shape[:-1], a.operands[0].shape[-1]) and x.shape[-1] == a.shape[-1]:
            return replace(a, shape=x.shape, operands=(rows,))
    if x.kind == "&&" and 1 in (a.scalar, b.scalar):
        return b if a.scalar == 1 else a
    return None


def with_bias(x: Value, readers: Counter[Value]) -> Value | None:
    for y, bias in either_way(x, "+"):
        is_open = y.kind in ("dense", "conv") and list(y.weights) == ["kernel"] and readers[y] == 1
        if is_open and bias.is_constant and bias.shape == y.shape[-1:] and y.weights["kernel"].dtype == y.dtype:
            biased = layers.linear_layer(y.kind, y.settings, y.operands[0], y.shape, y.weights["kernel"], bias)
            biased.path = y.path
            return biased
        is_open = y.kind == "quantized_dense" and "bias" not in y.weights and readers[y] == 1
        if is_open and bias.is_constant and bias.shape == y.shape[-1:]:
            return replace(layers.dynamic_quantized_dense(y.operands[0], y.weights, bias), path=y.path)
        for norm, gamma in either_way(y, "*"):
            if norm.settings == "unweighted" and all(
                w.is_constant and w.shape == norm.shape[-1:] for w in (gamma, bias)
            ):
                return replace(norm, weights={"gamma": gamma, "beta": bias}, settings=None)
    return None
