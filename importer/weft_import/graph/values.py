"""The nodes of the program. Each knows its C++, its element type and its shape."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import Unsupported, require
from .extents import Extent, Shape, Size, listed

Array = Any  # of NumPy

CPP_TYPES = {
    "float32": "float",
    "float64": "double",
    "float16": "weft::float16",
    "bfloat16": "weft::bfloat16",
    "int32": "std::int32_t",
    "int64": "std::int64_t",
    "int8": "std::int8_t",
    "uint8": "std::uint8_t",
    "bool": "bool",
}


@dataclass(eq=False, repr=False)
class Value:
    kind: str
    dtype: str = ""  # NumPy's name. Empty for what is no tensor: a function, a tuple, a scope or a sequence.
    shape: Shape = ()
    code: str = ""  # {0} stands for the first operand, and {scope} for the scope of the weights
    operands: tuple[Value, ...] = ()
    settings: Any = None  # what rewriting needs to know, such as a transpose's order
    array: Array = None  # of the kinds "constant" and "literal"; and of "sizes", whose elements are a Size each
    is_weight: bool = False  # a constant that training may change
    weights: dict[str, Value] = field(default_factory=dict)  # constants, by their names under the scope
    parameters: tuple[tuple[Value, ...], ...] = ()  # of a function, whose operands are its results
    path: tuple[str, ...] | None = None  # where it lies in the model, as safe words

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.kind in ("constant", "literal")

    @property
    def is_real(self) -> bool:
        return "float" in self.dtype

    @property
    def scalar(self) -> float | None:
        """The element of a constant that has only one."""
        return float(self.array.reshape(())) if self.is_constant and self.array.size == 1 else None

    def axis(self, number: int) -> int:
        require(-self.rank <= number < self.rank, f"there is no axis {number} in [{listed(self.shape)}]")
        return number % self.rank


def cpp_type(dtype: str) -> str:
    require(dtype in CPP_TYPES, f"weft has no element type {dtype}" if dtype else "an operand is no tensor")
    return CPP_TYPES[dtype]


def constant(elements: Any, dtype: str | None = None) -> Value:
    array = np.asarray(elements) if dtype is None else np.asarray(elements).astype(dtype)
    return Value("constant", array.dtype.name, array.shape, array=array)


def changed(x: Value, array: Array) -> Value:
    """Another form of a constant."""
    array = np.asarray(array)
    return Value("constant", array.dtype.name, array.shape, array=array, is_weight=x.is_weight, path=x.path)


def sizes(elements: Any, dtype: str = "int64") -> Value:
    """A tensor that follows from shapes alone."""
    array = np.array(elements, dtype=object)
    if not any(isinstance(size, Extent) for size in array.flat):
        return constant(array, dtype)
    return Value("sizes", dtype, array.shape, array=array)


def call(kind: str, code: str, dtype: str, shape: Iterable[Size], *operands: Value, **members: Any) -> Value:
    """An operation. If the code does not place its operands, they follow in brackets."""
    if operands and "{0}" not in code:
        code += f"({places(len(operands))})"
    for element_type in filter(None, [dtype, *(x.dtype for x in operands)]):
        cpp_type(element_type)
    require(all(x.kind != "sequence" for x in operands), "an operand is a sequence")
    value = Value(kind, dtype, tuple(shape), code, operands, **members)
    require(value.rank <= 12, "a tensor has more than 12 axes")
    require(all(isinstance(n, Extent) or n >= 0 for n in value.shape), f"the shape would be [{listed(value.shape)}]")
    return value


def places(count: int, first: int = 0) -> str:
    return listed(f"{{{i}}}" for i in range(first, first + count))


def number_code(number: Any) -> str:
    """A literal."""
    if np.asarray(number).dtype.kind in "iub":
        return f"{int(number)}_k" if int(number) > -(2**63) else "weft::constant<INT64_MIN>"
    exact = float(number)
    if not math.isfinite(exact):
        return "not_a_number" if math.isnan(exact) else "-" * (exact < 0) + "infinity"
    # The shortest digits of the largest float are a larger number.
    digits = str(number) if isinstance(number, np.float32) and abs(exact) < 3e38 else repr(exact)
    return (digits.removesuffix(".0") if digits != "-0.0" else digits) + "_k"


def literal(x: Value) -> Value:
    """A constant as a number without a type, for a place where weft gives it one. Anything else stays as it is."""
    if not x.is_constant or x.array.size != 1 or x.is_weight or x.dtype == "bool":
        return x
    return Value("literal", x.dtype, (), number_code(x.array.flat[0]), array=x.array.reshape(()))


def broadcast_shape(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    result: list[Size] = []
    for axis in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
        others = sorted((n for n in axis if n != 1), key=lambda n: isinstance(n, Extent))
        if len({n for n in others if isinstance(n, int)}) > 1:
            raise Unsupported("these shapes do not broadcast: " + listed(f"[{listed(shape)}]" for shape in shapes))
        result.append(others[0] if others else 1)
    return tuple(result)


def in_order(results: Sequence[Value], operands_of: Callable[[Value], Iterable[Value]] | None = None) -> list[Value]:
    """All that the results need, each after its operands. A model may be deeper than Python's stack."""
    done: dict[Value, None] = {}
    seen: set[Value] = set()
    pending = [(x, False) for x in reversed(results)]
    while pending:
        x, is_ready = pending.pop()
        if is_ready:
            done[x] = None
        elif x not in seen:
            seen.add(x)
            pending += [(x, True), *((y, False) for y in reversed(list(operands_of(x) if operands_of else x.operands)))]
    return list(done)


def rewritten(results: Sequence[Value], rewrite: Callable[[Value], Value]) -> list[Value]:
    """Calls `rewrite` on each value, whose operands have by then been replaced in place."""
    replacements: dict[Value, Value] = {}
    for x in in_order(results):
        x.operands = tuple(replacements[y] for y in x.operands)
        replacements[x] = rewrite(x)
        give_path([replacements[x]], x.path or ())
    return [replacements[x] for x in results]


def give_path(results: Sequence[Value], path: tuple[str, ...]) -> None:
    """To the values that have none yet."""
    for x in in_order(results, lambda y: [*y.operands, *y.weights.values()] if y.path is None else []):
        if x.path is None:
            x.path = path
