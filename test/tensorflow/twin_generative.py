"""Twins of examples/systems/generative."""

from typing import Any

from recording import Recording, real, tf, whole
from twin_parts import batch_norm, conv, dense, doubling, embed, layer_norm, multi_head, timed


def _flow_vae(i: Any, j: Any, x: Any) -> Any:
    """One sample at a time."""

    def attending(own: str, y: Any, memory: Any) -> Any:
        return layer_norm(own, y + multi_head(own, y, memory))

    words = timed(embed("source", i, 5, 4))
    source = attending("encoder", words, words)
    both = dense("posterior/out", attending("posterior", timed(embed("target", j, 5, 4)), source), 4)
    posterior = tf.distributions.Normal(both[..., :2], tf.exp(both[..., 2:]))

    def read_out(own: str, y: Any, units: int) -> Any:
        return dense(f"{own}/out", attending(own, timed(dense(f"{own}/in", y, 4)), source), units)

    def bound(noise: Any) -> Any:
        z = posterior.loc + posterior.scale * noise
        total = -tf.nn.sparse_softmax_cross_entropy_with_logits(labels=j, logits=read_out("decoder", z, 5))
        total -= tf.reduce_sum(posterior.log_prob(z), 2)
        for k in range(2):
            offset, logit = tf.split(read_out(f"prior/{k}", z[..., :1], 2), 2, 2)
            z = tf.concat([z[..., 1:] * tf.sigmoid(logit + 2) + offset, z[..., :1]], 2)
            total += tf.log_sigmoid(logit + 2)[..., 0]
        return tf.reduce_sum(total + tf.reduce_sum(tf.distributions.Normal(0.0, 1.0).log_prob(z), 2), 1)

    return tf.stack([bound(noise) for noise in tf.unstack(x)])


def _gan(x: Any, y: Any) -> Any:
    def activated(own: str, h: Any) -> Any:
        return tf.nn.leaky_relu(batch_norm(own, h, True))

    def judged(images: Any) -> Any:
        h = tf.nn.leaky_relu(conv("discriminator/0", images, 2, 4, 2))
        h = activated("discriminator/1", conv("discriminator/1", h, 4, 4, 2))
        h = activated("discriminator/2", dense("discriminator/2", tf.reshape(h, [4, -1]), 3))
        return dense("discriminator/3", h, 1)

    h = activated("generator/1", dense("generator/1", activated("generator/0", dense("generator/0", y, 3)), 16))
    h = activated("generator/2", doubling("generator/2", tf.reshape(h, [4, 2, 2, 4]), 2))
    fake, genuine = judged(tf.sigmoid(doubling("generator/3", h, 1))), judged(x)
    error, yes = tf.losses.sigmoid_cross_entropy, tf.ones([4, 1])
    return [error(yes, genuine) + error(1 - yes, fake), error(yes, fake)]


def _autoencoder(own: str, x: Any, levels: int) -> Any:
    code = tf.tanh(conv(f"{own}/down", x, 2, 4, 2))
    return doubling(f"{own}/up", _autoencoder(f"{own}/inner", code, levels - 1) if levels > 1 else code, 2)


def systems_generative(r: Recording) -> None:
    r.values("flow vae", _flow_vae, i=whole(2, 4, high=5), j=whole(2, 3, high=5), x=real(3, 2, 3, 2))
    r.values("gan", _gan, x=real(4, 8, 8, 1, low=0, high=1), y=real(4, 2))
    r.values("autoencoder", lambda x: [_autoencoder("a", x, levels) for levels in (1, 2, 3)], x=real(1, 8, 2))
