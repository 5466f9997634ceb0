"""Actors in other processes: spawned on this machine, or on a Ray cluster.

A pool hosts one object in each worker and calls its methods. Calls to one worker run in order,
and results are asked for by worker, so what the caller sees never depends on timing.
"""

import collections
import contextlib
import ctypes
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Mapping
from multiprocessing import connection
from typing import Any, Protocol

import numpy as np

from common.errors import RunError, describe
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
        pool: Pool = _ProcessPool(count, weights, depth)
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
            place = traceback.extract_tb(error.__traceback__)[-1]
            return None, f"{describe(error)} ({place.filename}, line {place.lineno})"
        return None, None


def unwrap(worker: int, reply: tuple[Any, str | None]) -> Any:
    result, failure = reply
    if failure is not None:
        raise RunError(f"worker {worker} failed: {failure}")
    return result


class _WeightSlots:
    """Shared memory for a few copies of the weights, which would crawl through a pipe."""

    def __init__(self, example: Weights, depth: int) -> None:
        self._shapes = [array.shape for array in example]
        self._ends = np.cumsum([array.size for array in example], dtype=int)
        self._depth = depth
        self._memory = multiprocessing.RawArray(
            ctypes.c_float, depth * sum(a.size for a in example)
        )
        self._written = 0

    def write(self, weights: Weights) -> int:
        slot = self._written % self._depth
        self._written += 1
        for target, array in zip(self.read(slot), weights, strict=True):
            target[...] = array
        return slot

    def read(self, slot: int) -> Weights:
        flat = np.ctypeslib.as_array(self._memory).reshape(self._depth, -1)[slot]
        parts = np.split(flat, self._ends)[:-1]
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]


class _ProcessPool:
    def __init__(self, count: int, weights: Weights, depth: int) -> None:
        context = multiprocessing.get_context("spawn")  # TensorFlow hangs in a forked child.
        self._slots = [_WeightSlots(weights, depth) for _ in range(count)]
        self._replies: list[collections.deque] = [collections.deque() for _ in range(count)]
        self._pipes, self._processes = [], []
        for slots in self._slots:
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, slots), daemon=True)
            process.start()
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)

    def submit(self, worker: int, method: str, weights: Weights | None, *args: Any) -> None:
        slot = None if weights is None else self._slots[worker].write(weights)
        try:
            self._pipes[worker].send((method, slot, args))
        except OSError:
            raise self._death(worker) from None

    def result(self, worker: int) -> Any:
        while not self._replies[worker]:
            # Reads from all, so that none idles behind a full pipe and no death goes unseen.
            ready = connection.wait(self._pipes)
            for other, pipe in enumerate(self._pipes):
                try:
                    if pipe in ready:
                        self._replies[other].append(pipe.recv())
                except (EOFError, OSError):
                    raise self._death(other) from None
        return unwrap(worker, self._replies[worker].popleft())

    def close(self) -> None:
        for process, pipe in zip(self._processes, self._pipes, strict=True):
            process.kill()  # A worker holds nothing that has to be saved.
            process.join()
            pipe.close()

    def _death(self, worker: int) -> RunError:
        process = self._processes[worker]
        process.join(timeout=5)
        code = process.exitcode or 0
        cause = f"killed by {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        return RunError(f"worker {worker} died ({cause})")


def _serve(pipe: connection.Connection, slots: _WeightSlots) -> None:
    # A terminal or SLURM signals every process, and the learner needs us alive to save the run.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    host = Host()
    try:
        while True:
            method, slot, args = pipe.recv()
            weights = () if slot is None else (slots.read(slot),)
            pipe.send(host.call(method, *weights, *args))
    except (EOFError, OSError):
        return  # The learner has gone.


def _exit_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)
