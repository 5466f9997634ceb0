"""TRPO: collect a batch, take a step within the trust region, and fit the value function."""

import collections

import numpy as np
import tensorflow as tf

from alphazero.baselines.gradient import trust_region
from alphazero.baselines.gradient.agent import GradientAgent
from alphazero.baselines.gradient.config import TRPOConfig
from common.config import reached
from common.nets.graph import Graph, rows
from common.nets.optimizers import choose
from common.nets.trained import Trained
from common.play import Player
from common.run.checkpoint import State
from common.run.folder import RunFolder
from common.run.metrics import Row

RECENT_EPISODES = 40
FISHER_STRIDE = 5
VALUE_PASSES, VALUE_BATCH, VALUE_RATE = 3, 64, 1e-4


class TRPO(GradientAgent):
    def __init__(self, config: TRPOConfig, folder: RunFolder) -> None:
        super().__init__(config, folder)
        self._config, networks = config, self.networks
        self._critic = Trained(
            networks.value, VALUE_RATE, has_target=False, optimizer=choose(config.optimizer)
        )
        self._variables += self._critic.variables[len(networks.value.weights) :]
        self._recent: collections.deque = collections.deque(maxlen=RECENT_EPISODES)
        theta, states = networks.policy.spec, networks.states
        self.surrogate = Graph(self._surrogate, [theta, theta, states, networks.actions, rows()])
        self.hessian_product = Graph(self._hessian_product, [theta, theta, states])
        self._values = Graph(lambda states: [networks.values(states)], [states])
        self._fit_values = Graph(self._value_step, [states, rows()])

    @property
    def finished(self) -> bool:
        return reached(self.steps, self._config.max_timesteps)

    def advance(self) -> Row:
        self._step()
        row = self._episode_row() if self._play.over else {}
        if row:
            self._recent.append((row["episode_return"], row["episode_length"]))
        if len(self._batch) == self._config.timesteps_per_batch:
            row |= self._learn(*self._columns())
            self._batch = []
        return row

    def _learn(self, *columns: np.ndarray) -> Row:
        states, actions, rewards, next_states, terminated, over = columns
        (values,), (next_values,) = self._values(states), self._values(next_states)
        advantages = trust_region.advantages(
            rewards, values, next_values * ~terminated, over, self._config.gamma
        )
        targets = advantages + values
        standardised = (advantages - advantages.mean()) / (advantages.std() or 1)
        row = self._improve_policy(states, actions, standardised)
        for _ in range(VALUE_PASSES):
            order = self._rng.permutation(len(states))[len(states) % VALUE_BATCH :]
            for chosen in order.reshape(-1, VALUE_BATCH):
                self._fit_values(states[chosen], targets[chosen])
        row["EpThisIter"] = int(over.sum())
        if targets.var():
            row["ev_tdlam_before"] = float(1 - advantages.var() / targets.var())
        if self._recent:
            row["EpRewMean"], row["EpLenMean"] = np.mean(self._recent, axis=0).tolist()
        return row

    def _improve_policy(self, states: np.ndarray, *batch: np.ndarray) -> Row:
        theta = old = self.networks.policy.read()
        *_, gradient = self.surrogate(old, old, states, *batch)
        if not np.allclose(gradient, 0):
            delta, few = self._config.max_kl, states[::FISHER_STRIDE]
            step = trust_region.full_step(
                lambda x: self.hessian_product(old, x, few)[0], gradient, delta
            )
            theta = trust_region.line_search(
                lambda new: self.surrogate(new, old, states, *batch)[:2], old, step, delta
            )
            self.networks.set_theta(theta)
        gain, kl, entropy = map(float, self.surrogate(theta, old, states, *batch)[:3])
        return {"surrgain": gain, "meankl": kl, "entropy": entropy}

    def _surrogate(self, theta: tf.Tensor, old: tf.Tensor, *batch: tf.Tensor) -> list[tf.Tensor]:
        """L(theta), the mean KL from the old policy, the mean entropy, and L's gradient."""
        states, actions, advantages = batch
        before, after = (self.networks.distribution(x, states) for x in (old, theta))
        ratios = tf.exp(after.log_prob(actions) - before.log_prob(actions))
        terms = advantages * ratios, before.kl_divergence(after), after.entropy()
        gain, kl, entropy = map(tf.reduce_mean, terms)
        return [gain, kl, entropy, *tf.gradients(gain, theta)]

    def _hessian_product(self, theta: tf.Tensor, x: tf.Tensor, states: tf.Tensor) -> list:
        before = self.networks.distribution(tf.stop_gradient(theta), states)
        kl = tf.reduce_mean(before.kl_divergence(self.networks.distribution(theta, states)))
        return tf.gradients(tf.gradients(kl, theta), theta, grad_ys=x)

    def _value_step(self, states: tf.Tensor, targets: tf.Tensor) -> list[tf.Tensor]:
        values = self.networks.values
        return [self._critic.minimise(lambda: tf.reduce_mean((values(states) - targets) ** 2))]

    def player(self) -> Player:
        return Player(self._eval_game, self.networks.sample)

    def evaluate(self) -> Row:
        if self._recent:
            self._best.offer(float(np.mean(self._recent, axis=0)[0]))
        return self._evaluate(self.networks.sample)

    def get_state(self) -> State:
        return super().get_state() | {"recent": list(self._recent)}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._recent.extend(state["recent"])
