"""Branches, loops, and sequences whose length is known before a run."""

from ..errors import Unsupported, require
from ..graph import loops
from ..graph.arithmetic import add, apply, as_scalar, less
from ..graph.extents import Size, listed
from ..graph.layout import arange, concat, element, ensure_shape, move_axis, reverse, stack
from ..graph.loops import Values
from ..graph.values import Value, call, constant
from ..nodes import NeedsConstant, Node, operator, static
from .shapes import split

MAX_UNROLLED, MAX_COUNTED = 256, 4096  # iterations


@operator("If")
def branch(node: Node) -> list[Value]:
    condition, branches = node[0], [node.subgraph("then_branch"), node.subgraph("else_branch")]
    if condition.scalar is not None:
        return branches[not condition.scalar]([])
    results = []
    for a, b in zip(branches[0]([]), branches[1]([]), strict=True):
        try:
            require(a.dtype and a.dtype == b.dtype, "its branches give no tensors")
            same = [ensure_shape(x, a.shape) for x in (a, b)]
        except Unsupported:
            cause = NeedsConstant(condition)
            cause.args = (f"its branches give [{listed(a.shape)}] and [{listed(b.shape)}], so {cause}",)
            raise cause from None
        results.append(call("chosen", "weft::cond", a.dtype, a.shape, as_scalar(condition), *same))
    return results


@operator("Scan")
def scan(node: Node) -> list[Value]:
    body, count = node.subgraph("body"), node.get("num_scan_inputs")
    first, scanned = node.all[:-count], node.all[-count:]
    outputs = node.output_count - len(first)

    def step(state: Values, rows: Values) -> tuple[Values, Values]:
        results = body([*state, *rows])
        return results[: len(state)], results[len(state) :]

    def in_direction(x: Value, is_reversed: int) -> Value:
        return reverse(x, 0) if is_reversed else x

    ways = zip(
        scanned, node.get("scan_input_axes", [0] * count), node.get("scan_input_directions", [0] * count), strict=True
    )
    last, histories = loops.scan(step, first, [in_direction(move_axis(x, axis, 0), way) for x, axis, way in ways])
    ways = zip(
        histories,
        node.get("scan_output_axes", [0] * outputs),
        node.get("scan_output_directions", [0] * outputs),
        strict=True,
    )
    return [*last, *(move_axis(in_direction(x, way), 0, axis) for x, axis, way in ways)]


@operator("Loop")
def loop(node: Node) -> Values:
    """A loop of weft's where the shapes stay the same, and else each iteration on its own."""
    try:
        return as_loop(node)
    except Unsupported:
        limit = node.optional(0)
        if limit is None or (limit.scalar is not None and limit.scalar > MAX_UNROLLED):
            raise
    return unrolled(node)


def trip_count(node: Node, first: Values) -> Size | None:
    """If it is known before a run. tf2onnx counts in the loop's own state, so this follows the constant integers."""
    body, limit, condition = node.subgraph("body"), node.optional(0), node.optional(1)
    most = (node.sizes(0) or [0])[0] if limit and limit.array is not None else None
    unknown = [loops.parameter("", x.dtype, x.shape) for x in (constant(0), *first)]
    if condition is None or (condition.scalar and body([unknown[0], constant(True), *unknown[1:]])[0].scalar):
        return most
    state = first
    for count in range(MAX_COUNTED if limit is None or isinstance(most, int) else 0):
        if condition.scalar is None:
            break
        if not condition.scalar or count == most:
            return count
        state = [x if x.scalar is not None and not x.is_real else y for x, y in zip(state, unknown[1:], strict=False)]
        condition, *state = body([constant(count), constant(True), *state])
    return None


def as_loop(node: Node) -> Values:
    body, limit, condition = node.subgraph("body"), node.optional(0), node.optional(1)
    first = [node[i] for i in range(2, len(node.inputs))]
    require(all(x.dtype for x in first), "a loop's state is no tensor")

    def counted_step(state: Values, rows: Values) -> tuple[Values, Values]:
        results = body([rows[0], constant(True), *state])[1:]
        return results[: len(state)], results[len(state) :]

    if (count := trip_count(node, first)) is not None:
        last, histories = loops.scan(counted_step, first, [arange(count)])
        return [*last, *histories]
    if any(node.wanted[len(first) :]):
        if limit and limit.array is None:
            raise NeedsConstant(limit)
        raise Unsupported("the data decide how many outputs it stacks")

    def holds(state: Values) -> Value:
        return apply("&&", state[1], less(state[0], as_scalar(limit))) if limit else state[1]

    def step(state: Values) -> Values:
        goes_on, *following = body([state[0], constant(True), *state[2:]])
        return [add(state[0], 1), as_scalar(goes_on) if condition else state[1], *following[: len(first)]]

    return loops.while_loop(holds, step, [constant(0), as_scalar(condition or constant(True)), *first])[2:]


def unrolled(node: Node) -> Values:
    body, condition = node.subgraph("body"), node.optional(1)
    state, outputs = [node[i] for i in range(2, len(node.inputs))], []
    for iteration in range(int(node.array(0).item())):
        if condition and condition.scalar is None:
            raise NeedsConstant(condition)
        if condition and not condition.scalar:
            break
        goes_on, *results = body([constant(iteration), constant(True), *state])
        condition, state = condition and goes_on, results[: len(state)]
        outputs.append(results[len(state) :])
    return [*state, *(stack(history, 0) for history in zip(*outputs, strict=True))]


def sequence(items: Values) -> Value:
    return Value("sequence", operands=tuple(items))


def items_of(x: Value) -> list[Value]:
    require(x.kind == "sequence", "an operand is no sequence")
    return list(x.operands)


@operator("SequenceConstruct", "SequenceEmpty")
def construct(node: Node) -> Value:
    node.ignore("dtype")
    return sequence(node.all)


@operator("SequenceLength")
def length(node: Node) -> Value:
    return constant(len(items_of(node[0])))


@operator("SequenceAt")
def item(node: Node) -> Value:
    return items_of(node[0])[int(node.array(1).item())]


@operator("SequenceInsert")
def insert(node: Node) -> Value:
    items = items_of(node[0])
    items.insert(node.array(2).item() if node.optional(2) else len(items), node[1])
    return sequence(items)


@operator("SequenceErase")
def erase(node: Node) -> Value:
    items = items_of(node[0])
    del items[node.array(1).item() if node.optional(1) else -1]
    return sequence(items)


@operator("ConcatFromSequence")
def joined(node: Node) -> Value:
    return (stack if node.get("new_axis") else concat)(items_of(node[0]), node.get("axis"))


@operator("SplitToSequence")
def split_to_sequence(node: Node) -> Value:
    x, axis, lengths, keeps_axis = node[0], node.get("axis", 0), node.sizes(1), node.get("keepdims", 1)
    if lengths is None and not keeps_axis:
        return sequence([element(x, axis, i) for i in range(static(x.shape[axis]))])
    if lengths is None or node[1].rank == 0:
        whole, each = static(x.shape[axis]), static(lengths[0]) if lengths else 1
        lengths = [min(each, whole - first) for first in range(0, whole, each)]
    return sequence(split(x, axis, lengths))
