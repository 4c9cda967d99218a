"""Element-wise operations and reductions."""

from collections.abc import Callable, Sequence

from .layout import before, reshape, shared_order, transpose, without_axes, without_leading_ones
from .values import Value, broadcast_shape, call, changed, constant, cpp_type, literal

Operand = Value | float

# With their precedence.
INFIX = {"*": 5, "/": 5, "%": 5, "+": 4, "-": 4, "<": 3, "<=": 3, ">": 3, ">=": 3, "==": 3, "!=": 3, "&&": 2, "||": 2}
PREDICATES = ("<", "<=", ">", ">=", "==", "!=", "weft::is_nan", "weft::is_inf")


def apply(function: str, *arguments: Operand, dtype: str = "") -> Value:
    """`function` is an operator or a name in C++. Numbers take the type of the last tensor."""
    like = [x for x in arguments if isinstance(x, Value)][-1]
    operands = [x if isinstance(x, Value) else constant(x, like.dtype) for x in arguments]
    dtype = dtype or ("bool" if function in PREDICATES else like.dtype)
    if order := shared_order(operands, max(x.rank for x in operands)):
        return transpose(applied(function, [x if x.rank == 0 else before(x, order) for x in operands], dtype), order)
    return applied(function, operands, dtype)


def applied(function: str, operands: Sequence[Value], dtype: str) -> Value:
    shape = broadcast_shape(*(x.shape for x in operands))
    if any(x.rank == len(shape) and not x.is_constant for x in operands):
        operands = [without_leading_ones(x) if x.is_constant else x for x in operands]
    values = range(function == "weft::where", len(operands))
    typed = next((i for i in values if not operands[i].is_constant), values[0])
    operands = [literal(x) if i in values and i != typed and x.rank == 0 else x for i, x in enumerate(operands)]
    code = f"{{0}} {function} {{1}}" if function in INFIX else function
    return call(function, code, dtype, shape, *operands)


def operator(function: str) -> Callable[[Operand, Operand], Value]:
    return lambda a, b: apply(function, a, b)


add, subtract, multiply, divide, less, equal = map(operator, ["+", "-", "*", "/", "<", "=="])


def scaled(x: Value, factor: float) -> Value:
    return x if factor == 1 else multiply(x, factor)


def negative(x: Value) -> Value:
    return apply("-{0}", x)


def where(condition: Value, a: Operand, b: Operand) -> Value:
    return apply("weft::where", condition, a, b)


def clip(x: Value, low: Operand, high: Operand) -> Value:
    return apply("weft::clip_by_value", x, low, high)


def cast(x: Value, dtype: str) -> Value:
    if x.dtype == dtype:
        return x
    if x.is_constant:
        return changed(x, x.array.astype(dtype))
    return apply(f"weft::cast<{cpp_type(dtype)}>", x, dtype=dtype)


def widened(x: Value) -> Value:
    return x if x.dtype == "float64" else cast(x, "float32")


def axis_code(x: Value, axis: int) -> int:
    return -1 if axis == x.rank - 1 and axis > 0 else axis


def reduce(function: str, x: Value, over: Sequence[int], keepdims: bool = True) -> Value:
    axes = sorted({x.axis(axis) for axis in over})
    if not axes:
        return x
    if x.kind == "transpose":
        inner = [x.settings[axis] for axis in axes]
        order = x.settings if keepdims else without_axes(x.settings, inner)
        return transpose(reduce(function, x.operands[0], inner, keepdims), order)
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape) if keepdims or axis not in axes]
    arguments = ", ".join(["weft::keepdims"] * keepdims + [str(axis_code(x, axis)) for axis in axes])
    return call(function, f"weft::{function}<{arguments}>", x.dtype, shape, x, settings=tuple(axes))


def softmax(x: Value, axis: int, function: str = "softmax") -> Value:
    axis = x.axis(axis)
    if x.kind == "transpose":
        return transpose(softmax(x.operands[0], x.settings[axis], function), x.settings)
    return call(function, f"nn::{function}" + f"<{axis}>" * (axis != x.rank - 1), x.dtype, x.shape, x, settings=axis)


def index_of(function: str, x: Value, axis: int) -> Value:
    """argmax or argmin."""
    return call(function, f"weft::{function}<{axis}>", "int64", x.shape[:axis] + x.shape[axis + 1 :], x)


def as_scalar(x: Value) -> Value:
    return reshape(x, ())
