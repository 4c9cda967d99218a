"""Activations and softmax."""

import math
from collections.abc import Callable

import numpy as np

from ..graph.arithmetic import apply, softmax
from ..graph.values import Array, Value
from .matching import factors_of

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
