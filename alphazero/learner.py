"""Fits the network to what the searches found."""

import functools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from alphazero.config import Config
from alphazero.minibatches import minibatches
from alphazero.network import build_network
from common.envs.game import Game
from common.inference.acting import ActingNetworks
from common.inference.layout import Weights
from common.learning.replay import Ring
from common.nets.optimizers import RMSprop, choose
from common.nets.trained import Trained
from common.nets.trainer import Trainer
from common.run.metrics import Row, Window

AUTHORS_RMSPROP = functools.partial(RMSprop, decay=0.9, epsilon=1e-10, as_tf1=True)


def losses(
    outputs: Mapping[str, tf.Tensor], value: tf.Tensor, policy: tf.Tensor, share: tf.Tensor
) -> dict[str, tf.Tensor]:
    """AlphaZero's loss (Silver et al. 2018, Eq. 1) without its L2 term: (z - v)^2 - pi log p.

    Args:
      outputs: the network's [B, 1] "value" v, and the [B, A] logits of its "policy" p.
      value: [B, 1] the target z, which is the search's value of the root.
      policy: [B, A] the target pi, from the root's visit counts.
      share: [B, 1] each row's weight in the mean.
    """
    value_loss = tf.reduce_sum(share * tf.square(outputs["value"] - value))
    policy_loss = -tf.reduce_sum(share * policy * tf.nn.log_softmax(outputs["policy"]))
    return {"loss": value_loss + policy_loss, "value_loss": value_loss, "policy_loss": policy_loss}


class Learner:
    def __init__(self, config: Config, game: Game) -> None:
        self._config, self._shape = config, game.spec.shape
        self.model = build_network(config, game)
        optimizer = choose(config.optimizer, rmsprop=AUTHORS_RMSPROP)
        self._network = Trained(self.model, config.lr, has_target=False, optimizer=optimizer)
        self._acting = ActingNetworks({"network": self.model})
        self.layout = self._acting.layouts["network"]
        width = math.prod(self._shape) + 1 + game.num_actions
        self._data = Ring(config.data_size, references=0, width=width)
        # The largest batch, and a column for each row's share of the loss: 0 beyond a smaller one.
        self._batch = np.zeros((2 * config.batch_size - 1, width + 1), np.float32)
        self._trainer = Trainer([self._network], self._acting, self._step, [self._batch])

    @property
    def weights(self) -> Weights:
        """What the search's evaluator loads."""
        return self._acting.weights

    def learn(
        self, targets: Sequence[tuple[np.ndarray, float, np.ndarray]], rng: np.random.Generator
    ) -> Row:
        """Adds an episode's (observation, V, pi), and trains on all that is kept."""
        for frame, value, policy in targets:
            self._data.add((), np.concatenate([frame.ravel(), [value], policy]))
        window, batch = Window(), self._batch
        for _ in range(self._config.n_epochs):
            for rows in minibatches(len(self._data), self._config.batch_size, rng):
                # The padding repeats real rows, since a batch norm sees it too.
                batch[:, :-1] = self._data.values[np.resize(rows, len(batch))]
                batch[:, -1] = (np.arange(len(batch)) < len(rows)) / len(rows)
                window.add(self._trainer.update(batch))
        return window.take()

    def _step(self, batch: tf.Tensor) -> dict[str, tf.Tensor]:
        frames, *targets = tf.split(batch, [math.prod(self._shape), 1, -1, 1], axis=1)
        with self._network.tape() as tape:
            terms = losses(self._network(tf.reshape(frames, [-1, *self._shape])), *targets)
        self._network.descend(tape, terms["loss"])
        return terms

    def load_weights(self, path: Path) -> None:
        self._trainer.load_weights(self.model, path)

    def get_state(self) -> dict[str, Any]:
        return self._trainer.get_state() | {"data": self._data.get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._trainer.set_state(state)
        self._data.set_state(state["data"])
