"""The game of a run, and the explorer of a worker's process."""

from typing import Any

from alphazero import environment
from alphazero.baselines.returns.config import Config
from common.envs.atari import AtariOptions
from common.envs.game import Game
from common.nets.backend import start_tensorflow


def make(config: Config) -> Game:
    return environment.make(config, config.max_ep_len, AtariOptions())


def start_explorer(config: Config, worker: int) -> Any:
    start_tensorflow(threads=1, quiet=True)
    from alphazero.baselines.returns.explorer import Explorer

    return Explorer(config, worker)
