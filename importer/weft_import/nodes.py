"""An ONNX node with its translated inputs, and the table of operators."""

from collections.abc import Callable, Sequence
from typing import Any

import onnx

from .errors import Unsupported, quoted, require
from .graph.extents import Extent, Size, dims_in
from .graph.values import Array, Value, in_order

Subgraph = Callable[[Sequence[Value]], list[Value]]


class NeedsConstant(Unsupported):
    """An operand decides a shape, and only a run would know it."""

    def __init__(self, x: Value) -> None:
        sources = in_order([x])
        self.inputs = [y.settings for y in sources if y.kind == "input"]
        dims = sorted({name for y in sources if y.kind == "sizes" for n in y.array.flat for name in dims_in(n)})
        causes = [f"the input {quoted(name)} (see --constant)" for name in self.inputs]
        causes += [f"the size {name} (see --dim)" for name in dims]
        super().__init__("an operand that must be known before a run depends on " + (" and ".join(causes) or "a loop"))


class Node:
    def __init__(self, proto: Any, opset: int, inputs: list[Value | None], used: set[str], translate: Any) -> None:
        self.op: str = proto.op_type
        self.opset = opset
        self.inputs = inputs
        self.output_count = len(proto.output)
        self.wanted = [name in used for name in proto.output]
        self.unread = {a.name: onnx.helper.get_attribute_value(a) for a in proto.attribute}
        self._attributes = dict(self.unread)
        self._translate = translate

    def __getitem__(self, number: int) -> Value:
        if (x := self.optional(number)) is None:
            raise Unsupported(f"its input {number} is missing")
        return x

    def optional(self, number: int) -> Value | None:
        return self.inputs[number] if number < len(self.inputs) else None

    @property
    def all(self) -> list[Value]:
        return [x for x in self.inputs if x is not None]

    def get(self, name: str, default: Any = None) -> Any:
        """An attribute. One that no operator asks for is refused."""
        self.unread.pop(name, None)
        value = self._attributes.get(name, default)
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def ignore(self, *names: str) -> None:
        for name in names:
            self.get(name)

    def array(self, number: int) -> Array:
        if not self[number].is_constant:
            raise NeedsConstant(self[number])
        return self[number].array

    def sizes(self, number: int, attribute: str = "") -> list[Size] | None:
        """An input that decides a shape. Earlier opsets may have it as an attribute."""
        if (x := self.optional(number)) is None:
            value = self.get(attribute)
            return value if value is None or isinstance(value, list) else [value]
        if x.array is None:
            raise NeedsConstant(x)
        return [size if isinstance(size, Extent) else int(size) for size in x.array.flat]

    def integers(self, number: int, attribute: str = "") -> list[int] | None:
        if self.optional(number) is not None:
            self.array(number)
        found = self.sizes(number, attribute)
        return None if found is None else [size for size in found if isinstance(size, int)]

    def subgraph(self, name: str) -> Subgraph:
        graph = self.get(name)
        return lambda arguments: list(self._translate(graph, arguments))

    def dtype(self, attribute: str, default: str = "") -> str:
        code = self.get(attribute)
        return dtype_of(code) if code else default


def dtype_of(code: int) -> str:
    require(code in onnx.helper.get_all_tensor_dtypes(), "an element type is unknown")
    return "string" if code == onnx.TensorProto.STRING else str(onnx.helper.tensor_dtype_to_np_dtype(code).name)


def static(size: Size) -> int:
    if isinstance(size, Extent):
        raise Unsupported(f"it needs a fixed size in place of {size} (see --dim)")
    return size


Operator = Callable[[Node], Value | Sequence[Value | None]]
OPERATORS: dict[str, Operator] = {}


def operator(*names: str) -> Callable[[Operator], Operator]:
    def register(translate: Operator) -> Operator:
        OPERATORS.update(dict.fromkeys(names, translate))
        return translate

    return register
