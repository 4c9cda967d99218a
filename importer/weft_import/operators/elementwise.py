"""Arithmetic, comparisons, activations and casts."""

import functools
import math

from ..errors import require
from ..graph.arithmetic import add, apply, as_scalar, cast, clip, divide, less, multiply, scaled, where
from ..graph.layout import broadcast_to
from ..graph.values import Value, constant
from ..nodes import Node, operator

NAMED_ALIKE = """Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Exp Expm1 Floor Log Log1p Reciprocal Round Sigmoid Sin
    Sinh Sqrt Tan Tanh Where"""
FUNCTIONS = {name: f"weft::{name.lower()}" for name in NAMED_ALIKE.split()} | {
    "Add": "+",
    "Sub": "-",
    "Mul": "*",
    "Neg": "-{0}",
    "Equal": "==",
    "Less": "<",
    "LessOrEqual": "<=",
    "Greater": ">",
    "GreaterOrEqual": ">=",
    "And": "&&",
    "Or": "||",
    "Not": "!{0}",
    "Xor": "weft::logical_xor",
    "IsNaN": "weft::is_nan",
    "BitwiseAnd": "weft::bitwise::bitwise_and",
    "BitwiseOr": "weft::bitwise::bitwise_or",
    "BitwiseXor": "weft::bitwise::bitwise_xor",
    "BitwiseNot": "weft::bitwise::invert",
    "HardSwish": "nn::hard_swish",
    "Softplus": "nn::softplus",
}


@operator(*FUNCTIONS)
def function(node: Node) -> Value:
    if node.op == "Where" and node[0].is_constant and (node[0].array.all() or not node[0].array.any()):
        return broadcast_to(node[1 if node[0].array.any() else 2], where(*node.all).shape)
    return apply(FUNCTIONS[node.op], *node.all)


@operator("Abs", "Sign")
def signed(node: Node) -> Value:
    x = node[0]
    if x.dtype == "uint8":
        return x if node.op == "Abs" else apply("weft::minimum", x, 1)
    return apply(f"weft::{node.op.lower()}", x)


@operator("Erf")
def erf(node: Node) -> Value:
    return cast(apply("weft::erf", node[0] if node[0].is_real else cast(node[0], "float64")), node[0].dtype)


@operator("Div")
def div(node: Node) -> Value:
    return apply("/" if node[0].is_real else "weft::truncatediv", *node.all)


@operator("Mod")
def mod(node: Node) -> Value:
    return apply("weft::truncatemod" if node.get("fmod") else "%", *node.all)


@operator("Pow")
def power(node: Node) -> Value:
    base, exponent = node.all
    common = base.dtype if base.is_real or not exponent.is_real else "float64"
    return cast(apply("weft::pow", cast(base, common), cast(exponent, common)), base.dtype)


@operator("BitShift")
def bit_shift(node: Node) -> Value:
    x, distance = node.all
    is_left = node.get("direction") == "LEFT"
    shifted = apply(f"weft::bitwise::{'left' if is_left else 'right'}_shift", x, distance)
    if x.dtype == "uint8":
        return where(less(distance, 8), shifted, 0)
    bits = int(x.dtype.removeprefix("int"))
    is_within = apply("&&", apply(">=", distance, 0), less(distance, bits))
    return where(is_within, shifted, 0 if is_left else apply("weft::bitwise::right_shift", x, bits - 1))


@operator("Max", "Min", "Sum", "Mean")
def of_several(node: Node) -> Value:
    combine = {"Max": "weft::maximum", "Min": "weft::minimum"}.get(node.op, "+")
    total = functools.reduce(lambda a, b: apply(combine, a, b), node.all)
    return divide(total, len(node.all)) if node.op == "Mean" and len(node.all) > 1 else total


@operator("IsInf")
def is_inf(node: Node) -> Value:
    x, signs = node[0], [sign for sign, name in [(1, "positive"), (-1, "negative")] if node.get(f"detect_{name}", 1)]
    if len(signs) == 1:
        return apply("==", x, signs[0] * math.inf)
    return apply("weft::is_inf", x) if signs else broadcast_to(constant(False), x.shape)


@operator("Clip")
def clipped(node: Node) -> Value:
    x, low, high = node[0], *(bound and as_scalar(bound) for bound in (node.optional(1), node.optional(2)))
    if low and high and (low.scalar, high.scalar) == (0, 6) and x.is_real:
        return apply("nn::relu6", x)
    if low and high and low.scalar is not None and high.scalar is not None and low.scalar <= high.scalar:
        return clip(x, low, high)
    x = apply("weft::maximum", x, low) if low else x
    return apply("weft::minimum", x, high) if high else x


@operator("Cast", "CastLike")
def converted(node: Node) -> Value:
    node.ignore("saturate", "round_mode")  # which are for 8-bit reals
    return cast(node[0], node.dtype("to") if node.op == "Cast" else node[1].dtype)


@operator("Identity", "OptionalGetElement")
def identity(node: Node) -> Value:
    return node[0]


@operator("Dropout")
def dropout(node: Node) -> list[Value]:
    node.ignore("seed", "ratio")
    if node.optional(2) and node.array(2):
        require(node.optional(1) and node.array(1) == 0, "the model was exported in training mode")
    return [node[0], broadcast_to(constant(True), node[0].shape)]


@operator("Relu")
def relu(node: Node) -> Value:
    return apply("nn::relu", node[0]) if node[0].is_real else apply("weft::maximum", node[0], 0)


@operator("LeakyRelu")
def leaky_relu(node: Node) -> Value:
    return apply("nn::leaky_relu", node[0], node.get("alpha", 0.01))


@operator("PRelu")
def prelu(node: Node) -> Value:
    return where(less(node[0], 0), multiply(node[0], node[1]), node[0])


@operator("ThresholdedRelu")
def thresholded_relu(node: Node) -> Value:
    return where(apply(">", node[0], node.get("alpha", 1.0)), node[0], 0)


def elu(x: Value, alpha: float) -> Value:
    return apply("nn::elu", x) if alpha == 1 else where(less(x, 0), multiply(apply("weft::expm1", x), alpha), x)


@operator("Elu")
def exponential_linear(node: Node) -> Value:
    return elu(node[0], node.get("alpha", 1.0))


@operator("Selu")
def selu(node: Node) -> Value:
    return scaled(elu(node[0], node.get("alpha", 1.6732631921768188)), node.get("gamma", 1.0507010221481323))


@operator("Gelu")
def gelu(node: Node) -> Value:
    return apply("nn::gelu_tanh" if node.get("approximate") == "tanh" else "nn::gelu", node[0])


def hard_sigmoid(x: Value, alpha: float = 0.2, beta: float = 0.5) -> Value:
    is_usual = math.isclose(alpha, 1 / 6, rel_tol=1e-7) and beta == 0.5
    return apply("nn::hard_sigmoid", x) if is_usual else clip(add(scaled(x, alpha), beta), 0, 1)


@operator("HardSigmoid")
def hard_gate(node: Node) -> Value:
    return hard_sigmoid(node[0], node.get("alpha", 0.2), node.get("beta", 0.5))


@operator("Softsign")
def softsign(node: Node) -> Value:
    return divide(node[0], add(apply("weft::abs", node[0]), 1))


@operator("Shrink")
def shrink(node: Node) -> Value:
    x, limit, bias = node[0], node.get("lambd", 0.5), node.get("bias", 0.0)
    y = x if x.is_real else cast(x, "float64")
    return cast(where(less(y, -limit), add(y, bias), where(apply(">", y, limit), add(y, -bias), 0)), x.dtype)
