"""Looks at a sum or a product whatever the order of its operands."""

from ..graph.arithmetic import apply
from ..graph.values import Value


def either_way(x: Value, kind: str) -> list[tuple[Value, ...]]:
    return [x.operands, x.operands[::-1]] if x.kind == kind else []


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
