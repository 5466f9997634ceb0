"""Joins a learning rule to its replay, and compiles its update."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from common.envs.game import Game
from common.envs.playthrough import Playthrough
from common.inference.acting import ActingNetworks
from common.nets.trainer import Trainer
from common.qlearning.transitions import unpack
from common.randomness import stream
from common.run.metrics import Row
from doublegum.actor_critic import NoisyActorCritic
from doublegum.config import Config, ContinuousConfig
from doublegum.method import Method, Tensors
from doublegum.networks import build_networks
from doublegum.q_learning import QLearning
from doublegum.replay import Replay

DUMP_SIZE = 10_000


class Learner:
    def __init__(self, config: Config | ContinuousConfig, game: Game) -> None:
        self._config, self._rng = config, stream(config.seed, "replay")
        networks = build_networks(config, game)
        self.model = networks.whole
        self.acting = ActingNetworks({"policy": networks.acting}, game.spec.history)
        self.method: Method
        if isinstance(config, Config):
            self.method, size = QLearning(config, networks), 1
        else:
            self.method, size = NoisyActorCritic(config, networks), game.action_size
        self._mask_size = game.mask_size
        self.replay = Replay(
            game.spec, config.replay_size, config.nstep, config.discount, size, self._mask_size
        )
        example = [
            *self.replay.transitions.example(config.batch_size, game.spec),
            *self.method.draw_noise(config.batch_size, stream(0, "example")),
        ]
        self._trainer = Trainer(self.method.trained, self.acting, self._step, example)
        inputs = [tf.TensorSpec((1, *game.spec.shape))]
        inputs += [tf.TensorSpec((1, self._mask_size), tf.bool)] * bool(self._mask_size)
        self._estimate_return = tf.function(
            self.method.estimate_return, autograph=False
        ).get_concrete_function(*inputs)

    def update(self) -> Row:
        return self._trainer.update(*self._draw(self._config.batch_size, self._rng))

    def estimate_return(self, play: Playthrough) -> Row:
        state = np.concatenate(play.frames, axis=-1, dtype=np.float32)[None]
        inputs = [tf.constant(state)]
        if self._mask_size:
            inputs.append(tf.constant(play.legal[None]))
        online, target = map(float, self._estimate_return(*inputs))
        return {"estimation/online_expected": online, "estimation/target_expected": target}

    def dump(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """TD targets and predictions for `--log_td`, computed as in training."""
        parts = []
        for _ in range(10):
            observations, values, *noise = self._draw(DUMP_SIZE // 10, rng)
            batch = unpack(tf.cast(observations, tf.float32), tf.constant(values), self._mask_size)
            parts.append(
                self.method.targets_and_predictions(batch, *noise)
                | {"terminated": batch.terminated}
            )
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

    def _draw(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        return [*self.replay.transitions.sample(size, rng), *self.method.draw_noise(size, rng)]

    def _step(self, observations: tf.Tensor, values: tf.Tensor, *noise: tf.Tensor) -> Tensors:
        return self.method.step(
            unpack(tf.cast(observations, tf.float32), values, self._mask_size), *noise
        )

    def load_weights(self, path: Path) -> None:
        self._trainer.load_weights(self.model, path)

    def get_state(self) -> dict[str, Any]:
        return self._trainer.get_state() | {
            "memory": self.replay.get_state(),
            "stream": self._rng.bit_generator.state,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._trainer.set_state(state)
        self.replay.set_state(state["memory"])
        self._rng.bit_generator.state = state["stream"]
