"""Convolution and pooling. They run channels-last, between transposes that then cancel."""

import math
from collections.abc import Sequence

from ..errors import require
from ..graph.arithmetic import add, apply, cast, divide, multiply, reduce, widened
from ..graph.extents import Size, listed, product
from ..graph.layers import linear_layer
from ..graph.layout import ensure_size, move_axis, pad, reshape, transpose
from ..graph.values import Value, call
from ..nodes import Node, operator, static


def compact(numbers: Sequence[int]) -> str:
    return listed(numbers[:1] if len(set(numbers)) == 1 else numbers)


class Window:
    def __init__(self, node: Node, kernel: Sequence[Size]) -> None:
        self.lengths, rank = node[0].shape[2:], node[0].rank - 2
        require(1 <= rank <= 3 and len(kernel) == rank, "only one to three spatial axes are supported")
        self.sizes = list(map(static, kernel))
        self.strides: list[int] = node.get("strides", [1] * rank)
        self.dilations: list[int] = node.get("dilations", [1] * rank)
        require(min(self.sizes + self.strides + self.dilations) > 0, "a size, a stride or a dilation is below 1")
        self.spans = [(size - 1) * dilation + 1 for size, dilation in zip(self.sizes, self.dilations, strict=True)]
        pads = node.get("pads", [0] * 2 * rank)
        require(len(pads) == 2 * rank and min(pads) >= 0, "its pads are negative, or of the wrong number")
        self.padding = [[pads[i], pads[rank + i]] for i in range(rank)]
        self.auto_pad: str = node.get("auto_pad", "NOTSET")
        self.is_same = False  # and the amounts depend on run-time extents
        node.ignore("kernel_shape")

    def spread(self, axis: int, total: int) -> None:
        half = total // 2
        self.padding[axis] = [half, total - half] if self.auto_pad == "SAME_UPPER" else [total - half, half]

    def pad_as_asked(self) -> None:
        if not self.auto_pad.startswith("SAME"):
            return
        axes = list(zip(self.lengths, self.strides, self.spans, strict=True))
        self.is_same = self.auto_pad == "SAME_UPPER" and any(s > 1 and not isinstance(n, int) for n, s, _ in axes)
        for axis, (length, stride, span) in enumerate([] if self.is_same else axes):
            self.spread(axis, max(span - ((static(length) - 1) % stride + 1 if stride > 1 else 1), 0))

    def counts(self) -> list[Size]:
        axes = zip(self.lengths, self.strides, self.spans, self.padding, strict=True)
        counts = [(n + (-1 if self.is_same else sum(ends) - span)) // stride + 1 for n, stride, span, ends in axes]
        require(all(not isinstance(n, int) or n > 0 for n in counts), "its window is larger than its input")
        return counts

    def options(self, default_strides: Sequence[int] = (), groups: int = 1) -> list[str]:
        amounts = [amount for ends in self.padding for amount in ends]
        is_even = amounts[::2] == amounts[1::2]
        chosen = {
            f"strides<{compact(self.strides)}>": self.strides != (default_strides or [1] * len(self.sizes)),
            f"dilations<{compact(self.dilations)}>": max(self.dilations) > 1,
            f"padding<{compact(amounts[::2]) if is_even else listed(amounts)}>": max(amounts) > 0,
            "same": self.is_same,
            f"groups<{groups}>": groups > 1,
        }
        return [f"weft::{option}" for option, is_chosen in chosen.items() if is_chosen]


def with_options(function: str, options: Sequence[object]) -> str:
    return function + f"<{listed(options)}>" * bool(options)


def convolve(node: Node, x: Value, weights: Value, bias: Value | None = None) -> Value:
    window, groups = Window(node, weights.shape[2:]), node.get("group", 1)
    window.pad_as_asked()
    kernel, filters = transpose(weights, [*range(2, x.rank), 1, 0]), weights.shape[0]
    image = ensure_size(move_axis(x, 1, -1), -1, weights.shape[1] * groups)
    shape, function = (x.shape[0], *window.counts(), filters), f"conv{x.rank - 2}d"
    if kernel.is_constant:
        code = with_options(function, [filters, compact(window.sizes), *window.options(groups=groups)])
        return move_axis(linear_layer("conv", code, image, shape, kernel, bias), -1, 1)
    y = call("conv", with_options(f"nn::{function}", window.options(groups=groups)), x.dtype, shape, image, kernel)
    return move_axis(add(y, bias) if bias else y, -1, 1)


@operator("Conv")
def convolution(node: Node) -> Value:
    return convolve(node, node[0], node[1], node.optional(2))


@operator("ConvTranspose")
def transposed_convolution(node: Node) -> Value:
    x, weights, bias = node[0], node[1], node.optional(2)
    window, groups, rank = Window(node, weights.shape[2:]), node.get("group", 1), x.rank - 2
    wanted, extra = node.get("output_shape"), node.get("output_padding", [0] * rank)
    zeros: list[tuple[Size, Size]] = [(0, 0)] * x.rank
    lengths = []
    for axis, (length, stride, span) in enumerate(zip(window.lengths, window.strides, window.spans, strict=True)):
        whole = (length - 1) * stride + span
        if wanted or window.auto_pad.startswith("SAME"):
            total = static(whole + extra[axis] - (wanted[axis - rank] if wanted else length * stride))
            window.spread(axis, max(total, 0))
            window.padding[axis][1] += min(total, 0)
        first, last = window.padding[axis][0], window.padding[axis][1] - extra[axis]
        window.padding[axis], zeros[axis + 1] = [first, max(last, 0)], (0, max(-last, 0))
        lengths.append(whole - first - max(last, 0))
    options = window.options(groups=groups) + ["weft::padding<0>"] * (not any(map(any, window.padding)))
    kernel, filters = transpose(weights, [*range(2, x.rank), 1, 0]), weights.shape[1] * groups
    image, shape = ensure_size(move_axis(x, 1, -1), -1, weights.shape[0]), (x.shape[0], *lengths, filters)
    y = pad(call("conv", with_options(f"nn::conv{rank}d_transpose", options), x.dtype, shape, image, kernel), zeros)
    return move_axis(add(y, bias) if bias else y, -1, 1)


def pool(node: Node, x: Value, function: str, counts_padding: bool = False, is_sum: bool = False) -> Value:
    window = Window(node, node.get("kernel_shape"))
    window.pad_as_asked()
    image, ends = move_axis(x, 1, -1), [0] * len(window.sizes)
    if node.get("ceil_mode") and not window.auto_pad.startswith("SAME"):
        for axis, (length, stride, span) in enumerate(zip(window.lengths, window.strides, window.spans, strict=True)):
            first, last = window.padding[axis]
            if isinstance(length, int):  # a last window that would begin in the padding is left out
                count = min(-((span - length - first - last) // stride), (length + first - 1) // stride) + 1
                ends[axis] = max((count - 1) * stride + span - length - first - last, 0)
            else:
                ends[axis] = max(min(stride - 1, span - 1 - last), 0)
    is_wide = any(max(pair) >= span for pair, span in zip(window.padding, window.spans, strict=True))
    if counts_padding and (is_wide or (any(ends) and not is_sum)):  # what ceil_mode adds never counts
        image = pad(image, [(0, 0), *((first, last) for first, last in window.padding), (0, 0)])
        window.lengths, window.padding, counts_padding = image.shape[1:-1], [[0, 0] for _ in ends], is_sum
    else:
        require(not is_wide, "its padding is as large as its window")
    window.padding = [[first, last + end] for (first, last), end in zip(window.padding, ends, strict=True)]
    flags = ["weft::count_include_pad"] * (counts_padding and (window.is_same or any(map(any, window.padding))))
    code = with_options(f"nn::{function}", [compact(window.sizes), *window.options(window.sizes), *flags])
    return move_axis(call("pool", code, x.dtype, (x.shape[0], *window.counts(), x.shape[1]), image), -1, 1)


@operator("MaxPool")
def max_pool(node: Node) -> Value:
    node.ignore("storage_order")
    return pool(node, node[0], "max_pool")


@operator("AveragePool")
def average_pool(node: Node) -> Value:
    return pool(node, node[0], "avg_pool", bool(node.get("count_include_pad")))


@operator("LpPool", "GlobalLpPool")
def lp_pool(node: Node) -> Value:
    p = node.get("p", 2)
    powers = apply("weft::pow", apply("weft::abs", node[0]), p)
    if node.op == "LpPool":
        sums = multiply(pool(node, powers, "avg_pool", True, True), math.prod(node.get("kernel_shape")))
    else:
        sums = reduce("reduce_sum", powers, range(2, powers.rank))
    return apply("weft::pow", sums, 1 / p)


@operator("GlobalAveragePool", "GlobalMaxPool")
def global_pool(node: Node) -> Value:
    return reduce("reduce_max" if "Max" in node.op else "reduce_mean", node[0], range(2, node[0].rank))


@operator("LRN")
def local_response_norm(node: Node) -> Value:
    x, size = widened(move_axis(node[0], 1, -1)), node.get("size")
    squares = reshape(apply("weft::square", x), (product(x.shape[:-1]), x.shape[-1], 1))
    padding = f"weft::padding<{(size - 1) // 2}, {size // 2}>"
    code = f"nn::avg_pool<{size}, weft::strides<1>, {padding}, weft::count_include_pad>"
    means = reshape(call("pool", code, x.dtype, squares.shape, squares), x.shape)
    base = add(multiply(means, node.get("alpha", 1e-4)), node.get("bias", 1.0))
    return move_axis(cast(divide(x, apply("weft::pow", base, node.get("beta", 0.75))), node[0].dtype), -1, 1)
