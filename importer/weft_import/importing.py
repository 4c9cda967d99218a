"""From a model to its header and its weights."""

import os
import tempfile
from collections import ChainMap, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from .errors import Refusal, Unsupported, quoted
from .graph.extents import listed
from .graph.values import Array, Value, cpp_type
from .loading import Inputs, normalized, opset_of
from .output.blocks import with_blocks
from .output.constants import spelled_out
from .output.header import header_of
from .output.names import Names, is_namespace
from .output.variables import Variables
from .patterns.simplifying import simplified
from .translation import Problems, initializer, translate_nodes


@dataclass
class Imported:
    name: str
    header: str
    weights: dict[str, Array]
    inputs: dict[str, Value]  # by their names in the model
    constants: dict[str, Array]  # the inputs that were fixed
    bounds: dict[str, float]  # of the run-time extents

    def write(self, folder: Path) -> None:
        """Neither file replaces an earlier one until both are whole."""
        folder.mkdir(parents=True, exist_ok=True)
        # A restore refuses a file without arrays.
        arrays = self.weights or {f"{self.name}/no_weights": np.zeros(0, "float32")}
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            dense = {name: np.array(array, order="C") for name, array in arrays.items()}
            Path(scratch, "safetensors").write_bytes(safetensors.numpy.save(dense))
            Path(scratch, "hpp").write_text(self.header, encoding="ascii")
            for suffix in ("safetensors", "hpp"):
                os.replace(Path(scratch, suffix), folder / f"{self.name}.{suffix}")


def report(problems: Problems) -> str:
    nodes = defaultdict(list)
    for operator, node, cause in problems.found:
        nodes[quoted(operator)[1:-1], str(cause)].append(quoted(node))
    lines = [
        f"\n  {operator} at {listed(names[:5])}{f' and {len(names) - 5} more' * (len(names) > 5)}: {cause}"
        for (operator, cause), names in nodes.items()
    ]
    return "it cannot be imported:" + "".join(lines)


def import_model(model: Any, name: str, dims: Mapping[str, str], constants: Mapping[str, Any]) -> Imported:
    if not is_namespace(name):
        raise Refusal(f"{quoted(name)} cannot name a namespace; take letters, digits and single underscores")
    model, names = normalized(model), Names()
    graph = model.graph
    if not graph.output or graph.sparse_initializer:
        raise Refusal("it has sparse initializers, which are not supported" if graph.output else "it has no outputs")
    inputs = Inputs(graph, names, dims, constants)
    scope = ChainMap({tensor.name: initializer(tensor) for tensor in graph.initializer} | inputs.values)
    try:
        results = translate_nodes(graph.node, [info.name for info in graph.output], scope, opset_of(model))
    except Problems as problems:
        raise Refusal(report(problems)) from problems
    for info, x in zip(graph.output, results, strict=True):
        try:
            cpp_type(x.dtype)
        except Unsupported as cause:
            raise Refusal(f"the output {quoted(info.name)}: {cause}") from None
    fed = {name: inputs.values[name] for name in inputs.identifiers}
    variables = Variables(name)
    results = variables.declared(with_blocks(spelled_out(simplified(results)), list(fed.values()), variables))
    placeholders = {inputs.identifiers[name]: x for name, x in fed.items()}
    header = header_of(name, names, inputs.bounds, placeholders, dict(zip(inputs.outputs, results, strict=True)))
    fixed = {name: inputs.values[name].array for name in constants}
    return Imported(name, header, variables.arrays, fed, fixed, inputs.bounds)
