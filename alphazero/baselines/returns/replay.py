"""The replay, whose transitions are drawn uniformly or by falling priority."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from alphazero.baselines.returns.targets import ANEW, Steps
from common.envs.observations import ObservationSpec
from common.learning.replay import FrameStore
from common.qlearning.transitions import Transitions, unpack


class Replay:
    def __init__(self, spec: ObservationSpec, capacity: int, mask_size: int = 0) -> None:
        self._frames = FrameStore(spec, 2 * (capacity + 1))  # Each may begin an episode.
        self._transitions = Transitions(self._frames, capacity, mask_size=mask_size)
        self.priorities = np.zeros(capacity, np.float32)

    def __len__(self) -> int:
        return len(self._transitions)

    def add(
        self,
        frames: Sequence[np.ndarray],
        actions: Sequence[int],
        rewards: Sequence[float],
        terminated: bool,
        next_masks: Sequence[np.ndarray | None] = (),
    ) -> np.ndarray:
        """Stores an episode, and returns its slots. Their priority is lowest until trained on."""
        start, transitions, slots = self._frames.add(frames[0], first=True), self._transitions, []
        for t, (action, reward) in enumerate(zip(actions, rewards, strict=True), start=1):
            end = self._frames.add(frames[t], first=False)
            slots.append(transitions.next_slot)
            ends, mask = terminated and t == len(actions), next_masks[t - 1] if next_masks else None
            transitions.store(start, [action], reward, end, ends, 1, mask)
            self._frames.release_before(transitions.oldest_reference)
            start = end
        self.priorities[slots] = -1
        return np.array(slots)

    def draw(self, count: int, by_priority: float, rng: np.random.Generator) -> Steps:
        """Draws uniformly, but for a share `by_priority` on average of the highest priorities."""
        served = rng.binomial(count, by_priority)
        slots = rng.integers(len(self), size=count)
        if served:
            queue = -self.priorities[: len(self)]
            top = np.argpartition(queue, served - 1)[:served]
            slots[:served] = top[np.argsort(queue[top])]
        return self.take(slots)

    def take(self, slots: np.ndarray) -> Steps:
        taken = unpack(*self._transitions.take(slots), self._transitions.mask_size)
        state, action, reward, following, terminated, _, masks = taken
        anew = np.full(len(slots), ANEW)
        return Steps(
            state, action[:, 0].astype(int), reward, following, terminated > 0, anew, slots, masks
        )

    def get_state(self) -> dict[str, Any]:
        return {
            "frames": self._frames.get_state(),
            "transitions": self._transitions.get_state(),
            "priorities": self.priorities[: len(self)],
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._frames.set_state(state["frames"])
        self._transitions.set_state(state["transitions"])
        self.priorities[: len(self)] = state["priorities"]
