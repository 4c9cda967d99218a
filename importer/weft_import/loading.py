"""Reads a model, and gives its inputs their shapes."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import onnx.version_converter
from google.protobuf.message import DecodeError

from .errors import Refusal, Unsupported, quoted
from .graph.extents import Size, dim, listed
from .graph.values import Value, constant, cpp_type
from .nodes import dtype_of
from .output.names import Names

OLDEST_OPSET = 11
ONNX_ERRORS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, RuntimeError, ValueError)


def opset_of(model: Any) -> int:
    return max((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), default=OLDEST_OPSET)


def load(path: Path) -> Any:
    """ONNX's own loader takes external data only from plain files within the model's folder."""
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        onnx.checker.check_model(path)
        onnx.load_external_data_for_model(model, str(path.parent))
    except OSError as failure:
        raise Refusal(f"it cannot be read: {failure}") from None
    except DecodeError:
        with path.open("rb") as file:
            is_pointer = file.read(23) == b"version https://git-lfs"
        raise Refusal(
            "it is a Git LFS pointer; run git lfs pull" if is_pointer else "it is cut short, or is no ONNX model"
        ) from None
    except ONNX_ERRORS as failure:
        raise Refusal(f"it is no valid ONNX model: {quoted(failure, 600)}") from None
    return model


def normalized(model: Any) -> Any:
    """Without functions of its own, and in an opset that the operators know."""
    if opset_of(model) > onnx.defs.onnx_opset_version():
        raise Refusal(f"its opset is {opset_of(model)}, and the installed onnx knows {onnx.defs.onnx_opset_version()}")
    if opset_of(model) < 9 and any(node.op_type == "Scan" for node in model.graph.node):
        raise Refusal("Scan is supported from opset 9 on")  # the converter would drop its batch axis
    try:
        model = onnx.inliner.inline_local_functions(model) if model.functions else model
        return model if opset_of(model) >= OLDEST_OPSET else onnx.version_converter.convert_version(model, OLDEST_OPSET)
    except ONNX_ERRORS as failure:
        raise Refusal(f"it cannot be brought to opset {OLDEST_OPSET} or later: {quoted(failure, 600)}") from None


def fed_inputs(graph: Any) -> list[Any]:
    """Old exporters list the weights among the inputs."""
    weights = {tensor.name for tensor in graph.initializer}
    return [info for info in graph.input if info.name not in weights]


class Inputs:
    """`dims` has a size, or "..bound", for some of the symbolic sizes. `constants` has a value for some inputs."""

    def __init__(self, graph: Any, names: Names, dims: Mapping[str, str], constants: Mapping[str, Any]) -> None:
        infos = fed_inputs(graph)
        self.identifiers = {info.name: names.identifier(info.name) for info in infos if info.name not in constants}
        self.outputs = [names.identifier(info.name) for info in graph.output]
        self.bounds: dict[str, float] = {}  # of the run-time extents, by their identifiers
        self._names, self._dims = names, dims
        self._sizes: dict[str, Size] = {}
        self._known_dims: set[str] = set()
        self.values = {info.name: self._declared(info, constants) for info in infos}
        for option, given, known in ("--dim", dims, self._known_dims), ("--constant", constants, self.values):
            if unknown := sorted(set(given) - set(known)):
                raise Refusal(
                    f"{option}: it has no {quoted(unknown[0])}; it has {listed(map(quoted, sorted(known))) or 'none'}"
                )

    def _declared(self, info: Any, constants: Mapping[str, Any]) -> Value:
        try:
            dtype = dtype_of(info.type.tensor_type.elem_type) if info.type.HasField("tensor_type") else ""
            axes = info.type.tensor_type.shape.dim
            if info.name in constants:
                given = np.asarray(constants[info.name])
                array = given.astype(dtype).reshape(
                    [axis.dim_value or -1 for axis in axes] if given.ndim < len(axes) else given.shape
                )
                if "float" not in dtype and not np.array_equal(array.ravel(), given.ravel()):
                    raise ValueError(f"the constant is no {dtype}")
                return constant(array)
            name = self.identifiers[info.name]
            shape = tuple(self._size(axis, f"{name}_{i}") for i, axis in enumerate(axes))
            code = f'weft::placeholder<"{name}", {listed([cpp_type(dtype), *shape])}>'
            return Value("input", dtype, shape, code, settings=info.name, path=())
        except (Unsupported, TypeError, ValueError) as cause:
            raise Refusal(f"the input {quoted(info.name)}: {cause}") from None

    def _size(self, axis: Any, place: str) -> Size:
        if axis.HasField("dim_value") and axis.dim_value >= 0:
            return int(axis.dim_value)
        name = axis.dim_param if axis.dim_param not in ("", "?") else place
        if name not in self._sizes:
            identifier = self._names.identifier(
                place if name.startswith("unk__") else name
            )  # tf2onnx only numbers them
            self._known_dims |= {name, identifier}
            given = self._dims.get(name, self._dims.get(identifier, ".."))
            if given.startswith(".."):
                self.bounds[identifier] = int(given[2:]) if given[2:] else math.inf
            self._sizes[name] = dim(identifier, self.bounds[identifier]) if given.startswith("..") else int(given)
        return self._sizes[name]
