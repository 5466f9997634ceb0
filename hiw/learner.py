"""The replay, the network and its update."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from common.envs.observations import ObservationSpec
from common.errors import RunError
from common.nets.evaluator import Weights
from common.nets.export import Exporter
from common.nets.optimizers import rmsprop
from common.randomness import stream
from common.replay import Replay
from common.run import console
from common.run.metrics import Row
from common.run.runner import require_finite
from hiw.config import Config
from hiw.losses import losses
from hiw.network import build_network


class Learner:
    def __init__(self, config: Config, spec: ObservationSpec, num_actions: int) -> None:
        self._config = config
        self._support = config.support
        self._rng = stream(config.seed, "replay")
        self.replay = Replay(config.replay_capacity, spec, {"target": (num_actions,), "returns": ()})
        self.model = build_network(config, spec, num_actions)
        self._trainable = [variable.value for variable in self.model.trainable_variables]
        self._optimizer = rmsprop(
            self._trainable, config.learning_rate, config.rmsprop_decay, config.rmsprop_epsilon
        )
        self._exporter = Exporter(self.model)
        self.layout = self._exporter.layout
        self._export = tf.function(self._exporter.weights, autograph=False)
        self._update = tf.function(self._gradient_step, autograph=False)
        self._warned = False
        self.weights = self._as_arrays(self._export())  # What actors plan with.

    def add_episode(self, frames: np.ndarray, targets: np.ndarray, returns: np.ndarray) -> None:
        self.replay.add_episode(list(frames), target=targets, returns=returns)
        support = self._support
        if support is None or self._warned:
            return
        if returns.min() < support.minimum or returns.max() > support.maximum:
            self._warned = True
            console.warn(
                f"returns from {returns.min():.4g} to {returns.max():.4g} are clipped to the value "
                "support; --value_classification_min and --value_classification_max widen it"
            )

    def update(self) -> Row:
        """One gradient step on one batch. Replaces `weights`, and leaves the old ones intact."""
        began = time.perf_counter()
        batch = self.replay.sample(self._config.batch_size, self._rng)
        if self._support is not None:
            batch["encoded_returns"] = self._support.encode(batch["returns"])
        terms, weights = self._update(batch)
        stats = {name: float(value) for name, value in terms.items()}
        require_finite(stats)
        self.weights = self._as_arrays(weights)
        return stats | {"time_learn": time.perf_counter() - began}

    def _gradient_step(self, batch: Mapping[str, tf.Tensor]) -> tuple[dict, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            outputs = self.model(tf.cast(batch["observation"], tf.float32), training=True)
            terms = losses(outputs, batch, self._trainable, self._config)
        gradients = tape.gradient(terms["loss"], self._trainable)
        norm = terms["global_gradients_norm"] = tf.linalg.global_norm(gradients)
        if self._config.max_grad_norm is not None:
            gradients, _ = tf.clip_by_global_norm(gradients, self._config.max_grad_norm, norm)
        self._optimizer.apply(gradients)
        return terms, self._exporter.weights()

    @staticmethod
    def _as_arrays(tensors: list[tf.Tensor]) -> Weights:
        return [np.asarray(tensor) for tensor in tensors]

    def get_state(self) -> dict[str, Any]:
        for variable in self.model.variables:
            if not np.isfinite(variable.numpy()).all():
                raise RunError(f"{variable.path} is NaN or infinite")
        return {
            "variables": [variable.numpy() for variable in self._variables()],
            "replay": self.replay.get_state(),
            "stream": self._rng.bit_generator.state,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        for variable, saved in zip(self._variables(), state["variables"], strict=True):
            variable.assign(saved)
        self.replay.set_state(state["replay"])
        self._rng.bit_generator.state = state["stream"]
        self.weights = self._as_arrays(self._export())

    def _variables(self) -> list[Any]:
        return [*self.model.variables, *self._optimizer.variables]
