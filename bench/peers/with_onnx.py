"""ONNX Runtime on the encoder, in the fused operators that its optimizer for transformers would produce."""

from collections.abc import Iterator
from typing import Any

import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from peers.models import NORM_EPSILON, Peer, Step
from peers.problem import Problem

FUSED = "com.microsoft"


def encoder_graph(problem: Problem) -> Any:
    *shape, heads, layers = problem.workload.sizes
    nodes: list[Any] = []

    def add(operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(nodes)}"
        nodes.append(
            helper.make_node(operator, inputs, [output], domain="" if operator == "MatMul" else FUSED, **attributes)
        )
        return output

    def add_and_normalize(x: str, skipped: str, layer: str, norm: str) -> str:
        product = add("MatMul", x, f"{layer}/kernel")
        return add(
            "SkipLayerNormalization",
            product,
            skipped,
            f"{norm}/gamma",
            f"{norm}/beta",
            f"{layer}/bias",
            epsilon=NORM_EPSILON,
        )

    x = "x"
    for own in (f"layer/{number}" for number in range(layers)):
        mixed = add("Attention", x, f"{own}/qkv/kernel", f"{own}/qkv/bias", num_heads=heads)
        x = add_and_normalize(mixed, x, f"{own}/out", f"{own}/first_norm")
        wide = add("BiasGelu", add("MatMul", x, f"{own}/up/kernel"), f"{own}/up/bias")
        x = add_and_normalize(wide, x, f"{own}/down", f"{own}/second_norm")
    given, result = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name in ("x", x))
    return helper.make_graph(
        nodes, "encoder", given, result, [numpy_helper.from_array(w, name) for name, w in problem.variables.items()]
    )


class OnnxRuntime(Peer):
    def __init__(self, threads: int) -> None:
        self.options = onnxruntime.SessionOptions()
        self.options.intra_op_num_threads = threads

    def forms(self, problem: Problem) -> Iterator[Step]:
        if problem.workload.model != "encoder":
            return
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        model = helper.make_model(encoder_graph(problem), opset_imports=versions, ir_version=8)
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), self.options, providers=["CPUExecutionProvider"]
        )
        feeds = {"x": problem.inputs[0]}
        yield lambda: session.run(None, feeds)[0]
