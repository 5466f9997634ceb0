"""Brings a planner back, with its network if it has one."""

import dataclasses
from pathlib import Path

from alphazero import environment
from alphazero.board.rules import Rules
from alphazero.config import Config
from alphazero.policies import ExportedNetwork, SearchPolicy
from common.envs.game import Game
from common.nets.backend import start_tensorflow
from common.play import Playback, Player, Policy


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
    policy: Policy
    network: ExportedNetwork
    if config.players == 2:
        rules = Rules(config, exporter.layout)
        policy, network = rules.act, rules.network
    else:
        policy = planner = SearchPolicy(config, exporter.layout)
        assert planner.network is not None
        network = planner.network
    network.load(exporter.arrays())
    return Player(game, policy if search else network.act, make_model=lambda: model)


PLAYBACK = Playback(
    Config,
    environment.make,
    _load,
    searches=lambda config: (True, False) if config.has_network else (True,),
    search_needs_game=True,
)
