"""Recognizes what exporters write out in small steps: biases, activations, normalizations and attention."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from . import layers
from .arithmetic import apply, cast, scaled, softmax
from .layout import move_axis, moves_nothing, reshape, transpose
from .values import Array, Value, broadcast_shape, call, in_order, rewritten

SAMPLES = np.append(np.linspace(-7, 7, 57) + 0.01, [-1e30, -1e4, -30, 30, 1e4, 1e30])
erf = np.vectorize(math.erf)
FORMULAS: dict[str, Callable[..., Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "-{0}": np.negative,
    "weft::pow": np.power,
    "weft::square": np.square,
    "weft::tanh": np.tanh,
    "weft::clip_by_value": np.clip,
    "nn::relu6": lambda x: np.clip(x, 0, 6),
    "nn::hard_sigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "weft::erf": erf,
    "weft::sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
}
ACTIVATIONS = {
    "nn::gelu": SAMPLES * (1 + erf(SAMPLES / math.sqrt(2))) / 2,
    "nn::gelu_tanh": SAMPLES * (1 + np.tanh(math.sqrt(2 / math.pi) * (SAMPLES + 0.044715 * SAMPLES**3))) / 2,
    "nn::hard_swish": SAMPLES * np.clip(SAMPLES / 6 + 0.5, 0, 1),
    "nn::silu": SAMPLES * (1 + np.tanh(SAMPLES / 2)) / 2,
}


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
            small_integers,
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


def either_way(x: Value, kind: str) -> list[tuple[Value, ...]]:
    return [x.operands, x.operands[::-1]] if x.kind == kind else []


def with_bias(x: Value, readers: Counter[Value]) -> Value | None:
    for y, bias in either_way(x, "+"):
        is_open = y.kind in ("dense", "conv") and list(y.weights) == ["kernel"] and readers[y] == 1
        if is_open and bias.is_constant and bias.shape == y.shape[-1:] and y.weights["kernel"].dtype == y.dtype:
            biased = layers.linear_layer(y.kind, y.settings, y.operands[0], y.shape, y.weights["kernel"], bias)
            biased.path = y.path
            return biased
        for norm, gamma in either_way(y, "*"):
            if norm.settings == "unweighted" and all(
                w.is_constant and w.shape == norm.shape[-1:] for w in (gamma, bias)
            ):
                return replace(norm, weights={"gamma": gamma, "beta": bias}, settings=None)
    return None


def factors_of(x: Value, depth: int = 4) -> tuple[list[Value], float]:
    """The tensors that x is the product of, and the product of its numbers."""
    if x.scalar is not None:
        return [], x.scalar
    if x.kind == "*" and depth > 0:
        (left, a), (right, b) = (factors_of(y, depth - 1) for y in x.operands)
        return left + right, a * b
    if x.kind == "/" and depth > 0:
        (left, a), divisor = factors_of(x.operands[0], depth - 1), x.operands[1]
        if divisor.scalar:
            return left, a / divisor.scalar
        if divisor.kind == "weft::sqrt":
            return [*left, apply("weft::rsqrt", divisor.operands[0])], a
    return [x], 1


def activation(x: Value) -> Value | None:
    """These formulas are written in many ways, so they are told by their values."""

    def evaluated(y: Value, argument: Value, depth: int) -> Array:
        if y is argument or (y.scalar is not None and not y.is_weight):
            return SAMPLES if y is argument else y.scalar
        if y.kind not in FORMULAS or depth == 0:
            return math.nan
        return FORMULAS[y.kind](*(evaluated(z, argument, depth - 1) for z in y.operands))

    if x.kind not in ("*", "/") or not x.is_real:
        return None
    tolerance = 2e-6 if x.dtype in ("float32", "float64") else 2e-4
    for argument in (y for depth in (1, 2, 3) for y in factors_of(x, depth)[0]):
        with np.errstate(all="ignore"):
            values = evaluated(x, argument, 10)
        for function, wanted in ACTIVATIONS.items():
            if np.allclose(values, wanted, rtol=tolerance / 4, atol=tolerance):
                return apply(function, argument)
    return None


def written_softmax(x: Value) -> Value | None:
    def axis_of(total: Value, kind: str, terms: Value) -> int | None:
        fits = total.kind == kind and total.operands[0] is terms and total.rank == terms.rank
        return int(total.settings[0]) if fits and len(total.settings) == 1 else None

    if x.kind == "-" and x.operands[1].kind == "weft::log":
        function, shifted, total = "log_softmax", x.operands[0], x.operands[1].operands[0]
    elif x.kind == "/" and x.operands[0].kind == "weft::exp":
        function, shifted, total = "softmax", x.operands[0].operands[0], x.operands[1]
    else:
        return None
    if shifted.kind != "-" or (axis := axis_of(shifted.operands[1], "reduce_max", shifted.operands[0])) is None:
        return None
    powers = next((y for y in total.operands if y.kind == "weft::exp" and y.operands[0] is shifted), None)
    return (
        softmax(shifted.operands[0], axis, function)
        if powers and axis_of(total, "reduce_sum", powers) == axis
        else None
    )


def mean_of(mean: Value) -> tuple[Value, int] | None:
    """What it is the mean of, and over how many of the last axes."""
    if mean.kind != "reduce_mean" or mean.rank != mean.operands[0].rank:
        return None
    count = len(mean.settings)
    return (mean.operands[0], count) if mean.settings == tuple(range(mean.rank - count, mean.rank)) else None


def plain_variance(x: Value) -> Value:
    """Keras 3 writes max(mean(square(d)) - square(mean(d)), 0), where d is already centred."""
    if x.kind != "weft::maximum" or x.operands[1].scalar != 0 or x.operands[0].kind != "-":
        return x
    variance, correction = x.operands[0].operands
    squares, rest = mean_of(variance), mean_of(correction.operands[0]) if correction.kind == "weft::square" else None
    if not squares or not rest or squares[0].operands != rest[:1] or squares[1] != rest[1]:
        return x
    return variance if centre_of(*rest) else x


def centre_of(y: Value, count: int) -> Value | None:
    """For y = x - mean(x), over so many axes: that mean."""
    return y.operands[1] if y.kind == "-" and mean_of(y.operands[1]) == (y.operands[0], count) else None


def inverse_deviation(scale: Value) -> tuple[Value, int, float] | None:
    """For rsqrt(mean(square(y)) + epsilon): y, the number of axes, and epsilon."""
    for mean, epsilon in either_way(scale.operands[0], "+") if scale.kind == "weft::rsqrt" else []:
        squares = mean_of(plain_variance(mean))
        if squares and squares[0].kind == "weft::square" and epsilon.scalar is not None:
            return squares[0].operands[0], squares[1], epsilon.scalar
    return None


def scaled_by_deviation(product: Value) -> tuple[Value, Value, Value, int, float] | None:
    """For a * gamma * rsqrt(mean(square(y)) + epsilon): a, gamma, y, the number of axes, and epsilon."""
    for depth in (2, 3):
        factors, number = factors_of(product, depth)
        gammas = [y for y in factors if y.is_constant]
        scales = {y: found for y in factors if (found := inverse_deviation(y))}
        rest = [y for y in factors if y not in gammas and y not in scales]
        if number == 1 and len(gammas) == len(scales) == len(rest) == 1:
            return rest[0], gammas[0], *next(iter(scales.values()))
    return None


def normalization(x: Value) -> Value | None:
    for product, offset in either_way(x, "+"):
        if not (found := scaled_by_deviation(product)):
            continue
        a, gamma, y, count, epsilon = found
        if not (mean := centre_of(y, count)):
            continue
        if a is y:
            return layers.layer_norm(y.operands[0], count, gamma, offset, epsilon)
        # Keras writes x * scale + (beta - mean * scale).
        shift = scaled_by_deviation(offset.operands[1]) if offset.kind == "-" else None
        if a is y.operands[0] and shift == (mean, gamma, y, count, epsilon):
            return layers.layer_norm(a, count, gamma, offset.operands[0], epsilon)
    if x.kind in ("*", "/") and (found := scaled_by_deviation(x)):
        a, gamma, y, count, epsilon = found
        if a is y and not centre_of(y, count):
            return layers.layer_norm(y, count, gamma, None, epsilon)
    return None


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


def small_integers(x: Value) -> Value | None:
    """A quantized product that is only wanted as floats. Its weights are exact in bfloat16."""
    if x.kind != "weft::cast<float>" or x.operands[0].kind != "matmul" or x.operands[0].settings != "bytes":
        return None
    a, b = x.operands[0].operands
    return layers.dense(cast(a, "float32"), cast(b, "bfloat16")) if b.is_constant and b.rank == 2 else None
