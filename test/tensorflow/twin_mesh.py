"""Twins of examples/systems/mesh, on whole tensors."""

from typing import Any

import numpy as np

from recording import Recording, positive, real, tf, whole
from twin_parts import attend, dense, gelu, layer_norm, shift, v


def _attention(own: str, x: Any, source: Any, keep: Any) -> Any:
    q, k, values = (
        tf.einsum("blm,mhd->bhld", y, v(f"{own}/{name}/kernel", 4, 2, 2))
        for name, y in (("query", x), ("key", source), ("value", source))
    )
    return tf.einsum("bhld,hdm->blm", attend(q, k, values, keep), v(f"{own}/output/kernel", 2, 2, 4))


def _layers(own: str, x: Any, keep: Any, encoded: Any = None) -> Any:
    y = layer_norm(f"{own}/0/self", x)
    x += _attention(f"{own}/0/self", y, y, keep)
    if encoded is not None:
        x += _attention(f"{own}/0/source", layer_norm(f"{own}/0/source", x), encoded, True)
    wide = tf.nn.relu(tf.matmul(layer_norm(f"{own}/0/in", x), v(f"{own}/0/in/kernel", 4, 6)))
    return layer_norm(own, x + tf.matmul(wide, v(f"{own}/0/out/kernel", 6, 4)))


def _embedded(own: str, ids: Any, words: int, shifted: bool) -> Any:
    x = tf.gather(v(own, words, 4), ids)
    return (shift(x) if shifted else x) + v(f"{own}/places", ids.shape[1], 4)


def _trained(logits: Any, loss: Any) -> Any:
    """At a constant rate, TensorFlow's momentum takes the same steps as Mesh TensorFlow's."""
    gradients = tf.gradients(loss, tf.trainable_variables())
    with tf.control_dependencies(gradients):
        pairs = [(tf.identity(g), w) for g, w in zip(gradients, tf.trainable_variables(), strict=True)]
    return logits, loss, tf.train.MomentumOptimizer(0.1, 0.9).apply_gradients(pairs)


def _cross_entropy(labels: Any, logits: Any) -> Any:
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


def _transformer(i: Any, j: Any) -> Any:
    encoded = _layers("encoder", _embedded("inputs", j, 128, False), True)
    decoded = _layers("decoder", _embedded("targets", i, 128, True), np.tri(6, dtype=bool), encoded)
    logits = dense("logits", decoded, 128, bias=False)
    return _trained(logits, tf.reduce_mean(_cross_entropy(i, logits)))


def _image_transformer(i: Any, j: Any) -> Any:
    """The logits of the true levels, because all of them would fill megabytes."""
    levels = tf.reshape(i, [8, 192])
    x = _embedded("targets", levels, 256, True) + tf.gather(v("classes", 3, 4), j)[:, None]
    decoded = _layers("decoder", x, np.tri(192, dtype=bool) & ~np.tri(192, k=-24, dtype=bool))
    logits = dense("logits", decoded, 256, bias=False)
    return _trained(tf.gather(logits, levels, batch_dims=2), tf.reduce_mean(_cross_entropy(levels, logits)))


def _bert_head(x: Any, i: Any, j: Any, y: Any) -> Any:
    hidden = layer_norm("norm", gelu(dense("dense", tf.gather(x, i, batch_dims=1), 4)))
    logits = tf.matmul(hidden, v("words", 6, 4), transpose_b=True) + v("bias", 6)
    each = _cross_entropy(j, logits) + 1e-4 * tf.reduce_logsumexp(logits, 2) ** 2
    return _trained(logits, tf.reduce_sum(y * each) / (tf.reduce_sum(y) + 1e-5))


def systems_mesh(r: Recording) -> None:
    ids = whole(2, 6, high=128)
    r.fitting("translator", _transformer, 5, i=ids, j=ids)
    r.fitting("images", _image_transformer, 5, i=whole(8, 8, 8, 3, high=256), j=whole(8, high=3))
    r.fitting("bert", _bert_head, 5, x=real(2, 6, 3), i=whole(2, 2, high=6), j=whole(2, 2, high=6), y=positive(2, 2))
