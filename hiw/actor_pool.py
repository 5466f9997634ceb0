"""Several actors that look to the learner like one."""

import collections
import functools
from collections.abc import Mapping
from typing import Any

from common.nets.layout import Layout, Weights
from common.workers import start_pool
from hiw.actor import Step, start_actor
from hiw.config import Config

TASKS_PER_ACTOR = 3  # Enough that an actor still has work while the learner catches up.


class ActorPool:
    """Hands out short tasks in turn, and gives their steps back in the same fixed order.

    A task is a few steps and not an episode, so no core waits for another's long episode. Which
    weights a task gets follows from its place in the order alone, so a run repeats exactly.
    """

    def __init__(self, config: Config, layout: Layout, weights: Weights) -> None:
        self._count = config.workers
        factory = functools.partial(start_actor, config, layout, weights)
        self._pool = start_pool(factory, self._count, weights, TASKS_PER_ACTOR, config.ray_address)
        self._submitted = 0
        self._running = 0  # The newest tasks, whose results have not been fetched.
        self._fetched: collections.deque[list[Step]] = collections.deque()
        self._current: collections.deque[Step] = collections.deque()

    def step(self, weights: Weights, warm_up: bool) -> Step:
        if not self._current:
            while self._running + len(self._fetched) < self._count * TASKS_PER_ACTOR:
                self._pool.submit(self._submitted % self._count, "play", weights, warm_up)
                self._submitted += 1
                self._running += 1
            if not self._fetched:
                self._fetch()
            self._current.extend(self._fetched.popleft())
        return self._current.popleft()

    def _fetch(self) -> None:
        self._fetched.append(self._pool.result((self._submitted - self._running) % self._count))
        self._running -= 1

    def get_state(self) -> dict[str, Any]:
        """Lets the running tasks end, and keeps their results for their proper turn."""
        while self._running:
            self._fetch()
        for index in range(self._count):
            self._pool.submit(index, "get_state", None)
        return {
            "actors": [self._pool.result(index) for index in range(self._count)],
            "submitted": self._submitted,
            "fetched": list(self._fetched),
            "current": list(self._current),
        }

    def set_state(self, weights: Weights, state: Mapping[str, Any]) -> None:
        for index, actor_state in enumerate(state["actors"]):
            self._pool.submit(index, "set_state", weights, actor_state)
        for index in range(self._count):
            self._pool.result(index)
        self._submitted = state["submitted"]
        self._fetched = collections.deque(state["fetched"])
        self._current = collections.deque(state["current"])

    def close(self) -> None:
        self._pool.close()
