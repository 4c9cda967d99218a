"""Builds transformers from the fused operators that ONNX Runtime's optimizer for them would produce."""

from collections.abc import Mapping
from typing import Any

import onnxruntime
from onnx import helper, numpy_helper

FUSED = "com.microsoft"
STANDARD = {"Add", "Gather", "LayerNormalization", "MatMul"}


class Graph:
    def __init__(self, epsilon: float) -> None:
        self.epsilon = epsilon
        self.nodes: list[Any] = []
        self.weights: list[Any] = []

    def constant(self, array: Any) -> str:
        self.weights.append(numpy_helper.from_array(array, f"weights{len(self.weights)}"))
        return str(self.weights[-1].name)

    def add_with_results(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        """An input is the name of a value, or an array."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        results = [f"value{len(self.nodes)}_{number}" for number in range(count)]
        domain = "" if operator in STANDARD else FUSED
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
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        model = helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
