"""The learnt model as the search's pair of functions. Workers run it too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from common.inference.evaluator import Evaluator
from common.inference.layout import Layout, Weights
from common.search.search import Model
from muzero.transform import value_transform


class Inputs(NamedTuple):
    frames: np.ndarray  # [B, ...] the last H frames, joined on the last axis.
    actions: np.ndarray  # [B, H] the actions that led to them; 0 before the start.

    @classmethod
    def of(cls, views: Sequence[tuple[Sequence[np.ndarray], Sequence[int]]]) -> Inputs:
        """Builds the inputs from each game's last H frames and its actions so far."""
        history = len(views[0][0])
        padding = [0] * history
        return cls(
            np.array([np.concatenate(frames, axis=-1) for frames, _ in views]),
            np.array([[*padding, *actions[-history:]][-history:] for _, actions in views]),
        )


class Layouts(NamedTuple):
    """The model as plain data, which can be sent to a worker."""

    initial: Layout
    recurrent: Layout
    log_value: bool


class LearntModel:
    def __init__(self, layouts: Layouts, weights: Weights) -> None:
        self._initial, self._recurrent = Evaluator(layouts.initial), Evaluator(layouts.recurrent)
        self._invert = value_transform(layouts.log_value).invert
        self._one_hot = np.eye(layouts.recurrent.input_shapes[1][0], dtype=np.float32)
        self.functions = Model(self.initial, self.recurrent)
        self.load(weights)

    def load(self, weights: Weights) -> None:
        self.weights = weights
        self._recurrent.load(weights[self._initial.load(weights) :])

    def initial(self, inputs: Inputs) -> tuple[np.ndarray, ...]:
        out = self._initial.batch(inputs.frames.reshape(len(inputs.frames), -1), inputs.actions)
        return out["state"], out["policy"], self._invert(out["transformed"][:, 0])

    def recurrent(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        out = self._recurrent.batch(states, self._one_hot.take(actions, axis=0))
        decoded = self._invert(out["transformed"])
        outputs = out["state"], decoded[:, 1], out["policy"], decoded[:, 0]
        return (*outputs, out["sign"][:, 0]) if "sign" in out else outputs
