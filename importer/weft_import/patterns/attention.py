"""Attention, with its scale and its mask."""

import math

import numpy as np

from ..graph.arithmetic import apply, scaled
from ..graph.layout import move_axis, reshape, transpose
from ..graph.values import Array, Value, broadcast_shape, call
from .matching import either_way, factors_of


def unscaled(x: Value) -> tuple[Value, float]:
    if x.kind == "transpose":
        inner, number = unscaled(x.operands[0])
        return transpose(inner, x.settings), number
    if x.kind == "reshape" and (found := unscaled(x.operands[0]))[1] != 1:
        return reshape(found[0], x.shape), found[1]
    if x.kind in ("*", "/") and not any(y.is_weight for y in x.operands):
        factors, number = factors_of(x, 1)
        if len(factors) == 1 and factors[0] is not x and factors[0].shape == x.shape:
            inner, more = unscaled(factors[0])
            return inner, number * more
    return x, 1


def is_causal(seen: Array, scores: Value) -> bool:
    queries, keys = scores.shape[-2:]
    if not isinstance(queries, int) or not isinstance(keys, int) or queries > keys or seen.size != queries * keys:
        return False
    return bool(np.array_equal(seen.squeeze(), np.tri(queries, keys, keys - queries, dtype=bool).squeeze()))


def split_mask(scores: Value) -> tuple[Value, list[Value]]:
    """The scores without their mask, and the last argument of dot_product_attention."""
    causal = call("mask", f"nn::causal_mask<{scores.shape[-2]}, {scores.shape[-1]}>()", "bool", scores.shape[-2:])
    lowest = -1e30  # beside which a softmax gives exactly 0

    if scores.kind == "weft::where":
        condition, *choices = scores.operands
        for kept, (products, hidden) in (True, choices), (False, choices[::-1]):
            if condition.is_constant and (hidden.scalar or 0) < lowest and is_causal(condition.array == kept, scores):
                return products, [causal]
            if hidden.scalar == -math.inf:
                return products, [condition if kept else apply("!{0}", condition)]
    for products, bias in either_way(scores, "+"):
        if unscaled(products)[0].kind != "matmul":
            continue
        if bias.is_constant and not bias.array.any() and (not bias.is_weight or not bias.path):
            return products, []
        if bias.is_constant and is_causal(bias.array == 0, scores) and (bias.array[bias.array != 0] < lowest).all():
            return products, [causal]
        if bias.kind == "weft::where" and [y.scalar for y in bias.operands[1:]] == [0, -math.inf]:
            return products, [bias.operands[0]]
        return products, [call("bias", "nn::score_bias", "", bias.shape, bias)]
    return scores, []


def attention(x: Value) -> Value | None:
    if x.kind != "matmul":
        return None
    weights, values = x.operands
    if weights.kind == "weft::where":  # zeros in place of the NaN of a row that sees no key
        test, zero, plain = weights.operands
        weights = plain if test.kind == "weft::is_nan" and test.operands[0] is plain and zero.scalar == 0 else weights
    if weights.kind != "softmax" or weights.settings != weights.rank - 1:
        return None
    scores, mask = split_mask(weights.operands[0])
    products, scale = unscaled(scores)
    if products.kind != "matmul" or broadcast_shape(products.shape, weights.shape) != products.shape:
        return None
    (queries, of_queries), (keys, of_keys) = map(unscaled, products.operands)
    if not isinstance(depth := queries.shape[-1], int):
        return None
    scale *= of_queries * of_keys * math.sqrt(depth)
    queries = scaled(queries, 1 if math.isclose(scale, 1, rel_tol=1e-6) else scale)
    operands = queries, move_axis(keys, -1, -2), values, *mask
    return call("attention", "nn::dot_product_attention", x.dtype, x.shape, *operands)
