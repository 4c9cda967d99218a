"""The entries of workloads.json, with their shapes and the least work that each needs."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

Shape = tuple[int, ...]

TRAINED = {"regressor", "classifier", "cnn", "lstm", "trained_encoder"}
LABELLED = {"classifier", "cnn"}


@dataclass(frozen=True)
class Workload:
    group: str
    name: str
    model: str
    sizes: list[int]
    bound: int | None = None  # of a run-time batch; the peers are compiled for the batch itself
    of: str | None = None  # the workload that this one enlarges
    mostly_python: bool = False  # so short that the peers' time is mostly that of being called from Python

    @property
    def trains(self) -> bool:
        return self.model in TRAINED

    @property
    def infers(self) -> bool:
        return not self.trains and self.model != "adam_update"

    def input_shapes(self) -> list[Shape]:
        s = tuple(self.sizes)
        match self.model:
            case "gelu_chain":
                return [s, s]
            case "space_to_depth" | "conv3x3":
                return [(s[0], s[1], s[1], s[2])]
            case "parallel_stack":
                return [(*s, 3)] * 8
            case "matmul":
                return [s[:2], s[1:]]
            case "dense":
                return [s[:2]]
            case "attention":
                return [s] * 3
            case "regressor":
                return [s[:2], (s[0], s[3])]
            case "classifier":
                return [s[:2], s[:1]]
            case "cnn":
                return [(s[0], s[1], s[1], 1), s[:1]]
            case "lstm":
                return [(s[1], s[0], s[2]), (s[1], s[0], s[3])]
            case "encoder":
                return [s[:3]]
            case "trained_encoder":
                return [s[:3]] * 2
        return [s]

    def flops(self) -> int:
        """Of the products alone. Training needs three for each layer, but two for one that reads the input."""
        s = self.sizes
        match self.model:
            case "matmul" | "dense":
                return 2 * math.prod(s)
            case "attention":
                return 4 * math.prod(s) * s[2]
            case "conv3x3":
                return 18 * math.prod(s) * s[1]
            case "regressor":
                return 2 * s[0] * s[2] * (2 * s[1] + 3 * s[2] + 3 * s[3])
            case "classifier":
                return 2 * s[0] * s[2] * (2 * s[1] + 3 * s[3])
            case "cnn":
                pixels = s[1] ** 2
                return 2 * s[0] * (2 * pixels * 9 * 32 + 3 * (pixels // 4 * 288 * 64 + pixels * 4 * 128 + 1280))
            case "lstm":
                return 8 * s[0] * s[1] * s[3] * (2 * s[2] + 3 * s[3])
            case "encoder" | "trained_encoder":
                batch, length, width, _, layers = s
                forward = layers * batch * length * width * (24 * width + 4 * length)
                return 3 * forward - 6 * batch * length * width**2 if self.trains else forward
        return 0

    def streamed_bytes(self) -> int:
        """What a workload without products reads and writes."""
        if self.flops() > 0:
            return 0
        passes = {"gelu_chain": 3, "adam_update": 7, "parallel_stack": 16, "outer_moments": 1}.get(self.model, 2)
        return 4 * passes * math.prod(self.input_shapes()[0])


def all_workloads() -> dict[str, Workload]:
    groups = json.loads(Path(__file__).with_name("workloads.json").read_text())
    return {entry["name"]: Workload(group, **entry) for group, entries in groups.items() for entry in entries}
