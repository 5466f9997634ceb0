"""Replay records that span one step or several: (s, a, R, s', d, m)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from common.envs.observations import ObservationSpec
from common.learning.replay import FrameStore, Ring


class Batch(NamedTuple):
    observation: Any  # [B, ...] s
    action: Any  # [B, action size] a; a discrete action is its index, as a float.
    reward: Any  # [B] R, the discounted sum of the m rewards.
    next_observation: Any  # [B, ...] s', m steps on.
    terminated: Any  # [B] d, 1.0 at a real ending. A time limit is none.
    length: Any  # [B] m
    next_mask: Any = None  # [B, A] the actions that are legal in s'. None allows all.


class Transitions(Ring):
    """A FIFO buffer. Several may refer to the frames of one store."""

    def __init__(
        self, frames: FrameStore, capacity: int, action_size: int = 1, mask_size: int = 0
    ) -> None:
        super().__init__(capacity, references=2, width=3 + action_size + mask_size)
        self._frames, self.mask_size = frames, mask_size

    def store(
        self,
        start: int,
        action: Sequence[float],
        reward: float,
        end: int,
        terminated: bool,
        length: int,
        next_mask: np.ndarray | None = None,
    ) -> None:
        legal = [1] * self.mask_size if next_mask is None else next_mask[: self.mask_size].tolist()
        self.add((start, end), (reward, terminated, length, *action, *legal))

    def sample(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Uniform, with replacement. In two arrays, since each input of an update costs time."""
        return self.take((rng.random(size) * len(self)).astype(np.intp))

    def take(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        observations = self._frames.observations(self.references.take(slots, axis=0).T)
        return observations, self.values.take(slots, axis=0)

    def example(self, size: int, spec: ObservationSpec) -> tuple[np.ndarray, np.ndarray]:
        """Zeros in the form of a sample."""
        values = np.zeros((size, self.values.shape[1]), np.float32)
        return np.zeros((2, size, *spec.shape), spec.dtype), values


def unpack(observations: Any, values: Any, mask_size: int = 0) -> Batch:
    """Names the parts of a sample, as arrays or as tensors."""
    reward, terminated, length, action = values[:, 0], values[:, 1], values[:, 2], values[:, 3:]
    next_mask = None
    if mask_size:
        action, next_mask = action[:, :-mask_size], action[:, -mask_size:] > 0
    return Batch(observations[0], action, reward, observations[1], terminated, length, next_mask)
