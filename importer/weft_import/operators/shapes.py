"""Operators that make tensors, or move their elements by positions that are known before a run."""

import math

import numpy as np
import onnx

from ..errors import require
from ..graph import extents, layout
from ..graph.arithmetic import add, apply, cast, clip, multiply, subtract, where
from ..graph.extents import Extent, Size, limits, listed, product
from ..graph.layout import along, arange, broadcast_to, concat, gather, part, reshape, sliced, transpose
from ..graph.values import Value, call, constant, sizes
from ..nodes import NeedsConstant, Node, operator, static

ENDLESS = 2**31 - 1  # exporters write an open end as this, or more


@operator("Shape")
def shape_of(node: Node) -> Value:
    return sizes(list(node[0].shape[node.get("start", 0) : node.get("end")]))


@operator("Size")
def size_of(node: Node) -> Value:
    return sizes(product(node[0].shape))


@operator("ConstantOfShape")
def filled(node: Node) -> Value:
    value = node.get("value")
    element = np.float32(0) if value is None else onnx.numpy_helper.to_array(value).reshape(())
    return broadcast_to(constant(element), node.sizes(0) or [])


@operator("Expand")
def expand(node: Node) -> Value:
    return broadcast_to(node[0], node.sizes(1) or [])


@operator("Range")
def counted(node: Node) -> Value:
    node.ignore("stash_type")
    step = node.array(2).item()
    if node[0].is_constant and node[1].is_constant:
        count: Size = max(math.ceil((node.array(1).item() - node.array(0).item()) / step), 0)
    else:
        (first,), (end,) = node.sizes(0) or [], node.sizes(1) or []
        if not all(float(x.array.item()).is_integer() for x in node.all if x.is_constant):
            raise NeedsConstant(node[0] if node[1].is_constant else node[1])
        count = ((end - first) * (1 if step > 0 else -1) + abs(int(step)) - 1) // abs(int(step))
    x = arange(count, node[0].dtype)
    x = x if step == 1 else multiply(x, node[2])
    return x if node[0].scalar == 0 else add(x, node[0])


@operator("EyeLike")
def eye_like(node: Node) -> Value:
    rows, columns = node[0].shape
    ones = apply("==", add(along(arange(rows), 0, 2), node.get("k", 0)), arange(columns))
    return cast(ones, node.dtype("dtype", node[0].dtype))


@operator("Trilu")
def triangle(node: Node) -> Value:
    x = node[0]
    diagonals = subtract(arange(x.shape[-1]), along(arange(x.shape[-2]), 0, 2))
    is_kept = apply(">=" if node.get("upper", 1) else "<=", diagonals, reshape(node.optional(1) or constant(0), ()))
    return apply("&&", is_kept, x) if x.dtype == "bool" else where(is_kept, x, 0)


@operator("Reshape")
def reshaped(node: Node) -> Value:
    x, copies = node[0], not node.get("allowzero")
    shape = [x.shape[axis] if size == 0 and copies else size for axis, size in enumerate(node.sizes(1) or [])]
    if -1 in shape:
        total, given = list(x.shape), []
        for size in (size for size in shape if size != -1):
            if size in total and size != 0:
                total.remove(size)
            else:
                given.append(size)
        shape[shape.index(-1)] = product(total) // product(given)
    return reshape(x, shape)


@operator("Flatten")
def flatten(node: Node) -> Value:
    x, axis = node[0], node.get("axis", 1)
    return reshape(x, [product(x.shape[:axis]), product(x.shape[axis:])])


@operator("Squeeze")
def squeeze(node: Node) -> Value:
    x, given = node[0], node.integers(1, "axes")
    axes = [axis for axis, size in enumerate(x.shape) if size == 1] if given is None else list(map(x.axis, given))
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in axes])


@operator("Unsqueeze")
def unsqueeze(node: Node) -> Value:
    shape, axes = list(node[0].shape), node.integers(1, "axes") or []
    for axis in sorted(axis % (len(shape) + len(axes)) for axis in axes):
        shape.insert(axis, 1)
    return reshape(node[0], shape)


@operator("Transpose")
def transposed(node: Node) -> Value:
    return transpose(node[0], node.get("perm", range(node[0].rank)[::-1]))


@operator("Concat")
def joined(node: Node) -> Value:
    return concat(node.all, node.get("axis"))


def split(x: Value, axis: int, lengths: list[Size]) -> list[Value]:
    return [part(x, axis, sum(lengths[:i]), length) for i, length in enumerate(lengths)]


@operator("Split")
def parts(node: Node) -> list[Value]:
    x, axis, count = node[0], node.get("axis", 0), node.get("num_outputs", node.output_count)
    each = (x.shape[axis] + count - 1) // count
    return split(x, axis, node.sizes(1, "split") or [*[each] * (count - 1), x.shape[axis] - each * (count - 1)])


@operator("Tile")
def tile(node: Node) -> Value:
    x, counts = node[0], node.sizes(1) or []
    shape = [size * count for size, count in zip(x.shape, counts, strict=True)]
    if all(size == 1 or count == 1 for size, count in zip(x.shape, counts, strict=True)):
        return broadcast_to(x, shape)
    return call("tile", f"weft::tile<{listed(map(static, counts))}>", x.dtype, shape, x)


def slice_axis(x: Value, axis: int, first: Size, end: Size, step: int) -> Value:
    length = x.shape[axis]
    if isinstance(length, int) and isinstance(first, int) and isinstance(end, int):
        taken = range(length)[max(first, -length) : end : step]
        if step == 1 or not taken:
            return part(x, axis, taken.start if taken else 0, len(taken))
        stop = f"between<{taken.start}, {taken.stop}, {step}>" if taken.stop >= 0 else f"from<{taken.start}, {step}>"
        return sliced(x, axis, "weft::" + stop, len(taken))
    if step < 0:
        return slice_axis(layout.reverse(x, axis), axis, -1 - first, -1 - end, -step)
    first = 0 if limits(first)[1] <= -ENDLESS else first
    end = ENDLESS if limits(end)[0] >= ENDLESS else end
    if step == 1 and (first, end) in [(0, 1), (-1, ENDLESS)]:  # the extent must be 1 before a run, to broadcast
        return part(x, axis, 0 if first == 0 else length - 1, 1)

    def position(given: Size) -> Size:
        if isinstance(given, int) and abs(given) >= ENDLESS:
            return length if given > 0 else 0
        if limits(given)[1] <= 0 and given != 0:
            return length - extents.minimum(length, -given)
        return extents.minimum(given, length) if isinstance(given, int) else given

    if isinstance(first, Extent) or isinstance(end, Extent):
        whole = part(x, axis, position(first), position(end) - position(first))
        return slice_axis(whole, axis, 0, ENDLESS, step)
    if (first, end, step) == (0, ENDLESS, 1):
        return x
    # A model takes no more from the start or the end than there is. weft's difference is 0 otherwise.
    count = (length + end if -ENDLESS < end < 0 else position(end)) - (first if first >= 0 else position(first))
    arguments = listed([first, *[end] * (end < ENDLESS), *[step] * (step > 1)])
    return sliced(x, axis, f"weft::{'between' if end < ENDLESS else 'from'}<{arguments}>", (count + step - 1) // step)


@operator("Slice")
def block(node: Node) -> Value:
    x, starts, ends = node[0], node.sizes(1) or [], node.sizes(2) or []
    axes, steps = node.integers(3) or range(len(starts)), node.integers(4) or [1] * len(starts)
    for axis, first, end, step in zip(axes, starts, ends, steps, strict=True):
        x = slice_axis(x, x.axis(axis), first, end, step)
    return x


@operator("Pad")
def padded(node: Node) -> Value:
    x, mode, given = node[0], node.get("mode", "constant"), node.sizes(1) or []
    amounts: list[tuple[Size, Size]] = [(0, 0)] * x.rank
    axes = list(map(x.axis, node.integers(3) or range(x.rank)))
    for axis, ends in zip(axes, zip(given[: len(axes)], given[len(axes) :], strict=True), strict=True):
        amounts[axis] = ends
    cuts = [[min(amount, 0) if isinstance(amount, int) else 0 for amount in ends] for ends in amounts]
    amounts = [(ends[0] - cut[0], ends[1] - cut[1]) for ends, cut in zip(amounts, cuts, strict=True)]
    x = layout.pad(x, amounts, node.optional(2)) if mode == "constant" else x
    for axis, (first, last) in enumerate(cuts):
        x = part(x, axis, -first, x.shape[axis] + first + last)
    return x if mode == "constant" else continued(x, amounts, mode)


def continued(x: Value, amounts: list[tuple[Size, Size]], mode: str) -> Value:
    if mode == "reflect" and all(
        limits(n)[1] > max(map(static, pair)) for n, pair in zip(x.shape, amounts, strict=True)
    ):
        return layout.pad(x, amounts, mirror="weft::reflect")
    require(mode in ("edge", "wrap", "reflect"), "its mode is not supported")
    for axis, (ahead, behind) in enumerate(amounts):
        if (ahead, behind) != (0, 0):
            length = x.shape[axis]
            places = subtract(arange(ahead + length + behind), sizes(ahead))
            if mode == "reflect":
                period = max(2 * static(length) - 2, 1)
                places = apply("weft::minimum", apply("%", places, period), apply("%", multiply(places, -1), period))
            x = gather(
                x, apply("%", places, sizes(length)) if mode == "wrap" else clip(places, 0, sizes(length - 1)), axis
            )
    return x


@operator("DepthToSpace", "SpaceToDepth")
def blocks_of_pixels(node: Node) -> Value:
    x, side = layout.move_axis(node[0], 1, -1), node.get("blocksize")
    batch, height, width, channels = x.shape
    depth_first = node.get("mode", "DCR") == "DCR"
    if node.op == "DepthToSpace":
        depth = channels // side**2
        y = reshape(x, [batch, height, width, *([side, side, depth] if depth_first else [depth, side, side])])
        y = transpose(y, [0, 1, 3, 2, 4, 5] if depth_first else [0, 1, 4, 2, 5, 3])
        shape = [batch, height * side, width * side, depth]
    else:
        y = reshape(x, [batch, height // side, side, width // side, side, channels])
        y = transpose(y, [0, 1, 3, 2, 4, 5] if depth_first else [0, 1, 3, 5, 2, 4])
        shape = [batch, height // side, width // side, channels * side**2]
    return layout.move_axis(reshape(y, shape), -1, 1)
