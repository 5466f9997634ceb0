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
from common.nets.optimizers import MakeOptimizer, RMSprop, choose
from common.nets.trained import Trained
from common.nets.trainer import Trainer
from common.run.metrics import Row, Window

AUTHORS_RMSPROP = functools.partial(RMSprop, decay=0.9, epsilon=1e-10, as_tf1=True)

Targets = Sequence[tuple[np.ndarray, float, np.ndarray]]  # (frame, z, pi) of some positions.


def losses(
    outputs: Mapping[str, tf.Tensor],
    value: tf.Tensor,
    policy: tf.Tensor,
    share: tf.Tensor,
    scale: float = 1.0,
) -> dict[str, tf.Tensor]:
    """AlphaZero's loss (Silver et al. 2018, Eq. 1) without its L2 term: (z - v)^2 - pi log p.

    Args:
      outputs: the network's [B, 1] "value" v, and the [B, A] logits of its "policy" p.
      value: [B, 1] the target z, the search's value of the root, or with two players the result.
      policy: [B, A] the target pi, from the root's visit counts.
      share: [B, 1] each row's weight in the mean.
      scale: the size of a result, which is 1 in the paper's games.
    """
    value_loss = tf.reduce_sum(share * tf.square(outputs["value"] - value)) / scale**2
    policy_loss = -tf.reduce_sum(share * policy * tf.nn.log_softmax(outputs["policy"]))
    return {"loss": value_loss + policy_loss, "value_loss": value_loss, "policy_loss": policy_loss}


class Learner:
    """The network, the positions that it learns from, and its update on a batch of `rows`.

    `others` are examples of what else `_step` is to be given.
    """

    def __init__(
        self, config: Config, game: Game, optimizer: MakeOptimizer, rows: int, *others: np.ndarray
    ) -> None:
        self._config, self._shape = config, game.spec.shape
        self.model = build_network(config, game)
        self._network = Trained(self.model, config.lr, has_target=False, optimizer=optimizer)
        self._acting = ActingNetworks({"network": self.model})
        self.layout = self._acting.layouts["network"]
        self._entries = math.prod(self._shape)
        width = self._entries + 1 + game.num_actions
        self._data = Ring(config.data_size, references=0, width=width)
        self._batch = np.zeros((rows, width + 1), np.float32)  # With each row's share of the loss.
        jit = False if config.players == 2 and config.n_hidden_layers else None
        self._trainer = Trainer(
            [self._network], self._acting, self._step, [self._batch, *others], jit
        )

    @property
    def weights(self) -> Weights:
        """What the search's evaluator loads."""
        return self._acting.weights

    def add(self, targets: Targets) -> None:
        for frame, value, policy in targets:
            self._data.add((), np.concatenate([frame.ravel(), [value], policy]))

    def _step(self, batch: tf.Tensor, rate: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        config, network = self._config, self._network
        frames, value, policy, share = tf.split(batch, [self._entries, 1, -1, 1], axis=1)
        with network.tape() as tape:
            outputs = network(tf.reshape(frames, [-1, *self._shape]))
            terms = losses(outputs, value, policy, share, config.value_scale)
            if config.weight_decay:
                terms["loss"] += 2 * config.weight_decay * network.l2_loss()
        network.descend(tape, terms["loss"], rate)
        return terms

    def load_weights(self, path: Path) -> None:
        self._trainer.load_weights(self.model, path)

    def get_state(self) -> dict[str, Any]:
        return self._trainer.get_state() | {"data": self._data.get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._trainer.set_state(state)
        self._data.set_state(state["data"])


class EpochLearner(Learner):
    """Moerland's, for one player: after each episode, passes over all the kept positions."""

    def __init__(self, config: Config, game: Game) -> None:
        optimizer = choose(config.optimizer, rmsprop=AUTHORS_RMSPROP)
        super().__init__(config, game, optimizer, rows=2 * config.batch_size - 1)  # The largest.

    def learn(self, targets: Targets, rng: np.random.Generator) -> Row:
        self.add(targets)
        window, batch = Window(), self._batch
        for _ in range(self._config.n_epochs):
            for rows in minibatches(len(self._data), self._config.batch_size, rng):
                # The padding has no share, and repeats real rows, since a batch norm sees it too.
                batch[:, :-1] = self._data.values[np.resize(rows, len(batch))]
                batch[:, -1] = (np.arange(len(batch)) < len(rows)) / len(rows)
                window.add(self._trainer.update(batch))
        return window.take()
