"""Turns an ONNX model into a weft header and its weights. docs/importing.md is the manual."""
