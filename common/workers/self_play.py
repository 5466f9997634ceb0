"""Several self-play workers that look to the learner like one."""

from collections.abc import Mapping
from typing import Any

from common.config import WorkersConfig
from common.inference.layout import Weights
from common.workers.pool import Factory
from common.workers.start import start_pool
from common.workers.task_queue import TaskQueue

_MOST_MOVES = 32  # Of one task, so that a checkpoint never has to wait for a whole episode.


class SelfPlayPool:
    """Each worker runs one `collect` while the learner learns. They report in turn.

    `factory` makes a worker's games. Their `collect(weights, temperature, most_moves)` moves in all
    of them until one has something to learn from.
    """

    def __init__(self, config: WorkersConfig, factory: Factory, weights: Weights) -> None:
        self._count = config.workers
        pool = start_pool(factory, self._count, weights, 2, config.ray_address)
        self._tasks = TaskQueue(pool, self._count)

    def collect(self, weights: Weights, temperature: float) -> list:
        """After a resume, the first steps come as the lists that a checkpoint makes of them."""
        while len(self._tasks) <= self._count:
            self._tasks.submit("collect", weights, temperature, _MOST_MOVES)
        return self._tasks.take()

    def get_state(self) -> dict[str, Any]:
        return self._tasks.get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._tasks.set_state(state)

    def close(self) -> None:
        self._tasks.close()


def start_self_play(config: WorkersConfig, factory: Factory, weights: Weights) -> Any:
    """The games in this process, or with several workers a `SelfPlayPool` of them."""
    return factory(0) if config.workers == 1 else SelfPlayPool(config, factory, weights)
