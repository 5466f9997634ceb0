"""The network and its output distribution, compiled as functions of the weights."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from alphazero.baselines.flat import Flat
from alphazero.baselines.returns.config import Config
from alphazero.baselines.returns.network import ReturnNetwork
from alphazero.baselines.returns.outputs import make_output
from common.envs.game import Game
from common.errors import RunError
from common.nets.graph import Graph, rows
from common.qlearning.targets import pick

NOISY_PASSES = 15


class Belief(NamedTuple):
    """The predicted distribution of the return Z(s, a), for B states."""

    parameters: np.ndarray  # [B, A, size]
    mean: np.ndarray  # [B, A]
    deviation: np.ndarray  # [B, A]
    draws: np.ndarray  # [n_thompson_sample + n_rep_target, B, A]


def draw_seeds(rng: np.random.Generator) -> np.ndarray:
    return (rng.random(2) * 2**30).astype(np.int32)


class Model:
    def __init__(self, config: Config, game: Game) -> None:
        self._config, self.output = config, make_output(config)
        self.network = ReturnNetwork(config, game, self.output.size)
        self.flat = Flat(self.network)
        theta, states, seed = self.flat.spec, rows(*game.spec.shape), tf.TensorSpec([2], "int32")
        targets = rows() if config.has_scalar_targets else rows(self.output.size)
        self._predict = Graph(self._belief, [theta, states, seed, seed, tf.TensorSpec([])])
        self.gradient = Graph(self._gradient, [theta, states, rows(dtype="int32"), targets, seed])
        self.features = Graph(self._features, [theta, states])

    def predict(
        self,
        theta: np.ndarray,
        states: np.ndarray,
        rng: np.random.Generator,
        weight_seed: np.ndarray | None = None,
        noisy: bool = True,
    ) -> Belief:
        seed = draw_seeds(rng) if weight_seed is None else weight_seed
        belief = Belief(*self._predict(theta, states, seed, draw_seeds(rng), noisy))
        if not np.isfinite(belief.parameters).all():
            raise RunError("the network's output is NaN or infinite")
        return belief

    def _belief(self, theta: tf.Tensor, states: tf.Tensor, *randomness: tf.Tensor) -> list:
        config, (seed, draw_seed, noise) = self._config, randomness
        parameters = self.output.parameters(self.flat(theta, states, seed, noise).z)
        z = self.output.distribution(parameters)
        mean, deviation = z.mean(), z.stddev()
        has_noise = config.uncer != "dropout" or config.p_dropout < 1
        if (config.output, config.policy) == ("deterministic", "ucb") and has_noise:
            seeds = [seed + np.array([i, 0], np.int32) for i in range(NOISY_PASSES)]
            passes = tf.stack([self.flat(theta, states, own, noise).z[..., 0] for own in seeds])
            mean, deviation = tf.reduce_mean(passes, axis=0), tf.math.reduce_std(passes, axis=0)
        draws = z.sample(config.n_thompson_sample + config.n_rep_target, seed=draw_seed)
        return [parameters, mean, deviation, draws]

    def _gradient(self, theta: tf.Tensor, *batch: tf.Tensor) -> list[tf.Tensor]:
        """The gradient, the loss, and each row's priority."""
        config, output, (states, actions, targets, seed) = self._config, self.output, batch
        forward = self.flat(theta, states, seed, tf.ones(()))
        z = pick(forward.trained_z, actions)
        if config.has_scalar_targets:
            losses, target_mean = output.negative_log_likelihood(z, targets), targets
        else:
            losses, target_mean = output.distance(z, targets), output.distribution(targets).mean()
        loss, priorities = tf.reduce_mean(losses) + forward.kl, losses
        if config.priority_type == "td":
            priorities = target_mean - output.distribution(output.parameters(z)).mean()
        return [*tf.gradients(loss, theta), loss, tf.abs(priorities)]

    def _features(self, theta: tf.Tensor, states: tf.Tensor) -> list[tf.Tensor]:
        return [self.flat(theta, states, tf.zeros(2, tf.int32), tf.zeros(())).features]
