"""weft's cases, from a family's shared library. See library.cpp."""

import ctypes
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from operations.arrays import Array, Tensor


@dataclass
class Case:
    number: int
    operation: str
    has_value: bool
    has_gradient: bool
    inputs: list[Array]
    seeds: list[Array]
    outputs: list[Array]

    def __str__(self) -> str:
        what = "" if not self.has_gradient else " and gradient" if self.has_value else ", gradient alone"
        given = [array for array in self.inputs if array.values != "variable"] or self.outputs
        shapes = (("" if array.type == "float32" else array.type) + str(array.shape) for array in given)
        return f"{self.operation}{what}: {' '.join(shapes)}"


def addresses(tensors: list[Tensor]) -> Any:
    return (ctypes.c_void_p * len(tensors))(*(tensor.data_ptr() for tensor in tensors))


def require_success(error: bytes | None) -> None:
    if error:
        raise RuntimeError(error.decode())


class Library:
    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path.resolve()))
        for function in (self.library.describe_cases, self.library.load_case, self.library.run_case):
            function.restype = ctypes.c_char_p
        self.cases = []
        for number, line in enumerate(self.library.describe_cases().splitlines()):
            fields = json.loads(line)
            arrays = {key: [Array(**array) for array in fields[key]] for key in ("inputs", "seeds", "outputs")}
            self.cases.append(Case(number, **(fields | arrays)))

    def load(self, case: Case, threads: int, arrays: list[Tensor]) -> tuple[Callable[[], Any], list[Tensor]]:
        """Gives what to time, and its outputs. The arrays are the inputs and the seeds; the variables get values."""
        fed, outputs, run = addresses(arrays), [array.empty() for array in case.outputs], self.library.run_case
        require_success(self.library.load_case(case.number, threads, fed))
        require_success(run(fed, addresses(outputs)))
        return lambda: run(fed, None), outputs
