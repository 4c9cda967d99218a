"""Normalizations. Each is a layer if its weights are constants, and is otherwise written out."""

from collections.abc import Sequence

import numpy as np

from ..graph import layers
from ..graph.arithmetic import add, apply, cast, divide, equal, multiply, reduce, subtract, where, widened
from ..graph.layout import ensure_size, move_axis, reshape, reshape_code
from ..graph.values import Value, call, constant, number_code
from ..nodes import Node, operator, static


def epsilon_of(node: Node) -> float:
    node.ignore("stash_type")
    return float(node.get("epsilon", 1e-5))


def moments(x: Value, axes: Sequence[int]) -> tuple[Value, Value]:
    mean = reduce("reduce_mean", x, axes)
    return mean, reduce("reduce_mean", apply("weft::square", subtract(x, mean)), axes)


def standardized(x: Value, mean: Value, variance: Value, epsilon: float) -> Value:
    return multiply(subtract(x, mean), apply("weft::rsqrt", add(variance, epsilon)))


@operator("BatchNormalization")
def batch_norm(node: Node) -> list[Value]:
    epsilon, momentum = epsilon_of(node), node.get("momentum", 0.9)
    x = move_axis(node[0], 1, -1) if node[0].rank > 1 else node[0]
    if not node.get("training_mode") and all(w.is_constant for w in node.all[1:]) and x.rank > 1:
        weights = dict(
            zip(["gamma", "beta", "moving_mean", "moving_variance"], map(widened, node.all[1:]), strict=True)
        )
        more = "weft::inference", *(number_code(np.float32(number)) for number in (momentum, epsilon))
        x = ensure_size(x, -1, node[1].shape[0])
        return [move_axis(layers.layer("norm", "batch_normalization", x, x.shape, weights, *more), -1, 1)]
    gamma, beta, mean, variance = (cast(w, widened(x).dtype) for w in node.all[1:])
    moved = []
    if node.get("training_mode"):
        old, (mean, variance) = (mean, variance), moments(widened(x), range(x.rank - 1))
        for earlier, now in zip(old, (mean, variance), strict=True):
            moved.append(
                cast(
                    add(multiply(earlier, momentum), multiply(reshape(now, earlier.shape), 1 - momentum)), node[3].dtype
                )
            )
    y = cast(add(multiply(standardized(widened(x), mean, variance, epsilon), gamma), beta), x.dtype)
    return [move_axis(y, -1, 1) if y.rank > 1 else y, *moved]


@operator("LayerNormalization")
def layer_norm(node: Node) -> list[Value]:
    x, gamma, epsilon = node[0], node[1], epsilon_of(node)
    axes = range(x.axis(node.get("axis", -1)), x.rank)
    mean, variance = moments(widened(x), axes)
    beta = node.optional(2)
    y = beta and layers.layer_norm(x, len(axes), gamma, beta, epsilon)
    if y is None:
        y = multiply(cast(standardized(widened(x), mean, variance, epsilon), x.dtype), gamma)
        y = add(y, beta) if beta else y
    return [y, cast(mean, "float32"), cast(apply("weft::rsqrt", add(variance, epsilon)), "float32")]


@operator("RMSNormalization")
def rms_norm(node: Node) -> Value:
    x, gamma, epsilon = node[0], node[1], epsilon_of(node)
    axes = range(x.axis(node.get("axis", -1)), x.rank)
    if x.dtype == gamma.dtype and (y := layers.layer_norm(x, len(axes), gamma, None, epsilon)):
        return y
    scale = apply("weft::rsqrt", add(reduce("reduce_mean", apply("weft::square", widened(x)), axes), epsilon))
    return multiply(cast(multiply(widened(x), scale), gamma.dtype), gamma)


def pytorch_group_norm(node: Node) -> Value | None:
    """PyTorch reshapes to [batch, groups, rest], normalizes without weights, reshapes back, and then applies them."""
    grouped, gamma, beta = node.all
    if node.op != "InstanceNormalization" or grouped.kind != "reshape" or not (gamma.is_constant and beta.is_constant):
        return None
    x, groups = grouped.operands[0], gamma.array.size
    if x.rank < 3 or x.shape[0] != grouped.shape[0] or not isinstance(x.shape[1], int) or x.shape[1] % groups != 0:
        return None
    if (gamma.array != 1).any() or beta.array.any():
        return None
    image = move_axis(x, 1, -1)
    weights = {name: constant(np.full(x.shape[1], fill), x.dtype) for name, fill in [("gamma", 1), ("beta", 0)]}
    y = layers.layer(
        "norm", f"group_norm<{groups}>", image, image.shape, weights, number_code(np.float32(epsilon_of(node)))
    )
    y.settings = "unweighted"
    return call("reshape", reshape_code(x.shape, grouped.shape), x.dtype, grouped.shape, move_axis(y, -1, 1))


@operator("InstanceNormalization", "GroupNormalization")
def group_norm(node: Node) -> Value:
    if y := pytorch_group_norm(node):
        return y
    x, gamma, beta, epsilon = move_axis(node[0], 1, -1), node[1], node[2], epsilon_of(node)
    channels = static(x.shape[-1])
    groups = node.get("num_groups", channels)
    if gamma.is_constant and beta.is_constant and gamma.shape == (channels,):
        weights, more = {"gamma": gamma, "beta": beta}, number_code(np.float32(epsilon))
        return move_axis(layers.layer("norm", f"group_norm<{groups}>", x, x.shape, weights, more), -1, 1)
    grouped = reshape(widened(x), (*x.shape[:-1], groups, channels // groups))
    y = cast(standardized(grouped, *moments(grouped, [*range(1, x.rank - 1), x.rank]), epsilon), x.dtype)
    scale, offset = (
        reshape(w, (groups, w.shape[0] // groups)) for w in (gamma, beta)
    )  # opset 18 has one for each group
    return move_axis(reshape(add(multiply(y, scale), offset), x.shape), -1, 1)


@operator("LpNormalization")
def lp_norm(node: Node) -> Value:
    x, axes = node[0], [node.get("axis", -1)]
    if node.get("p", 2) == 1:
        norm = reduce("reduce_sum", apply("weft::abs", x), axes)
    else:
        norm = apply("weft::sqrt", reduce("reduce_sum", apply("weft::square", x), axes))
    return where(equal(norm, 0), 0, divide(x, norm))
