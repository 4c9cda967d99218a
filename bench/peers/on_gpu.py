"""A peer of the GPU's benchmark, in a process of its own: python -m peers.on_gpu <peer> cuda|cpu.

Like weft, it finds its inputs on the device, leaves its result there, and waits for each step to end.
"""

import gc
import os
import sys
from pathlib import Path
from typing import Any, Protocol

from peers.models import Step
from peers.problem import Problem, Tensor, disagreement
from peers.worker import median_seconds, serve
from workloads import all_workloads

# Relative differences from weft, for a result and for the loss after two steps of training. Both sides round.
TOLERANCES = {"float32": (1e-4, 1e-3), "tf32": (5e-3, 1e-2), "bfloat16": (3e-2, 5e-2)}


class DevicePeer(Protocol):
    version: str

    def step_for(self, problem: Problem, precision: str) -> Step | None: ...

    def on_host(self, result: Tensor) -> Any: ...


class Worker:
    def __init__(self, name: str, device: str) -> None:
        self.device = device
        self.step: Step | None = None
        self.peer: DevicePeer
        if name == "JAX":
            os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the others need memory too
            os.environ["JAX_PLATFORMS"] = device
            from peers.jax_on_gpu import JaxOnDevice

            self.peer = JaxOnDevice()
        else:
            from peers.torch_on_gpu import TorchOnDevice

            self.peer = TorchOnDevice(device, compiles=name == "torch.compile")

    def version(self) -> str:
        return self.peer.version

    def ceilings(self) -> dict[str, float]:
        from peers.torch_on_gpu import ceilings

        return ceilings(self.device)

    def load(self, name: str, folder: str, precision: str) -> dict[str, Any]:
        self.step = None
        gc.collect()
        workload = all_workloads()[name]
        step = self.peer.step_for(Problem.load(workload, Path(folder)), precision)
        if step is None:
            return {"has_it": False, "problem": None}
        self.step = step
        step()
        step()
        result, tolerance = self.peer.on_host(step()), TOLERANCES[precision][workload.trains]
        return {"has_it": True, "problem": disagreement(workload, Path(folder), result, tolerance)}

    def time(self, seconds: float) -> list[float]:
        assert self.step
        return [median_seconds(self.step, seconds)]


if __name__ == "__main__":
    serve(lambda: Worker(*sys.argv[1:]))
