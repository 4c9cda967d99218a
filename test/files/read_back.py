"""Reads what weft writes with NumPy, safetensors, TensorFlow and TensorBoard: python read_back.py libwritten.so"""

import ctypes
import io
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_array_equal, assert_equal

M = np.array([[1, 2, 3], [4, 5, 6]])


def check_arrays(arrays: Any, bfloat16: Any) -> None:
    expected = {name: M.astype(name) for name in ("float32", "float64", "int32", "int64", "uint8", "float16")} | {
        "bfloat16": M.astype(bfloat16),
        "bool": np.array([True, False]),
        "scalar": np.array(3, "f4"),
        "empty": np.zeros((0, 3), "f4"),
        'a/"é"': np.array([7], "f4"),
    }
    assert_equal(sorted(arrays), sorted(expected))
    for name, array in expected.items():
        assert_array_equal(arrays[name], array, name, strict=True)


def check_numpy(folder: Path) -> None:
    assert_array_equal(np.load(folder / "transposed.npy"), M.T.astype("f4"), strict=True)
    for name in ("stored", "compressed"):
        check_arrays(np.load(folder / f"{name}.npz"), "f4")
    assert_equal(list(np.load(folder / "nothing.npz")), [])


def check_safetensors(folder: Path) -> None:
    import ml_dtypes
    from safetensors import safe_open
    from safetensors.numpy import load_file

    check_arrays(load_file(folder / "arrays.safetensors"), ml_dtypes.bfloat16)
    assert_equal(safe_open(folder / "arrays.safetensors", "numpy").metadata(), {"note": 'a\n"b"'})
    assert_equal(load_file(folder / "checkpoint.safetensors"), {"layer/w": [1, 1]})
    notes = safe_open(folder / "checkpoint.safetensors", "numpy").metadata()
    assert_equal((notes["weft.format_version"], notes["epoch"]), ("2", "3"))


def check_tensorflow(folder: Path) -> None:
    import tensorflow as tf

    kinds = {"m": ([2, 3], "float32"), "i": ([], "int64"), "words": ([2], "string")}
    features = {name: tf.io.FixedLenFeature(*kind) for name, kind in kinds.items()}
    features["none"] = tf.io.VarLenFeature("float32")
    for name in ("plain", "GZIP", "ZLIB"):
        (records,) = tf.data.TFRecordDataset(folder / name, name.replace("plain", "")).batch(20000)
        parsed = tf.io.parse_example(records, features)
        assert_array_equal(parsed["i"], -np.arange(10000))
        assert_equal(len(parsed["none"].values), 0)
        assert_array_equal(parsed["m"][-1], M)
        assert_equal(list(parsed["words"][0].numpy()), [b"a", b""])


def check_tensorboard(folder: Path) -> None:
    from PIL import Image
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    board = EventAccumulator(str(folder / "board")).Reload()

    def events(tag: str, plugin: str) -> list[Any]:
        assert_equal(board.SummaryMetadata(tag).plugin_data.plugin_name, plugin)
        return [(event.step, make_ndarray(event.tensor_proto)) for event in board.Tensors(tag)]

    assert_equal(events("train/löss", "scalars"), [(0, 1.5), (10, 0.5), (20, -0.5)])
    counts, edges = np.histogram(M, 5)
    assert_equal(events("weights", "histograms"), [(7, np.stack([edges[:-1], edges[1:], counts], 1))])
    assert_equal(events("constant", "histograms"), [(7, [[4, 4, 2]])])
    for tag, pixels in {"grey": M, "batch/image/0": [[[0, 128, 255]]], "batch/image/1": [[[0, 51, 255]]]}.items():
        ((_, (*_, png)),) = events(tag, "images")
        assert_array_equal(Image.open(io.BytesIO(png)), pixels)


def through_weft(library: ctypes.CDLL, array: Any) -> Any:
    python = ctypes.pythonapi
    python.PyCapsule_GetPointer.restype = library.pass_through.restype = ctypes.c_void_p
    python.PyCapsule_New.restype = ctypes.py_object
    capsule = ctypes.py_object(array.__dlpack__())
    managed = python.PyCapsule_GetPointer(capsule, b"dltensor")
    python.PyCapsule_SetName(capsule, b"used_dltensor")
    returned = python.PyCapsule_New(ctypes.c_void_p(library.pass_through(ctypes.c_void_p(managed))), b"dltensor", None)
    return np.from_dlpack(type("Exported", (), {"__dlpack__": lambda *_, **__: returned})())


def check_dlpack(library: ctypes.CDLL) -> None:
    for array, is_shared in ((M.astype("f4"), True), (M.astype("f4", order="F"), False), (M.astype("f2"), False)):
        references = sys.getrefcount(array)
        result = through_weft(library, array)
        assert_array_equal(result, [[2, 2, 3], [4, 5, 6]])
        assert_equal((np.shares_memory(result, array), array[0, 0]), (is_shared, 1 + is_shared))
        del result
        assert_equal(sys.getrefcount(array), references)


def main() -> None:
    library = ctypes.CDLL(str(Path(sys.argv[1]).resolve()))
    check_dlpack(library)
    with tempfile.TemporaryDirectory() as folder:
        library.write_files(folder.encode())
        for check in (check_numpy, check_safetensors, check_tensorflow, check_tensorboard):
            check(Path(folder))
    print("NumPy, safetensors, TensorFlow and TensorBoard read what weft wrote")


if __name__ == "__main__":
    main()
