"""Experience replay. Each frame is stored once, and records refer to frames."""

import math
import mmap
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from common.envs.observations import ObservationSpec
from common.machine.compiled import compiled

_MOST_MERGED_CHANNELS = 128
_RESERVED_BYTES = 2**32  # Linux refuses an ordinary array that is larger than its memory.
_MAP_NORESERVE = 0x4000


class FrameStore:
    """Frames, numbered in order of arrival. The number of a frame names the observation it ends.

    The place of a released frame is reused before a new one is touched, so the memory taken is
    that of the frames in use, however much higher the bound `most` has to be.
    """

    def __init__(self, spec: ObservationSpec, most: int) -> None:
        self._spec = spec
        most += spec.history  # The oldest observation reaches further back.
        self._frames = _unreserved((most, math.prod(spec.frame_shape)), spec.dtype)
        # In a ring by frame number: where the frame lies, and how many of its episode precede it.
        self._index = _unreserved((most, 2), np.int64)
        self._added = self._reused = self._released = 0

    def add(self, frame: np.ndarray, first: bool) -> int:
        """Stores a frame, the `first` of an episode or the next one, and returns its number."""
        number, most = self._added, len(self._index)
        place = number - self._reused
        if self._reused < self._released:
            place = self._index[self._reused % most, 0]
            self._reused += 1
        self._frames[place] = frame.ravel()
        self._index[number % most] = place, 0 if first else self._index[(number - 1) % most, 1] + 1
        self._added += 1
        return number

    def release_before(self, number: int) -> None:
        """Says that no observation older than this one will be asked for."""
        self._released = number - (self._spec.history - 1)

    def observations(self, numbers: np.ndarray) -> np.ndarray:
        """[...] frame numbers -> [..., *spec.shape] stacked observations."""
        spec = self._spec
        stacks = _gather(self._frames, self._index, numbers.ravel(), spec.history, spec.pad_zeros)
        if spec.history > 1:
            stacks = _interleave(stacks, spec.frame_shape[-1])
        return stacks.reshape(*numbers.shape, *spec.shape)

    def get_state(self) -> dict[str, Any]:
        return {
            "counters": (self._added, self._reused, self._released),
            "frames": self._frames[: self._added - self._reused],
            "index": self._index[: self._added],
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._added, self._reused, self._released = state["counters"]
        self._frames[: len(state["frames"])] = state["frames"]
        self._index[: len(state["index"])] = state["index"]


def _unreserved(shape: tuple[int, int], dtype: DTypeLike) -> np.ndarray:
    """Zeros that take memory only where they are written to, even if they would not all fit."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _RESERVED_BYTES or sys.platform != "linux":
        return np.zeros(shape, dtype)
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE | _MAP_NORESERVE)
    return np.frombuffer(memory, dtype).reshape(shape)


@compiled
def _gather(
    frames: np.ndarray, index: np.ndarray, numbers: np.ndarray, history: int, pad_zeros: bool
) -> np.ndarray:
    """[history, len(numbers), frame size], oldest first. No stack reaches into another episode."""
    stacks = np.empty((history, len(numbers), frames.shape[1]), frames.dtype)
    for i, number in enumerate(numbers):
        earlier = index[number % len(index), 1]
        for age in range(history):
            source = frames[index[(number - min(age, earlier)) % len(index), 0]]
            target, blank = stacks[history - 1 - age, i], pad_zeros and age > earlier
            for j in range(len(source)):
                target[j] = 0 if blank else source[j]
    return stacks


def _interleave(stacks: np.ndarray, channels: int) -> np.ndarray:
    planes = list(stacks.reshape(len(stacks), 1, -1, channels))
    # OpenCV is several times faster where NumPy would copy a byte or two at a time.
    is_narrow = len(planes) * channels <= _MOST_MERGED_CHANNELS
    return cv2.merge(planes) if is_narrow else np.concatenate(planes, axis=-1)


class Ring:
    """The newest `capacity` records, each some frame numbers and a row of float32 values."""

    def __init__(self, capacity: int, references: int, width: int) -> None:
        self.references = _unreserved((capacity, references), np.int64)
        self.values = _unreserved((capacity, width), np.float32)
        self._capacity = capacity
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    @property
    def next_slot(self) -> int:
        return self._added % self._capacity

    def add(self, references: Sequence[int], values: ArrayLike) -> None:
        slot = self.next_slot
        self.references[slot], self.values[slot] = references, values
        self._added += 1

    @property
    def oldest_reference(self) -> int:
        """The first frame number of the oldest record."""
        return self.references.item((self._added - len(self)) % self._capacity, 0)

    def get_state(self) -> dict[str, Any]:
        size = len(self)
        return {"added": self._added, "arrays": (self.references[:size], self.values[:size])}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._added = state["added"]
        self.references[: len(self)], self.values[: len(self)] = state["arrays"]
