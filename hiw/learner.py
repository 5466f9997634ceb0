"""The replay, the network and its update."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from common.envs.observations import ObservationSpec
from common.nets.export import Exporter
from common.nets.optimizers import Adam
from common.nets.update import assign_variables, read_variables
from common.randomness import stream
from common.run import console
from common.run.metrics import Row
from hiw.config import Config
from hiw.losses import Batch, losses
from hiw.network import build_network
from hiw.pipeline import UpdatePipeline
from hiw.replay import Replay


class Learner:
    def __init__(self, config: Config, spec: ObservationSpec, num_actions: int, lead: int) -> None:
        self._config = config
        self._support = config.support
        self.replay = Replay(config.replay_capacity, spec, num_actions, config.plans_ahead)
        self.model = build_network(config, spec, num_actions)
        self._trainable = [variable.value for variable in self.model.trainable_variables]
        self._optimizer = _make_optimizer(config, self._trainable)
        self._variables = [v.value for v in self.model.variables] + self._optimizer.variables
        self._exporter = Exporter(self.model)
        self.layout = self._exporter.layout
        self.weights = self._exporter.arrays()  # What actors plan with.
        size = config.batch_size
        example = self._make_batch(
            np.zeros((size, *spec.shape), spec.dtype),
            np.zeros((size, num_actions), np.float32),
            np.zeros(size, np.float32),
        )
        self._updates = UpdatePipeline(
            self._gradient_step, self._draw_batch, example, self._variables, lead
        )
        self._warned = False

    def add_episode(self, frames: np.ndarray, targets: np.ndarray, returns: np.ndarray) -> None:
        self._updates.settle()
        if self._config.log_value:
            returns = np.sign(returns) * np.log1p(np.abs(returns))
        self.replay.add_episode(frames, targets, returns)
        support = self._support
        if support is None or self._warned:
            return
        if returns.min() < support.minimum or returns.max() > support.maximum:
            self._warned = True
            console.warn(
                f"returns from {returns.min():.4g} to {returns.max():.4g} are clipped to the value "
                "support; --value_classification_min and --value_classification_max widen it"
            )

    def start_update(self) -> None:
        self._updates.start()

    def finish_update(self) -> Row:
        """Replaces `weights`. The old ones stay intact for whoever holds them."""
        stats, self.weights = self._updates.take()
        return stats

    def _draw_batch(self, update: int) -> Batch:
        rng = stream(self._config.seed, "replay", update)
        return self._make_batch(*self.replay.sample(self._config.batch_size, rng))

    def _make_batch(
        self, observation: np.ndarray, target: np.ndarray, returns: np.ndarray
    ) -> Batch:
        encoded = returns if self._support is None else self._support.encode(returns)
        return Batch(observation, target, returns, encoded)

    def _gradient_step(self, *tensors: tf.Tensor) -> tuple[dict, list[tf.Tensor]]:
        batch = Batch(*tensors)
        with tf.GradientTape() as tape:
            outputs = self.model(tf.cast(batch.observation, tf.float32), training=True)
            terms = losses(outputs, batch, self._trainable, self._config)
        gradients = tape.gradient(terms["loss"], self._trainable)
        norm = terms["global_gradients_norm"] = tf.linalg.global_norm(gradients)
        if self._config.max_grad_norm is not None:
            gradients, _ = tf.clip_by_global_norm(gradients, self._config.max_grad_norm, norm)
        self._optimizer.apply(gradients)
        return terms, self._exporter.weights()

    def save_weights(self, path: Path) -> None:
        self._updates.settle()
        self.model.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self.model.load_weights(path)
        self.weights = self._exporter.arrays()

    def get_state(self) -> dict[str, Any]:
        self._updates.settle()
        return {
            "variables": read_variables(self._variables),
            "updates": self._updates.taken,
            # Exported anew, they could differ in the last digit from those of the fused update.
            "weights": self.weights,
            "replay": self.replay.get_state(),
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        assign_variables(self._variables, state["variables"])
        self._updates.taken, self.weights = state["updates"], state["weights"]
        self.replay.set_state(state["replay"])

    def close(self) -> None:
        self._updates.close()


def _make_optimizer(config: Config, weights: list[tf.Variable]) -> Adam:
    if config.optimizer == "adam":
        return Adam(weights, config.learning_rate)
    return rmsprop(weights, config.learning_rate, config.rmsprop_decay, config.rmsprop_epsilon)


def rmsprop(weights: list[tf.Variable], rate: float, decay: float, epsilon: float) -> Adam:
    """s <- decay s + (1 - decay) g^2;  w <- w - rate g / (sqrt(s) + epsilon).

    Keras 3's divides by sqrt(s + epsilon), which changes the step threefold at epsilon 0.1.
    """
    return Adam(weights, rate, beta1=0.0, beta2=decay, epsilon=epsilon, debias=False)
