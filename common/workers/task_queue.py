"""Tasks for the workers, in an order that no timing can change."""

import collections
from collections.abc import Mapping
from typing import Any

from common.inference.layout import Weights
from common.workers.pool import Pool


class TaskQueue:
    """Hands tasks to the workers in turn, and gives their results back in the same order.

    Which weights a task gets follows from its place in the order alone, so a run repeats exactly.
    """

    def __init__(self, pool: Pool, count: int) -> None:
        self._pool, self._count = pool, count
        self._submitted = 0
        self._running = 0  # The newest tasks, whose results have not been fetched.
        self._fetched: collections.deque = collections.deque()

    def __len__(self) -> int:
        """The tasks whose results have not been taken."""
        return self._running + len(self._fetched)

    def submit(self, method: str, weights: Weights | None, *args: Any) -> None:
        self._pool.submit(self._submitted % self._count, method, weights, *args)
        self._submitted += 1
        self._running += 1

    def take(self) -> Any:
        if not self._fetched:
            self._fetch()
        return self._fetched.popleft()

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
        }

    def set_state(self, state: Mapping[str, Any], weights: Weights | None = None) -> None:
        for index, actor_state in enumerate(state["actors"]):
            self._pool.submit(index, "set_state", weights, actor_state)
        for index in range(self._count):
            self._pool.result(index)
        self._submitted, self._fetched = state["submitted"], collections.deque(state["fetched"])

    def close(self) -> None:
        self._pool.close()
