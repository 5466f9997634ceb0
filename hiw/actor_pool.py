"""Several actors that look to the learner like one."""

import collections
import functools
from collections.abc import Mapping
from typing import Any

from common.inference.layout import Layout, Weights
from common.workers.start import start_pool
from common.workers.task_queue import TaskQueue
from hiw.actor import Step, start_actor
from hiw.config import Config

TASKS_PER_ACTOR = 3  # Enough that an actor still has work while the learner catches up.


class ActorPool:
    """A task is a few steps and not an episode, so no core waits for another's long episode."""

    def __init__(self, config: Config, layout: Layout, weights: Weights) -> None:
        self._count = config.workers
        factory = functools.partial(start_actor, config, layout, weights)
        pool = start_pool(factory, self._count, weights, TASKS_PER_ACTOR, config.ray_address)
        self._tasks = TaskQueue(pool, self._count)
        self._current: collections.deque[Step] = collections.deque()

    def step(self, weights: Weights, warm_up: bool, least_score: float | None) -> Step:
        if not self._current:
            while len(self._tasks) < self._count * TASKS_PER_ACTOR:
                self._tasks.submit("play", weights, warm_up, least_score)
            self._current.extend(self._tasks.take())
        return self._current.popleft()

    def get_state(self) -> dict[str, Any]:
        return self._tasks.get_state() | {"current": list(self._current)}

    def set_state(self, weights: Weights, state: Mapping[str, Any]) -> None:
        self._tasks.set_state(state, weights)
        self._current = collections.deque(state["current"])

    def close(self) -> None:
        self._tasks.close()
