"""The worker pool on a Ray cluster that is already running. This never starts one."""

import collections
import contextlib
import logging
import os
import socket
from collections.abc import Iterator
from typing import Any

from common.errors import RunError, UsageError, describe
from common.inference.layout import Weights
from common.workers.pool import Host, unwrap

try:
    import ray
except ImportError:
    raise UsageError('--ray_address needs Ray; install it with pip install ".[ray]"') from None

_CONNECT_SECONDS = 10


@contextlib.contextmanager
def connect(address: str, workers: int) -> Iterator[None]:
    """Joins the cluster at HOST:PORT, and refuses one that could never hold the workers."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal():  # Ray takes some other words as a request to start one.
        raise UsageError(f"--ray_address must be the head node's HOST:PORT, got {address!r}")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        # Ray itself would retry for minutes.
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        ray.init(address=address, logging_level=logging.ERROR)
    except Exception as error:
        raise UsageError(
            f"no Ray cluster answers at {address} ({describe(error)}); start one with `ray start`"
        ) from None
    try:
        if (cpus := ray.cluster_resources().get("CPU", 0)) < workers:
            raise UsageError(f"the Ray cluster has {cpus:.0f} CPUs; lower --workers or add nodes")
        yield
    finally:
        ray.shutdown()


class RayPool:
    """A `common.workers.pool.Pool` of Ray actors, one CPU each."""

    def __init__(self, count: int) -> None:
        host_class: Any = ray.remote(num_cpus=1)(Host)
        self._hosts = [host_class.remote() for _ in range(count)]
        self._calls: list[collections.deque] = [collections.deque() for _ in range(count)]

    def submit(self, worker: int, method: str, weights: Weights | None, *args: Any) -> None:
        args = args if weights is None else (weights, *args)
        self._calls[worker].append(self._hosts[worker].call.remote(method, *args))

    def result(self, worker: int) -> Any:
        try:
            return unwrap(worker, ray.get(self._calls[worker].popleft()))
        except ray.exceptions.RayError as error:
            raise RunError(f"worker {worker} died ({describe(error)})") from None

    def close(self) -> None:
        for host in self._hosts:
            ray.kill(host)
