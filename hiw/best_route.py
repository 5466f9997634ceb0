"""The frontier planner's best episode, which the network rehearses until it can play it alone."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from common.envs.observations import ObservationSpec
from common.learning.distributions import softmax
from hiw.replay import Replay

ROUND = 25  # Updates between two tests of the policy.
SURE = 0.6  # A step is known once its action has this probability.
MOST_UPDATES = 0.5  # Of one rehearsal, for each step of the route.
HARD = 0.125  # The share of a batch that is drawn by the policy's errors.
FADE = 0.8  # Of old errors. Without them, two steps that look alike would be learnt by turns.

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
        self.updates_left = 0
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
        self.updates_left = 0
        if self._route and self._is_in_use:
            self.updates_left = int(MOST_UPDATES * len(self._route.frames))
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

    def _keep(self, route: Route) -> None:
        self._route = route
        self._steps = Replay(len(route.frames), self._spec, route.targets.shape[1])
        self._steps.add_episode(route.frames, route.targets, route.returns)

    def _test(self) -> None:
        assert self._route is not None
        frames, chances = self._spec.first_stack(self._route.frames[0]), []
        for t, target in enumerate(self._route.targets):
            frames = (*frames[1:], self._route.frames[t]) if t else frames
            chances.append(softmax(self._policy_logits(frames), 1.0) @ target)
        self._errors = FADE * self._errors + (1 - np.array(chances)) ** 2
        if min(chances) >= SURE:
            self.updates_left = 0

    def get_state(self) -> dict[str, Any]:
        counters = self.updates_left, self._total, self._episodes, self._is_in_use
        return {"route": self._route, "errors": self._errors, "counters": counters}

    def set_state(self, state: Mapping[str, Any]) -> None:
        if state["route"]:
            rank, *arrays = state["route"]
            self._keep(Route(tuple(rank), *map(np.array, arrays)))
        self._errors = np.array(state["errors"])
        self.updates_left, self._total, self._episodes, self._is_in_use = state["counters"]
