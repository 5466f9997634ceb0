"""The replay of n-step records."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from common.envs.observations import ObservationSpec
from common.learning.replay import FrameStore
from common.qlearning.transitions import Transitions


class Replay:
    """Every step starts one record, of n steps or of those that its episode has left."""

    def __init__(
        self,
        spec: ObservationSpec,
        capacity: int,
        n: int,
        gamma: float,
        action_size: int,
        mask_size: int = 0,
    ) -> None:
        self._n, self._gamma = n, gamma
        self._frames = FrameStore(spec, 2 * (capacity + 1) + n)  # Each may begin an episode.
        self.transitions = Transitions(self._frames, capacity, action_size, mask_size)
        self._open: list[tuple[Sequence[float], float]] = []  # Actions and rewards, oldest first.
        self._newest = 0

    def begin_episode(self, frame: np.ndarray) -> None:
        self._flush(0, terminated=False)  # Of an episode that a resumed run had to drop.
        self._newest = self._frames.add(frame, first=True)

    def record(
        self,
        action: Sequence[float],
        reward: float,
        frame: np.ndarray,
        terminated: bool,
        last: bool,
        mask: np.ndarray | None = None,
    ) -> None:
        self._newest = self._frames.add(frame, first=False)
        self._open.append((action, reward))
        self._flush(0 if last else self._n - 1, terminated, mask)

    def _flush(self, keep: int, terminated: bool, mask: np.ndarray | None = None) -> None:
        while (length := len(self._open)) > keep:
            total = sum(self._gamma**k * reward for k, (_, reward) in enumerate(self._open))
            action, end = self._open.pop(0)[0], self._newest
            self.transitions.store(end - length, action, total, end, terminated, length, mask)
            self._frames.release_before(self.transitions.oldest_reference)

    def get_state(self) -> dict[str, Any]:
        return {
            "window": (self._newest, self._open),
            "frames": self._frames.get_state(),
            "transitions": self.transitions.get_state(),
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._newest, self._open = state["window"]
        self._frames.set_state(state["frames"])
        self.transitions.set_state(state["transitions"])
