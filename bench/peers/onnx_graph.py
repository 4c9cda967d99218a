"""Builds ONNX graphs, with the fused operators that ONNX Runtime's optimizer for transformers would produce."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnxruntime
from onnx import defs, helper, numpy_helper

FUSED = "com.microsoft"
OPSET = 17


def aligned(array: Any) -> Any:
    """A copy that begins a cache line, as the other contestants' tensors do."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    copy = memory[-memory.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


class Graph:
    def __init__(self, epsilon: float) -> None:
        self.epsilon = epsilon
        self.nodes: list[Any] = []
        self.weights: list[Any] = []

    def constant(self, array: Any) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"weights{len(self.weights)}"))
        return str(self.weights[-1].name)

    def add_with_results(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        """An input is the name of a value, or an array."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        results = [f"value{len(self.nodes)}_{number}" for number in range(count)]
        domain = "" if defs.has(operator, OPSET) else FUSED
        self.nodes.append(helper.make_node(operator, names, results, domain=domain, **attributes))
        return results

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.add_with_results(1, operator, *inputs, **attributes)[0]

    def add_and_normalize(self, x: str, skipped: str, dense: list[Any], norm: list[Any]) -> str:
        product = self.add("MatMul", x, dense[0])
        return self.add("SkipLayerNormalization", product, skipped, *norm, dense[1], epsilon=self.epsilon)

    def encoder_layer(self, x: str, heads: int, weights: Mapping[str, list[Any]]) -> str:
        """Each of the weights is a kernel and a bias, or a scale and an offset."""
        mixed = self.add("Attention", x, *weights["qkv"], num_heads=heads)
        x = self.add_and_normalize(mixed, x, weights["out"], weights["first_norm"])
        wide = self.add("BiasGelu", self.add("MatMul", x, weights["up"][0]), weights["up"][1])
        return self.add_and_normalize(wide, x, weights["down"], weights["second_norm"])

    def session(self, feeds: Mapping[str, Any], results: list[str], threads: int) -> Any:
        graph_inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ]
        graph = helper.make_graph(
            self.nodes, "model", graph_inputs, list(map(helper.make_empty_tensor_value_info, results)), self.weights
        )
        versions = [helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        model = helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def step(
        self, feeds: Mapping[str, Any], result: str, threads: int, in_place: Mapping[str, str] | None = None
    ) -> Callable[[], Any]:
        """Feeds and results are bound to memory once. `in_place` maps further results to the feeds they overwrite."""
        in_place = in_place or {}
        session = self.session(feeds, [result, *in_place], threads)
        output = aligned(session.run([result], feeds)[0])
        values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(aligned(x)) for name, x in feeds.items()}
        values[result] = onnxruntime.OrtValue.ortvalue_from_numpy(output)
        binding = session.io_binding()
        for name in feeds:
            binding.bind_ortvalue_input(name, values[name])
        for name, memory in {result: result, **in_place}.items():
            binding.bind_ortvalue_output(name, values[memory])

        def run(_kept_alive: Any = values) -> Any:
            session.run_with_iobinding(binding)
            return output

        return run
