"""The distributions of the return Z: how each is read, moved to r + gamma Z', and fitted."""

import abc
from typing import Any

import numpy as np
import tensorflow as tf

from alphazero.baselines.returns.config import Config
from common.learning.support import Support
from common.nets.backend import import_distributions

TERMINAL_DEVIATION = 1e-4
tfd = import_distributions()


class Output(abc.ABC):
    """A family of distributions. The network's output `z` and its parameters are [..., size]."""

    size: int

    def __init__(self, config: Config) -> None:
        self._config = config

    @abc.abstractmethod
    def parameters(self, z: tf.Tensor) -> tf.Tensor: ...

    @abc.abstractmethod
    def distribution(self, parameters: tf.Tensor) -> Any: ...

    def negative_log_likelihood(self, z: tf.Tensor, value: tf.Tensor) -> tf.Tensor:
        """[B] the loss of [B, size] outputs for [B] scalar targets."""
        return -self.distribution(self.parameters(z)).log_prob(value)

    def back_up(self, following: np.ndarray, reward: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """The distributional Bellman target: the [B, size] parameters of r + gamma Z'.

        Args:
          following: [B, size] the parameters of the next return Z'.
          reward: [B, 1] the reward r.
          ended: [B, 1] bool, true after a terminal step, where Z' is 0.
        """
        raise NotImplementedError

    def distance(self, z: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """[B] the loss of [B, size] outputs for the [B, size] targets from `back_up`."""
        raise NotImplementedError


class Deterministic(Output):
    size = 1

    def parameters(self, z: tf.Tensor) -> tf.Tensor:
        return z

    def distribution(self, parameters: tf.Tensor) -> Any:
        return tfd.Deterministic(parameters[..., 0])

    def negative_log_likelihood(self, z: tf.Tensor, value: tf.Tensor) -> tf.Tensor:
        return tf.square(z[:, 0] - value)


class Gaussian(Output):
    """Its parameters are the mean and then the standard deviation."""

    size = 2

    def parameters(self, z: tf.Tensor) -> tf.Tensor:
        mean, spread = tf.split(z, 2, axis=-1)
        return tf.concat([mean, tf.nn.softplus(spread + self._config.sd_output_bias)], axis=-1)

    def distribution(self, parameters: tf.Tensor) -> Any:
        return tfd.Normal(*tf.unstack(parameters, axis=-1))

    def back_up(self, following: np.ndarray, reward: np.ndarray, ended: np.ndarray) -> np.ndarray:
        (mean, deviation), gamma = np.split(following, 2, axis=1), self._config.gamma
        deviation = gamma * np.where(ended, TERMINAL_DEVIATION, deviation)
        # At a discount of 0, the KL and Bhattacharyya distances would be infinite.
        return np.hstack([reward + gamma * mean * ~ended, np.maximum(deviation, 1e-12)])

    def distance(self, z: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        p, y = self.distribution(self.parameters(z)), self.distribution(target)
        if self._config.distance in ("ce", "kl"):
            return y.cross_entropy(p) if self._config.distance == "ce" else y.kl_divergence(p)
        total = p.variance() + y.variance()
        log_overlap = tf.math.log(2 * p.scale * y.scale / total) / 2
        bhattacharyya = tf.square(p.loc - y.loc) / (4 * total) - log_overlap
        return bhattacharyya if self._config.distance == "bhat" else 1 - tf.exp(-bhattacharyya)


class Categorical(Output):
    """Its parameters are the probabilities of equal bins from `cat_min` to `cat_max`."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.size = config.n_bins
        self._width = (config.cat_max - config.cat_min) / config.n_bins
        half = self._width / 2
        self._centres = Support(config.cat_min + half, config.cat_max - half, config.n_bins)

    def parameters(self, z: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(z)

    def distribution(self, parameters: tf.Tensor) -> Any:
        return tfd.FiniteDiscrete(self._centres.points, probs=parameters)

    def negative_log_likelihood(self, z: tf.Tensor, value: tf.Tensor) -> tf.Tensor:
        bins = tf.clip_by_value((value - self._config.cat_min) / self._width, 0, self.size - 1)
        return -tfd.Categorical(z).log_prob(tf.cast(bins, tf.int32))

    def back_up(self, following: np.ndarray, reward: np.ndarray, ended: np.ndarray) -> np.ndarray:
        moved = reward + self._config.gamma * self._centres.points * ~ended
        return self._centres.encode(moved, following).sum(axis=1)

    def distance(self, z: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        return -tf.reduce_sum(target * tf.nn.log_softmax(z), axis=1)


class Mixture(Gaussian):
    """Its parameters are the Gaussians' weights, then their means, then their deviations."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._count, self.size = config.n_mix, 3 * config.n_mix

    def parameters(self, z: tf.Tensor) -> tf.Tensor:
        count = self._count
        apart = np.pad(np.arange(count, dtype=np.float32) - count // 2, (0, count))
        components = super().parameters(z[..., count:] + apart)
        return tf.concat([tf.nn.softmax(z[..., :count]), components], axis=-1)

    def distribution(self, parameters: tf.Tensor) -> Any:
        weights, *components = tf.split(parameters, 3, axis=-1)
        return tfd.MixtureSameFamily(tfd.Categorical(probs=weights), tfd.Normal(*components))

    def back_up(self, following: np.ndarray, reward: np.ndarray, ended: np.ndarray) -> np.ndarray:
        weights, components = np.split(following, [self._count], axis=1)
        return np.hstack([weights, super().back_up(components, reward, ended)])

    def distance(self, z: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """[B] the integral of (p - q)^2, for the predicted density p and the target's q."""
        (w, *ours), (v, *theirs) = (tf.split(x, 3, axis=1) for x in (self.parameters(z), target))
        signed = tf.concat([w, -v], axis=1)
        mean, deviation = (tf.concat(pair, axis=1) for pair in zip(ours, theirs, strict=True))
        joint = tf.sqrt(deviation[:, :, None] ** 2 + deviation[:, None] ** 2)
        overlap = tfd.Normal(mean[:, None], joint).prob(mean[:, :, None])
        return tf.reduce_sum(signed[:, :, None] * signed[:, None] * overlap, axis=(1, 2))


def make_output(config: Config) -> Output:
    kinds = {
        "deterministic": Deterministic,
        "gaussian": Gaussian,
        "categorical": Categorical,
        "mog": Mixture,
    }
    return kinds[config.output](config)  # type: ignore[abstract]
