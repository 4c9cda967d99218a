"""Twins of examples/systems/blocks."""

from typing import Any

import numpy as np

from recording import Recording, flags, given, real, tf
from twin_parts import dense, joined, layer_norm, v


def _projections(x: Any) -> Any:
    def control(name: str, units: int) -> Any:
        return dense(f"stack/{name}", x[:, 0], units)

    return [
        tf.reshape(dense("heads", x, 6), [2, 3, 2, 3]),
        dense("affine", x, 5),
        tf.matmul(x, v("tiled/kernel", 1, 4, 2)),
        dense("orthogonal", x, 4, bias=False),
        *(tf.sigmoid(control(name, 2))[..., None, None] for name in ("push", "pop")),
        tf.reshape(tf.tanh(control("value", 6)), [2, 2, 3]),
        tf.tanh(control("output", 3)),
    ]


def _sparse(x: Any, y: Any) -> Any:
    def block(out: int, width: int, number: int, source: Any) -> Any:
        shape = [width, int(source.shape[1])]
        cells = np.argwhere(np.arange(shape[0] * shape[1]).reshape(shape) % 3 == 0)
        weights = tf.SparseTensor(cells, v(f"s/{out}/{number}", len(cells)), shape)
        return tf.transpose(tf.sparse_tensor_dense_matmul(weights, source, adjoint_b=True))

    return [block(k, n, 0, x) + block(k, n, 1, y) + v(f"s/{k}/bias", n) for k, n in enumerate([3, 2])]


def _gated(x: Any) -> Any:
    for own in ("b/0", "b/1"):
        groups = tf.reshape(dense(f"{own}/dense", layer_norm(f"{own}/layer_norm", x, 1), 4), [2, 6, 2, 2])
        mean, variance = tf.nn.moments(groups, [1, 3], keep_dims=True)
        y = tf.reshape((groups - mean) / tf.sqrt(variance + 1e-5), x.shape)
        x += v(f"{own}/gate") * (y * v(f"{own}/group_norm/gamma", 4) + v(f"{own}/group_norm/beta", 4))
    return x


def _batch_norm_step(x: Any) -> Any:
    y = tf.layers.batch_normalization(x, momentum=0.9, training=True, name="n")
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.exp(y)))
    return tf.group(step, tf.get_collection(tf.GraphKeys.UPDATE_OPS))


def _weight_norm(x: Any) -> Any:
    x = tf.nn.conv1d(x, tf.nn.l2_normalize(v("a/v", 3, 2, 3), [0, 1]) * v("a/g", 3), 1, "SAME") + v("a/bias", 3)
    return tf.matmul(tf.tanh(x), tf.nn.l2_normalize(v("b/v", 3, 2), 0) * v("b/g", 2)) + v("b/bias", 2)


def _experts(x: Any, y: Any, p: Any) -> Any:
    """Every expert works on every token here, and the gates choose afterwards."""
    clean = dense("e/gate", x, 4, bias=False)
    deviation = tf.nn.softplus(dense("e/noise", x, 4, bias=False)) + 0.01
    noisy = clean + y * deviation
    gates = tf.nn.softmax(tf.where_v2(noisy >= tf.nn.top_k(noisy, 2).values[:, 1:], noisy, -1e9))
    to_beat = tf.stack([tf.nn.top_k(noisy - 1e9 * tf.one_hot(e, 4), 2).values[:, 1] for e in range(4)], 1)
    load = tf.reduce_sum(tf.distributions.Normal(0.0, 1.0).cdf((clean - to_beat) / deviation), 0)
    moments = [tf.nn.moments(use, [0]) for use in (tf.reduce_sum(gates, 0), load)]
    every = tf.matmul(tf.nn.relu(tf.matmul(x, v("e/in", 4, 3, 5))), v("e/out", 4, 5, 3))
    early = tf.cast(tf.cumsum(tf.cast(gates > 0, tf.int32)) <= 2, tf.float32)
    return [
        gates,
        tf.add_n([variance / (mean**2 + 1e-10) for mean, variance in moments]),
        tf.einsum("te,etd->td", gates, every),
        tf.einsum("te,etd->td", gates * early, every),
        tf.where(p, dense("e/kept", x, 3), tf.zeros_like(x)),
    ]


def _memory(x: Any, y: Any, z: Any) -> Any:
    keys, query = dense("memory/key", y, 3), dense("memory/query", x, 3)
    logits = tf.einsum("bld,bsd->bls", tf.nn.l2_normalize(query, 2), tf.nn.l2_normalize(keys, 2))
    preference = logits - tf.sigmoid(dense("memory/aversion", x, 1)) * z[:, None]
    weights = tf.nn.softmax(preference)
    kept = tf.reduce_mean(1 - tf.sigmoid(dense("memory/erase", x, 4)) * weights, 1)
    added = tf.einsum("bls,bld->bsd", weights, tf.nn.relu(dense("memory/add", x, 5))) / 6
    read = tf.matmul(tf.nn.softmax(logits), y)
    return joined(logits, read, kept[..., None] * y + added, 0.1 * z + 0.9 * tf.reduce_mean(preference, 1))


def systems_blocks(r: Recording) -> None:
    r.case("projections", _projections, x=real(2, 3, 4))
    r.case("sparse", _sparse, x=real(3, 4), y=real(3, 5))
    r.case("gated", _gated, x=real(2, 2, 3, 4))
    for name, mode in (("batch statistics", True), ("moving statistics", False)):
        r.case(
            name,
            lambda x, p, mode=mode: tf.layers.batch_normalization(x, training=mode, name="n"),
            x=real(2, 2, 2, 3),
            p=given(mode, bool),
        )
    r.training("batch norm step", _batch_norm_step, x=real(3, 2, 2, 2, 3))
    r.case("weight norm", _weight_norm, x=real(2, 4, 2))
    r.case("experts", _experts, x=real(7, 3), y=real(7, 4), p=flags(7))
    r.values("memory", _memory, x=real(2, 6, 10), y=real(2, 4, 5), z=real(2, 4))
