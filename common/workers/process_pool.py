"""A `common.workers.pool.Pool` of processes on this machine."""

import collections
import ctypes
import multiprocessing
import os
import signal
import threading
from multiprocessing import connection, resource_tracker
from typing import Any

import numpy as np

from common.errors import RunError
from common.inference.layout import Weights
from common.run.signals import shielded_children
from common.workers.pool import Host, unwrap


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


class ProcessPool:
    def __init__(self, count: int, weights: Weights, depth: int) -> None:
        context = multiprocessing.get_context("spawn")  # TensorFlow hangs in a forked child.
        self._slots = [_WeightSlots(weights, depth) for _ in range(count)]
        self._replies: list[collections.deque] = [collections.deque() for _ in range(count)]
        self._pipes, self._processes = [], []
        with shielded_children():
            resource_tracker.ensure_running()
        for slots in self._slots:
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, slots), daemon=True)
            # A terminal or SLURM signals every process, and the learner needs them to save the run.
            with shielded_children():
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
                except EOFError, OSError:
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
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    host = Host()
    try:
        while True:
            method, slot, args = pipe.recv()
            weights = () if slot is None else (slots.read(slot),)
            pipe.send(host.call(method, *weights, *args))
    except EOFError, OSError:
        return  # The learner has gone.


def _exit_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)
