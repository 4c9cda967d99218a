"""Operations that move elements.

A transpose sinks below whatever reads it, wherever that can work in the other order. So the transposes around one
channels-last convolution and the next meet, and cancel.
"""

from collections.abc import Sequence

import numpy as np

from ..errors import require
from .extents import Extent, Shape, Size, listed, product
from .values import Value, broadcast_shape, call, changed, constant, cpp_type, literal, places

Order = tuple[int, ...]


def inverse(order: Order) -> Order:
    return tuple(order.index(axis) for axis in range(len(order)))


def transpose(x: Value, axes: Sequence[int]) -> Value:
    order = tuple(x.axis(axis) for axis in axes)
    require(sorted(order) == list(range(x.rank)), f"{order} is no order of {x.rank} axes")
    if x.kind == "transpose":
        return transpose(x.operands[0], [x.settings[axis] for axis in order])
    if order == tuple(range(x.rank)):
        return x
    if x.is_constant:
        return changed(x, x.array.transpose(order))
    swaps_last = order == (*range(x.rank - 2), x.rank - 1, x.rank - 2)
    code = "weft::matrix_transpose" if swaps_last else f"weft::transpose<{listed(order)}>"
    return call("transpose", code, x.dtype, (x.shape[axis] for axis in order), x, settings=order)


def move_axis(x: Value, source: int, destination: int) -> Value:
    order = [axis for axis in range(x.rank) if axis != x.axis(source)]
    order.insert(x.axis(destination), x.axis(source))
    return transpose(x, order)


def moves_nothing(shape: Shape, order: Order) -> bool:
    long_axes = [axis for axis in order if shape[axis] != 1]
    return long_axes == sorted(long_axes)


def shared_order(operands: Sequence[Value], rank: int) -> Order | None:
    """The order of a transpose that can sink below an operation on these."""
    orders: list[Order] = [x.settings for x in operands if x.kind == "transpose" and x.rank == rank]

    def follows(x: Value) -> bool:
        is_same = x.kind == "transpose" and x.settings == orders[0]
        return is_same or x.is_constant or moves_nothing((1,) * (rank - x.rank) + x.shape, inverse(orders[0]))

    return orders[0] if orders and all(map(follows, operands)) else None


def before(x: Value, order: Order) -> Value:
    """What the order turns into x."""
    return transpose(reshape(x, (1,) * (len(order) - x.rank) + x.shape), inverse(order))


def without_leading_ones(x: Value) -> Value:
    first = next((axis for axis, size in enumerate(x.shape) if size != 1), x.rank - x.is_weight)
    return reshape(x, x.shape[first:])


def reshape(x: Value, extents: Sequence[Size]) -> Value:
    shape = tuple(extents)
    counts = product(x.shape), product(shape)
    is_static = all(isinstance(count, int) for count in counts)
    require(not is_static or counts[0] == counts[1], f"[{listed(x.shape)}] cannot be reshaped to [{listed(shape)}]")
    if shape == x.shape:
        return x
    if x.kind == "reshape":
        return reshape(x.operands[0], shape)
    if x.is_constant and all(isinstance(size, int) for size in shape):
        return changed(x, x.array.reshape(shape))
    if x.kind == "transpose":
        if moves_nothing(x.operands[0].shape, x.settings):
            return reshape(x.operands[0], shape)
        if sunk := reshape_below_transpose(x, shape):
            return sunk
    return call("reshape", reshape_code(x.shape, shape), x.dtype, shape, x)


def reshape_code(old: Shape, new: Shape) -> str:
    for axis in range(len(new)):
        if new == (*old[:axis], 1, *old[axis:]):
            return f"weft::expand_dims<{axis}>"
    for axis in range(len(old)):
        if old == (*new[:axis], 1, *new[axis:]):
            return f"weft::squeeze<{axis}>"
    computed = [size for size in new if isinstance(size, Extent) and not size.is_product_of_dims]
    infers = len(computed) == 1 and 0 not in new
    return f"weft::reshape<{listed(-1 if infers and size == computed[0] else size for size in new)}>"


def reshape_below_transpose(x: Value, shape: Shape) -> Value | None:
    """If each run of axes that the reshape merges or splits is a run before the transpose too."""
    source = x.operands[0]
    long_axes = [axis for axis in range(source.rank) if source.shape[axis] != 1]
    old = [(long_axes.index(axis), source.shape[axis]) for axis in x.settings if axis in long_axes]
    runs: list[tuple[int, range]] = []  # where each begins in the source, and its new axes
    first_old = first_new = 0
    while first_old < len(old):
        ends = (
            (i, j)
            for i in range(first_old + 1, len(old) + 1)
            for j in range(first_new + 1, len(shape) + 1)
            if product(size for _, size in old[first_old:i]) == product(shape[first_new:j])
        )
        end_old, end_new = next(ends, (0, 0))
        positions = [position for position, _ in old[first_old:end_old]]
        if not positions or positions != list(range(positions[0], positions[0] + len(positions))):
            return None
        if first_new == 0 and shape[0] == 1:
            runs.append((-1, range(first_new, first_new + 1)))  # a batch of 1 stays in front
            first_new += 1
        runs.append((positions[0], range(first_new, len(shape) if end_old == len(old) else end_new)))
        first_old, first_new = end_old, end_new
    if any(size != 1 for size in shape[first_new:]):
        return None
    order = tuple(axis for _, axes in sorted(runs, key=lambda run: run[0]) for axis in axes)
    return transpose(reshape(source, [shape[axis] for axis in order]), inverse(order))


def expand_dims(x: Value, axis: int) -> Value:
    at = axis % (x.rank + 1)
    return reshape(x, (*x.shape[:at], 1, *x.shape[at:]))


def along(vector: Value, axis: int, rank: int) -> Value:
    """A vector in a shape that broadcasts along that axis. Anything else stays as it is."""
    return reshape(vector, vector.shape + (1,) * (rank - 1 - axis % rank)) if vector.rank == 1 else vector


def with_size(shape: Shape, axis: int, size: Size) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def ensure_shape(x: Value, shape: Shape) -> Value:
    require(x.rank == len(shape), f"[{listed(x.shape)}] is not [{listed(shape)}]")
    for have, wanted in zip(x.shape, shape, strict=True):
        differ = isinstance(have, int) and isinstance(wanted, int) and have != wanted
        require(not differ, f"[{listed(x.shape)}] is not [{listed(shape)}]")
    if all(isinstance(size, int) for size in x.shape + shape):
        return x
    return call("ensure_shape", f"weft::ensure_shape<{listed(shape)}>", x.dtype, shape, x)


def ensure_size(x: Value, axis: int, size: Size) -> Value:
    return x if x.shape[axis] == size else ensure_shape(x, with_size(x.shape, x.axis(axis), size))


def broadcast_to(x: Value, extents: Sequence[Size]) -> Value:
    shape = broadcast_shape(x.shape, tuple(extents))
    if product(shape) == product(x.shape) != 0:
        return reshape(x, shape)
    if x.scalar in (0, 1) and not x.is_weight:
        function = "ones" if x.scalar else "zeros"
        return call("filled", f"weft::{function}<{listed([cpp_type(x.dtype), *shape])}>()", x.dtype, shape, settings=x)
    return call("broadcast", f"weft::broadcast_to<{listed(shape)}>", x.dtype, shape, x)


def zeros(dtype: str, shape: Shape) -> Value:
    return broadcast_to(constant(0, dtype), shape)


def arange(count: Size, dtype: str = "int64") -> Value:
    return call("range", f"weft::range<{count}, {cpp_type(dtype)}>()", dtype, [count])


def concat(parts: Sequence[Value], axis: int) -> Value:
    axis = parts[0].axis(axis)
    parts = [x for x in parts if x.shape[x.axis(axis)] != 0] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    if order := shared_order(parts, parts[0].rank):
        return transpose(joined([before(x, order) for x in parts], order[axis]), order)
    return joined(parts, axis)


def joined(parts: Sequence[Value], axis: int) -> Value:
    shape = broadcast_shape(*(with_size(x.shape, axis, 1) for x in parts))
    total = sum(x.shape[axis] for x in parts)
    return call("concat", f"weft::concat<{axis}>", parts[0].dtype, with_size(shape, axis, total), *parts)


def sliced(x: Value, axis: int, argument: str, size: Size | None) -> Value:
    """`argument` is strided_slice's for the axis. Without a size, the axis is dropped."""
    if x.kind == "transpose":
        inner = sliced(x.operands[0], x.settings[axis], argument, size)
        return transpose(inner, x.settings if size is not None else without_axes(x.settings, [x.settings[axis]]))
    arguments = ["weft::ellipsis"] if 1 < axis == x.rank - 1 else ["weft::whole"] * axis
    shape = x.shape[:axis] + x.shape[axis + 1 :] if size is None else with_size(x.shape, axis, size)
    return call("slice", f"weft::strided_slice<{listed([*arguments, argument])}>", x.dtype, shape, x)


def without_axes(order: Order, dropped: Sequence[int]) -> Order:
    return tuple(axis - sum(other < axis for other in dropped) for axis in order if axis not in dropped)


def part(x: Value, axis: int, first: Size, count: Size) -> Value:
    """Exactly so many elements of an axis. A run throws if they are not there."""
    axis = x.axis(axis)
    if first == 0 and count == x.shape[axis]:
        return x
    if isinstance(first, int) and isinstance(count, int) and isinstance(x.shape[axis], int):
        if x.is_constant:
            return changed(x, np.take(x.array, range(first, first + count), axis))
        return sliced(x, axis, f"weft::between<{first}, {first + count}>", count)
    if x.kind == "transpose":
        return transpose(part(x.operands[0], x.settings[axis], first, count), x.settings)
    begin = f"{first}_k" if isinstance(first, int) else f"weft::extent_value({first})"
    code = f"weft::dynamic_slice<{axis}, {count}>({{0}}, {begin})"
    return call("slice", code, x.dtype, with_size(x.shape, axis, count), x)


def element(x: Value, axis: int, index: int) -> Value:
    axis, size = x.axis(axis), x.shape[axis]
    require(isinstance(size, Extent) or -size <= index < size, f"the index {index} is outside an axis of {size}")
    if size == 1:
        return reshape(x, x.shape[:axis] + x.shape[axis + 1 :])
    return changed(x, np.take(x.array, index, axis)) if x.is_constant else sliced(x, axis, str(index), None)


def reverse(x: Value, axis: int) -> Value:
    if x.kind == "transpose":
        return transpose(reverse(x.operands[0], x.settings[axis]), x.settings)
    return call("reverse", f"weft::reverse<{axis}>", x.dtype, x.shape, x)


def pad(x: Value, amounts: Sequence[tuple[Size, Size]], value: Value | None = None, mirror: str = "") -> Value:
    if all(pair == (0, 0) for pair in amounts):
        return x
    if x.kind == "transpose":
        return transpose(pad(x.operands[0], [amounts[axis] for axis in inverse(x.settings)], value, mirror), x.settings)
    shape = [size + first + last for size, (first, last) in zip(x.shape, amounts, strict=True)]
    arguments = listed([mirror] * bool(mirror) + [size for pair in amounts for size in pair])
    filling = [] if value is None or value.scalar == 0 else [literal(reshape(value, ()))]
    return call("pad", f"weft::pad<{arguments}>", x.dtype, shape, x, *filling)


def gather(table: Value, indices: Value, axis: int) -> Value:
    if table.kind == "transpose" and indices.rank == 1:
        return transpose(gather(table.operands[0], indices, table.settings[axis]), table.settings)
    shape = table.shape[:axis] + indices.shape + table.shape[axis + 1 :]
    return call("gather", f"weft::gather<{axis}>" if axis else "weft::gather", table.dtype, shape, table, indices)


def stack(parts: Sequence[Value], axis: int) -> Value:
    shape = parts[0].shape
    at = axis % (len(shape) + 1)
    if len(parts) == 1:
        return expand_dims(parts[0], at)
    code = f"weft::stack<{at}>({places(len(parts))})"
    return call("stack", code, parts[0].dtype, (*shape[:at], len(parts), *shape[at:]), *parts)
