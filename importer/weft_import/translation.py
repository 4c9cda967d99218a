"""Walks an ONNX graph, and collects every reason why it cannot be imported."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx

from . import operators  # noqa: F401  (it fills the table)
from .errors import Refusal, Unsupported, quoted, require
from .folding import fold_constants, fold_sizes
from .graph.extents import product
from .graph.values import Value, changed, constant, give_path
from .nodes import OPERATORS, Node
from .paths import path_of_node, path_of_weight

Scope = ChainMap[str, Value]

NEVER_FOLDED = {
    "Bernoulli",
    "Dropout",
    "Identity",
    "If",
    "Loop",
    "Multinomial",
    "Scan",
    "SequenceConstruct",
    "SequenceEmpty",
    "SplitToSequence",
}
EXPANDING = {"ConstantOfShape", "Expand", "Range", "Tile"}  # their results may be large, and need no memory in weft
MAX_EXPANDED = 1 << 20
# What NumPy, the evaluator or an operator raises on a node that ONNX's checker has let through.
MISFITS = ArithmeticError, AssertionError, AttributeError, LookupError, MemoryError, RuntimeError, TypeError, ValueError


class Problems(Unsupported):
    def __init__(self, found: list[tuple[str, str, Unsupported]]) -> None:
        self.found = found  # an operator, its node, and the cause


def subgraphs_of(proto: Any) -> list[Any]:
    return [attribute.g for attribute in proto.attribute if attribute.HasField("g")]


def names_read(proto: Any) -> Iterator[str]:
    yield from proto.input
    for graph in subgraphs_of(proto):
        yield from (output.name for output in graph.output)
        yield from (name for inner in graph.node for name in names_read(inner))


def initializer(tensor: Any) -> Value:
    try:
        x = constant(onnx.numpy_helper.to_array(tensor))
    except MISFITS:
        raise Refusal(f"its initializer {quoted(tensor.name)} is corrupt") from None
    x.path = path_of_weight(tensor.name)
    x.is_weight = x.is_real and x.rank > 0 and bool((np.abs(x.array.astype("float32")) < 1e30).all())  # and no mask
    return x


def is_standard(proto: Any) -> bool:
    return proto.domain in ("", "ai.onnx")


def function_of(proto: Any, opset: int, inputs: Sequence[Value | None]) -> Any:
    """The nodes that ONNX itself defines the operator by, with its attributes filled in."""
    schema = onnx.defs.get_schema(proto.op_type, opset)
    if versions := schema.context_dependent_function_opset_versions:
        version = max((v for v in versions if v <= opset), default=min(versions))
        types = [onnx.TypeProto() if x is None else type_proto(x) for x in inputs]
        encoded = schema.get_context_dependent_function_with_opset_version(
            version, proto.SerializeToString(), [t.SerializeToString() for t in types]
        )
    else:
        versions = schema.function_opset_versions
        encoded = schema.get_function_with_opset_version(
            max((v for v in versions if v <= opset), default=min(versions))
        )
    function = onnx.FunctionProto.FromString(encoded)
    given = {name: a.default_value for name, a in schema.attributes.items() if a.default_value.type}
    given |= {attribute.name: attribute for attribute in proto.attribute}
    for inner in function.node:
        for attribute in [a for a in inner.attribute if a.ref_attr_name]:
            inner.attribute.remove(attribute)
            if attribute.ref_attr_name in given:
                inner.attribute.append(given[attribute.ref_attr_name])
                inner.attribute[-1].name = attribute.name
    return function


def type_proto(x: Value) -> Any:
    shape = [size if isinstance(size, int) else str(size) for size in x.shape]
    return onnx.helper.make_tensor_type_proto(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(x.dtype)), shape)


def is_covered(proto: Any, opset: int) -> bool:
    if not is_standard(proto) or not onnx.defs.has(proto.op_type, opset):
        return False
    schema = onnx.defs.get_schema(proto.op_type, opset)
    is_defined = schema.function_opset_versions or schema.context_dependent_function_opset_versions
    return proto.op_type in OPERATORS or proto.op_type == "Constant" or bool(is_defined)


def missing_in(protos: Sequence[Any], opset: int) -> Iterator[tuple[str, str, Unsupported]]:
    for proto in protos:
        if not is_covered(proto, opset):
            yield problem_at(proto, Unsupported("the operator is not supported"))
        for graph in subgraphs_of(proto):
            yield from missing_in(graph.node, opset)


def problem_at(proto: Any, cause: Unsupported) -> tuple[str, str, Unsupported]:
    operator = proto.op_type if is_standard(proto) else f"{proto.domain}.{proto.op_type}"
    return operator, proto.name or "of " + next(iter(proto.output), ""), cause


def translate_graph(graph: Any, arguments: Sequence[Value], outer: Scope, opset: int) -> list[Value]:
    require(not graph.sparse_initializer, "sparse initializers are not supported")
    scope = outer.new_child({tensor.name: initializer(tensor) for tensor in graph.initializer})
    require(len(arguments) <= len(graph.input), "a subgraph has too few inputs")
    scope.update(zip((info.name for info in graph.input), arguments, strict=False))
    return translate_nodes(graph.node, [info.name for info in graph.output], scope, opset)


def translate_nodes(protos: Sequence[Any], outputs: Sequence[str], scope: Scope, opset: int) -> list[Value]:
    used, needed = set(outputs), []
    for proto in reversed(protos):
        if used.intersection(filter(None, proto.output)):
            used.update(names_read(proto))
            needed.append(proto)
    used.discard("")
    problems: list[tuple[str, str, Unsupported]] = []
    lost: set[str] = set()
    for proto in reversed(needed):
        try:
            if lost.intersection(names_read(proto)):
                raise Problems(list(missing_in([proto], opset)))
            scope.update(translate_node(proto, scope, opset, used))
        except Unsupported as cause:
            problems += cause.found if isinstance(cause, Problems) else [problem_at(proto, cause)]
            lost.update(filter(None, proto.output))
    if lost:
        raise Problems(problems)
    return [scope[name] for name in outputs]


def translate_node(proto: Any, scope: Scope, opset: int, used: set[str]) -> dict[str, Value]:
    inputs = [scope.get(name) if name else None for name in proto.input]
    node = Node(proto, opset, inputs, used, lambda graph, arguments: translate_graph(graph, arguments, scope, opset))
    try:
        results = results_of(proto, node)
    except MISFITS as failure:
        raise Unsupported(f"its operands or attributes do not fit it: {quoted(failure)}") from failure
    given = {name: x for name, x in zip(proto.output, results, strict=False) if x is not None and name in used}
    for number, name in enumerate(proto.output):
        require(name in given or name not in used, f"its output {number} is not supported")
    if node.op == "Identity" and node[0].is_weight:  # PyTorch stores equal weights once, and names them so
        given = {name: changed(x, x.array) for name, x in given.items()}
    for name, x in given.items():
        if node.op in ("Constant", "Identity") and x.is_constant and x is not node.optional(0):
            x.path = path_of_weight(name)
    give_path(list(given.values()), path_of_node(proto))
    return given


def results_of(proto: Any, node: Node) -> Sequence[Value | None]:
    require(is_standard(proto), "the operator is not supported")
    if node.op not in NEVER_FOLDED and not node.op.startswith("Random"):
        if all(x.is_constant for x in node.all) and not is_large(node):
            return fold_constants(proto, node)
        if all(x.array is not None for x in node.all) and (folded := fold_sizes(proto, node)):
            return folded
    require(is_covered(proto, node.opset), "the operator is not supported")
    if node.op not in OPERATORS:
        return expanded(proto, node)
    results = OPERATORS[node.op](node)
    defaults = onnx.defs.get_schema(node.op, node.opset).attributes
    for name, value in node.unread.items():
        default = defaults[name].default_value if name in defaults else onnx.AttributeProto()
        is_default = default.type and onnx.helper.get_attribute_value(default) == value
        require(is_default, f"its attribute {quoted(name)} is not supported")
    return [results] if isinstance(results, Value) else results


def is_large(node: Node) -> bool:
    if node.op not in EXPANDING:
        return False
    result = OPERATORS[node.op](node)
    count = product(result.shape) if isinstance(result, Value) else 0
    return not isinstance(count, int) or count > MAX_EXPANDED


def expanded(proto: Any, node: Node) -> list[Value | None]:
    function = function_of(proto, node.opset, node.inputs)
    require(function.node, "this form of the operator is not supported")
    opset = next((entry.version for entry in function.opset_import if is_standard(entry)), node.opset)
    scope: Scope = ChainMap({name: x for name, x in zip(function.input, node.inputs, strict=False) if x is not None})
    wanted = [name for name, is_wanted in zip(function.output, node.wanted, strict=False) if is_wanted]
    try:
        results = dict(zip(wanted, translate_nodes(function.node, wanted, scope, opset), strict=True))
    except Problems as inner:
        raise inner.found[0][2] from None
    return [results.get(name) for name in function.output]
