"""The cases for optimizers, metrics and distributions. Each has a twin in the .cpp file named like its function."""

from typing import Any

from tensorflow.python.training.moving_averages import assign_moving_average

from recording import Recording, flags, ints, positive, real, tf, whole


def _dense_loss(x: Any) -> Any:
    return tf.reduce_sum(tf.sin(tf.get_variable("w", [3], use_resource=True) * x))


def _sparse_loss(i: Any, x: Any) -> Any:
    table = tf.get_variable("table", [4, 3], use_resource=True)
    return tf.reduce_sum(tf.sin(tf.gather(table, i) * x)) + tf.reduce_sum(tf.gather(table, i[0]))


def optimizers(r: Recording) -> None:
    train, x, i = tf.train, real(4, 3), ints([[0, 0, 2], [1, 2, 1], [0, 1, 1], [2, 2, 2]])
    methods = {
        "sgd": lambda: train.GradientDescentOptimizer(0.1),
        "momentum": lambda: train.MomentumOptimizer(0.1, 0.9),
        "nesterov": lambda: train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
        "rmsprop": lambda: train.RMSPropOptimizer(0.1),
        "centered rmsprop": lambda: train.RMSPropOptimizer(0.1, 0.8, 0.5, 0.01, centered=True),
        "adagrad": lambda: train.AdagradOptimizer(0.1),
        "adam": lambda: train.AdamOptimizer(0.1, epsilon=0.01),
    }
    for name, make in methods.items():
        r.training(name, lambda x, i, make=make: make().minimize(_dense_loss(x) + _sparse_loss(i, x)), x=x, i=i)

    def adamw(x: Any) -> Any:
        gradients = tf.gradients(_dense_loss(x), tf.trainable_variables())
        w = tf.trainable_variables()[0]
        with tf.control_dependencies(gradients):
            decayed = w.assign_sub(w * 0.1 * 0.3)
        with tf.control_dependencies([decayed]):
            return train.AdamOptimizer(0.1, epsilon=1e-7).apply_gradients([(gradients[0], w)])

    r.training("adamw", adamw, x=x)

    def clipped(x: Any, i: Any) -> Any:
        step = train.get_or_create_global_step()
        optimizer = train.GradientDescentOptimizer(train.cosine_decay(0.5, step, 3, 0.1))
        gradients, variables = zip(*optimizer.compute_gradients(_dense_loss(x) + _sparse_loss(i, x)), strict=True)
        dense = [tf.convert_to_tensor(g) for g in gradients]
        return optimizer.apply_gradients(zip(tf.clip_by_global_norm(dense, 3.0)[0], variables, strict=True), step)

    r.training("clipped", clipped, x=x, i=i)

    def averaged(x: Any) -> Any:
        w, debiased, plain, mirror = (tf.get_variable(name, [3], use_resource=True) for name in ("w", "d", "p", "m"))
        averages = train.ExponentialMovingAverage(0.6)
        tensor = w * x
        with tf.control_dependencies([averages.apply([tensor])]):
            copied = mirror.assign(averages.average(tensor).read_value())
        return [copied, assign_moving_average(debiased, x, 0.9), assign_moving_average(plain, x, 0.9, False)]

    r.training("averages", averaged, x=x)

    def schedules(step: Any) -> Any:
        return [
            train.exponential_decay(0.1, step, 4, 0.5),
            train.exponential_decay(0.1, step, 4, 0.5, staircase=True),
            train.inverse_time_decay(0.1, step, 4, 0.5),
            train.polynomial_decay(0.1, step, 8, 0.01, 2.0),
            train.cosine_decay(0.1, step, 8),
            train.piecewise_constant(step, [3, 8], [1.0, 0.5, 0.1]),
        ]

    r.values("schedules", lambda i: tf.map_fn(schedules, i, [tf.float32] * 6), i=ints([0, 3, 4, 8, 11]))


def statistics(r: Recording) -> None:
    metrics, weights = tf.metrics, positive(3, 6)
    r.metric("mean", lambda x, z: metrics.mean(x, z[:, None]), x=real(3, 6, 2), z=weights)
    r.metric(
        "accuracy", lambda i, j, z: metrics.accuracy(i, j, z), i=whole(3, 6, high=3), j=whole(3, 6, high=3), z=weights
    )
    for name in ("mean_absolute_error", "mean_squared_error", "root_mean_squared_error"):
        r.metric(
            name, lambda x, y, z, name=name: getattr(metrics, name)(x, y, z), x=real(3, 6), y=real(3, 6), z=weights
        )
    for name in ("precision", "recall", "true_positives", "false_positives", "true_negatives", "false_negatives"):
        r.metric(
            name, lambda p, q, z, name=name: getattr(metrics, name)(p, q, z), p=flags(3, 6), q=flags(3, 6), z=weights
        )
    r.metric("auc", lambda p, x, z: metrics.auc(p, x, z), p=flags(3, 6), x=real(3, 6, low=0, high=1), z=weights)

    def normal(x: Any, y: Any, z: Any) -> Any:
        own, other = tf.distributions.Normal(x, y), tf.distributions.Normal(z, 2.0)
        each = [own.log_prob(z), own.entropy(), own.kl_divergence(other)]
        return [each, own.prob(z), own.cdf(z), [tf.reduce_sum(value, -1) for value in each]]

    r.case("normal", normal, x=real(2, 3), y=positive(3), z=real(2, 3))

    def categorical(x: Any, y: Any, i: Any) -> Any:
        own = tf.distributions.Categorical(x)
        return [own.log_prob(i), own.entropy(), own.kl_divergence(tf.distributions.Categorical(y)), own.mode()]

    r.case("categorical", categorical, x=real(2, 4), y=real(2, 4), i=whole(3, 2, high=4))
