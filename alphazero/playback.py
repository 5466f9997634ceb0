"""Brings a planner back, with its network if it has one."""

import dataclasses
from pathlib import Path

from alphazero import environment
from alphazero.config import Config
from alphazero.policies import SearchPolicy
from common.envs.game import Game
from common.nets.backend import start_tensorflow
from common.play import Playback, Player


def _load(config: Config, game: Game, weights: Path, search: bool) -> Player:
    config = dataclasses.replace(config, visualize=False)
    if not config.has_network:
        return Player(game, SearchPolicy(config, None))
    start_tensorflow(threads=None)
    from alphazero.network import build_network
    from common.inference.export import Exporter

    model = build_network(config, game)
    model.load_weights(weights)
    exporter = Exporter(model)
    policy = SearchPolicy(config, exporter.layout)
    assert policy.network is not None
    policy.network.load(exporter.arrays())
    return Player(game, policy if search else policy.network.act, make_model=lambda: model)


PLAYBACK = Playback(
    Config,
    environment.make,
    _load,
    searches=lambda config: (True, False) if config.has_network else (True,),
    search_needs_game=True,
)
