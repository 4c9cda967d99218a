"""--check: the imported model beside ONNX Runtime."""

import math
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Refusal, quoted
from ..graph.extents import Extent, listed
from ..graph.values import Array
from ..importing import Imported
from .building import Program

TOLERANCES = {"float64": 1e-6, "float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2}
# A value that lies near the middle of two codes may round to either.
QUANTIZED_TOLERANCE = 0.1


def random_inputs(imported: Imported) -> dict[str, Array]:
    """A run-time extent is 2 if it is some input's first, and else 64. Integers are 0 or 1, as ids and masks may be."""
    random = np.random.default_rng(0)
    batches = {x.shape[0] for x in imported.inputs.values() if x.rank > 1}
    arrays = {}
    for name, x in imported.inputs.items():
        shape = [
            int(min(2 if n in batches else 64, imported.bounds[str(n)])) if isinstance(n, Extent) else n
            for n in x.shape
        ]
        arrays[name] = np.asarray(random.standard_normal(shape) if x.is_real else random.random(shape) < 0.8).astype(
            x.dtype
        )
    return arrays


def given_inputs(path: Path, imported: Imported) -> dict[str, Array]:
    try:
        arrays = dict(np.load(path, allow_pickle=False).items())
    except (AttributeError, EOFError, ValueError, zipfile.BadZipFile):
        raise Refusal(f"--inputs: {path} is no .npz file of plain arrays") from None
    if unknown := sorted(set(arrays) - set(imported.inputs)):
        raise Refusal(
            f"--inputs: there is no input {quoted(unknown[0])}; there are {listed(map(quoted, imported.inputs))}"
        )
    return {name: array.astype(imported.inputs[name].dtype) for name, array in arrays.items()}


def difference(ours: Array, theirs: Array) -> float:
    """The largest, over the largest of their finite elements."""
    if ours.shape != theirs.shape:
        return math.inf
    ours, theirs = ours.astype("float64"), theirs.astype("float64")
    finite = np.isfinite(theirs)
    if not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True) or not np.isfinite(ours[finite]).all():
        return math.inf
    return float(np.abs(ours - theirs)[finite].max(initial=0) / np.abs(theirs[finite]).max(initial=1e-30))


def tolerance_for(imported: Imported, dtype: str) -> float:
    header = imported.header
    if "layers::dynamic_quantized_dense<" in header or ("weft::round(" in header and "int8_t" in header):
        return QUANTIZED_TOLERANCE
    narrowest = max((TOLERANCES[name] for name in ("float16", "bfloat16") if f"weft::{name}" in header), default=0)
    return max(TOLERANCES[dtype], narrowest) if dtype in TOLERANCES else 0


def runtime_session(model: Path, threads: int = 0) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise Refusal("--check needs ONNX Runtime: pip install onnxruntime") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def check(model: Path, imported: Imported, folder: Path, inputs: Path | None) -> None:
    feeds = random_inputs(imported) | (given_inputs(inputs, imported) if inputs else {})
    try:
        session = runtime_session(model)
        expected = session.run(None, feeds | imported.constants)
    except Refusal:
        raise
    except Exception as failure:  # its errors have no other base
        raise Refusal(f"ONNX Runtime cannot run it on these inputs (see --inputs): {quoted(failure, 600)}") from None
    print("Building it, to compare it with ONNX Runtime.", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        program = Program(Path(scratch))
        program.set_models([("model", {imported.name: imported.header})])
        if errors := program.build():
            raise Refusal(f"it does not build:\n{errors[:4000]}")
        results = program.run(imported.name, folder / f"{imported.name}.safetensors", list(feeds.values()))
    agrees = True
    for output, ours, theirs in zip(session.get_outputs(), results, expected, strict=True):
        found, allowed = difference(ours, theirs), tolerance_for(imported, theirs.dtype.name)
        agrees = agrees and found <= allowed
        print(f"{quoted(output.name)} {list(ours.shape)}: differs by {found:.1e}, and may by {allowed:.0e}")
    if not agrees:
        raise Refusal("its results differ from ONNX Runtime's")
    print("It agrees with ONNX Runtime.")
