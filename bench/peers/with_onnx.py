"""ONNX Runtime on the encoder."""

from collections.abc import Iterator

from peers.models import NORM_EPSILON, Peer, Step
from peers.onnx_graph import Graph
from peers.problem import Problem

PARTS = {name: ("kernel", "bias") for name in ("qkv", "out", "up", "down")} | {
    name: ("gamma", "beta") for name in ("first_norm", "second_norm")
}


class OnnxRuntime(Peer):
    def __init__(self, threads: int) -> None:
        self.threads = threads

    def forms(self, problem: Problem) -> Iterator[Step]:
        if problem.workload.model != "encoder":
            return
        *_, heads, layers = problem.workload.sizes
        graph, x, feeds = Graph(NORM_EPSILON), "x", {"x": problem.inputs[0]}
        for number in range(layers):
            weights = {
                name: [problem.variables[f"layer/{number}/{name}/{part}"] for part in parts]
                for name, parts in PARTS.items()
            }
            x = graph.encoder_layer(x, heads, weights)
        session = graph.session(feeds, [x], self.threads)
        yield lambda: session.run(None, feeds)[0]
