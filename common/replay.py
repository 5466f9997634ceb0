"""A FIFO ring of experience that stores each frame once and stacks frames when it is sampled."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import psutil
from numpy.typing import ArrayLike

from common.envs.observations import ObservationSpec, stack_frames
from common.errors import UsageError


def frame_bytes(spec: ObservationSpec, capacity: int, flag: str) -> int:
    """The memory that a full replay's frames take. Refuses one that cannot fit this machine."""
    needed = capacity * math.prod(spec.frame_shape) * spec.dtype.itemsize
    if needed > (total := psutil.virtual_memory().total):
        raise UsageError(
            f"a replay of {capacity:,} frames needs {needed / 1e9:,.1f} GB and this machine has "
            f"{total / 1e9:.1f} GB; lower --{flag}"
        )
    return needed


class Replay:
    """The newest `capacity` items, each an observation and some float32 columns."""

    def __init__(
        self, capacity: int, spec: ObservationSpec, columns: Mapping[str, tuple[int, ...]]
    ) -> None:
        self._capacity = capacity
        self._history = spec.history
        self._slots = capacity + spec.history - 1  # The oldest item's stack reaches further back.
        self._frames = np.zeros((self._slots, *spec.frame_shape), spec.dtype)
        self._time = np.zeros(self._slots, np.int64)  # Steps since the item's episode began.
        self._columns = {
            name: np.zeros((self._slots, *shape), np.float32) for name, shape in columns.items()
        }
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add_episode(self, frames: Sequence[np.ndarray], **columns: ArrayLike) -> None:
        """Adds an item for each step of an episode; `frames[t]` is the newest frame at step t."""
        rows = {name: np.asarray(columns[name]) for name in self._columns}
        for time, frame in enumerate(frames):
            slot = self._added % self._slots
            self._frames[slot] = frame
            self._time[slot] = time
            for name, column in self._columns.items():
                column[slot] = rows[name][time]
            self._added += 1

    def sample(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Uniform, without replacement: every column, and "observation"."""
        items = self._added - 1 - rng.choice(len(self), size, replace=False)
        slots = items % self._slots
        batch = {name: column[slots] for name, column in self._columns.items()}
        # Before its episode's start, a stack repeats the first frame.
        ages = np.minimum(np.arange(self._history)[::-1], self._time[slots, None])
        stacks = (items[:, None] - ages) % self._slots
        batch["observation"] = stack_frames([self._frames[at] for at in stacks.T])
        return batch

    def get_state(self) -> dict[str, Any]:
        used = min(self._added, self._slots)
        return {"added": self._added, "arrays": [array[:used] for array in self._arrays()]}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._added = state["added"]
        for array, saved in zip(self._arrays(), state["arrays"], strict=True):
            array[: len(saved)] = saved

    def _arrays(self) -> list[np.ndarray]:
        return [self._frames, self._time, *self._columns.values()]
