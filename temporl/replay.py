"""The replay buffers of Q and of the skip-Q. All their records refer to one store of frames."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from common.envs.observations import ObservationSpec
from common.learning.replay import FrameStore
from common.qlearning.transitions import Transitions
from temporl.skips import sub_skip_returns

# "steps" stores each step. "sub_skips" also stores each sub-skip, for the skip-Q. "whole_skips"
# stores one record for each skip, as DAR needs.
Records = Literal["steps", "sub_skips", "whole_skips"]


@dataclasses.dataclass
class Decision:
    """An action and its skip length, with the rewards of the steps taken so far."""

    action: Any  # The action as the game takes it.
    label: list[float]  # The action as the networks learn it.
    length: int  # The skip length j. The skip ends sooner if the episode does.
    rewards: list[float] = dataclasses.field(default_factory=list)


class Replay:
    def __init__(
        self,
        records: Records,
        spec: ObservationSpec,
        capacity: int,
        gamma: float,
        max_skip: int,
        action_size: int = 1,
        mask_size: int = 0,
    ) -> None:
        self._records, self._gamma = records, gamma
        # A skip record starts up to J steps before the oldest one-step record.
        self._reach = max_skip if records == "sub_skips" else 0
        per_record = 1 + (
            spec.history if records == "whole_skips" else 1
        )  # Each may begin an episode.
        self._frames = FrameStore(spec, (capacity + 1) * per_record + self._reach)
        self.transitions = Transitions(self._frames, capacity, action_size, mask_size)
        self.skips = Transitions(
            self._frames, capacity if self._reach else 0, action_size, mask_size
        )
        self._newest = 0

    def begin_episode(self, frame: np.ndarray) -> None:
        self._newest = self._frames.add(frame, first=True)

    def record(
        self,
        decision: Decision,
        frames: tuple[np.ndarray, ...],
        terminated: bool,
        last: bool,
        mask: np.ndarray | None = None,
    ) -> None:
        """Call this after each step of a skip, with the new observation and its action mask."""
        steps, start = len(decision.rewards), self._newest
        if self._records == "whole_skips":
            if not last:
                return
            self._add_frames(frames[-steps:])  # No stack shows the skip's earlier frames.
            total = sub_skip_returns(np.array(decision.rewards), self._gamma)[0]
            self.transitions.store(
                start, decision.label, total, self._newest, terminated, steps, mask
            )
        else:
            self._add_frames(frames[-1:])
            self.transitions.store(
                start, decision.label, decision.rewards[-1], self._newest, terminated, 1, mask
            )
        if self._records == "sub_skips":
            totals = sub_skip_returns(np.array(decision.rewards), self._gamma)
            for i, total in enumerate(totals.tolist()):
                length, end = steps - i, self._newest
                self.skips.store(end - length, decision.label, total, end, terminated, length, mask)
        self._frames.release_before(self.transitions.oldest_reference - self._reach)

    def _add_frames(self, frames: tuple[np.ndarray, ...]) -> None:
        for frame in frames:
            self._newest = self._frames.add(frame, first=False)

    def get_state(self) -> dict[str, Any]:
        return {"newest": self._newest, "parts": [part.get_state() for part in self._parts()]}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._newest = state["newest"]
        for part, saved in zip(self._parts(), state["parts"], strict=True):
            part.set_state(saved)

    def _parts(self) -> tuple[FrameStore | Transitions, ...]:
        return self._frames, self.transitions, self.skips
