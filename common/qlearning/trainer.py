"""Networks in training, their compiled update, and the copies that act."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from common.nets.acting import ActingNetworks
from common.nets.graph import suits_xla
from common.nets.update import CompiledUpdate, assign_variables, read_variables
from common.qlearning.networks import Trained
from common.run.metrics import Row


class Trainer:
    """`step` makes one update from tensors in the form of `example`, and returns statistics."""

    def __init__(
        self,
        trained: Sequence[Trained],
        acting: ActingNetworks,
        step: Callable[..., Mapping[str, tf.Tensor]],
        example: Sequence[np.ndarray],
        jit: bool | None = None,
    ) -> None:
        self._trained, self._acting = trained, acting
        self._variables = list({id(v): v for net in trained for v in net.variables}.values())
        if jit is None:
            jit = all(suits_xla(net.model) for net in trained)
        self._update = CompiledUpdate(
            lambda *tensors: (step(*tensors), acting.export()), example, self._variables, jit
        )

    def update(self, *arrays: np.ndarray) -> Row:
        statistics, weights = self._update(*arrays)
        self._acting.load(weights)
        return statistics

    def adopt_weights(self) -> None:
        """Call this when the models' weights have been replaced."""
        for network in self._trained:
            network.move_target(1.0)
        self._acting.refresh()

    def get_state(self) -> list[np.ndarray]:
        return read_variables(self._variables)

    def set_state(self, values: Sequence[np.ndarray]) -> None:
        assign_variables(self._variables, values)
        self._acting.refresh()
