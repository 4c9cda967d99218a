"""A workload with the arrays that `weft_bench export` wrote for it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from workloads import LABELLED, Workload

Tensor = Any
Variables = dict[str, Tensor]


@dataclass(frozen=True)
class Problem:
    workload: Workload
    inputs: list[Tensor]
    variables: Variables  # by weft's names; kernels are [in, out] or [3, 3, in, out]

    @staticmethod
    def load(workload: Workload, folder: Path) -> "Problem":
        inputs = [
            np.fromfile(
                folder / f"input/{i}", np.int32 if i == 1 and workload.model in LABELLED else np.float32
            ).reshape(shape)
            for i, shape in enumerate(workload.input_shapes())
        ]
        names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
        variables = {
            name: np.fromfile(folder / name, np.float32) for name in names if not name.startswith(("input/", "result"))
        }
        for name in variables:
            layer, _, part = name.rpartition("/")
            if part == "kernel":
                convolves = workload.model in ("conv3x3", "cnn") and layer in ("conv", "first", "second")
                window = (3, 3) if convolves else ()
                variables[name] = variables[name].reshape(*window, -1, variables[f"{layer}/bias"].size)
        return Problem(workload, inputs, variables)


def disagreement(workload: Workload, folder: Path, result: Tensor, tolerance: float | None = None) -> str | None:
    """Compares the result of a third run with weft's. A loss also shows the rounding of two steps of Adam."""
    by_weft, by_peer = np.fromfile(folder / "result", np.float32), np.asarray(result, np.float64).ravel()
    if by_weft.shape != by_peer.shape:
        return f"it has {by_peer.size} elements, not {by_weft.size}"
    error = np.linalg.norm(by_weft - by_peer) / np.linalg.norm(by_peer)
    tolerance = tolerance or (1e-3 if workload.trains else 2e-5)
    return None if error < tolerance else f"the relative difference is {error:.2g}"
