"""Prioritised replay of whole trajectories, and the targets of an unrolled sample."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from common.envs.observations import ObservationSpec
from common.errors import RunError
from common.learning.replay import FrameStore
from muzero.config import Config
from muzero.model import Inputs
from muzero.sum_tree import SumTree

LEAST_PRIORITY = 1e-6


class Trajectory(NamedTuple):
    """Entries 0..T. An action and a reward are those that led into their entry; 0 at entry 0."""

    frames: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    policies: np.ndarray
    values: np.ndarray  # The search's; 0 at a terminated end.
    terminated: bool  # Otherwise it was truncated.
    masks: np.ndarray | None = None  # The legal actions, if the game says.
    players: np.ndarray | None = None  # With two, the one to move. A reward is the mover's.


class Sample(NamedTuple):
    """[B, K + 1] for unroll steps 0..K, unless marked."""

    entries: np.ndarray  # Their numbers, which stop at entry T.
    is_real: np.ndarray  # The step lies within the trajectory.
    is_known: np.ndarray  # Its reward and value are: it is real, or follows a termination.
    has_policy: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    signs: np.ndarray  # [B, K] after each step: 1 if the mover moves again, -1 if not, 0 if over.
    values: np.ndarray  # z
    policies: np.ndarray  # [B, K + 1, A]
    weights: np.ndarray  # [B] the importance weights.


def entry_type(num_actions: int, mask_size: int = 0) -> np.dtype:
    whole = [(name, "i4") for name in ("action", "earlier", "left")]  # The last two: i and T - i.
    real = [(name, "f4") for name in ("reward", "value", "partial_return")]
    flags: list = [("terminated", "?"), ("player", "i1")]
    flags += [("mask", "?", (mask_size,))] if mask_size else []
    return np.dtype([*whole, *real, ("policy", "f4", (num_actions,)), *flags], True)


def _signs(entries: np.ndarray, others: np.ndarray) -> np.ndarray:
    """1 where the same player is to move in both, and otherwise -1."""
    return np.where(entries["player"] == others["player"], 1.0, -1.0)


class Replay:
    """Entries are numbered in order of arrival, as their frames are."""

    def __init__(
        self, config: Config, spec: ObservationSpec, num_actions: int, mask_size: int = 0
    ) -> None:
        self._config, self._capacity = config, config.buffer_capacity
        self._history, self._num_actions = spec.history, num_actions
        self._frames = FrameStore(spec, self._capacity)
        self._entries = np.zeros(self._capacity, entry_type(num_actions, mask_size))
        self._has_masks = bool(mask_size)
        self._priorities = SumTree(self._capacity)
        self._oldest = self._added = 0

    def __len__(self) -> int:
        return self._added - self._oldest

    @property
    def has_been_full(self) -> bool:
        return self._oldest > 0

    def add(self, trajectory: Trajectory) -> None:
        size, n, gamma = len(trajectory.frames), self._config.env_rollout_length, self._config.gamma
        if size > self._capacity:
            raise RunError(f"a trajectory of {size:,} entries exceeds --buffer_capacity")
        while len(self) + size > self._capacity:
            self._evict()
        for index, frame in enumerate(trajectory.frames):
            self._frames.add(frame, first=index == 0)
        new: np.ndarray = np.zeros(size, self._entries.dtype)
        new["action"], new["reward"], new["policy"], new["value"] = trajectory[1:5]
        new["terminated"] = trajectory.terminated
        if self._has_masks:
            new["mask"] = trajectory.masks
        new["earlier"], new["left"] = np.arange(size), np.arange(size)[::-1]
        new["player"] = 0 if trajectory.players is None else trajectory.players
        for j in range(1, min(n, size - 1) + 1):
            signs = _signs(new[:-j], new[j - 1 : -1])
            new["partial_return"][:-j] += gamma ** (j - 1) * signs * trajectory.rewards[j:]
        numbers = self._added + np.arange(size)
        self._entries[numbers % self._capacity] = new
        self._added += size
        starts = numbers[:-1]
        self.prioritise(starts, trajectory.values[:-1] - self._value_targets(starts, None))

    def _evict(self) -> None:
        size = int(self._at(np.array(self._oldest))["left"]) + 1
        self._priorities.set((self._oldest + np.arange(size)) % self._capacity, np.zeros(size))
        self._oldest += size
        self._frames.release_before(self._oldest)

    def prioritise(self, numbers: np.ndarray, errors: np.ndarray) -> None:
        kept = numbers >= self._oldest
        priorities = np.abs(errors[kept], dtype=np.float64) + LEAST_PRIORITY
        self._priorities.set(
            numbers[kept] % self._capacity, priorities**self._config.priority_alpha
        )

    def sample(
        self, size: int, rng: np.random.Generator, bootstrap: Callable[[Inputs], np.ndarray] | None
    ) -> Sample:
        """`bootstrap` gives the values after n steps; without it they are the search's."""
        slots = self._priorities.draw(size, rng)
        first = self._entries.take(slots)
        steps, left = np.arange(self._config.model_rollout_length + 1), first["left"][:, None]
        starts = self._oldest + (slots - self._oldest) % self._capacity
        numbers = starts[:, None] + np.minimum(steps, left)
        entries, is_real = self._at(numbers), steps <= left
        terminated = first["terminated"][:, None]
        absorbing_actions = rng.integers(self._num_actions, size=numbers.shape)
        priorities = self._priorities.weights[slots]  # N and the total cancel out of the weights.
        return Sample(
            entries=numbers,
            is_real=is_real,
            is_known=is_real | terminated,
            has_policy=steps <= left - terminated,
            actions=np.where(is_real, entries["action"], absorbing_actions),
            rewards=entries["reward"] * is_real,
            signs=_signs(entries[:, :-1], entries[:, 1:]) * (steps[1:] < left),
            values=self._value_targets(numbers, bootstrap),
            policies=entries["policy"],
            weights=(priorities.min() / priorities) ** self._config.priority_beta,
        )

    def _value_targets(
        self, numbers: np.ndarray, bootstrap: Callable[[Inputs], np.ndarray] | None
    ) -> np.ndarray:
        """z_i = the next m = min(n, T - i) rewards, discounted, + gamma^m value(i + m).

        With two players, the rewards and the value of the other one count against the mover at i.
        """
        entries = self._at(numbers)
        m = np.minimum(entries["left"], self._config.env_rollout_length)
        goes_on = ~(entries["terminated"] & (m == entries["left"]))
        ends, values = (numbers + m)[goes_on], np.zeros(numbers.shape)
        if bootstrap is None:
            values[goes_on] = self._at(ends)["value"]
        elif len(ends):
            distinct, which = np.unique(ends, return_inverse=True)
            values[goes_on] = bootstrap(self.inputs(distinct))[which]
        if self._config.players == 2:
            values *= _signs(entries, self._at(numbers + m))
        return entries["partial_return"] + self._config.gamma**m * values

    def inputs(self, numbers: np.ndarray) -> Inputs:
        """The frames and past actions that the actor's search started from at these entries."""
        ages = np.arange(self._history)[::-1]
        reach = np.minimum(ages, self._at(numbers)["earlier"][..., None])
        actions = self._at(numbers[..., None] - reach)["action"]
        return Inputs(self._frames.observations(numbers), actions)

    def masks(self, numbers: np.ndarray) -> np.ndarray | None:
        return self._at(numbers)["mask"] if self._has_masks else None

    def _at(self, numbers: np.ndarray) -> np.ndarray:
        return self._entries.take(numbers % self._capacity)

    def get_state(self) -> dict[str, Any]:
        used = min(self._added, self._capacity)
        return {
            "counters": (self._oldest, self._added),
            "frames": self._frames.get_state(),
            "entries": {
                name: self._entries[name][:used] for name in self._entries.dtype.names or ()
            },
            "priorities": self._priorities.weights[:used],
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._oldest, self._added = state["counters"]
        self._frames.set_state(state["frames"])
        for name, values in state["entries"].items():
            self._entries[name][: len(values)] = values
        self._priorities.set(np.arange(len(state["priorities"])), state["priorities"])
