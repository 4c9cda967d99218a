"""Twins of examples/systems/mesh, on whole tensors."""

from typing import Any

import numpy as np

from recording import Recording, positive, real, tf, whole
from twin_parts import attend, gelu, layer_norm, shift, v


def _attention(own: str, x: Any, source: Any, keep: Any) -> Any:
    q, k, values = (
        tf.einsum("blm,mhd->bhld", y, v(f"{own}/{name}", 4, 2, 2))
        for name, y in (("query", x), ("key", source), ("value", source))
    )
    return tf.einsum("bhld,hdm->blm", attend(q, k, values, keep), v(f"{own}/output", 2, 2, 4))


def _layers(own: str, x: Any, keep: Any, encoded: Any = None) -> Any:
    y = layer_norm(f"{own}/0/self", x)
    x += _attention(f"{own}/0/self", y, y, keep)
    if encoded is not None:
        x += _attention(f"{own}/0/source", layer_norm(f"{own}/0/source", x), encoded, True)
    wide = tf.nn.relu(tf.matmul(layer_norm(f"{own}/0/in", x), v(f"{own}/0/in", 4, 6)))
    return layer_norm(own, x + tf.matmul(wide, v(f"{own}/0/out", 6, 4)))


def _embedded(own: str, ids: Any, words: int, shifted: bool) -> Any:
    x = tf.gather(v(own, words, 4), ids)
    return (shift(x) if shifted else x) + v(f"{own}/places", ids.shape[1], 4)


def _transformer(i: Any, j: Any = None) -> Any:
    encoded = None if j is None else _layers("encoder", _embedded("inputs", j, 128, False), True)
    decoded = _layers("decoder", _embedded("targets", i, 128, True), np.tri(6, dtype=bool), encoded)
    return tf.matmul(decoded, v("logits", 4, 128))


def _image_transformer(i: Any, j: Any) -> Any:
    """The logits of the true levels, because all of them would fill megabytes."""
    x = _embedded("targets", tf.reshape(i, [8, 192]), 256, True) + tf.gather(v("classes", 3, 4), j)[:, None]
    decoded = _layers("decoder", x, np.tri(192, dtype=bool) & ~np.tri(192, k=-24, dtype=bool))
    return tf.reduce_sum(tf.reshape(tf.matmul(decoded, v("logits", 4, 256)), [8, 8, 8, 3, 256]) * tf.one_hot(i, 256), 4)


def _bert_loss(x: Any, i: Any, j: Any, y: Any) -> Any:
    hidden = layer_norm("norm", gelu(tf.matmul(tf.gather(x, i, batch_dims=1), v("dense", 3, 4))))
    logits = tf.matmul(hidden, v("words", 6, 4), transpose_b=True) + v("bias", 6)
    each = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=j, logits=logits)
    return tf.reduce_sum(y * (each + 1e-4 * tf.reduce_logsumexp(logits, 2) ** 2)) / (tf.reduce_sum(y) + 1e-5)


def systems_mesh(r: Recording) -> None:
    ids = whole(2, 6, high=128)
    r.values("decoder", _transformer, i=ids)
    r.values("translator", _transformer, i=ids, j=ids)
    r.values("images", _image_transformer, i=whole(8, 8, 8, 3, high=256), j=whole(8, high=3))
    r.case("bert", _bert_loss, x=real(2, 5, 3), i=whole(2, 2, high=5), j=whole(2, 2, high=6), y=positive(2, 2))
