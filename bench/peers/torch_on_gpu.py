"""PyTorch on a device, in a chosen precision: eager, or under torch.compile with CUDA graphs."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from peers.models import Inputs, Step
from peers.problem import Problem, Tensor, Variables
from peers.with_torch import Torch, TorchBase, TorchCompile
from peers.worker import median_seconds

TYPES = {"float32": torch.float32, "tf32": torch.float32, "bfloat16": torch.bfloat16}


def use_precision(precision: str) -> None:
    torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")
    torch.backends.cudnn.allow_tf32 = precision == "tf32"


def awaited(step: Callable[[], Tensor], device: str) -> Step:
    def run() -> Tensor:
        result = step()
        if device == "cuda":
            torch.cuda.synchronize()
        return result

    return run


class Typed(TorchBase):
    dtype = torch.float32

    def load(self, problem: Problem) -> tuple[Variables, Inputs]:
        variables, inputs = super().load(problem)
        inputs = [x.to(self.dtype) if x.is_floating_point() else x for x in inputs]
        return {name: w.to(self.dtype) for name, w in variables.items()}, inputs

    def gelu(self, x: Tensor, approximate: bool) -> Tensor:
        """On a GPU, it is passes over memory that count, and not the cost of tanh."""
        return functional.gelu(x, approximate="tanh" if approximate else "none")


class Eager(Typed, Torch):
    def gelu_chain(self, v: Variables, inputs: Inputs) -> Tensor:
        x, gate = inputs
        return torch.addcmul(x, self.gelu(x + v["bias"], True), gate)


class Compiled(Typed, TorchCompile):
    pass


class TorchOnDevice:
    def __init__(self, device: str, compiles: bool) -> None:
        self.device, self.compiles = device, compiles
        self.models = Compiled(1, mode="reduce-overhead") if compiles else Eager(1)
        self.version = f"{torch.__version__} on {torch.cuda.get_device_name() if device == 'cuda' else device}"
        torch.backends.cudnn.benchmark = True

    def step_for(self, problem: Problem, precision: str) -> Step | None:
        torch.cuda.empty_cache()
        use_precision(precision)
        self.models.dtype = TYPES[precision]
        with torch.device(self.device):
            step = next(self.models.forms(problem), None)
        if step is None:
            return None

        def replayed() -> Tensor:
            torch.compiler.cudagraph_mark_step_begin()
            return step()

        return awaited(replayed if self.compiles else step, self.device)

    def on_host(self, result: Tensor) -> Any:
        return result.detach().cpu().float()


def ceilings(device: str) -> dict[str, float]:
    """The bytes a second of a copy that is far larger than the caches, and the flops of a large product of noise."""
    count, side = (1 << 29, 8192) if device == "cuda" else (1 << 25, 512)

    def copy_rate() -> float:
        source, target = torch.randn(count, device=device), torch.empty(count, device=device)
        return 2 * 4 * count / median_seconds(awaited(lambda: target.copy_(source), device), 0.2)

    def product_rate(precision: str) -> float:
        use_precision(precision)
        a, b = torch.randn(2, side, side, device=device, dtype=TYPES[precision])
        return 2 * side**3 / median_seconds(awaited(lambda: a @ b, device), 0.2)

    return {"bytes": copy_rate()} | {precision: product_rate(precision) for precision in TYPES}
