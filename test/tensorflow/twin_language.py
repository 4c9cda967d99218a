"""Twins of examples/systems/language."""

from typing import Any

import numpy as np

from recording import Recording, given, ints, positive, real, tf, whole
from twin_parts import conv, dense, embed, gelu, layer_norm, lstm, recur, shift, timed, transformer_layers, v


def _masked_tokens(x: Any, i: Any, j: Any, y: Any) -> Any:
    hidden = layer_norm("h/norm", gelu(dense("h/dense", tf.gather(x, i, batch_dims=1), 3)))
    logits = tf.matmul(hidden, v("words", 7, 3), transpose_b=True) + v("h/bias", 7)
    each = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=j, logits=logits)
    return [tf.reduce_sum(each * y) / (tf.reduce_sum(y) + 1e-5), tf.nn.log_softmax(logits)]


def _sentences(x: Any, i: Any, p: Any) -> Any:
    logits = tf.matmul(tf.tanh(dense("order/pooler", x[:, 0], 4)), v("order/weights", 2, 4), transpose_b=True)
    logits += v("order/bias", 2)
    span = [tf.reduce_sum(x * v("span/weights", 2, 4)[k], 2) + v("span/bias", 2)[k] for k in range(2)]
    return [tf.losses.sparse_softmax_cross_entropy(i, logits), tf.nn.log_softmax(logits), span]


def _mixing(x: Any, y: Any, z: Any) -> Any:
    shares = tf.nn.softmax(v("m", 3))
    return [tf.concat([z, x], 2), (y + z) / 2, shares[0] * x + shares[1] * y + shares[2] * z]


def _stack(name: str) -> Any:
    def cell(x: Any, states: Any) -> Any:
        following = []
        for number, state in enumerate(states):
            following.append(lstm(f"{name}/{number}", x, state))
            x = following[-1][1]
        return x, following

    return cell


def _seq2seq(i: Any, j: Any, kind: str) -> Any:
    x, y = embed("inputs", i[:, :, 0, 0], 9, 2), shift(embed("targets", j[:, :, 0, 0], 9, 2))
    lengths, steps = tf.count_nonzero(i, [1, 2, 3]), tf.count_nonzero(j, [1, 2, 3]) + 1
    zero, backwards = [[tf.zeros([3, 2])] * 2] * 2, tf.reverse_sequence(x, lengths, 1)
    cell = _stack("decoder")
    if kind == "plain":
        state = recur(_stack("encoder"), backwards, lengths, zero)[1]
    elif kind == "bidirectional":
        both = [recur(_stack(name), z, lengths, zero)[1] for name, z in (("forward", x), ("backward", backwards))]
        state = tf.nest.map_structure(lambda a, b: tf.concat([a, b], 1), *both)
    else:
        memory, inner = recur(_stack("encoder"), x, lengths, zero)
        keys, state = dense("attention/memory_layer", memory, 2, bias=False), [inner, tf.zeros([3, 2])]

        def cell(row: Any, previous: Any) -> Any:
            query, following = _stack("decoder")(tf.concat([row, previous[1]], 1), previous[0])
            scores = tf.where_v2(tf.sequence_mask(lengths, 5), tf.einsum("bd,btd->bt", query, keys), -1e9)
            context = tf.einsum("bt,btd->bd", tf.nn.softmax(scores), memory)
            attention = dense("attention/attention_layer", tf.concat([query, context], 1), 2, bias=False)
            return attention, [following, attention]

    return dense("logits", recur(cell, y, steps, state)[0], 9)[:, :, None, None]


def _decoder(i: Any) -> Any:
    x = timed(shift(tf.gather(v("words", 7, 4), i) * 2))
    return tf.matmul(transformer_layers(x, np.tri(5, dtype=bool), 2, 3), v("words", 7, 4), transpose_b=True)


def _bytenet(i: Any, j: Any) -> Any:
    def padded(name: str, ids: Any) -> Any:
        return tf.pad(embed(name, ids[:, :, 0, 0], 9, 4), [[0, 0], [0, 50 - int(ids.shape[1])], [0, 0]])

    def blocks(own: str, x: Any, padding: str) -> Any:
        y = layer_norm(f"{own}/0/norm", x)
        for k in range(2):
            y = layer_norm(f"{own}/0/{k}", conv(f"{own}/0/{k}", tf.nn.relu(y), 4, 3, 1, 2**k, padding))
        return x + y

    both = tf.concat([blocks("encoder", padded("inputs", i), "SAME"), shift(padded("targets", j))], 2)
    decoded = blocks("decoder", conv("start", both, 4, 3, padding="causal"), "causal")
    return dense("logits", decoded, 9)[:, :, None, None]


def _shuffle_exchange(x: Any) -> Any:
    """Shuffles like a pack of cards, without bits."""

    def switch(own: str, y: Any) -> Any:
        pairs = tf.reshape(y, [2, 4, 4])
        resets = [tf.sigmoid(dense(f"{own}/reset/{k}", pairs, 4)) for k in range(2)]
        fresh = tf.concat([dense(f"{own}/candidate/{k}", resets[k] * pairs, 2) for k in range(2)], 2)
        gate = tf.sigmoid(dense(f"{own}/gate", pairs, 4))
        return tf.reshape(gate * tf.gather(pairs, [0, 3, 2, 1], axis=2) + (1 - gate) * tf.tanh(fresh), y.shape)

    for own, piles in (("s/out", 2), ("s/out", 2), ("s/back", 4), ("s/back", 4)):
        y = switch(own, x)
        x = tf.concat([y[:, k::piles] for k in range(piles)], 1)
    return switch("s/last", x)


def _factored(x: Any, y: Any, i: Any) -> Any:
    return tf.nn.softmax_cross_entropy_with_logits_v2(tf.one_hot(i, 6, 0.9, 0.02), tf.matmul(x, y, transpose_b=True))


def _tracks(x: Any, y: Any, i: Any) -> Any:
    results = []
    for k, track in enumerate(tf.split(y, [2, 3], 2)):

        def cell(row: Any, state: Any, k: int = k) -> Any:
            following = lstm(f"d/{k}/cell", row, state)
            return following[1], following

        outputs, state = recur(cell, shift(track), i, tf.split(tf.tanh(dense(f"d/{k}/start", x, 4)), 2, 1))
        results.append([dense(f"d/{k}/logits", outputs, int(track.shape[2])), *state])
    return [tf.concat(parts, -1) for parts in zip(*results, strict=True)]


def systems_language(r: Recording) -> None:
    encoded = real(2, 5, 4)
    r.case("masked tokens", _masked_tokens, x=encoded, i=whole(2, 3, high=5), j=whole(2, 3, high=7), y=positive(2, 3))
    r.case("sentences", _sentences, x=encoded, i=ints([1, 0]), p=given(False, bool))
    r.case("mixing", _mixing, x=real(2, 2, 3), y=real(2, 2, 3), z=real(2, 2, 3))
    inputs = ints(np.reshape([[3, 1, 8, 2, 5], [4, 4, 0, 0, 0], [7, 2, 6, 0, 0]], [3, 5, 1, 1]))
    targets = ints(np.reshape([[2, 7, 1, 0, 0, 0], [8, 3, 5, 6, 1, 4], [6, 0, 0, 0, 0, 0]], [3, 6, 1, 1]))
    for kind in ("plain", "attentive", "bidirectional"):
        r.values(kind, lambda i, j, kind=kind: _seq2seq(i, j, kind), i=inputs, j=targets)
    r.values("decoder", _decoder, i=whole(2, 5, high=7))
    r.values("bytenet", _bytenet, i=inputs, j=targets)
    r.values("shuffle exchange", _shuffle_exchange, x=real(2, 8, 2))
    r.case("factored", _factored, x=real(11, 3), y=real(6, 3), i=whole(11, high=6))
    r.values("tracks", _tracks, x=real(2, 3), y=real(2, 4, 5), i=ints([4, 2]))
