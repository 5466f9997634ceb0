"""The replay, the network and its update."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from common.envs.observations import ObservationSpec
from common.errors import RunError
from common.nets.evaluator import Weights
from common.nets.export import Exporter
from common.nets.optimizers import Adam, rmsprop
from common.nets.update import UpdatePipeline
from common.randomness import stream
from common.replay import Replay
from common.run import console
from common.run.metrics import Row
from hiw.config import Config
from hiw.losses import losses
from hiw.network import build_network


class Learner:
    def __init__(self, config: Config, spec: ObservationSpec, num_actions: int, lead: int) -> None:
        self._config = config
        self._support = config.support
        columns = {"target": (num_actions,), "returns": ()}
        self.replay = Replay(config.replay_capacity, spec, columns)
        self.model = build_network(config, spec, num_actions)
        self._trainable = [variable.value for variable in self.model.trainable_variables]
        self._optimizer = (
            Adam(self._trainable, config.learning_rate)
            if config.optimizer == "adam"
            else rmsprop(
                self._trainable, config.learning_rate, config.rmsprop_decay, config.rmsprop_epsilon
            )
        )
        self._variables = [v.value for v in self.model.variables] + self._optimizer.variables
        self._exporter = Exporter(self.model)
        self.layout = self._exporter.layout
        self.weights = self._export()  # What actors plan with.
        self._updates = UpdatePipeline(
            self._gradient_step,
            self._draw_batch,
            self._batch_spec(spec, columns),
            self._variables,
            lead,
        )
        self._warned = False

    def add_episode(self, frames: np.ndarray, targets: np.ndarray, returns: np.ndarray) -> None:
        self._updates.settle()
        if self._config.log_value:
            returns = np.sign(returns) * np.log1p(np.abs(returns))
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

    def start_update(self) -> None:
        self._updates.start()

    def finish_update(self) -> Row:
        """Replaces `weights`. The old ones stay intact for whoever holds them."""
        stats, self.weights = self._updates.take()
        return stats

    def _batch_spec(self, spec: ObservationSpec, columns: dict) -> dict[str, tf.TensorSpec]:
        size = self._config.batch_size
        if self._support is not None:
            columns = columns | {"encoded_returns": (self._support.size,)}
        floats = {name: tf.TensorSpec((size, *shape)) for name, shape in columns.items()}
        return floats | {"observation": tf.TensorSpec((size, *spec.shape), spec.dtype)}

    def _draw_batch(self, update: int) -> dict[str, np.ndarray]:
        rng = stream(self._config.seed, "replay", update)
        batch = self.replay.sample(self._config.batch_size, rng)
        if self._support is not None:
            batch["encoded_returns"] = self._support.encode(batch["returns"])
        return batch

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

    def _export(self) -> Weights:
        return [np.asarray(tensor) for tensor in self._exporter.weights()]

    def save_weights(self, path: Path) -> None:
        self._updates.settle()
        self.model.save_weights(path)

    def get_state(self) -> dict[str, Any]:
        self._updates.settle()
        for variable in self.model.variables:
            if not np.isfinite(variable.numpy()).all():
                raise RunError(f"{variable.path} is NaN or infinite")
        return {
            "variables": [variable.numpy() for variable in self._variables],
            "updates": self._updates.taken,
            # Exported anew, they could differ in the last digit from those of the fused update.
            "weights": self.weights,
            "replay": self.replay.get_state(),
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        for variable, saved in zip(self._variables, state["variables"], strict=True):
            variable.assign(saved)
        self._updates.taken, self.weights = state["updates"], state["weights"]
        self.replay.set_state(state["replay"])

    def close(self) -> None:
        self._updates.close()
