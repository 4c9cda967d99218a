"""Layer norm and RMS norm."""

from ..graph import layers
from ..graph.values import Value
from .matching import either_way, factors_of


def mean_of(mean: Value) -> tuple[Value, int] | None:
    """What it is the mean of, and over how many of the last axes."""
    if mean.kind != "reduce_mean" or mean.rank != mean.operands[0].rank:
        return None
    count = len(mean.settings)
    return (mean.operands[0], count) if mean.settings == tuple(range(mean.rank - count, mean.rank)) else None


def centre_of(y: Value, count: int) -> Value | None:
    """For y = x - mean(x), over so many axes: that mean."""
    return y.operands[1] if y.kind == "-" and mean_of(y.operands[1]) == (y.operands[0], count) else None


def plain_variance(x: Value) -> Value:
    """Keras 3 writes max(mean(square(d)) - square(mean(d)), 0), where d is already centred."""
    if x.kind != "weft::maximum" or x.operands[1].scalar != 0 or x.operands[0].kind != "-":
        return x
    variance, correction = x.operands[0].operands
    squares, rest = mean_of(variance), mean_of(correction.operands[0]) if correction.kind == "weft::square" else None
    if not squares or not rest or squares[0].operands != rest[:1] or squares[1] != rest[1]:
        return x
    return variance if centre_of(*rest) else x


def inverse_deviation(scale: Value) -> tuple[Value, int, float] | None:
    """For rsqrt(mean(square(y)) + epsilon): y, the number of axes, and epsilon."""
    for mean, epsilon in either_way(scale.operands[0], "+") if scale.kind == "weft::rsqrt" else []:
        squares = mean_of(plain_variance(mean))
        if squares and squares[0].kind == "weft::square" and epsilon.scalar is not None:
            return squares[0].operands[0], squares[1], epsilon.scalar
    return None


def scaled_by_deviation(product: Value) -> tuple[Value, Value, Value, int, float] | None:
    """For a * gamma * rsqrt(mean(square(y)) + epsilon): a, gamma, y, the number of axes, and epsilon."""
    for depth in (2, 3):
        factors, number = factors_of(product, depth)
        gammas = [y for y in factors if y.is_constant]
        scales = {y: found for y in factors if (found := inverse_deviation(y))}
        rest = [y for y in factors if y not in gammas and y not in scales]
        if number == 1 and len(gammas) == len(scales) == len(rest) == 1:
            return rest[0], gammas[0], *next(iter(scales.values()))
    return None


def normalization(x: Value) -> Value | None:
    for product, offset in either_way(x, "+"):
        if not (found := scaled_by_deviation(product)):
            continue
        a, gamma, y, count, epsilon = found
        if not (mean := centre_of(y, count)):
            continue
        if a is y:
            return layers.layer_norm(y.operands[0], count, gamma, offset, epsilon)
        # Keras writes x * scale + (beta - mean * scale).
        shift = scaled_by_deviation(offset.operands[1]) if offset.kind == "-" else None
        if a is y.operands[0] and shift == (mean, gamma, y, count, epsilon):
            return layers.layer_norm(a, count, gamma, offset.operands[0], epsilon)
    if x.kind in ("*", "/") and (found := scaled_by_deviation(x)):
        a, gamma, y, count, epsilon = found
        if a is y and not centre_of(y, count):
            return layers.layer_norm(y, count, gamma, None, epsilon)
    return None
