"""Brings the agents of the three programs back from their weights."""

from pathlib import Path

from common.envs.game import Game
from common.nets.backend import start_tensorflow
from common.play import Playback, Player
from temporl import environment, tabular_agent
from temporl.config import Config, ContinuousConfig, TabularConfig
from temporl.policies import SkippingPolicy


def _load_deep(config: Config | ContinuousConfig, game: Game, weights: Path, _: bool) -> Player:
    start_tensorflow(threads=None)
    from temporl.ddpg import DDPGDecider
    from temporl.networks import combine, named_outputs
    from temporl.q_learning import QDecider

    decider = QDecider(config, game) if isinstance(config, Config) else DDPGDecider(config, game)
    combine(decider.networks).load_weights(weights)
    decider.acting.refresh()
    has_lives = isinstance(config, Config) and environment.ends_at_lost_life(config, game)
    return Player(
        game, SkippingPolicy.of(decider), has_lives, lambda: named_outputs(decider.networks)
    )


def _load_tabular(config: TabularConfig, game: Game, weights: Path, _: bool) -> Player:
    agent = tabular_agent.TabularAgent(config)
    agent.load_weights(weights)
    return Player(game, agent.player().policy)


DEEP = Playback(Config, lambda config: environment.make(config, training=False), _load_deep)
CONTINUOUS = Playback(ContinuousConfig, environment.make_continuous, _load_deep)
TABULAR = Playback(TabularConfig, tabular_agent.make_gymnasium_game, _load_tabular)
