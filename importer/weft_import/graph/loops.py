"""Functions, and the loops that call them."""

from collections.abc import Callable, Sequence

from ..errors import require
from .extents import Shape
from .layout import element, ensure_shape, expand_dims
from .values import Value, call, places

Values = Sequence[Value]
Step = Callable[[Values, Values], tuple[Values, Values]]


def parameter(name: str, dtype: str = "", shape: Shape = ()) -> Value:
    return Value("parameter", dtype, shape, settings=name, path=())


def function(name: str, parameters: Sequence[Values], code: str, results: Values) -> Value:
    """Each group of parameters arrives as `nest` packs it."""
    return Value(
        "function", code=code, operands=tuple(results), parameters=tuple(map(tuple, parameters)), settings=name
    )


def nest(count: int, first: int = 0) -> str:
    """The code for so many operands as one argument."""
    return places(1, first) if count == 1 else f"std::tuple({places(count, first)})" if count else "std::tuple<>()"


def unpacked(whole: Value, likes: Values, member: str = "") -> list[Value]:
    """The values in what `nest` has packed."""
    inner = "{0}" + member
    codes = [inner] if len(likes) == 1 else [f"std::get<{i}>({inner})" for i in range(len(likes))]
    return [call("item", code, x.dtype, x.shape, whole) for code, x in zip(codes, likes, strict=True)]


def next_state(state: Values, following: Values) -> list[Value]:
    for old, new in zip(state, following, strict=True):
        require(old.dtype and old.dtype == new.dtype, "a loop's state is no tensor, or changes its type")
    return [ensure_shape(new, old.shape) for old, new in zip(state, following, strict=True)]


def scan(
    step: Step, first: Values, elements: Values, backwards: bool = False, names: str = ""
) -> tuple[Values, Values]:
    """step(state, rows) gives the next state and the outputs. Gives the last state, and the outputs of all steps."""
    length = elements[0].shape[0]
    if length == 1:
        last, outputs = step(first, [element(x, 0, 0) for x in elements])
        return last, [expand_dims(x, 0) for x in outputs]
    state = [parameter(names[i : i + 1] or "state", x.dtype, x.shape) for i, x in enumerate(first)]
    rows = [parameter("row", x.dtype, x.shape[1:]) for x in elements]
    following, outputs = step(state, rows)
    returned = f"std::make_pair({nest(len(state))}, {nest(len(outputs), len(state))})"
    body = function("step", [state, rows], returned, [*next_state(state, following), *outputs])
    arguments = f"{{0}}, {nest(len(elements), 1)}, {nest(len(first), 1 + len(elements))}"
    code = f"weft::scan_with_output{'<weft::reversed>' * backwards}({arguments})"
    loop = call("steps", code, "", (), body, *elements, *next_state(first, first))
    histories = [parameter("", x.dtype, (length, *x.shape)) for x in outputs]
    return unpacked(loop, first, ".first"), unpacked(loop, histories, ".second")


def while_loop(holds: Callable[[Values], Value], step: Callable[[Values], Values], first: Values) -> Values:
    """There are at least two states."""
    tested, state = ([parameter("state", x.dtype, x.shape) for x in first] for _ in range(2))
    condition = function("goes_on", [[x] for x in tested], "{0}", [holds(tested)])
    body = function("step", [[x] for x in state], nest(len(state)), next_state(state, step(state)))
    return unpacked(call("steps", "weft::while_loop", "", (), condition, body, *next_state(first, first)), first)
