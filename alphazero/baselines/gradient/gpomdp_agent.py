"""GPOMDP (Baxter and Bartlett 2001), with a baseline for each step and parameter."""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from alphazero.baselines.gradient.agent import GradientAgent
from alphazero.baselines.gradient.config import GPOMDPConfig
from common.config import reached
from common.nets.graph import Graph
from common.nets.optimizers import choose
from common.play import Player
from common.run.folder import RunFolder
from common.run.metrics import Row


def estimate_gradient(
    episodes: Iterable[tuple[np.ndarray, np.ndarray]], longest: int
) -> np.ndarray:
    """From each episode's [T, K] scores d log pi / d theta, and its [T] discounted rewards R.

    With C the running sum of the scores, g = mean sum_t C (R - b), and b = mean C^2 R / mean C^2.
    After an episode's end C stays as it is, and R is 0.
    """
    sums, count = np.zeros((4, 1, 1)), 0
    for scores, rewards in episodes:
        padding = (0, longest - len(rewards))
        c = np.pad(scores, (padding, (0, 0))).cumsum(axis=0, dtype=float)
        r = np.pad(rewards, padding)[:, None]
        sums, count = sums + np.array([c, c * r, c * c, c * c * r]), count + 1
    c, cr, cc, ccr = sums / count
    return (cr - c * ccr / (cc + 1e-10)).sum(axis=0)


class GPOMDP(GradientAgent):
    def __init__(self, config: GPOMDPConfig, folder: RunFolder) -> None:
        super().__init__(config, folder)
        self._config, networks = config, self.networks
        self.scores = Graph(self._scores, [networks.policy.spec, networks.states, networks.actions])
        self._theta, self._optimizer = tf.Variable(networks.policy.read()), None
        if config.optimizer:  # The paper takes plain steps up the gradient.
            self._optimizer = choose(config.optimizer)([self._theta], config.lr)
            self._variables += self._optimizer.variables

    @property
    def epochs(self) -> int:
        return self.episodes // self._config.batch_size

    @property
    def finished(self) -> bool:
        return reached(self.epochs, self._config.n_epochs)

    def advance(self) -> Row:
        self._step()
        if not self._play.over:
            return {}
        if self.episodes % self._config.batch_size:
            return self._episode_row()
        return self._episode_row() | self._learn()

    def _learn(self) -> Row:
        config, theta = self._config, self.networks.policy.read()
        *columns, _, _, over = self._columns()
        states, actions, rewards = (np.split(x, np.flatnonzero(over)[:-1] + 1) for x in columns)
        discounted = [own * config.gamma ** np.arange(len(own)) for own in rewards]
        scores = (self.scores(theta, *episode)[0] for episode in zip(states, actions, strict=True))
        gradient = estimate_gradient(zip(scores, discounted, strict=True), max(map(len, rewards)))
        if self._optimizer is None:
            self.networks.set_theta(theta + config.lr * gradient)
        else:
            self._theta.assign(theta)
            self._optimizer.apply([tf.constant(-gradient, tf.float32)])
            self.networks.set_theta(self._theta.numpy())
        self._batch, returns = [], list(map(np.sum, discounted))
        return {
            "epochs": self.epochs,
            "batch_return": float(np.mean(returns)),
            "batch_return_std": float(np.std(returns)),
            "grad_norm": float(np.linalg.norm(gradient)),
        }

    def _scores(self, theta: tf.Tensor, states: tf.Tensor, actions: tf.Tensor) -> list[tf.Tensor]:
        def score(step: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
            with tf.GradientTape() as tape:
                tape.watch(theta)
                log_chance = self.networks.distribution(theta, step[0][None]).log_prob(step[1])
            return tape.gradient(log_chance, theta)

        return [tf.vectorized_map(score, (states, actions))]

    def player(self) -> Player:
        return Player(self._eval_game, self.networks.greedy)

    def evaluate(self) -> Row:
        row = self._evaluate(self.networks.greedy)
        self._best.offer(row["disc_return"])
        return row
