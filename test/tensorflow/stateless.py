"""The cases for operations without variables. Each has a twin in the .cpp file that is named like its function."""

from typing import Any

import numpy as np

from recording import Build, Recording, flags, given, ints, positive, real, tf, whole


def elementwise(r: Recording) -> None:
    m, nn, bits = tf.math, tf.nn, tf.bitwise
    r.case(
        "arithmetic",
        lambda x, y: [x + y, x - y, x * y, x / y, -x, m.add_n([x, x * x, x]), m.squared_difference(x, y)],
        x=real(3, 4),
        y=positive(4),
    )
    r.case(
        "kinks",
        lambda x, y: [m.abs(x), m.sign(x), m.maximum(x, y), m.minimum(x, y), tf.clip_by_value(x, -1, 1)],
        x=given([-2, -1, 0, 0.5, 1, 3]),
        y=given([-2, 0, 0, 1, 1, 2]),
    )
    r.case(
        "functions",
        lambda x: [
            m.square(x),
            m.exp(x),
            m.expm1(x),
            m.tanh(x),
            m.sigmoid(x),
            m.log_sigmoid(x),
            m.erf(x),
            m.sin(x),
            m.cos(x),
        ],
        x=real(7),
    )
    r.case(
        "roots",
        lambda x, y: [m.sqrt(x), m.rsqrt(x), m.reciprocal(x), m.log(x), m.log1p(x), m.pow(x, y)],
        x=positive(7),
        y=real(7),
    )
    r.case(
        "rounding",
        lambda x: [m.floor(x), m.ceil(x), m.round(x), tf.cast(x, tf.int32), tf.cast(x, tf.bool)],
        x=given([-2.5, -1.5, -0.7, 0, 0.5, 1.5, 2.7]),
    )
    r.case(
        "logic",
        lambda x, y: [
            x < y,
            x <= y,
            x > y,
            x >= y,
            m.equal(x, y),
            m.not_equal(x, y),
            m.logical_xor(x < y, x > 0),
            (x < y) & (x > 0) | ~(x < 2),
            m.is_nan(x),
            m.is_inf(x),
            m.is_finite(x),
        ],
        x=given([-1, 0, 1, 2, np.nan, np.inf]),
        y=given([0, 0, 2, 1, 1, 1]),
    )
    r.case("where", lambda p, x, y: tf.where_v2(p, x, y), p=flags(3, 4), x=real(3, 4), y=real(4))
    r.case(
        "real division",
        lambda x, y: [m.floordiv(x, y), m.floormod(x, y)],
        x=given([-7.5, 7.5, -7.5, 7.5, 6, 0.25]),
        y=given([2, -2, -2, 2, -3, 4]),
    )
    r.values(
        "integer division",
        lambda i, j: [m.floordiv(i, j), m.floormod(i, j), m.truediv(i, j)],
        i=ints([-7, 7, -7, 7, 6, 0, 9]),
        j=ints([2, -2, -2, 2, -3, 4, -1]),
    )
    r.values("integer power", lambda i, j: m.pow(i, j), i=ints([-3, 2, 0, 7, -1]), j=ints([3, 10, 0, 1, 8]))
    r.values(
        "bits",
        lambda i, j: [
            bits.bitwise_and(i, j),
            bits.bitwise_or(i, j),
            bits.bitwise_xor(i, j),
            bits.invert(i),
            bits.left_shift(i, j),
            bits.right_shift(i, j),
        ],
        i=ints([-9, 5, 255, 1, -1, 12]),
        j=ints([1, 3, 0, 30, 40, -2]),
    )
    r.case(
        "activations",
        lambda x: [
            nn.relu(x),
            nn.relu6(x),
            nn.leaky_relu(x),
            nn.elu(x),
            nn.selu(x),
            nn.softplus(x),
            nn.silu(x),
            tf.compat.v2.nn.gelu(x),
            tf.compat.v2.nn.gelu(x, True),
            tf.concat([nn.elu(x[:4]), -nn.elu(-x[4:])], 0),
        ],
        x=given([-3, -0.4, 0, 0.3, 2, 6, 7, -1]),
    )
    r.case("softmax", lambda x: [nn.softmax(x), nn.softmax(x, axis=1), nn.log_softmax(x, axis=0)], x=real(2, 3, 4))
    r.case(
        "losses",
        lambda i, x, y: [
            nn.sparse_softmax_cross_entropy_with_logits(labels=i, logits=x),
            nn.softmax_cross_entropy_with_logits_v2(nn.softmax(y), x),
            nn.sigmoid_cross_entropy_with_logits(labels=y, logits=x),
            tf.losses.mean_squared_error(y, x),
            nn.l2_loss(x),
        ],
        i=whole(3, high=4),
        x=real(3, 4),
        y=real(3, 4, low=0, high=1),
    )
    r.case(
        "reductions",
        lambda x: [
            tf.reduce_sum(x, 0),
            tf.reduce_mean(x, [0, 2]),
            tf.reduce_max(x, 1),
            tf.reduce_min(x),
            tf.reduce_prod(x, -1),
            tf.reduce_logsumexp(x, 1, True),
            tf.norm(x, axis=2),
            tf.argmax(x, 1),
            tf.argmin(x, 2),
            tf.reduce_any(x > 1, 0),
            tf.reduce_all(x > -1, 1),
        ],
        x=real(2, 3, 4),
    )
    r.case(
        "statistics",
        lambda x: [
            nn.moments(x, [0, 1]),
            m.reduce_variance(x, 2),
            tf.count_nonzero(nn.relu(x), 1),
            nn.l2_normalize(x, 1),
            tf.clip_by_norm(x, 2.0, [2]),
        ],
        x=real(2, 3, 4),
    )
    for name, half in [("float16", tf.float16), ("bfloat16", tf.bfloat16)]:
        r.case(
            name,
            lambda x, half=half: tf.cast(tf.cast(x, half), tf.float32),
            x=given([1.00390625, 1.01171875, 1.005859375, -2.5, 0.1, 3e-6, 1e-9, 65519, 70000, np.nan]),
        )


def layout(r: Recording) -> None:
    cube = real(2, 3, 4)
    r.case(
        "reshape",
        lambda x: [
            tf.reshape(x, [-1, 6]),
            tf.transpose(x, [2, 0, 1]),
            tf.squeeze(tf.expand_dims(x, 1)),
            tf.layers.flatten(x),
            tf.shape(x),
            tf.size(x),
            tf.rank(x),
        ],
        x=cube,
    )
    r.case("join", lambda x, y: [tf.concat([x, y], 1), tf.stack([x, y], 1), tf.unstack(x, axis=2)[1:]], x=cube, y=cube)
    r.case(
        "slice",
        lambda x: [x[:, 1:, ::2], x[-1, ::-1], x[..., None, 3:0:-2], x[:, -9:9], tf.slice(x, [0, 1, 1], [2, -1, 2])],
        x=cube,
    )
    r.case("run-time slice", lambda x, i: x[:, :, i : i + 2], x=cube, i=ints(1))
    r.case("split", lambda x: [tf.split(x, 2, 2), tf.split(x, [1, -1, 0, 1], 1)], x=real(2, 5, 4))
    r.case(
        "pad",
        lambda x, y: [
            tf.pad(x, [[1, 0], [0, 2], [1, 1]]),
            tf.pad(x, [[0, 0], [2, 1], [0, 1]], constant_values=1.5),
            tf.pad(y, [[2, 1], [0, 3]], "REFLECT"),
            tf.pad(y, [[3, 0], [1, 2]], "SYMMETRIC"),
        ],
        x=cube,
        y=real(3, 4),
    )
    r.case("pad to", lambda x: [tf.pad(x, [[0, 2], [0, 0]]), x[:2], tf.pad(x, [[0, 1], [0, 0]])], x=real(3, 2))
    r.case(
        "tile",
        lambda x, y: [tf.tile(x, [2, 3]), tf.tile(y, [tf.shape(x)[0], 1]), tf.broadcast_to(y, [2, 3, 4])],
        x=real(3, 2),
        y=real(1, 4),
    )
    r.case(
        "reverse",
        lambda x, i: [
            tf.reverse(x, [0, 2]),
            tf.reverse_sequence(x, i, 1, 0),
            tf.reverse_sequence(x, i, 2, 0),
            tf.sequence_mask(i, 4),
        ],
        x=real(3, 3, 4),
        i=ints([2, 0, 3]),
    )
    r.case(
        "diagonals",
        lambda x, y: [
            tf.matrix_diag(x),
            tf.diag(x),
            tf.matrix_diag_part(y),
            tf.diag_part(y[0, :, :3]),
            tf.matrix_band_part(y, 1, 0),
            tf.matrix_band_part(y, -1, 1),
        ],
        x=real(2, 2),
        y=cube,
    )
    r.values(
        "making",
        lambda i: [
            tf.eye(2, 3),
            tf.range(7, -2, -3),
            tf.range(3, 6),
            tf.fill([2, 2], i[0]),
            tf.one_hot(i, 3),
            tf.zeros_like(i),
            tf.ones_like(i),
        ],
        i=ints([2, -1, 0, 3]),
    )


def indexing(r: Recording) -> None:
    cube, pairs = real(3, 4, 2), ints([[2, 1], [0, 3], [2, 1]])
    r.case(
        "gather",
        lambda x, i: [tf.gather(x, i), tf.gather(x, i, axis=1), tf.nn.embedding_lookup(x, i)],
        x=cube,
        i=ints([[2, 0], [2, 1]]),
    )
    r.case(
        "gather_nd", lambda x, i, j: [tf.gather_nd(x, i), tf.batch_gather(x, j)], x=cube, i=pairs, j=whole(3, 5, high=4)
    )
    r.case(
        "scatter_nd",
        lambda x, y, i: [
            tf.scatter_nd(i, y, [3, 4, 2]),
            tf.tensor_scatter_add(x, i, y),
            tf.tensor_scatter_update(x, i[:2], y[:2]),
        ],
        x=cube,
        y=real(3, 2),
        i=pairs,
    )
    r.case(
        "segments",
        lambda x, i, j: [
            tf.unsorted_segment_sum(x, i, 4),
            tf.unsorted_segment_mean(x, tf.abs(i), 4),
            tf.segment_sum(x, j),
            tf.segment_mean(x, j),
        ],
        x=real(5, 2),
        i=ints([3, -1, 0, 3, 1]),
        j=ints([0, 0, 2, 2, 3]),
    )
    r.case("dynamic_partition", lambda x, i: tf.dynamic_partition(x, i, 3), x=real(5, 2), i=ints([2, 0, 2, 2, 0]))
    r.case("masks", lambda x, p: [tf.where(p), tf.boolean_mask(x, p)], x=cube, p=flags(3, 4))
    r.case("top_k", lambda x: list(tf.nn.top_k(x, 3)), x=given([[1, 5, 5, -2, 3], [0, 0, 0, 0, 0]]))
    r.case("sort", lambda x: [tf.sort(x, 1), tf.argsort(x, 0, "DESCENDING")], x=cube)
    r.case(
        "cumsum",
        lambda x: [
            tf.cumsum(x),
            tf.cumsum(x, 1, exclusive=True),
            tf.cumsum(x, -1, reverse=True),
            tf.cumsum(x, 1, True, True),
        ],
        x=cube,
    )

    def present(ids: Any) -> Any:
        places = tf.where(ids >= 0)
        return tf.SparseTensor(places, tf.gather_nd(ids, places), tf.shape(ids, out_type=tf.int64))

    r.values(
        "edit_distance",
        lambda i, j: [tf.edit_distance(present(i), present(j), n) for n in (True, False)],
        i=ints([[1, 2, 3, -1], [4, 4, 1, 2], [1, -1, -1, -1], [-1] * 4]),
        j=ints([[1, 3, -1], [1, 2, 4], [-1] * 3, [2, 2, -1]]),
    )

    def writes(y: Any, i: Any) -> Any:
        v = tf.get_variable("v", [3, 4, 2], use_resource=False)
        step = tf.scatter_nd_add(v, i, y)
        later: tuple[Build, ...] = (
            lambda v: tf.scatter_nd_update(v, i[1:], y[:2] * 2),
            lambda v: v[1, 1:].assign(y),
            lambda v: tf.scatter_add(v, i[:, 0], tf.stack([y] * 4, 1)),
        )
        for write in later:
            with tf.control_dependencies([step]):
                step = write(v)
        return step

    r.training("writes", writes, y=real(2, 3, 2), i=ints([[[2, 1], [0, 3], [2, 1]], [[0, 0], [0, 3], [2, 2]]]))


def algebra(r: Recording) -> None:
    r.case(
        "matmul",
        lambda x, y, z: [tf.matmul(x, y), tf.matmul(x, z, transpose_b=True)],
        x=real(2, 3, 4),
        y=real(4, 5),
        z=real(2, 2, 4),
    )
    r.case(
        "einsum of two",
        lambda x, y: [
            tf.einsum("abc,cde->abde", x, y),
            tf.einsum("abc,cae->eab", x, y),
            tf.einsum("abc,cab", x, y),
            tf.einsum("abc,def->fa", x, y),
        ],
        x=real(2, 3, 4),
        y=real(4, 2, 3),
    )
    r.case(
        "einsum of others",
        lambda x, y, z: [
            tf.einsum("aii->ai", x),
            tf.einsum("...ij,...j->...i", x, y),
            tf.einsum("aij,bcj,ik->kba", x, y, z),
            tf.einsum("ij", z),
            tf.einsum("ba", z),
        ],
        x=real(2, 3, 3),
        y=real(4, 1, 3),
        z=real(3, 2),
    )
    r.case(
        "tensordot",
        lambda x, y: [tf.tensordot(x, y, 1), tf.tensordot(x, y, [[0, -1], [1, 0]]), tf.tensordot(x[0, 0], y[0], 0)],
        x=real(2, 3, 4),
        y=real(4, 2, 3),
    )

    def sparse(i: Any, x: Any, y: Any, z: Any) -> Any:
        a = tf.SparseTensor(tf.cast(i, tf.int64), x, [3, 4])
        multiply = tf.sparse_tensor_dense_matmul
        return [
            multiply(a, y),
            multiply(a, tf.transpose(y), adjoint_b=True),
            multiply(a, z, adjoint_a=True),
            tf.sparse_tensor_to_dense(a),
        ]

    r.case("sparse", sparse, i=ints([[0, 1], [0, 3], [2, 0], [2, 1]]), x=real(4), y=real(4, 2), z=real(3, 2))
    square = given([[[0.5, 2, -1], [3, 0.2, 1], [-1, 1, 2]], [[2, 0.3, 1], [0.5, -0.1, 3], [1, -2.5, 0.4]]])
    r.case("inverse", lambda x: [tf.matrix_inverse(x), tf.matrix_determinant(x), list(tf.linalg.slogdet(x))], x=square)
    r.values("lu", lambda x: list(tf.linalg.lu(x)), x=square)
    r.case(
        "qr",
        lambda x, y: [list(tf.qr(x)), list(tf.qr(y))],
        x=real(2, 4, 3),
        y=given([[1, 2, -1, 0.5], [-2, 0.3, 1, 2]]),
    )


def loops(r: Recording) -> None:
    def cell(w: Any) -> Any:
        return lambda h, row: tf.tanh(tf.matmul(h, w) + row)

    x, y, z = real(4, 2, 3), real(2, 3), real(3, 3, low=-1, high=1)
    r.case("scan", lambda x, y, z: tf.scan(cell(z * 0.5), x, y), x=x, y=y, z=z)
    r.case(
        "reversed scan",
        lambda x, y: tf.scan(lambda s, e: (s[0] * e[0] + s[1], s[1] + e[1]), (x, tf.sin(x)), (y, y * y), reverse=True),
        x=x,
        y=y,
    )
    r.case("foldl", lambda x, y, z: tf.foldl(cell(z), x, y), x=x, y=y, z=z)
    r.case("map_fn", lambda x, z: tf.map_fn(lambda row: tf.nn.softmax(tf.matmul(row, z)), x), x=x, z=z)
    r.case(
        "nested",
        lambda x, y: tf.scan(lambda s, e: s * 0.5 + tf.foldl(lambda t, f: tf.sin(t * f + s), e, y[0]), x, y[1]),
        x=x,
        y=y,
    )

    def grow(x: Any, y: Any, most: int) -> Any:
        return tf.while_loop(
            lambda _, v: tf.reduce_sum(v) < 30, lambda n, v: (n + 1, v * y + 0.1), (0, x), maximum_iterations=most
        )

    r.case("while_loop", lambda x, y: [grow(x, y, 20), grow(x, y, 2)], x=positive(3), y=real(3, low=1.2, high=2))
    r.case(
        "cond",
        lambda x, y: tf.scan(lambda s, e: tf.cond(e > 0, lambda: s * tf.log(e), lambda: s + y * e), x, y),
        x=given([2, -1, 0, 3]),
        y=real(2),
    )

    def second_order(x: Any, y: Any) -> Any:
        state = y
        for row in tf.unstack(x):
            state = tf.tanh(state * row + y)
        return tf.gradients(state, [x, y])

    r.case("second order", second_order, x=real(3, 2), y=real(2))
