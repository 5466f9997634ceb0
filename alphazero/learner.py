"""Fits the network to what the searches found."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from alphazero.config import Config
from alphazero.minibatches import minibatches
from alphazero.network import build_network
from common.envs.game import Game
from common.nets.export import Exporter
from common.nets.graph import suits_xla
from common.nets.update import CompiledUpdate, assign_variables, read_variables
from common.replay import Ring
from common.run.metrics import Row, Window

DECAY, EPSILON = 0.9, 1e-10  # RMSprop as TensorFlow 1 has it; its mean square starts at 1.


class Learner:
    def __init__(self, config: Config, game: Game) -> None:
        self._config, self._shape = config, game.spec.shape
        self.model = build_network(config, game)
        exporter = self._exporter = Exporter(self.model)
        self.layout, self.weights = exporter.layout, exporter.arrays()
        self._trainable = [weight.value for weight in self.model.trainable_weights]
        self._squares = [tf.Variable(tf.ones_like(weight)) for weight in self._trainable]
        self._variables = self._trainable + self._squares
        width = math.prod(self._shape) + 1 + game.num_actions
        self._data = Ring(config.data_size, references=0, width=width)
        # The largest batch, and a column for each row's share of the loss: 0 beyond a smaller one.
        self._batch = np.zeros((2 * config.batch_size - 1, width + 1), np.float32)
        jit = suits_xla(self.model)
        self._update = CompiledUpdate(self._gradient_step, [self._batch], self._variables, jit)

    def learn(
        self, targets: Sequence[tuple[np.ndarray, float, np.ndarray]], rng: np.random.Generator
    ) -> Row:
        """Adds an episode's (observation, V, pi), and trains on all that is kept."""
        for frame, value, policy in targets:
            self._data.add((), np.concatenate([frame.ravel(), [value], policy]))
        window, batch = Window(), self._batch
        for _ in range(self._config.n_epochs):
            for rows in minibatches(len(self._data), self._config.batch_size, rng):
                batch[len(rows) :] = 0
                batch[: len(rows), :-1] = self._data.values[rows]
                batch[: len(rows), -1] = 1 / len(rows)
                statistics, self.weights = self._update(batch)
                window.add(statistics)
        return window.take()

    def _gradient_step(self, batch: tf.Tensor) -> tuple[dict, list[tf.Tensor]]:
        frames, value, policy, share = tf.split(batch, [math.prod(self._shape), 1, -1, 1], axis=1)
        with tf.GradientTape() as tape:
            outputs = self.model(tf.reshape(frames, [-1, *self._shape]))
            value_loss = tf.reduce_sum(share * tf.square(outputs["value"] - value))
            policy_loss = -tf.reduce_sum(share * policy * tf.nn.log_softmax(outputs["policy"]))
            loss = value_loss + policy_loss
        gradients = tape.gradient(loss, self._trainable)
        for weight, square, gradient in zip(self._trainable, self._squares, gradients, strict=True):
            mean_square = square.assign(DECAY * square + (1 - DECAY) * tf.square(gradient))
            weight.assign_sub(self._config.lr * gradient * tf.math.rsqrt(mean_square + EPSILON))
        statistics = {"loss": loss, "value_loss": value_loss, "policy_loss": policy_loss}
        return statistics, self._exporter.weights()

    def get_state(self) -> dict[str, Any]:
        return {"variables": read_variables(self._variables), "data": self._data.get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        assign_variables(self._variables, state["variables"])
        self._data.set_state(state["data"])
        self.weights = self._exporter.arrays()
