"""The frontier planner's best episode, which the network rehearses until it can play it alone."""

import collections
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from common.envs.observations import ObservationSpec
from common.learning.distributions import softmax
from hiw.replay import Replay

ROUND = 25  # Updates between two tests of the policy.
TOLERANCE = 0.15  # A step is known once at most this much of the policy is misplaced.
MOST_UPDATES = 0.5  # Of one rehearsal, for each step of the route.
HARD = 0.125  # The share of a batch that is drawn by the policy's errors.
FADE = 0.8  # Of old errors, which keep steps that look nearly the same from being learnt by turns.
LATER = 0.4  # The probability of a later action at one observation, over that of the one before.
REST = 0.2  # Steps without an update after a rehearsal, for each step of the route.

Logits = Callable[[tuple[np.ndarray, ...]], np.ndarray]


class Route(NamedTuple):
    """A whole episode in which the game did just what the planner foresaw."""

    rank: tuple[float, int]  # The greater is the better.
    frames: np.ndarray
    targets: np.ndarray
    returns: np.ndarray


class BestRoute:
    def __init__(self, spec: ObservationSpec, policy_logits: Logits) -> None:
        self._spec, self._policy_logits = spec, policy_logits
        self._route: Route | None = None
        self._errors = np.zeros(0)  # For each step: a fading sum of the policy's squared errors.
        self.updates_left = self.rest_left = 0
        self._total, self._episodes = 0.0, 0  # The scores of all episodes, and their number.
        self._is_in_use = False

    @property
    def usual_score(self) -> float | None:
        """The mean of the episodes so far, if the next is likely to begin as the route does."""
        return self._total / self._episodes if self._is_in_use else None

    def add_episode(self, score: float, route: Route | None) -> None:
        """Keeps the better route. A rehearsal follows, unless the game's starts differ."""
        self._total, self._episodes = self._total + score, self._episodes + 1
        best = self._route
        self._is_in_use = bool(route and best and np.array_equal(route.frames[0], best.frames[0]))
        if route and not (self._is_in_use and best and best.rank >= route.rank):
            self._keep(route)
        self.updates_left = self.rest_left = 0
        if self._route and self._is_in_use:
            self.updates_left = int(MOST_UPDATES * len(self._route.frames))
            self.rest_left = int(REST * len(self._route.frames))
            self._errors = np.zeros(len(self._route.frames))
            self._test()

    def sample(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        weights, hard = self._errors, int(HARD * size)
        slots = rng.integers(len(weights), size=size)
        slots[:hard] = rng.choice(len(weights), hard, p=weights / weights.sum())
        return self._steps.take(slots)

    def count_update(self) -> bool:
        """Returns whether the next batches will be drawn otherwise."""
        self.updates_left -= 1
        if self.updates_left % ROUND:
            return False
        self._test()
        return True

    def take_rest(self) -> bool:
        """Whether to skip this step's update: a few would blur the route while it is recalled."""
        is_resting = self.rest_left > 0
        self.rest_left -= is_resting
        return is_resting

    def _keep(self, route: Route) -> None:
        """Steps that look the same share a target, which favours their actions in order of use."""
        self._route = route
        alike = collections.defaultdict(list)
        for step, frames in enumerate(self._observations()):
            alike[zlib.crc32(np.stack(frames).tobytes())].append(step)
        self._targets = np.zeros_like(route.targets)
        for steps in alike.values():
            actions = list(dict.fromkeys(route.targets[steps].argmax(axis=1)))
            shares = LATER ** np.arange(len(actions))
            self._targets[np.ix_(steps, actions)] = shares / shares.sum()
        self._steps = Replay(len(route.frames), self._spec, route.targets.shape[1])
        self._steps.add_episode(route.frames, self._targets, route.returns)

    def _observations(self) -> Iterator[tuple[np.ndarray, ...]]:
        assert self._route is not None
        yield (frames := self._spec.first_stack(self._route.frames[0]))
        for frame in self._route.frames[1:]:
            yield (frames := (*frames[1:], frame))

    def _test(self) -> None:
        policies = [softmax(self._policy_logits(frames), 1.0) for frames in self._observations()]
        errors = np.abs(np.array(policies) - self._targets).sum(axis=1) / 2
        self._errors = FADE * self._errors + errors**2
        if errors.max() <= TOLERANCE:
            self.updates_left = 0

    def get_state(self) -> dict[str, Any]:
        counters = self.updates_left, self.rest_left, self._total, self._episodes, self._is_in_use
        return {"route": self._route, "errors": self._errors, "counters": counters}

    def set_state(self, state: Mapping[str, Any]) -> None:
        if state["route"]:
            rank, *arrays = state["route"]
            self._keep(Route(tuple(rank), *map(np.array, arrays)))
        self._errors = np.array(state["errors"])
        self.updates_left, self.rest_left, self._total, self._episodes, self._is_in_use = state[
            "counters"
        ]
