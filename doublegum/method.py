"""What the agent needs of a learning rule."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import tensorflow as tf

from common.nets.trained import Trained
from common.qlearning.transitions import Batch

Tensors = dict[str, tf.Tensor]


class Method(Protocol):
    trained: list[Trained]

    def draw_noise(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """The random numbers that an update on `size` records uses."""

    def step(self, batch: Batch, *noise: tf.Tensor) -> Tensors:
        """One update, targets included. Returns its statistics."""

    def targets_and_predictions(self, batch: Batch, *noise: tf.Tensor) -> Tensors:
        """[B] "target_Q", "online_Q" and, for DoubleGum, "online_std". Changes nothing."""

    def estimate_return(self, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The return that the online and the target network expect from one state."""


def moments(series: Mapping[tuple[str, str], tf.Tensor]) -> Tensors:
    """The mean and the deviation of each [B] tensor, under its two names."""
    means, variances = tf.nn.moments(tf.stack(list(series.values())), axes=1)
    values = tf.unstack(tf.reshape(tf.stack([means, tf.sqrt(variances)], axis=1), [-1]))
    return dict(zip((name for names in series for name in names), values, strict=True))
