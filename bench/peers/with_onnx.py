"""ONNX Runtime on the workloads that infer. Weights are constants, which it packs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from peers.models import NORM_EPSILON, Peer, Step
from peers.onnx_graph import Graph
from peers.problem import Problem

PARTS = {name: ("kernel", "bias") for name in ("qkv", "out", "up", "down")} | {
    name: ("gamma", "beta") for name in ("first_norm", "second_norm")
}


class Model(Graph):
    """Each method adds the nodes of one model, given the names of its inputs, and returns the name of its result."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(NORM_EPSILON)
        self.v, self.sizes = problem.variables, problem.workload.sizes

    def reshape(self, x: str, *shape: int) -> str:
        return self.add("Reshape", x, np.array(shape))

    def scale_and_shift(self, x: str, factor: float, term: float) -> str:
        return self.add("Add", self.add("Mul", x, np.float32(factor)), np.float32(term))

    def gelu_chain(self, x: str, gate: str) -> str:
        return self.add("Add", self.add("Mul", self.add("FastGelu", x, self.v["bias"]), gate), x)

    def layer_norm(self, x: str) -> str:
        return self.add("LayerNormalization", x, self.v["norm/gamma"], self.v["norm/beta"], epsilon=self.epsilon)

    def softmax(self, x: str) -> str:
        return self.add("Softmax", x)

    def space_to_depth(self, x: str) -> str:
        batch, side, channels = self.sizes
        cells = self.reshape(x, batch * side // 2, 2, side // 2, 2 * channels)
        return self.scale_and_shift(self.add("Transpose", cells, perm=(0, 2, 1, 3)), 0.5, 1)

    def parallel_stack(self, *images: str) -> str:
        clipped = (self.add("Clip", self.scale_and_shift(x, 2, 1), np.float32(0), np.float32(255)) for x in images)
        return self.add("Concat", *clipped, axis=0)

    def outer_moments(self, x: str) -> str:
        return self.add(
            "Add", self.add("ReduceMean", self.add("Mul", x, x), axes=[1]), self.add("ReduceMax", x, axes=[1])
        )

    def matmul(self, a: str, b: str) -> str:
        return self.add("MatMul", a, b)

    def dense(self, x: str) -> str:
        return self.add("Relu", self.add("Gemm", x, self.v["dense/kernel"], self.v["dense/bias"]))

    def attention(self, *inputs: str) -> str:
        """Each head is an example of its own, so that nothing is transposed."""
        return self.add("MultiHeadAttention", *(self.reshape(x, -1, *self.sizes[2:]) for x in inputs), num_heads=1)

    def attention_from_products(self, queries: str, keys: str, values: str) -> str:
        scores = self.add("FusedMatMul", queries, keys, transB=1, alpha=self.sizes[3] ** -0.5)
        return self.add("MatMul", self.add("Softmax", scores), values)

    def conv3x3_channels_first(self, x: str) -> str:
        kernel = self.v["conv/kernel"].transpose(3, 2, 0, 1)
        return self.add("Relu", self.add("Conv", x, kernel, self.v["conv/bias"], pads=[1] * 4))

    def conv3x3(self, x: str) -> str:
        y = self.conv3x3_channels_first(self.add("Transpose", x, perm=(0, 3, 1, 2)))
        return self.add("Transpose", y, perm=(0, 2, 3, 1))

    def encoder(self, x: str) -> str:
        *_, heads, layers = self.sizes
        for number in range(layers):
            weights = {name: [self.v[f"layer/{number}/{name}/{p}"] for p in parts] for name, parts in PARTS.items()}
            x = self.encoder_layer(x, heads, weights)
        return x


class OnnxRuntime(Peer):
    def __init__(self, threads: int) -> None:
        self.threads = threads

    def step(self, problem: Problem, method: str, inputs: list[Any]) -> Step:
        model, feeds = Model(problem), {f"input{i}": x for i, x in enumerate(inputs)}
        return model.step(feeds, getattr(model, method)(*feeds), self.threads)

    def forms(self, problem: Problem) -> Iterator[Step]:
        """A convolution may also have its images in ONNX's own layout, which is made outside the timing."""
        if not problem.workload.infers:
            return
        yield self.step(problem, problem.workload.model, problem.inputs)
        if problem.workload.model == "attention":
            yield self.step(problem, "attention_from_products", problem.inputs)
        if problem.workload.model == "conv3x3":
            step = self.step(problem, "conv3x3_channels_first", [problem.inputs[0].transpose(0, 3, 1, 2).copy()])
            yield lambda: step().transpose(0, 2, 3, 1)
