"""ONNX's operators in terms of weft's. Those that ONNX defines by other operators need no entry."""

from . import (  # noqa: F401  (each adds to the table)
    control,
    elementwise,
    indexing,
    normalization,
    products,
    quantized,
    recurrent,
    reductions,
    resizing,
    shapes,
    windows,
)
