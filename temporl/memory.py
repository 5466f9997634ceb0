"""What a hold leaves in the replay buffers. All records refer to one store of frames."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from common.envs.observations import ObservationSpec
from common.qlearning.transitions import Transitions
from common.replay import FrameStore
from temporl.skips import sub_hold_returns

# A record for each step; those, and one in the skip buffer for each sub-hold; or one for each hold.
Records = Literal["steps", "sub_holds", "holds"]


@dataclasses.dataclass
class Hold:
    """A decision, and the rewards of the steps taken under it so far."""

    action: Any  # For the game.
    label: list[float]  # The action as the networks learn it.
    length: int  # The steps intended.
    rewards: list[float] = dataclasses.field(default_factory=list)


class Memory:
    def __init__(
        self,
        records: Records,
        spec: ObservationSpec,
        capacity: int,
        gamma: float,
        longest_hold: int,
        action_size: int = 1,
        mask_size: int = 0,
    ) -> None:
        self._records, self._gamma = records, gamma
        # A skip record starts up to a hold before the oldest one-step record.
        self._reach = longest_hold if records == "sub_holds" else 0
        per_record = 1 + (spec.history if records == "holds" else 1)  # Each may begin an episode.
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
        hold: Hold,
        frames: tuple[np.ndarray, ...],
        terminated: bool,
        last: bool,
        mask: np.ndarray | None = None,
    ) -> None:
        """Call this after each step of a hold, with the new observation and its action mask."""
        steps, start = len(hold.rewards), self._newest
        if self._records == "holds":
            if not last:
                return
            self._add_frames(frames[-steps:])  # No stack shows the hold's earlier frames.
            total = sub_hold_returns(np.array(hold.rewards), self._gamma)[0]
            self.transitions.store(start, hold.label, total, self._newest, terminated, steps, mask)
        else:
            self._add_frames(frames[-1:])
            self.transitions.store(
                start, hold.label, hold.rewards[-1], self._newest, terminated, 1, mask
            )
        if self._records == "sub_holds":
            totals = sub_hold_returns(np.array(hold.rewards), self._gamma)
            for i, total in enumerate(totals.tolist()):
                length, end = steps - i, self._newest
                self.skips.store(end - length, hold.label, total, end, terminated, length, mask)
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
