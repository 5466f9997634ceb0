"""Several self-play workers that look to the learner like one."""

import functools
from collections.abc import Mapping
from typing import Any

from common.inference.layout import Weights
from common.workers.start import start_pool
from common.workers.task_queue import TaskQueue
from muzero.config import Config
from muzero.model import Layouts
from muzero.self_play import SelfPlay, Step, as_steps

_MOST_MOVES = 32  # Of one task, so that a checkpoint never has to wait for a whole episode.


class SelfPlayPool:
    """Each worker runs one `collect` while the learner learns. They report in turn."""

    def __init__(self, config: Config, layouts: Layouts, weights: Weights) -> None:
        self._count = config.workers
        factory = functools.partial(SelfPlay, config, layouts, weights)
        pool = start_pool(factory, self._count, weights, 2, config.ray_address)
        self._tasks = TaskQueue(pool, self._count)

    def collect(self, weights: Weights, temperature: float) -> list[Step]:
        while len(self._tasks) <= self._count:
            self._tasks.submit("collect", weights, temperature, _MOST_MOVES)
        return as_steps(self._tasks.take())

    def get_state(self) -> dict[str, Any]:
        return self._tasks.get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._tasks.set_state(state)

    def close(self) -> None:
        self._tasks.close()
