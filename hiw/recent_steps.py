"""The emulator's latest steps, kept so that a repeated one need not be emulated again.

Two actions often lead to one state, as NOOP and FIRE do once Breakout's ball is in play. The
planner then tries the same actions below both.
"""

import collections
from collections.abc import Callable

import numpy as np

from common.envs.game import Outcome
from common.envs.simulator import Snapshot

CAPACITY = 512  # About 30 MB. Nearly all repeats come sooner than this.

Result = tuple[Outcome, Snapshot]


class RecentSteps:
    """For a game that draws no noise, and whose snapshots can be compared."""

    def __init__(self, step: Callable[[Snapshot, int], Result]) -> None:
        self._step = step
        self._keys = collections.deque[int](maxlen=CAPACITY)
        self._steps = collections.deque[tuple[Snapshot, int, Result]](maxlen=CAPACITY)

    def step(self, start: Snapshot, frame: np.ndarray, action: int) -> Result:
        """`frame` is the picture of `start`. It narrows the search, since states are not hashed."""
        key = hash((start.elapsed, frame.tobytes(), action))
        if key in self._keys:
            for old_key, (old, old_action, result) in zip(self._keys, self._steps, strict=True):
                if old_key == key and old_action == action and old == start:
                    return result
        result = self._step(start, action)
        self._keys.append(key)
        self._steps.append((start, action, result))
        return result
