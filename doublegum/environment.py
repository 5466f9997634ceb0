"""The game of a run, and what `--get_stats` and `--get_random` say of it."""

import dataclasses
import math

from common.envs.factory import game_of
from common.envs.game import Game
from common.evaluation.film import RENDERED
from common.play import Player, random_policy
from common.randomness import stream
from doublegum.config import Config, ContinuousConfig


def make(config: Config | ContinuousConfig, for_evaluation: bool = False) -> Game:
    continuous = isinstance(config, ContinuousConfig)
    return game_of(config, continuous=continuous, for_evaluation=for_evaluation)


def make_rendered(config: Config | ContinuousConfig) -> Game:
    return make(dataclasses.replace(config, env_kwargs=config.env_kwargs | RENDERED), True)


def statistics(config: Config | ContinuousConfig, game: Game) -> str:
    actions = game.action_size if game.continuous else game.num_actions
    return f"'{config.env}': '(obs {math.prod(game.spec.shape)}, act {actions})'"


def random_score(config: Config | ContinuousConfig, game: Game) -> str:
    player, rng = Player(game, random_policy), stream(config.seed, "evaluation")
    episodes = 1000 if game.continuous else 10_000
    return f"{config.env}: {sum(player.play(rng).score for _ in range(episodes)) / episodes:g}"
