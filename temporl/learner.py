"""What the Q-learning and the DDPG agents share: a replay, a compiled update, and a way to act."""

import abc
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import keras
import numpy as np
import tensorflow as tf

from common.envs.observations import ObservationSpec
from common.inference.acting import ActingNetworks
from common.nets.trained import Trained
from common.nets.trainer import Trainer
from common.qlearning.transitions import Batch, unpack
from common.run.metrics import Row
from temporl.networks import combine
from temporl.replay import Decision, Replay

Frames = tuple[np.ndarray, ...]


class Decider(Protocol):
    """A method's networks, and how it chooses with them."""

    networks: dict[str, keras.Model]
    acting: ActingNetworks

    def decide(
        self,
        frames: Frames,
        rng: np.random.Generator,
        steps: int | None,
        mask: np.ndarray | None = None,
    ) -> Decision:
        """Chooses an action and its skip length. `steps` counts training steps; None evaluates."""


class Learner(abc.ABC):
    """When a method learns, and what one update does."""

    def __init__(
        self,
        decider: Decider,
        trained: Sequence[Trained],
        replay: Replay,
        spec: ObservationSpec,
        batch_size: int,
        rng: np.random.Generator,
    ) -> None:
        self.decider, self.replay = decider, replay
        self.model = combine(decider.networks)
        self._batch_size, self._rng = batch_size, rng
        has_skips = "skip" in decider.networks
        self._buffers = [replay.transitions, *([replay.skips] if has_skips else [])]
        example = [part for buffer in self._buffers for part in buffer.example(batch_size, spec)]
        self._trainer = Trainer(trained, decider.acting, self._step, example)

    @abc.abstractmethod
    def learn(self, steps: int) -> Row:
        """Does what is due after step number `steps`. Returns an update's statistics, or {}."""

    @abc.abstractmethod
    def gradient_step(self, batch: Batch, skips: Batch | None = None) -> dict[str, tf.Tensor]: ...

    def update(self) -> Row:
        samples = [buffer.sample(self._batch_size, self._rng) for buffer in self._buffers]
        return self._trainer.update(*(part for sample in samples for part in sample))

    def _step(self, *tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        pairs = zip(tensors[::2], tensors[1::2], strict=True)
        mask_size = self.replay.transitions.mask_size
        return self.gradient_step(*(unpack(tf.cast(o, tf.float32), v, mask_size) for o, v in pairs))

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
