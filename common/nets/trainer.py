"""The trainer of every deep agent: networks, their update, their acting copies, and their state."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from common.inference.acting import ActingNetworks
from common.nets.graph import suits_xla
from common.nets.trained import Trained
from common.nets.update import CompiledUpdate, assign_variables, read_variables
from common.run.metrics import Row


class Trainer:
    """Runs `step` as one TensorFlow call, after which `acting` has the new weights.

    Args:
      trained: every network that `step` changes.
      acting: None if the agent exports its weights itself, and less often.
      step: makes one update from the tensors of a batch. The scalars that it returns are the
        update's statistics, and its other tensors become `results`.
      example: arrays in the form of a batch, to compile now and not at the first update.
      jit: whether XLA compiles the update. By default it does for small networks.
    """

    def __init__(
        self,
        trained: Sequence[Trained],
        acting: ActingNetworks | None,
        step: Callable[..., Mapping[str, tf.Tensor]],
        example: Sequence[np.ndarray] | None = None,
        jit: bool | None = None,
    ) -> None:
        self._trained, self._acting, self._step = trained, acting, step
        self.variables = list({id(v): v for net in trained for v in net.variables}.values())
        self.results: dict[str, np.ndarray] = {}
        self._jit = all(suits_xla(net.model) for net in trained) if jit is None else jit
        self._update = None if example is None else self._compile(example)

    def update(self, *batch: np.ndarray) -> Row:
        """Returns the statistics. Every batch must have the same shapes."""
        self._update = self._update or self._compile(batch)
        statistics, arrays = self._update(*batch)
        self.results = dict(zip(self._result_names, arrays, strict=False))
        if self._acting is not None:
            self._acting.load(arrays[len(self.results) :])
        return statistics

    def step_and_export(self, *batch: tf.Tensor) -> tuple[dict, list[tf.Tensor]]:
        """A `common.nets.update.Step`: the statistics; the results, then the acting weights."""
        outputs = self._step(*batch)
        results = {name: tensor for name, tensor in outputs.items() if tensor.shape.rank}
        self._result_names = list(results)
        statistics = {name: tensor for name, tensor in outputs.items() if name not in results}
        return statistics, [*results.values(), *(self._acting.export() if self._acting else [])]

    def load_weights(self, model: keras.Model, path: Path) -> None:
        """Starts from a file that was saved from `model`, which holds all the networks."""
        model.load_weights(path)
        for network in self._trained:
            network.move_target(1.0)
        if self._acting is not None:
            self._acting.refresh()

    def get_state(self) -> dict[str, Any]:
        # Exported anew, acting weights could differ in the last digit from the fused update's.
        acting = self._acting.weights if self._acting else []
        return {"variables": read_variables(self.variables), "acting": acting}

    def set_state(self, state: Mapping[str, Any]) -> None:
        assign_variables(self.variables, state["variables"])
        if self._acting is not None:
            self._acting.load(state.get("acting") or self._acting.arrays())

    def _compile(self, example: Sequence[np.ndarray]) -> CompiledUpdate:
        return CompiledUpdate(self.step_and_export, example, self.variables, self._jit)
