"""The network of Z(s, a), with its three kinds of uncertain weights."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from alphazero.baselines.returns.config import Config
from common.envs.game import Game
from common.nets.backend import import_distributions
from common.nets.initialisers import glorot
from common.nets.torsos import users_torso
from common.randomness import stream

CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (32, 3, 1))  # Filters, size and stride.
SMALLEST_IMAGE = 36  # That they leave a pixel of.
SPIKE_DEVIATION = 1e-5
tfd = import_distributions()


class Pass(NamedTuple):
    z: tf.Tensor  # [B, A, size]
    trained_z: tf.Tensor  # The same, but for lin_bay, whose features learn through a plain layer.
    features: tf.Tensor  # [A, B, H + 1] the last layer's input, and a constant.
    kl: tf.Tensor


class ReturnNetwork(keras.Model):
    """The MLPs' kernels are stacked, [1 or A, inputs, outputs], and run as one product."""

    def __init__(self, config: Config, game: Game, size: int) -> None:
        super().__init__()
        self._settings, self._actions = config, game.num_actions
        rng, is_single = stream(config.seed, "network"), config.network == "single"
        x = state = keras.Input(game.spec.shape)
        if game.spec.dtype == np.uint8:
            x = keras.layers.Rescaling(1 / 255)(x)
        if torso := users_torso(config, game.spec):
            x = torso(state)
        elif game.spec.is_image and min(game.spec.shape[:2]) >= SMALLEST_IMAGE:
            for conv in CONVOLUTIONS:
                x = keras.layers.Conv2D(*conv, activation="elu", kernel_initializer=glorot(rng))(x)
        self.encoder = keras.Model(state, keras.layers.Flatten()(x))
        count, width = game.num_actions, config.n_hidden
        inputs = self.encoder.output.shape[1]
        if is_single:
            count, width, inputs = 1, max(width * count // 2, 1), inputs + count

        def weight(*shape: int, fans: int = 0) -> keras.Variable:
            """A weight that starts Glorot-uniform if given fan in + fan out, or else at zero."""
            values = rng.uniform(-1, 1, (count, *shape)) * np.sqrt(6 / fans if fans else 0)
            return self.add_weight(values.shape, keras.initializers.Constant(values))

        self.hidden = []
        for _ in range(config.n_layers - 1):
            self.hidden.append((weight(inputs, width, fans=inputs + width), weight(1, width)))
            inputs = width
        self.kernel = weight(inputs, size, fans=inputs + size)
        self.bias = weight(1, size, fans=2 * size if config.uncer == "vi" else 0)
        if config.uncer == "vi":
            self.rho = weight(inputs, size, fans=inputs + size)
        if config.uncer == "lin_bay":  # m, and a root of S. No gradient reaches them.
            self.posterior_mean = weight(inputs + 1, 1)
            self.posterior_root = weight(inputs + 1, inputs + 1)
            self.posterior_root.assign_add([config.sigma_prior * np.eye(inputs + 1)] * count)
        self.built = True

    def call(self, states: tf.Tensor, seed: tf.Tensor, noise: tf.Tensor) -> Pass:
        """`seed` fixes the draw of the weights. `noise` is 1, or 0 for their means."""
        config, actions = self._settings, self._actions
        x = tf.tile(self.encoder(states)[None], [actions, 1, 1])
        if config.network == "single":
            x = tf.concat([x, tf.eye(actions)[:, None] + tf.zeros_like(x[..., :1])], axis=2)
        for index, (kernel, bias) in enumerate(self.hidden):
            x = keras.activations.get(config.nonlin)(tf.matmul(x, kernel) + bias)
            if config.uncer == "dropout" and config.p_dropout < 1:
                is_kept = tf.random.stateless_uniform(tf.shape(x), seed + index) < config.p_dropout
                x *= 1 + noise * (tf.cast(is_kept, tf.float32) / config.p_dropout - 1)
        kernel, kl = self._draw_kernel(seed, noise)
        z = trained_z = tf.matmul(x, kernel) + self.bias
        features = tf.concat([x, tf.ones_like(x[..., :1])], axis=2)
        if config.uncer == "lin_bay":
            draw = noise * tf.random.stateless_normal(self.posterior_mean.shape, seed)
            z = tf.matmul(features, self.posterior_mean + tf.matmul(self.posterior_root, draw))
        return Pass(tf.transpose(z, [1, 0, 2]), tf.transpose(trained_z, [1, 0, 2]), features, kl)

    def named_outputs(self) -> keras.Model:
        """Maps observations to `Pass.z` under the weights' means, as "z", in stock Keras layers."""
        config, actions, state = self._settings, self._actions, self.encoder.input
        layers = [(kernel.numpy(), bias.numpy()) for kernel, bias in self.hidden]
        layers.append((self.kernel.numpy(), self.bias.numpy()))
        if config.uncer == "lin_bay":
            mean = self.posterior_mean.numpy()
            layers[-1] = mean[:, :-1], mean[:, -1:]
        if config.network == "single":  # The action's one-hot input only picks a further bias.
            kernel, bias = layers[0]
            layers[0] = kernel[:, :-actions], bias + kernel[0, -actions:, None]
        x = keras.layers.RepeatVector(actions)(self.encoder.output)
        for index, (kernel, bias) in enumerate(layers):
            activation = config.nonlin if index < len(self.hidden) else None
            dense = keras.layers.EinsumDense(
                "bai,aio->bao", (actions, kernel.shape[2]), activation, bias_axes="ao"
            )
            x = dense(x)
            dense.kernel.assign(np.broadcast_to(kernel, dense.kernel.shape))
            dense.bias.assign(np.broadcast_to(bias[:, 0], dense.bias.shape))
        return keras.Model(state, {"z": x})

    def _draw_kernel(self, seed: tf.Tensor, noise: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the output kernel, and its mean KL from the prior, summed over the MLPs."""
        config, mean = self._settings, tf.convert_to_tensor(self.kernel)
        if config.uncer != "vi":
            return mean, tf.zeros(())
        posterior = tfd.Normal(mean, tf.nn.softplus(self.rho))
        kernel = mean + noise * posterior.scale * tf.random.stateless_normal(mean.shape, seed)
        prior = tfd.Normal(0.0, config.sigma_prior)
        if config.prior_type == "spike":
            both = tfd.Normal(0.0, [config.sigma_prior, SPIKE_DEVIATION])
            prior = tfd.MixtureSameFamily(tfd.Categorical([0.0, 0.0]), both)
        if config.kl_mode == "analytic":
            kl = posterior.kl_divergence(prior)
        else:
            kl = posterior.log_prob(kernel) - prior.log_prob(kernel)
        return kernel, tf.reduce_sum(tf.reduce_mean(kl, axis=(1, 2)))


def regress(features: np.ndarray, targets: np.ndarray, prior: float) -> tuple[np.ndarray, ...]:
    """m = S X'Y and a root of S = (X'X + I / prior^2)^-1: Bayesian regression with unit noise."""
    x = features.astype(float)
    root = np.linalg.inv(np.linalg.cholesky(x.T @ x + np.eye(x.shape[1]) / prior**2)).T
    return root @ (root.T @ (x.T @ targets[:, None])), root
