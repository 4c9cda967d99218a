"""Layers for the twins of examples/systems. A variable's name is its whole path, and equal names are shared."""

from typing import Any

import numpy as np

from recording import tf


def v(name: str, *shape: Any, trainable: bool = True) -> Any:
    with tf.variable_scope(tf.get_variable_scope(), reuse=tf.AUTO_REUSE):
        return tf.get_variable(name, [int(size) for size in shape], trainable=trainable)


def dense(name: str, x: Any, units: int, bias: bool = True) -> Any:
    y = tf.tensordot(x, v(f"{name}/kernel", x.shape[-1], units), 1)
    return y + v(f"{name}/bias", units) if bias else y


def embed(name: str, ids: Any, words: int, width: int) -> Any:
    return tf.gather(v(f"{name}/embeddings", words, width), ids)


def layer_norm(name: str, x: Any, first_axis: int = -1) -> Any:
    axes, shape = list(range(len(x.shape)))[first_axis:], x.shape[first_axis:]
    mean, variance = tf.nn.moments(x, axes, keep_dims=True)
    return (x - mean) / tf.sqrt(variance + 1e-6) * v(f"{name}/gamma", *shape) + v(f"{name}/beta", *shape)


def batch_norm(name: str, x: Any, training: bool) -> Any:
    moving = [v(f"{name}/moving_{what}", x.shape[-1], trainable=False) for what in ("mean", "variance")]
    mean, variance = tf.nn.moments(x, list(range(len(x.shape) - 1))) if training else moving
    return tf.nn.batch_normalization(
        x, mean, variance, v(f"{name}/beta", x.shape[-1]), v(f"{name}/gamma", x.shape[-1]), 1e-3
    )


def _padded(x: Any, size: int, dilation: int, padding: str) -> tuple[Any, str]:
    if padding == "causal":
        return tf.pad(x, [[0, 0], [(size - 1) * dilation, 0], [0, 0]]), "VALID"
    return x, padding


def conv(name: str, x: Any, filters: int, size: int, stride: int = 1, dilation: int = 1, padding: str = "SAME") -> Any:
    rank = len(x.shape) - 2
    x, padding = _padded(x, size, dilation, padding)
    kernel = v(f"{name}/kernel", *[size] * rank, x.shape[-1], filters)
    return tf.nn.convolution(x, kernel, padding, [stride] * rank, [dilation] * rank) + v(f"{name}/bias", filters)


def separable(name: str, x: Any, filters: int, stride: int = 1, dilation: int = 1, padding: str = "SAME") -> Any:
    rank, channels = len(x.shape) - 2, x.shape[-1]
    x, padding = _padded(x, 3, dilation, padding)
    own = v(f"{name}/depthwise_kernel", *[3] * rank, channels, 1)
    mixing = v(f"{name}/pointwise_kernel", *[1] * rank, channels, filters)
    if rank == 2:
        y = tf.nn.separable_conv2d(x, own, mixing, [1, stride, stride, 1], padding)
    else:
        y = tf.nn.separable_conv2d(x[:, None], own[None], mixing[None], [1] * 4, padding, [1, dilation])[:, 0]
    return y + v(f"{name}/bias", filters)


def doubling(name: str, x: Any, filters: int) -> Any:
    sides = [2 * int(side) for side in x.shape[1:-1]]
    kernel = v(f"{name}/kernel", *[4] * len(sides), filters, x.shape[-1])
    transposed = tf.nn.conv1d_transpose if len(sides) == 1 else tf.nn.conv2d_transpose
    return transposed(x, kernel, [int(x.shape[0]), *sides, filters], 2, "SAME") + v(f"{name}/bias", filters)


def gelu(x: Any) -> Any:
    return x * (1 + tf.erf(x / np.sqrt(2))) / 2


def shift(x: Any) -> Any:
    return tf.concat([tf.zeros_like(x[:, :1]), x[:, :-1]], 1)


def timed(x: Any) -> Any:
    length, half = int(x.shape[-2]), int(x.shape[-1]) // 2
    angles = np.arange(length)[:, None] * 1e-4 ** (np.arange(half) / max(half - 1, 1))
    return x + np.concatenate([np.sin(angles), np.cos(angles)], 1).astype(np.float32)


def attend(queries: Any, keys: Any, values: Any, keep: Any = True) -> Any:
    logits = tf.matmul(queries, keys, transpose_b=True) / np.sqrt(int(keys.shape[-1]))
    return tf.matmul(tf.nn.softmax(tf.where_v2(keep, logits, -1e9)), values)


def multi_head(name: str, x: Any, memory: Any, keep: Any = True) -> Any:
    """With two heads."""
    width = int(x.shape[-1])
    q, k, values = (
        tf.split(dense(f"{name}/{part}", y, width), 2, -1)
        for part, y in (("query", x), ("key", memory), ("value", memory))
    )
    return dense(f"{name}/output", tf.concat([attend(q[h], k[h], values[h], keep) for h in range(2)], -1), width)


def transformer_layers(x: Any, keep: Any, depth: int, inner: int) -> Any:
    for number in range(depth):
        own = f"layer/{number}/attention"
        y = layer_norm(f"{own}/norm", x)
        x += multi_head(own, y, y, keep)
        own = f"layer/{number}/feed_forward"
        x += dense(f"{own}/out", tf.nn.relu(dense(f"{own}/in", layer_norm(f"{own}/norm", x), inner)), x.shape[-1])
    return layer_norm("norm", x)


def lstm(name: str, x: Any, state: Any) -> Any:
    """The next (c, h)."""
    c, h = state
    i, j, f, o = tf.split(dense(name, tf.concat([x, h], 1), 4 * int(c.shape[1])), 4, 1)
    c = c * tf.sigmoid(f + 1) + tf.sigmoid(i) * tf.tanh(j)
    return [c, tf.sigmoid(o) * tf.tanh(c)]


def recur(cell: Any, x: Any, lengths: Any, state: Any) -> Any:
    """(outputs, last state), where cell(row, state) gives (output, next state)."""
    outputs = []
    for time, row in enumerate(tf.unstack(x, axis=1)):
        output, following = cell(row, state)
        active = time < lengths
        outputs.append(tf.where(active, output, tf.zeros_like(output)))
        state = tf.nest.map_structure(lambda a, b, active=active: tf.where(active, a, b), following, state)
    return tf.stack(outputs, 1), state


def joined(*parts: Any) -> Any:
    return tf.concat([tf.reshape(part, [-1]) for part in parts], 0)
