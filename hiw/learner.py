"""The replay, the network and its update."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from common.envs.observations import ObservationSpec
from common.inference.acting import ActingNetworks
from common.inference.layout import Weights
from common.nets.optimizers import RMSprop, choose
from common.nets.trained import Trained
from common.nets.trainer import Trainer
from common.randomness import stream
from common.run import console
from common.run.metrics import Row
from hiw.best_route import BestRoute, Route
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
        rmsprop = functools.partial(
            RMSprop, decay=config.rmsprop_decay, epsilon=config.rmsprop_epsilon
        )
        self._network = Trained(
            self.model,
            config.learning_rate,
            has_target=False,
            optimizer=choose(config.optimizer, rmsprop=rmsprop),
            max_norm=config.max_grad_norm,
        )
        self._acting = ActingNetworks({"network": self.model}, spec.history)
        self._trainer = Trainer([self._network], self._acting, self._step)
        self.layout = self._acting.layouts["network"]
        self.best_route = BestRoute(
            spec, lambda frames: self._acting.outputs("network", frames)["policy"]
        )
        size = config.batch_size
        example = self._make_batch(
            np.zeros((size, *spec.shape), spec.dtype),
            np.zeros((size, num_actions), np.float32),
            np.zeros(size, np.float32),
        )
        self._updates = UpdatePipeline(
            self._trainer.step_and_export, self._draw_batch, example, self._trainer.variables, lead
        )
        self._warned = not config.learn  # Returns that are never learnt need no support.

    @property
    def weights(self) -> Weights:
        """What actors plan with."""
        return self._acting.weights

    def add_episode(self, frames: np.ndarray, targets: np.ndarray, returns: np.ndarray) -> None:
        self._updates.settle()
        returns = self._as_learnt(returns)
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

    def add_route(self, score: float, route: Route | None) -> None:
        """Notes a finished episode, which has a `route` if it could be played again."""
        route = route and route._replace(returns=self._as_learnt(route.returns))
        self.best_route.add_episode(score, route)

    @property
    def is_rehearsing(self) -> bool:
        return self.best_route.updates_left > 0

    def rehearse(self) -> None:
        """One update on the best route."""
        self.start_update()
        self.finish_update()
        if self.best_route.count_update():
            self._updates.settle()

    def _as_learnt(self, returns: np.ndarray) -> np.ndarray:
        return np.sign(returns) * np.log1p(np.abs(returns)) if self._config.log_value else returns

    def start_update(self) -> None:
        self._updates.start()

    def finish_update(self) -> Row:
        """Replaces `weights`. The old ones stay intact for whoever holds them."""
        stats, weights = self._updates.take()
        self._acting.load(weights)
        return stats

    def _draw_batch(self, update: int) -> Batch:
        rng = stream(self._config.seed, "replay", update)
        source = self.best_route if self.is_rehearsing else self.replay
        return self._make_batch(*source.sample(self._config.batch_size, rng))

    def _make_batch(
        self, observation: np.ndarray, target: np.ndarray, returns: np.ndarray
    ) -> Batch:
        encoded = returns if self._support is None else self._support.encode(returns)
        return Batch(observation, target, returns, encoded)

    def _step(self, *tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        batch, network = Batch(*tensors), self._network
        with network.tape() as tape:
            outputs = network(tf.cast(batch.observation, tf.float32))
            terms = losses(outputs, batch, network.weights, self._config)
        return terms | {"global_gradients_norm": network.descend(tape, terms["loss"])}

    def save_weights(self, path: Path) -> None:
        self._updates.settle()
        self.model.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self._trainer.load_weights(self.model, path)

    def get_state(self) -> dict[str, Any]:
        self._updates.settle()
        own = {"updates": self._updates.taken, "replay": self.replay.get_state()}
        if self._config.refines_routes:
            own["best_route"] = self.best_route.get_state()
        return self._trainer.get_state() | own

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._trainer.set_state({"acting": state.get("weights"), **state})  # Its name in 0.2.1.
        self._updates.taken = state["updates"]
        self.replay.set_state(state["replay"])
        if "best_route" in state:
            self.best_route.set_state(state["best_route"])

    def close(self) -> None:
        self._updates.close()
