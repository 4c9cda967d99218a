"""RNN, GRU and LSTM. The inputs of all steps are projected at once, and the rest is a scan."""

from collections.abc import Callable, Sequence

from ..errors import require
from ..graph.arithmetic import add, apply, cast, clip, less, multiply, subtract, where
from ..graph.layers import matmul
from ..graph.layout import along, arange, element, ensure_size, move_axis, part, stack, transpose, zeros
from ..graph.loops import Values, scan
from ..graph.values import Value, changed
from ..nodes import Node, operator, static
from .elementwise import hard_sigmoid

Activation = Callable[[Value], Value]
DEFAULTS = {"RNN": ["tanh"], "GRU": ["sigmoid", "tanh"], "LSTM": ["sigmoid", "tanh", "tanh"]}
FUNCTIONS = {"tanh": "weft::tanh", "sigmoid": "weft::sigmoid", "relu": "nn::relu", "softplus": "nn::softplus"}


def activations_of(node: Node, directions: int) -> list[Activation]:
    given, limit = node.get("activations"), node.get("clip")
    alphas, betas = iter(node.get("activation_alpha", [])), iter(node.get("activation_beta", []))

    def activation(name: str) -> Activation:
        require(name in FUNCTIONS or name == "hardsigmoid", "one of its activations is not supported")
        slope, offset = (next(alphas, 0.2), next(betas, 0.5)) if name == "hardsigmoid" else (0, 0)

        def applied(x: Value) -> Value:
            x = x if limit is None else clip(x, -limit, limit)
            return hard_sigmoid(x, slope, offset) if name == "hardsigmoid" else apply(FUNCTIONS[name], x)

        return applied

    names = [name.decode(errors="replace").lower() for name in given] if given else DEFAULTS[node.op] * directions
    return list(map(activation, names))


def summed(a: Value, b: Value) -> Value:
    return changed(a, a.array + b.array) if a.is_constant and b.is_constant else add(a, b)


def projected(x: Value, weights: Value, bias: Value | None = None) -> Value:
    y = matmul(x, transpose(weights, [1, 0]))
    return add(y, bias) if bias else y


class Direction:
    """One direction's weights and step."""

    def __init__(self, node: Node, number: int, activations: Sequence[Activation]) -> None:
        self.op, self.activations = node.op, activations
        self.units = static(node[2].shape[-1])
        self.input_weights, self.weights = element(node[1], 0, number), element(node[2], 0, number)
        self.peepholes = node.optional(7) and element(node[7], 0, number)
        self.resets_after = node.op == "GRU" and node.get("linear_before_reset")
        self.input_bias = self.bias = None
        if node.optional(3):
            width = self.weights.shape[0]
            first, second = (part(element(node[3], 0, number), 0, start, width) for start in (0, width))
            self.input_bias, self.bias = (first, second) if self.resets_after else (summed(first, second), None)

    def gate(self, x: Value, number: int, axis: int = -1, count: int = 1) -> Value:
        return part(x, axis, number * self.units, count * self.units)

    def step(self, row: Value, state: Values) -> list[Value]:
        if self.op == "GRU":
            return [self.gru(row, state[0])]
        sums = add(row, projected(state[0], self.weights))
        return self.lstm(sums, state[1]) if self.op == "LSTM" else [self.activations[0](sums)]

    def lstm(self, sums: Value, c: Value) -> list[Value]:
        squash, candidate, last = self.activations

        def opened(number: int, seen: Value) -> Value:  # the gates are input, output and forget
            x = self.gate(sums, number)
            return squash(add(x, multiply(self.gate(self.peepholes, number), seen)) if self.peepholes else x)

        c = add(multiply(opened(2, c), c), multiply(opened(0, c), candidate(self.gate(sums, 3))))
        return [multiply(opened(1, c), last(c)), c]

    def gru(self, row: Value, h: Value) -> Value:
        squash, candidate = self.activations
        sums = projected(h, self.weights if self.resets_after else self.gate(self.weights, 0, 0, 2), self.bias)
        update, reset = (squash(add(self.gate(row, i), self.gate(sums, i))) for i in (0, 1))
        if self.resets_after:
            kept = multiply(reset, self.gate(sums, 2))
        else:
            kept = projected(multiply(reset, h), self.gate(self.weights, 2, 0))
        return add(multiply(update, h), multiply(subtract(1, update), candidate(add(self.gate(row, 2), kept))))

    def run(self, x: Value, first: Values, is_within: Value | None, backwards: bool) -> list[Value]:
        """The outputs of all steps, and the last state."""

        def step(state: Values, rows: Values) -> tuple[Values, Values]:
            following = self.step(rows[0], state)
            if is_within is None:
                return following, following[:1]
            held = [where(rows[1], new, old) for new, old in zip(following, state, strict=True)]
            return held, [where(rows[1], following[0], 0)]

        elements = [projected(x, self.input_weights, self.input_bias), *filter(None, [is_within])]
        last, outputs = scan(step, first, elements, backwards, names="hc")
        return [*outputs, *last]


@operator("RNN", "GRU", "LSTM")
def recurrent(node: Node) -> list[Value]:
    batch_first, direction = node.get("layout", 0), node.get("direction", "forward")
    node.ignore("hidden_size")
    x, count = move_axis(node[0], batch_first, 0), 2 if direction == "bidirectional" else 1
    steps, batch = x.shape[:2]
    lengths, activations = node.optional(4), activations_of(node, count)
    is_within = lengths and less(along(arange(steps), 0, 3), along(cast(lengths, "int64"), 0, 2))
    results = []
    for number in range(count):
        each = len(DEFAULTS[node.op])
        cell = Direction(node, number, activations[number * each : (number + 1) * each])
        given = [node.optional(i) for i in ((5, 6) if node.op == "LSTM" else (5,))]
        first = [
            ensure_size(element(state, batch_first, number), 0, batch) if state else zeros(x.dtype, (batch, cell.units))
            for state in given
        ]
        results.append(cell.run(x, first, is_within, direction == "reverse" or number == 1))
    outputs, *states = zip(*results, strict=True)
    return [move_axis(stack(outputs, 1), 2, 0 if batch_first else 2), *(stack(state, batch_first) for state in states)]
