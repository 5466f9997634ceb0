"""Starts the workers, on this machine or on a Ray cluster."""

import contextlib

from common.inference.layout import Weights
from common.machine.limits import WORKER_BYTES, require_memory
from common.workers.pool import Factory, Host, Pool


def join_cluster(ray_address: str | None, count: int) -> contextlib.AbstractContextManager:
    """Stays connected to the Ray cluster, if one is named, for as long as the context lasts."""
    if ray_address is None:
        return contextlib.nullcontext()
    from common.workers.ray_pool import connect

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
        from common.workers.process_pool import ProcessPool

        require_memory(count * WORKER_BYTES, f"starting {count:,} workers", "--workers")
        pool: Pool = ProcessPool(count, weights, depth)
    else:
        from common.workers.ray_pool import RayPool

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
