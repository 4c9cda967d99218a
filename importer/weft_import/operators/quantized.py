"""Quantization to bytes, and products of bytes. They give ONNX's integers exactly."""

import math

from ..errors import require
from ..graph.arithmetic import add, apply, cast, clip, divide, equal, multiply, reduce, subtract, where
from ..graph.layers import DynamicQuantization, matmul
from ..graph.layout import along, arange, ensure_size, gather, reshape
from ..graph.values import Value, call, changed, constant
from ..nodes import Node, operator, static
from .windows import convolve

RANGES = {"uint8": (0, 255), "int8": (-128, 127)}


def centred(x: Value, zero: Value | None, dtype: str) -> Value:
    if zero is None or (zero.is_constant and not zero.array.any()):
        return cast(x, dtype)
    if x.is_constant and zero.is_constant:
        return cast(changed(x, x.array.astype("int32") - zero.array), dtype)
    return subtract(cast(x, dtype), cast(zero, dtype))


def saturated(scaled: Value, zero: Value | None, dtype: str) -> Value:
    require(dtype in RANGES, f"weft has no element type {dtype}")
    rounded = apply("weft::round", scaled)
    return cast(clip(add(rounded, cast(zero, rounded.dtype)) if zero else rounded, *RANGES[dtype]), dtype)


def for_each_element(node: Node, number: int) -> Value | None:
    """A scale or a zero point, which may be one for each place along an axis, or for each block of them."""
    x, given, block, axis = node[0], node.optional(number), node.get("block_size"), node.get("axis", 1)
    if given is None or given.shape in ((), (1,)) and not block:
        return given and reshape(given, ())
    if block:
        return gather(given, apply("weft::floordiv", arange(x.shape[axis]), block), x.axis(axis))
    return along(given, axis, x.rank)


@operator("QuantizeLinear")
def quantize(node: Node) -> Value:
    node.ignore("saturate")  # which is for 8-bit reals
    scale, zero = for_each_element(node, 1) or node[1], for_each_element(node, 2)
    precision = node.dtype("precision", scale.dtype if scale.is_real else "float32")
    quotient = cast(divide(cast(node[0], precision), cast(scale, precision)), "float32")
    return saturated(quotient, zero, node.dtype("output_dtype", zero.dtype if zero else "uint8"))


@operator("DequantizeLinear")
def dequantize(node: Node) -> Value:
    scale = for_each_element(node, 1) or node[1]
    y = multiply(centred(node[0], for_each_element(node, 2), "float32"), cast(scale, "float32"))
    return cast(y, node.dtype("output_dtype", scale.dtype))


@operator("DynamicQuantizeLinear")
def dynamic_quantize(node: Node) -> list[Value]:
    x, axes = node[0], range(node[0].rank)
    low = apply("weft::minimum", reduce("reduce_min", x, axes, False), 0)
    high = apply("weft::maximum", reduce("reduce_max", x, axes, False), 0)
    scale = where(equal(high, low), 1, divide(subtract(high, low), 255))
    zero = saturated(divide(multiply(low, -1), scale), None, "uint8")
    codes = saturated(divide(x, scale), zero, "uint8")
    if codes.kind != "transpose":
        codes.settings = scale.settings = zero.settings = DynamicQuantization()
    return [codes, scale, zero]


def integer_product(a: Value, a_zero: Value | None, b: Value, b_zero: Value | None) -> Value:
    zeros = [zero or constant(0, x.dtype) for x, zero in ((a, a_zero), (b, b_zero))]
    if a.rank > 1 and b.rank == 2 and isinstance(b.shape[0], int) and all(zero.rank <= 1 for zero in zeros):
        shape = (*a.shape[:-1], b.shape[1])
        return call("integer_matmul", "weft::integer_matmul", "int32", shape, ensure_size(a, -1, b.shape[0]), b, *zeros)
    a_zero = along(a_zero, 0, 2) if a_zero and a_zero.rank == 1 and a.rank > 1 else a_zero
    return matmul(centred(a, a_zero, "int32"), centred(b, b_zero, "int32"))


@operator("MatMulInteger")
def matmul_integer(node: Node) -> Value:
    return integer_product(node[0], node.optional(2), node[1], node.optional(3))


def requantized(node: Node, sums: Value, a_scale: Value, b_scale: Value) -> Value:
    scale = divide(multiply(cast(a_scale, "float32"), cast(b_scale, "float32")), cast(node[6], "float32"))
    return saturated(multiply(cast(sums, "float32"), scale), node[7], node[7].dtype)


@operator("QLinearMatMul")
def linear_matmul(node: Node) -> Value:
    return requantized(node, integer_product(node[0], node[2], node[3], node[5]), along(node[1], 0, 2), node[4])


def integer_convolution(node: Node, x_zero: Value | None, weights: Value, zero: Value | None) -> Value:
    """In reals that hold every partial sum exactly."""
    exact = "float32" if math.prod(map(static, weights.shape[1:])) * 255**2 <= 2**24 else "float64"
    kernel = centred(weights, zero and along(zero, 0, weights.rank), exact)
    return cast(convolve(node, centred(node[0], x_zero, exact), kernel), "int32")


@operator("ConvInteger")
def conv_integer(node: Node) -> Value:
    return integer_convolution(node, node.optional(2), node[1], node.optional(3))


@operator("QLinearConv")
def linear_conv(node: Node) -> Value:
    sums, bias = integer_convolution(node, node[2], node[3], node[5]), node.optional(8)
    sums = add(sums, along(bias, 1, sums.rank)) if bias else sums
    return requantized(node, sums, node[1], along(node[4], 1, sums.rank))
