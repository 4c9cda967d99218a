"""Twins of examples/systems/training and reinforcement."""

from typing import Any

from recording import Recording, flags, real, tf, whole
from twin_parts import conv, dense, embed, v


def _regression(own: str, ids: Any, targets: Any) -> Any:
    bag = tf.tanh(tf.reduce_mean(embed(f"{own}/words", ids, 9, 2), 1))
    return tf.losses.mean_squared_error(targets, dense(f"{own}/output", bag, 1)[:, 0])


def _image_policy(i: Any, j: Any, x: Any) -> Any:
    features = tf.nn.relu(conv("p/conv", tf.concat(tf.unstack(tf.cast(i, tf.float32) / 255, axis=1), 3), 3, 3))
    hidden = tf.nn.relu(dense("p/hidden", tf.reshape(features, [5, -1]), 3))
    choice, value = tf.distributions.Categorical(dense("p/logits", hidden, 2)), dense("p/value", hidden, 1)[:, 0]
    ratio = tf.exp(choice.log_prob(j) - x[0])
    gain = tf.minimum(ratio * x[1], tf.clip_by_value(ratio, 0.8, 1.2) * x[1])
    return tf.reduce_mean((value - x[2]) ** 2 / 2 - gain - 0.01 * choice.entropy())


def _gaussian_policy(x: Any, y: Any) -> Any:
    mean, value = (
        dense(f"p/{name}", tf.nn.relu(dense(f"p/{name}/hidden", x, 4)), units)
        for name, units in (("mean", 2), ("value", 1))
    )
    choice = tf.distributions.Normal(tf.tanh(mean), tf.nn.softplus(v("p/spread", 2)))
    return [tf.reduce_sum(choice.log_prob(y), 1), value[:, 0]]


def _advantages(x: Any, p: Any, y: Any, z: Any) -> Any:
    rows: list[Any] = []
    following, advantage = z, 0.0
    for time in reversed(range(4)):
        goes_on = 0.9 * (1 - tf.cast(p[time], tf.float32))
        advantage = x[time] + goes_on * following - y[time] + 0.8 * goes_on * advantage
        rows.insert(0, advantage)
        following = y[time]
    return tf.stack(rows)


def systems_training(r: Recording) -> None:
    ids, targets = whole(3, 4, 2, high=9), real(3, 4)
    adam, momentum = tf.train.AdamOptimizer, tf.train.MomentumOptimizer
    r.training("adam", lambda i, x: adam(0.1).minimize(_regression("m", i, x)), i=ids, x=targets)

    def dense_momentum(i: Any, x: Any) -> Any:
        optimizer = momentum(0.1, 0.9)
        pairs = optimizer.compute_gradients(_regression("master", i, x))
        return optimizer.apply_gradients([(tf.convert_to_tensor(g), variable) for g, variable in pairs])

    r.training("whole batch", dense_momentum, i=ids, x=targets)
    r.values("image policy", _image_policy, i=whole(5, 2, 2, 3, 2, high=256), j=whole(5, high=2), x=real(3, 5))
    r.values("gaussian policy", _gaussian_policy, x=real(3, 3), y=real(3, 2))
    r.values("advantages", _advantages, x=real(4, 2), p=flags(4, 2), y=real(4, 2), z=real(2))
