"""Sizes that only a run knows, as polynomials, so that equal ones compare equal however they were computed."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Factor:
    """A `dim`, or a quotient or a minimum of sizes."""

    code: str
    low: float = 0
    high: float = math.inf
    dims: tuple[str, ...] = ()


Monomial = tuple[Factor, ...]


@dataclass(frozen=True)
class Extent:
    terms: tuple[tuple[Monomial, int], ...]

    def __add__(self, other: Size) -> Size:
        return collected([*self.terms, *terms_of(other)])

    def __mul__(self, other: Size) -> Size:
        return collected((tuple(sorted(a + b)), m * n) for a, m in self.terms for b, n in terms_of(other))

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return quotient(self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return quotient(other, self)

    __radd__ = __add__
    __rmul__ = __mul__

    def __str__(self) -> str:
        def term(monomial: Monomial, count: int) -> str:
            return " * ".join([factor.code for factor in monomial] + [f"{count}_k"] * (count != 1 or not monomial))

        monomial, count = self.terms[0]
        if len(self.terms) == len(monomial) == count == 1 and monomial[0].code.startswith("("):
            return monomial[0].code[1:-1]
        added = " + ".join(term(monomial, count) for monomial, count in self.terms if count > 0) or "0_k"
        return added + "".join(f" - {term(monomial, -count)}" for monomial, count in self.terms if count < 0)

    @property
    def is_product_of_dims(self) -> bool:
        return len(self.terms) == 1 and all(factor.dims == (factor.code,) for factor in self.terms[0][0])


Size = int | Extent
Shape = tuple[Size, ...]


def terms_of(size: Size) -> tuple[tuple[Monomial, int], ...]:
    return size.terms if isinstance(size, Extent) else (((), int(size)),)


def collected(terms: Iterable[tuple[Monomial, int]]) -> Size:
    counts: Counter[Monomial] = Counter()
    for monomial, count in terms:
        counts[monomial] += count
    kept = sorted((term for term in counts.items() if term[1] != 0), key=lambda term: (-len(term[0]), term))
    return Extent(tuple(kept)) if any(monomial for monomial, _ in kept) else counts[()]


def dim(name: str, bound: float = math.inf) -> Extent:
    return Extent((((Factor(name, 0, bound, (name,)),), 1),))


def dims_in(size: Size) -> tuple[str, ...]:
    return tuple(sorted({name for monomial, _ in terms_of(size) for factor in monomial for name in factor.dims}))


def limits(size: Size) -> tuple[float, float]:
    low, high = 0.0, 0.0
    for monomial, count in terms_of(size):
        ends = count * math.prod(f.low for f in monomial), count * math.prod(f.high for f in monomial)
        low, high = low + min(ends), high + max(ends)
    return low, high


def derived(code: str, low: float, high: float, a: Size, b: Size) -> Size:
    dims = tuple(sorted({*dims_in(a), *dims_in(b)}))
    return int(low) if low == high else Extent((((Factor(code, low, high, dims),), 1),))


def quotient(a: Size, b: Size) -> Size:
    """Rounded down."""
    if isinstance(b, int):
        whole = collected((monomial, n // b) for monomial, n in terms_of(a) if n % b == 0 or not monomial)
        rest = a - whole * b
        if isinstance(rest, int):
            return whole
        low, high = limits(rest)
        return whole + derived(f"({as_operand(rest)} / {b}_k)", max(low, 0) // b, high / b, rest, b)
    divisor, count = b.terms[0]
    parts = [(Counter(monomial), n) for monomial, n in terms_of(a)]
    exact = collected(
        (tuple((part - Counter(divisor)).elements()), n // count) for part, n in parts if part >= Counter(divisor)
    )
    if exact * b == a:
        return exact
    return derived(f"({as_operand(a)} / {as_operand(b)})", 0, limits(a)[1], a, b)


def minimum(a: Size, b: Size) -> Size:
    low, high = limits(a - b)
    if low >= 0 or high <= 0:
        return b if low >= 0 else a
    a, b = sorted((a, b), key=str)
    return derived(f"weft::min_extent<{a}, {b}>", 0, min(limits(a)[1], limits(b)[1]), a, b)


def maximum(a: Size, b: Size) -> Size:
    return a + b - minimum(a, b)


def product(sizes: Iterable[Size]) -> Size:
    total: Size = 1
    for size in sizes:
        total = total * size
    return total


def as_operand(size: Size) -> str:
    return f"{size}_k" if isinstance(size, int) else f"({size})" if " " in str(size) else str(size)


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
