"""Runs cases in TensorFlow's graph mode, and writes what support/tensorflow.hpp reads.

A file has a line `case <name>`, and then a line `<key> <sizes> : <elements>` for each array.
"""

import os
import warnings
import zlib
from collections.abc import Callable
from typing import Any

os.environ.update(TF_USE_LEGACY_KERAS="1", TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import numpy as np  # noqa: E402
import tensorflow  # noqa: E402

tf = tensorflow.compat.v1
tf.disable_eager_execution()
tf.disable_control_flow_v2()
tf.logging.set_verbosity(tf.logging.ERROR)
warnings.filterwarnings("ignore", message=".*deprecated")

# Grappler's rewrites change results: it turns !(x < y) into x >= y, even for NaN.
UNOPTIMIZED = tf.ConfigProto()
UNOPTIMIZED.graph_options.rewrite_options.disable_meta_optimizer = True

Array = Any
Build = Callable[..., Any]
Input = Callable[[np.random.Generator], Array]


def real(*shape: int, low: float = -2, high: float = 2) -> Input:
    return lambda random: random.uniform(low, high, shape).round(2).astype(np.float32)


def positive(*shape: int) -> Input:
    return real(*shape, low=0.2, high=2)


def whole(*shape: int, low: int = 0, high: int) -> Input:
    return lambda random: random.integers(low, high, shape, np.int32)


def flags(*shape: int) -> Input:
    return lambda random: random.random(shape) < 0.6


def given(values: Any, dtype: Any = np.float32) -> Input:
    return lambda _: np.array(values, dtype)


def ints(values: Any) -> Input:
    return given(values, np.int32)


class Recording:
    def __init__(self) -> None:
        self.lines = [f"# Written by record.py with TensorFlow {tensorflow.__version__}"]

    def case(self, name: str, build: Build, **inputs: Input) -> None:
        """Records the results, and the gradients of the sum of result k times sin(position + k + 1)."""
        with tf.Graph().as_default(), tf.Session(config=UNOPTIMIZED) as session:
            leaves, feeds = self._begin(name, inputs)
            results = tf.nest.flatten(build(**leaves))
            leaves.update(self._set_variables(session, name))
            for k, value in enumerate(session.run(results, feeds)):
                self._write(f"result/{k}", value)
            terms = [_weighted(y, k) for k, y in enumerate(results) if y.dtype.is_floating]
            for key, leaf in leaves.items():
                if terms and leaf.dtype.is_floating:
                    (gradient,) = tf.gradients(tf.add_n(terms), leaf, unconnected_gradients="zero")
                    self._write(f"gradient/{key}", session.run(tf.convert_to_tensor(gradient), feeds))

    def values(self, name: str, build: Build, **inputs: Input) -> None:
        """For operations that TensorFlow has no gradient for."""
        self.case(name, lambda **x: tf.nest.map_structure(tf.stop_gradient, build(**x)), **inputs)
        while self.lines[-1].startswith("gradient/"):
            self.lines.pop()

    def training(self, name: str, build: Build, **inputs: Input) -> None:
        """Runs a step on each row of the inputs, and records the model's variables after the last."""
        with tf.Graph().as_default(), tf.Session(config=UNOPTIMIZED) as session:
            leaves, feeds = self._begin(name, inputs)
            row = tf.placeholder(tf.int32, [])
            step = build(**{key: leaf[row] for key, leaf in leaves.items()})
            variables = self._set_variables(session, name)
            for number in range(len(next(iter(feeds.values())))):
                session.run(step, {**feeds, row: number})
            for key, variable in variables.items():
                self._write(f"after/{key}", session.run(variable))

    def fitting(self, name: str, build: Build, steps: int, **inputs: Input) -> None:
        """`build` gives results and a step. Records the results and the variables after some steps on one batch."""
        with tf.Graph().as_default(), tf.Session(config=UNOPTIMIZED) as session:
            leaves, feeds = self._begin(name, inputs)
            *results, step = build(**leaves)
            variables = self._set_variables(session, name)
            for _ in range(steps):
                session.run(step, feeds)
            for k, value in enumerate(session.run(results, feeds)):
                self._write(f"result/{k}", value)
            for key, variable in variables.items():
                self._write(f"after/{key}", session.run(variable))

    def metric(self, name: str, build: Build, **inputs: Input) -> None:
        """Updates a metric with each row of the inputs, and records each update's result."""
        with tf.Graph().as_default(), tf.Session(config=UNOPTIMIZED) as session:
            leaves, feeds = self._begin(name, inputs)
            row = tf.placeholder(tf.int32, [])
            value, update = build(**{key: leaf[row] for key, leaf in leaves.items()})
            session.run(tf.local_variables_initializer())
            results = []
            for number in range(len(next(iter(feeds.values())))):
                session.run(update, {**feeds, row: number})
                results.append(session.run(value))
            self._write("result/0", np.array(results))

    def _begin(self, name: str, inputs: dict[str, Input]) -> tuple[dict[str, Any], dict[Any, Array]]:
        self.lines.append(f"case {name}")
        leaves, feeds = {}, {}
        for key, make in inputs.items():
            value = np.asarray(make(_generator(name, key)))
            leaves[key] = tf.placeholder(value.dtype, value.shape)
            feeds[leaves[key]] = value
            self._write(key, value)
        return leaves, feeds

    def _set_variables(self, session: Any, name: str) -> dict[str, Any]:
        session.run(tf.global_variables_initializer())
        moving = [v for v in tf.global_variables() if "/moving_" in v.name]
        variables = {v.op.name: v for v in tf.trainable_variables() + moving}
        for key, variable in variables.items():
            make = real(*variable.shape, low=0.2 if "variance" in key else -0.7, high=0.7)
            value = np.asarray(make(_generator(name, key)))
            variable.load(value, session)
            self._write(key, value)
        return variables

    def _write(self, key: str, value: Array) -> None:
        array = np.asarray(value)
        elements = (f"{x:.7g}" if array.dtype.kind == "f" else str(int(x)) for x in array.ravel())
        self.lines.append(" ".join([key, *map(str, array.shape), ":", *elements]))


def _generator(name: str, key: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(f"{name}/{key}".encode()))


def _weighted(y: Any, k: int) -> Any:
    line = tf.cast(tf.reshape(y, [-1]), tf.float32)
    return tf.reduce_sum(line * tf.sin(tf.cast(tf.range(tf.size(line)), tf.float32) + (k + 1.0)))
