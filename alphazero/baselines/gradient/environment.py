"""The game of TRPO and of GPOMDP."""

import dataclasses

from alphazero import environment
from alphazero.baselines.gradient.config import GradientConfig
from common.envs.game import Game
from common.errors import UsageError

_RAM = dataclasses.replace(environment.RAM, for_planning=False)


def make(config: GradientConfig, for_evaluation: bool = False) -> Game:
    atari = _RAM if config.game_rules > 1 else environment.RAM
    game = environment.make(config, atari=atari, continuous=None, for_evaluation=for_evaluation)
    if game.spec.is_image:
        raise UsageError(f"{config.env} shows images, and TRPO and GPOMDP read only vectors")
    return game
