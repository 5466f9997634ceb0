"""What the Q-learning and the DDPG agents share: compiled updates, and networks to act with."""

import abc
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from common.envs.observations import ObservationSpec
from common.errors import RunError
from common.nets.evaluator import Evaluator
from common.nets.export import Exporter
from common.nets.layout import Weights
from common.nets.update import CompiledUpdate, assign_variables, read_variables
from common.qlearning.networks import Trained
from common.qlearning.transitions import Batch, unpack
from common.run.metrics import Row
from temporl.memory import Hold, Memory

Frames = tuple[np.ndarray, ...]

_XLA_MAX_WEIGHTS = 50_000  # Beyond this the products dominate, and oneDNN's are faster.


class Learner(abc.ABC):
    """A method: how it decides, when it learns, and what one update does.

    Args:
      model: all its networks as one model, for the weights file.
      trained: those networks.
      acting: the ones that decisions use, by name.
    """

    def __init__(
        self,
        model: keras.Model,
        trained: Sequence[Trained],
        acting: Mapping[str, keras.Model],
        memory: Memory,
        spec: ObservationSpec,
        batch_size: int,
        rng: np.random.Generator,
    ) -> None:
        self.model, self.memory = model, memory
        self._trained, self._batch_size, self._rng = trained, batch_size, rng
        self._variables = list({id(v): v for net in trained for v in net.variables}.values())
        self._exporters = {name: Exporter(network) for name, network in acting.items()}
        self._evaluators = {
            n: Evaluator(e.layout, spec.history) for n, e in self._exporters.items()
        }
        self._buffers = [memory.transitions, *([memory.skips] if "skip" in acting else [])]
        example = [part for buffer in self._buffers for part in buffer.example(batch_size, spec)]
        jit = all(net.model.count_params() <= _XLA_MAX_WEIGHTS for net in trained)
        self._update = CompiledUpdate(self._step_and_export, example, self._variables, jit)
        self._refresh()

    @abc.abstractmethod
    def decide(self, frames: Frames, rng: np.random.Generator, steps: int | None) -> Hold:
        """Chooses an action and how long to hold it. `steps` is None in evaluation."""

    @abc.abstractmethod
    def learn(self, steps: int) -> Row:
        """Does what is due after step number `steps`. Returns an update's statistics, or {}."""

    @abc.abstractmethod
    def gradient_step(self, batch: Batch, skips: Batch | None = None) -> dict[str, tf.Tensor]: ...

    def predict(self, network: str, frames: Frames, *more: Any) -> np.ndarray:
        output = self._evaluators[network](frames, *more)["output"]
        if not math.isfinite(sum(output.tolist())):
            raise RunError(f"the {network} network's output is NaN or infinite")
        return output

    def update(self) -> Row:
        samples = [buffer.sample(self._batch_size, self._rng) for buffer in self._buffers]
        statistics, weights = self._update(*(part for sample in samples for part in sample))
        self._load(weights)
        return statistics

    def _step_and_export(self, *tensors: tf.Tensor) -> tuple[dict, list[tf.Tensor]]:
        pairs = zip(tensors[::2], tensors[1::2], strict=True)
        statistics = self.gradient_step(*(unpack(tf.cast(o, tf.float32), v) for o, v in pairs))
        return statistics, [w for exporter in self._exporters.values() for w in exporter.weights()]

    def _refresh(self) -> None:
        self._load([w for exporter in self._exporters.values() for w in exporter.arrays()])

    def _load(self, weights: Weights) -> None:
        for evaluator in self._evaluators.values():
            weights = weights[evaluator.load(weights) :]

    def load_weights(self, path: Path) -> None:
        self.model.load_weights(path)
        for network in self._trained:
            network.move_target(1.0)
        self._refresh()

    def get_state(self) -> dict[str, Any]:
        return {
            "variables": read_variables(self._variables),
            "memory": self.memory.get_state(),
            "stream": self._rng.bit_generator.state,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        assign_variables(self._variables, state["variables"])
        self.memory.set_state(state["memory"])
        self._rng.bit_generator.state = state["stream"]
        self._refresh()
