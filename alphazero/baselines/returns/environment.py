"""The game of a run."""

from alphazero import environment
from alphazero.baselines.returns.config import Config
from common.envs.atari import AtariOptions
from common.envs.game import Game


def make(config: Config, for_evaluation: bool = False) -> Game:
    return environment.make(config, atari=AtariOptions(), for_evaluation=for_evaluation)
