"""Writes the checkpoints in tensorflow/ with TensorFlow. Run it from anywhere; it replaces that folder."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).parent / "tensorflow"
tf1 = tf.compat.v1


def loss_of(name: str) -> tuple[Any, Any]:
    w = tf1.get_variable(name, initializer=np.float32([[0.5, -1, 2], [3, 0.25, -0.75]]))
    return w, tf.reduce_sum(tf.sin(w) * w)


def train(folder: str, step: Any, saved_steps: list[int]) -> None:
    saver = tf1.train.Saver(save_relative_paths=True)
    with tf1.Session() as session:
        session.run(tf1.global_variables_initializer())
        for count in range(1, saved_steps[-1] + 1):
            session.run(step)
            if count in saved_steps:
                saver.save(session, str(FOLDER / folder / f"{folder}.ckpt"), count, write_meta_graph=False)


def optimizers() -> None:
    by_variable = {
        "a/w": tf1.train.MomentumOptimizer(0.1, 0.9),
        "b/w": tf1.train.AdagradOptimizer(0.1),
        "c/w": tf1.train.RMSPropOptimizer(0.1, momentum=0.5),
        "d/w": tf1.train.RMSPropOptimizer(0.1, momentum=0.5, centered=True),
        "e/w": tf1.train.AdamOptimizer(0.1),
    }
    steps = [tf1.train.get_or_create_global_step().assign_add(1)]
    for name, optimizer in by_variable.items():
        w, loss = loss_of(name)
        steps.append(optimizer.minimize(loss))
    with tf.control_dependencies(steps):
        step = tf1.train.ExponentialMovingAverage(0.75).apply([w])
    train("optimizers", step, [7, 10])


def two_adams() -> None:
    """Their first powers underflow. One steps twice as often, and has its slots in a variable scope."""
    (_, critic), (_, artist) = loss_of("critic/w"), loss_of("artist/w")
    first = tf1.train.AdamOptimizer(0.1, 0.5, 0.99).minimize(artist)
    with tf1.variable_scope("train"):
        second = tf1.train.AdamOptimizer(0.1, 0.5, 0.99)
        with tf.control_dependencies([second.minimize(critic)]):
            again = second.minimize(critic)
    train("adams", [first, again], [300])


def counting(shape: list[int], dtype: Any) -> Any:
    return (np.arange(np.prod(shape, dtype=int)) % 101).astype(dtype).reshape(shape)


def sharded() -> None:
    """Each array counts from 0 to 100, again and again."""

    def partitioned(name: str, shape: list[int], parts: list[int], dtype: Any) -> None:
        first = tf1.constant_initializer(0)
        whole = tf1.get_variable(name, shape, dtype, first, trainable=False, partitioner=lambda **_: parts)
        axis, values = int(np.argmax(parts)), counting(shape, dtype)
        fills.extend(map(tf1.assign, whole, np.array_split(values, parts[axis], axis)))

    fills: list[Any] = []
    with tf.device("/cpu:0"):
        partitioned("rows", [7, 3], [3, 1], np.float32)
        for dtype in tf.float64, tf.float16, tf.bfloat16, tf.int16, tf.int32, tf.int64, tf.uint8, tf.bool:
            tf1.Variable(counting([2, 3], dtype.as_numpy_dtype), trainable=False, name=f"types/{dtype.name}")
        tf1.Variable("words", name="text")
    with tf.device("/cpu:1"):
        partitioned("columns", [2, 150, 2], [1, 4, 1], np.float32)
        partitioned("long", [17_000], [2], np.int8)
        tf1.Variable(counting([0, 3], np.float32), name="empty")
    saver = tf1.train.Saver(sharded=True, save_relative_paths=True)
    with tf1.Session(config=tf1.ConfigProto(device_count={"CPU": 2})) as session:
        session.run(tf1.global_variables_initializer())
        session.run(fills)
        (FOLDER / "sharded").mkdir()
        saver.save(session, str(FOLDER / "sharded/model"), write_meta_graph=False, write_state=False)


def objects() -> None:
    model = tf.Module()
    model.weights = tf.Variable(counting([2, 3], np.float32), name="dense/kernel")
    model.twins = [tf.Variable(float(i), name="twin") for i in (1, 2)]
    tf.train.Checkpoint(model=model).write(str(FOLDER / "objects/ckpt"))
    tf.saved_model.save(model, str(FOLDER / "saved_model"))
    (FOLDER / "saved_model/fingerprint.pb").unlink()


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    objects()
    for record in optimizers, two_adams, sharded:
        with tf.Graph().as_default():
            record()
