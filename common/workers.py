"""Actors in other processes: spawned on this machine, or on a Ray cluster.

A pool hosts one object in each worker and calls its methods. Calls to one worker run in order,
and results are asked for by worker, so what the caller sees never depends on timing.
"""

import collections
import contextlib
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from common.errors import RunError, describe_with_place
from common.limits import WORKER_BYTES, require_memory
from common.nets.layout import Weights

Factory = Callable[[int], Any]  # Makes the object of the worker with this index. Must pickle.


class Pool(Protocol):
    def submit(self, worker: int, method: str, weights: Weights | None, *args: Any) -> None:
        """Calls `method(weights, *args)`, or `method(*args)` without weights. Does not wait."""

    def result(self, worker: int) -> Any:
        """The result of the worker's oldest call that has not been asked for."""

    def close(self) -> None: ...


def join_cluster(ray_address: str | None, count: int) -> contextlib.AbstractContextManager:
    """Stays connected to the Ray cluster, if one is named, for as long as the context lasts."""
    if ray_address is None:
        return contextlib.nullcontext()
    from common.ray_pool import connect

    return connect(ray_address, count)


def start_pool(
    factory: Factory, count: int, weights: Weights, depth: int, ray_address: str | None
) -> Pool:
    """Starts `count` workers, and waits until they are ready.

    Args:
      weights: an example; all weights sent later have its shapes.
      depth: the most calls with weights that one worker will have outstanding.
      ray_address: if given, the cluster must have been joined.
    """
    if ray_address is None:
        from common.process_pool import ProcessPool

        require_memory(count * WORKER_BYTES, f"starting {count:,} workers", "--workers")
        pool: Pool = ProcessPool(count, weights, depth)
    else:
        from common.ray_pool import RayPool

        pool = RayPool(count)
    try:
        for worker in range(count):
            pool.submit(worker, Host.BUILD, None, factory, worker)
        for worker in range(count):
            pool.result(worker)
    except BaseException:
        pool.close()
        raise
    return pool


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


class Host:
    """The worker's side. A failure comes back as a value, since not every exception pickles."""

    BUILD = "<build>"

    def call(self, method: str, *args: Any) -> tuple[Any, str | None]:
        try:
            if method != self.BUILD:
                return getattr(self._hosted, method)(*args), None
            factory, index = args
            self._hosted: Any = factory(index)
        except RunError as error:
            return None, str(error)
        except Exception as error:
            return None, describe_with_place(error)
        return None, None


def unwrap(worker: int, reply: tuple[Any, str | None]) -> Any:
    result, failure = reply
    if failure is not None:
        raise RunError(f"worker {worker} failed: {failure}")
    return result
