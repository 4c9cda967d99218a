"""Dense layers as ONNX Runtime's dynamic quantization writes them."""

import numpy as np

from ..graph.layers import DynamicQuantization, dynamic_quantized_dense
from ..graph.values import Value, constant
from .matching import either_way


def before_rounding(codes: Value, step: Value, origin: Value) -> Value | None:
    """The input of the DynamicQuantizeLinear that has these results."""
    mark = codes.settings
    if not isinstance(mark, DynamicQuantization) or step.settings is not mark or origin.settings is not mark:
        return None
    while codes.operands and codes.operands[1:] != (step,):
        codes = codes.operands[0]
    return codes.operands[0] if codes.kind == "/" else None


def quantized_dense(x: Value) -> Value | None:
    for reals, scales in either_way(x, "*"):
        if reals.kind != "weft::cast<float>" or reals.operands[0].kind != "integer_matmul":
            continue
        codes, kernel, origin, zero_point = reals.operands[0].operands
        for step, scale in either_way(scales, "*"):
            columns = kernel.shape[1:]
            if not all(w.is_constant for w in (kernel, scale, zero_point)) or scale.shape not in ((), (1,), columns):
                continue
            if source := before_rounding(codes, step, origin):
                shift = 128 * (kernel.dtype == "uint8")
                arrays = {
                    "kernel": (kernel.array.astype("int16") - shift).astype("int8"),
                    "scale": np.broadcast_to(scale.array, columns),
                    "zero_point": np.broadcast_to(zero_point.array.astype("int16") - shift, columns).astype("int8"),
                }
                weights = {name: constant(array) for name, array in arrays.items()}
                return dynamic_quantized_dense(source, weights, None)
    return None
