"""The newest executed steps, each an observation with its target policy and its return."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from common.envs.observations import ObservationSpec
from common.learning.replay import FrameStore, Ring


class Replay:
    def __init__(
        self, capacity: int, spec: ObservationSpec, num_actions: int, in_parts: bool = False
    ) -> None:
        # Each part of an episode repeats a few frames. Places that stay unused take no memory.
        self._frames = FrameStore(spec, (capacity + 1) * spec.history if in_parts else capacity)
        self._steps = Ring(capacity, references=1, width=1 + num_actions)

    def __len__(self) -> int:
        return len(self._steps)

    def add_episode(self, frames: np.ndarray, targets: np.ndarray, returns: np.ndarray) -> None:
        """For a later part of an episode, `frames` begins with those that its first step stacks."""
        for t, frame in enumerate(frames, start=len(targets) - len(frames)):
            number = self._frames.add(frame, first=t == len(targets) - len(frames))
            if t >= 0:
                self._steps.add([number], [returns[t], *targets[t]])
                self._frames.release_before(self._steps.oldest_reference)

    def sample(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Observations, targets and returns: uniform, without replacement."""
        return self.take(rng.choice(len(self), size, replace=False))

    def take(self, slots: np.ndarray) -> tuple[np.ndarray, ...]:
        values = self._steps.values[slots]
        return (
            self._frames.observations(self._steps.references[slots, 0]),
            values[:, 1:],
            values[:, 0],
        )

    def get_state(self) -> dict[str, Any]:
        return {"frames": self._frames.get_state(), "steps": self._steps.get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._frames.set_state(state["frames"])
        self._steps.set_state(state["steps"])
