"""Starts an explorer in a worker's process, where TensorFlow has to be set up first."""

from typing import Any

from alphazero.baselines.returns.config import Config
from common.nets.backend import start_tensorflow


def start_explorer(config: Config, worker: int) -> Any:
    start_tensorflow(threads=1, quiet=True)
    from alphazero.baselines.returns.explorer import Explorer

    return Explorer(config, worker)
