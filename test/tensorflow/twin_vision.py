"""Twins of examples/systems/vision, and of the gene expression network."""

from typing import Any

import numpy as np

from recording import Recording, positive, real, tf, whole
from twin_parts import (
    attend,
    batch_norm,
    conv,
    dense,
    embed,
    layer_norm,
    separable,
    shift,
    timed,
    transformer_layers,
    v,
)


def _image_transformer(i: Any, j: Any) -> Any:
    """One long sequence with a mask, in blocks of 4 by 8 on a grid that is padded to 8 by 24."""
    cells = sorted(np.ndindex(8, 24), key=lambda cell: (cell[0] // 4, cell[1] // 8))
    down, right = (np.array(cells)[:, None] // [4, 8] - np.array(cells) // [4, 8]).transpose(2, 0, 1)
    keep = ((down == 0) & (right == 0) & np.tri(192, dtype=bool)) | ((down + right == 1) & (down * right == 0))
    order = [24 * row + column for row, column in cells]

    def in_order(x: Any) -> Any:
        return tf.gather(tf.reshape(tf.pad(x, [[0, 0], [0, 1], [0, 3], [0, 0]]), [-1, 192, 4]), order, axis=1)

    x = shift(in_order(embed("levels", tf.reshape(i + [0, 2, 4], [3, 7, 21]), 6, 4)))
    x += in_order(v("rows", 1, 7, 1, 4) + v("columns", 21, 4)) + embed("classes", j, 3, 4)[:, None]
    y = tf.reshape(tf.gather(transformer_layers(x, keep, 1, 3), np.argsort(order), axis=1), [3, 8, 24, 4])
    return tf.reshape(dense("logits", y[:, :7, :21], 2), [3, 7, 7, 3, 2])


def _slicenet(x: Any, i: Any) -> Any:
    def step(own: str, y: Any, padding: str = "causal", dilation: int = 1) -> Any:
        return layer_norm(own, separable(own, tf.nn.relu(y), 4, 1, dilation, padding))

    def module(own: str, y: Any, padding: str) -> Any:
        near = y + step(f"{own}/1", step(f"{own}/0", y, padding), padding)
        return y + step(f"{own}/3", step(f"{own}/2", near, padding), padding, 2)

    source = module("encoder/0", timed(tf.reshape(separable("image", x, 4, 2), [3, 9, 4])), "SAME")
    words = shift(embed("targets", i[:, :, 0, 0], 6, 4))
    y = step("mixer", tf.concat([attend(step("mixer/query", timed(words)), source, source), words], 2))
    y = module("decoder/0", y, "causal") + attend(step("decoder/0/query", timed(y)), source, source)
    return dense("logits", y, 6)[:, :, None, None]


def _xception(x: Any) -> Any:
    def steps(own: str, y: Any, count: int) -> Any:
        for k in range(count):
            y = batch_norm(f"{own}/{k}", separable(f"{own}/{k}", tf.nn.relu(y), 4), False)
        return y

    def halving(own: str, y: Any) -> Any:
        return tf.nn.max_pool(steps(own, y, 2), 3, 2, "SAME") + conv(f"{own}/shortcut", y, 4, 1, 2)

    x = halving("entry/0", batch_norm("stem", conv("stem", x, 2, 3, 2), False))
    x = steps("last", halving("exit", x + steps("middle/0", x, 3)), 1)
    return dense("logits", tf.reduce_mean(tf.nn.relu(x), [1, 2]), 9)[:, None, None, None]


def _genes(i: Any, y: Any) -> Any:
    def step(own: str, h: Any, dilation: int = 1) -> Any:
        return tf.nn.relu(layer_norm(own, conv(own, h, 4, 3, 1, dilation)))

    x = embed("bases", i[:, :, 0, 0], 5, 4)
    for k, size in enumerate([2, 2, 2, 4]):
        x = tf.nn.max_pool1d(step(f"pooled/{k}", x), size, size, "SAME")
    for k in range(2):
        x = tf.concat([x, step(f"dilated/{k}", x, 2 << k)], 2)
    log_rates = dense("rates", tf.nn.relu(dense("hidden", x, 4)), 10)[:, :, None]
    return [log_rates, tf.reduce_mean(tf.nn.log_poisson_loss(y, log_rates))]


def _questions(x: Any, y: Any, i: Any) -> Any:
    joint = tf.nn.relu(dense("g/image", x, 4) + dense("g/question", y, 4)[:, None])
    pooled = tf.einsum("bpg,bpd->bgd", tf.nn.softmax(dense("g/glimpses", joint, 2), 1), x)
    is_word = tf.cast(i > 0, tf.float32)[..., None]
    words = tf.tanh(dense("f/encoder", embed("f", i, 4, 2), 2)) * is_word
    facts = tf.div_no_nan(tf.reduce_sum(words, 2), tf.reduce_sum(is_word, 2))
    logits = tf.einsum("bfd,bd->bf", facts, y)
    return [tf.reshape(pooled, [2, 6]), logits, tf.einsum("bf,bfd->bd", tf.nn.softmax(logits), facts)]


def systems_vision(r: Recording) -> None:
    r.values("image transformer", _image_transformer, i=whole(3, 7, 7, 3, high=2), j=whole(3, high=3))
    r.values("slicenet", _slicenet, x=real(3, 5, 5, 3), i=whole(3, 5, 1, 1, high=6))
    r.values("xception", _xception, x=real(3, 9, 9, 3))
    r.values("large xception", lambda x: _xception(tf.tile(x, [1, 64, 64, 1])), x=real(3, 4, 4, 3))
    r.values("genes", _genes, i=whole(3, 192, 1, 1, high=5), y=positive(3, 6, 1, 10))
    r.case("questions", _questions, x=real(2, 5, 3), y=real(2, 2), i=whole(2, 3, 3, high=4))
