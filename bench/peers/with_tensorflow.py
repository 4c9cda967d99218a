"""TensorFlow, with each step compiled by XLA."""

from collections.abc import Iterator
from types import SimpleNamespace

import tensorflow as tf

from peers.models import NORM_EPSILON, Peer, Step, adam
from peers.problem import Problem, Tensor


class TensorFlowXla(Peer):
    def __init__(self, threads: int) -> None:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        self.nn, self.permute, self.gelu = tf.nn, tf.transpose, tf.nn.gelu
        self.array = SimpleNamespace(
            clip=tf.clip_by_value,
            max=tf.reduce_max,
            mean=tf.reduce_mean,
            reshape=tf.reshape,
            split=tf.split,
            stack=tf.stack,
            tanh=tf.tanh,
            unstack=tf.unstack,
        )

    def normalize(self, x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + NORM_EPSILON) * gamma + beta

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True) * queries.shape[-1] ** -0.5) @ values

    def convolve(self, x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        return tf.nn.conv2d(x, kernel, 1, "SAME") + bias

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))

    def scan_cell(self, projected: Tensor, kernel: Tensor) -> Tensor:
        zeros = tf.zeros((projected.shape[1], kernel.shape[0]))
        return tf.scan(lambda state, row: self.cell(state[0], row + state[1] @ kernel), projected, (zeros, zeros))[1]

    def forms(self, problem: Problem) -> Iterator[Step]:
        """The inputs are variables too: a call then copies nothing, and XLA cannot fold them."""
        model = self.model_for(problem)
        inputs = [tf.Variable(x) for x in problem.inputs]
        variables = {name: tf.Variable(w) for name, w in problem.variables.items()}
        moments = {name: [tf.Variable(tf.zeros_like(w)) for _ in range(2)] for name, w in variables.items()}
        count = tf.Variable(0.0)

        def update() -> Tensor:
            loss, gradients = None, {"weights": inputs[0]}
            if problem.workload.trains:
                with tf.GradientTape() as tape:
                    loss = model(variables, inputs)
                gradients = tape.gradient(loss, variables)
            step = count.assign_add(1)
            for name, w in variables.items():
                m, v = moments[name]
                for target, value in zip((w, m, v), adam(w, m, v, gradients[name], step, tf.sqrt), strict=True):
                    target.assign(value)
            return loss

        body = (lambda: model(variables, inputs)) if problem.workload.infers else update
        compiled = tf.function(body, jit_compile=True, autograph=False).get_concrete_function()
        yield lambda: variables["weights"] if (result := compiled()) is None else result
