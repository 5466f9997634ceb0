"""The learnt model as the search's pair of functions. Workers run it too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from common.nets.evaluator import Evaluator
from common.nets.layout import Layout, Weights
from muzero.search.search import Model
from muzero.transform import unsquash


class Inputs(NamedTuple):
    frames: np.ndarray  # [B, ...] the last H frames, joined on the last axis.
    actions: np.ndarray  # [B, H] the actions that led to them; 0 before the start.

    @classmethod
    def of(cls, views: Sequence[tuple[Sequence[np.ndarray], Sequence[int]]]) -> "Inputs":
        """From each game's last H frames, and its actions so far."""
        history = len(views[0][0])
        padding = [0] * history
        return cls(
            np.array([np.concatenate(frames, axis=-1) for frames, _ in views]),
            np.array([[*padding, *actions[-history:]][-history:] for _, actions in views]),
        )


class LearntModel:
    def __init__(self, layouts: Sequence[Layout], weights: Weights) -> None:
        self._initial, self._recurrent = map(Evaluator, layouts)
        self._one_hot = np.eye(layouts[1].input_shapes[1][0], dtype=np.float32)
        self.functions = Model(self.initial, self.recurrent)
        self.load(weights)

    def load(self, weights: Weights) -> None:
        self.weights = weights
        self._recurrent.load(weights[self._initial.load(weights) :])

    def initial(self, inputs: Inputs) -> tuple[np.ndarray, ...]:
        out = self._initial.batch(inputs.frames.reshape(len(inputs.frames), -1), inputs.actions)
        return out["state"], out["policy"], unsquash(out["squashed"][:, 0])

    def recurrent(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        out = self._recurrent.batch(states, self._one_hot.take(actions, axis=0))
        decoded = unsquash.ufunc(out["squashed"])
        return out["state"], decoded[:, 1], out["policy"], decoded[:, 0]
