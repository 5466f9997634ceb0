"""The fixed opponents that an agent is measured against in a game of two players."""

import importlib.metadata
from collections.abc import Callable

from common.config import TwoPlayerConfig
from common.envs.game import Game
from common.play import Policy, random_policy

GROUP = "reference_rl.opponents"  # A paper's package offers those that plan.


def make_opponent(name: str, rollouts: int, make_game: Callable[[], Game]) -> Policy:
    """`make_game` makes the game in which the opponent may plan."""
    if name == "random":
        return random_policy
    return importlib.metadata.entry_points(group=GROUP)[name].load()(make_game, rollouts)


def opponent_of(config: TwoPlayerConfig, make_game: Callable[[], Game]) -> Policy:
    """The one that a run's own evaluations meet. A game of one player never asks it to move."""
    name = config.opponent if config.players == 2 else "random"
    return make_opponent(name, config.opponent_rollouts, make_game)


def describe_opponent(name: str, rollouts: int) -> str:
    return "random play" if name == "random" else f"{name} with {rollouts:,} rollouts a move"
