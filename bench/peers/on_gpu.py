"""The peers on a GPU. Like weft, they multiply in float32 without rounding to TF32, and wait for each step to end."""

import os
from collections.abc import Iterator
from typing import Any

from peers.models import Peer, Step
from peers.problem import Problem, Tensor


class Unavailable(Peer):
    def forms(self, problem: Problem) -> Iterator[Step]:
        return iter(())


def jax_peer(threads: int) -> Peer:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the others need memory too
    import jax

    from peers.with_jax import Jax

    jax.config.update("jax_default_matmul_precision", "highest")
    return Jax(threads) if jax.default_backend() == "gpu" else Unavailable()


class TorchOnGpu(Peer):
    def __init__(self, threads: int, compiles: bool) -> None:
        import torch

        from peers.with_torch import Torch, TorchCompile

        self.torch = torch
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.inner = TorchCompile(threads, mode="reduce-overhead") if compiles else Torch(threads)

    def forms(self, problem: Problem) -> Iterator[Step]:
        if not self.torch.cuda.is_available():
            return
        with self.torch.device("cuda"):
            steps = list(self.inner.forms(problem))
        for step in steps:
            yield self.awaited(step)

    def awaited(self, step: Step) -> Step:
        def run() -> Tensor:
            self.torch.compiler.cudagraph_mark_step_begin()
            result = step()
            self.torch.cuda.synchronize()
            return result

        return run

    def on_host(self, result: Tensor) -> Any:
        return result.detach().cpu()


def torch_peer(threads: int) -> Peer:
    return TorchOnGpu(threads, compiles=False)


def torch_compile_peer(threads: int) -> Peer:
    return TorchOnGpu(threads, compiles=True)
