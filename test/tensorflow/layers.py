"""The cases for convolutions and layers. Each has a twin in the .cpp file that is named like its function."""

from typing import Any

import numpy as np

from recording import Recording, flags, given, ints, positive, real, tf, whole


def convolution(r: Recording) -> None:
    nn, image, kernel = tf.nn, real(2, 5, 6, 2), real(3, 2, 2, 3)
    r.case("conv2d", lambda x, y: [nn.conv2d(x, y, 1, "VALID"), nn.conv2d(x, y, [2, 3], "SAME")], x=image, y=kernel)
    r.case("dilated", lambda x, y: nn.convolution(x, y, "SAME", dilation_rate=[2, 3]), x=image, y=kernel)
    r.case(
        "channels first",
        lambda x, y: tf.transpose(nn.conv2d(tf.transpose(x, [0, 2, 3, 1]), y, 2, "VALID"), [0, 3, 1, 2]),
        x=real(1, 2, 6, 5),
        y=kernel,
    )
    r.case(
        "conv1d",
        lambda x, y: [
            nn.conv1d(x, y, 2, "SAME"),
            nn.convolution(tf.pad(x, [[0, 0], [4, 0], [0, 0]]), y, "VALID", dilation_rate=[2]),
        ],
        x=real(2, 6, 2),
        y=real(3, 2, 2),
    )
    r.case(
        "conv3d", lambda x, y: nn.conv3d(x, y, [1, 1, 2, 1, 1], "SAME"), x=real(1, 2, 3, 3, 2), y=real(2, 2, 2, 2, 1)
    )
    r.case("depthwise", lambda x, y: nn.depthwise_conv2d(x, y, [1, 2, 2, 1], "SAME"), x=image, y=kernel)
    r.case(
        "separable",
        lambda x, y, z: nn.separable_conv2d(x, y, z, [1, 1, 1, 1], "VALID", rate=[2, 1]),
        x=image,
        y=real(2, 2, 2, 2),
        z=real(1, 1, 4, 3),
    )
    r.case(
        "transposed",
        lambda x, y: [
            nn.conv2d_transpose(x, y, [1, 3, 6, 2], 2, "SAME"),
            nn.conv2d_transpose(x, y, [1, 5, 6, 2], 2, "VALID"),
        ],
        x=real(1, 2, 3, 3),
        y=kernel,
    )
    r.case("max_pool", lambda x: [nn.max_pool(x, 2, 2, "VALID"), nn.max_pool(x, [3, 2], [2, 1], "SAME")], x=image)
    r.case("avg_pool", lambda x: [nn.avg_pool(x, 2, 2, "SAME"), nn.avg_pool(x, 3, 1, "VALID")], x=image)
    r.case("pooled ties", lambda x: nn.max_pool1d(x, 3, 2, "SAME"), x=given([[[1], [1], [0], [4], [4], [4]]]))

    def stack(x: Any) -> Any:
        x = tf.layers.conv2d(x, 3, 2, name="a")
        x = tf.layers.separable_conv2d(x, 2, 3, padding="same", name="b")
        return tf.layers.conv2d_transpose(x, 1, 3, 2, use_bias=False, name="c")

    r.case("layers", stack, x=real(1, 3, 4, 2))


def _normalized(x: Any, axes: list[int], channels: list[int], kept: list[int], epsilon: float) -> Any:
    gamma, beta = (tf.reshape(tf.get_variable(f"n/{name}", channels), kept) for name in ("gamma", "beta"))
    return tf.nn.batch_normalization(x, *tf.nn.moments(x, axes, keep_dims=True), beta, gamma, epsilon)


def _attend(queries: Any, keys: Any, values: Any, keep: Any) -> Any:
    logits = tf.matmul(queries, keys, transpose_b=True) / np.sqrt(int(keys.shape[-1]))
    return tf.matmul(tf.nn.softmax(tf.where_v2(keep, logits, -1e9)), values)


def network(r: Recording) -> None:
    nn, image = tf.nn, real(2, 2, 3, 4)
    r.case("dense", lambda x: tf.layers.dense(tf.layers.dense(x, 3, name="a"), 2, use_bias=False, name="b"), x=image)
    r.case(
        "embedding", lambda i: nn.embedding_lookup(tf.get_variable("e/embeddings", [5, 2]), i), i=whole(2, 3, high=5)
    )
    r.case("bias_add", lambda x, y, z: [nn.bias_add(x, y), nn.bias_add(x, z, "NCHW")], x=image, y=real(4), z=real(2))

    def fused(x: Any, y: Any, z: Any) -> Any:
        result, mean, variance = nn.fused_batch_norm(x, y, z)
        given_statistics = nn.fused_batch_norm(x, y, z, tf.stop_gradient(z), tf.stop_gradient(y), is_training=False)
        first = nn.fused_batch_norm(tf.transpose(x, [0, 3, 1, 2]), y, z, data_format="NCHW")
        return [result, tf.stop_gradient(mean), tf.stop_gradient(variance), given_statistics[0], first[0]]

    r.case("fused_batch_norm", fused, x=image, y=positive(4), z=real(4))
    r.case(
        "batch_normalization",
        lambda x: [
            tf.layers.batch_normalization(x, training=True, name="a"),
            tf.layers.batch_normalization(x, 1, training=False, name="b"),
        ],
        x=image,
    )

    def moving(x: Any) -> Any:
        x = tf.layers.batch_normalization(x, momentum=0.9, training=True, name="a")
        x = tf.layers.batch_normalization(tf.reshape(tf.tanh(x), [-1, 4]), momentum=0.8, training=True, name="b")
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            return tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.exp(x)))

    r.training("moving statistics", moving, x=real(3, 2, 2, 3, 4))
    r.case("layer_norm", lambda x: _normalized(x, [3], [4], [4], 1e-6), x=image)
    r.case("layer_norm over two axes", lambda x: _normalized(x, [1, 3], [2, 4], [2, 1, 4], 1e-3), x=image)
    r.case(
        "group_norm",
        lambda x: tf.reshape(_normalized(tf.reshape(x, [2, 2, 3, 2, 2]), [1, 2, 4], [4], [2, 2], 1e-5), x.shape),
        x=image,
    )

    def weight_norm(x: Any) -> Any:
        kernel = nn.l2_normalize(tf.get_variable("n/v", [2, 2, 4, 3]), [0, 1, 2]) * tf.get_variable("n/g", [3])
        return nn.conv2d(x, kernel, 1, "SAME") + tf.get_variable("n/bias", [3])

    r.case("weight_norm", weight_norm, x=image)

    def multi_head(x: Any, y: Any, p: Any) -> Any:
        def heads(t: Any, name: str) -> Any:
            return tf.transpose(tf.reshape(tf.layers.dense(t, 4, name=f"m/{name}"), [2, -1, 2, 2]), [0, 2, 1, 3])

        mixed = _attend(heads(x, "query"), heads(y, "key"), heads(y, "value"), p[:, None])
        return tf.layers.dense(tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), x.shape), 4, name="m/output")

    r.case(
        "multi_head_attention",
        multi_head,
        x=real(2, 3, 4),
        y=real(2, 5, 3),
        p=given([[[1, 1, 1, 0, 0]], [[1, 0, 1, 1, 1]]], bool),
    )
    query, key = np.arange(7)[:, None], np.arange(7)
    local = (key <= query) & (key // 3 >= query // 3 - 1)
    r.case(
        "masked attention",
        lambda x, y, z: [_attend(x, y, z, key <= query), _attend(x, y, z, local)],
        x=real(2, 7, 2),
        y=real(2, 7, 2),
        z=real(2, 7, 3),
    )

    def timing(x: Any) -> Any:
        angles = tf.range(4.0)[:, None] * tf.exp(tf.range(3.0) * -(np.log(1e4) / 2))
        return x + tf.pad(tf.concat([tf.sin(angles), tf.cos(angles)], 1), [[0, 0], [0, 1]])

    r.case("timing signal", timing, x=real(1, 4, 7))
    r.case(
        "masked softmax",
        lambda x, p: tf.nn.softmax(tf.where_v2(p, x, -1e9)) * tf.cast(p, tf.float32),
        x=real(4, 3),
        p=flags(4, 3),
    )


def recurrent(r: Recording) -> None:
    nn, cells = tf.nn, tf.nn.rnn_cell
    x, i = real(3, 4, 2), ints([4, 0, 2])
    r.case("lstm", lambda x, i: nn.dynamic_rnn(cells.LSTMCell(3), x, i, dtype=tf.float32), x=x, i=i)
    r.case(
        "stacked",
        lambda x: nn.dynamic_rnn(cells.MultiRNNCell([cells.GRUCell(3), cells.BasicRNNCell(2)]), x, dtype=tf.float32),
        x=x,
    )
    r.case(
        "bidirectional",
        lambda x, i, y: nn.bidirectional_dynamic_rnn(cells.BasicRNNCell(2), cells.GRUCell(2), x, i, y, y),
        x=x,
        i=i,
        y=real(3, 2),
    )

    def attentive(x: Any, y: Any, i: Any, additive: bool) -> Any:
        cell = cells.BasicRNNCell(3, name="cell")
        keys = tf.layers.dense(y, 3, use_bias=False, name="a/memory_layer")
        state, attention, outputs = tf.zeros([3, 3]), tf.zeros([3, 4 if additive else 2]), []
        for row in tf.unstack(x, axis=1):
            query, state = cell(tf.concat([row, attention], 1), state)
            with tf.variable_scope("a", reuse=tf.AUTO_REUSE):
                if additive:
                    projected = tf.matmul(query, tf.get_variable("query_layer/kernel", [3, 3]))
                    logits = tf.reduce_sum(tf.get_variable("attention_v", [3]) * tf.tanh(keys + projected[:, None]), 2)
                else:
                    logits = tf.reduce_sum(query[:, None] * keys, 2)
                attention = tf.einsum("bt,btd->bd", nn.softmax(tf.where_v2(tf.sequence_mask(i, 5), logits, -1e9)), y)
                if additive:
                    attention = tf.matmul(
                        tf.concat([query, attention], 1), tf.get_variable("attention_layer/kernel", [5, 4])
                    )
            outputs.append(attention)
        return tf.stack(outputs, 1)

    for name in ("luong", "bahdanau"):
        r.case(
            name,
            lambda x, y, i, name=name: attentive(x, y, i, name == "bahdanau"),
            x=x,
            y=real(3, 5, 2),
            i=ints([5, 1, 3]),
        )
