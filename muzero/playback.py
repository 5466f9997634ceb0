"""Brings the agent back from its weights, to play with or without search."""

import dataclasses
from pathlib import Path

from common.envs.game import Game
from common.learning.support import Support
from common.nets.backend import start_tensorflow
from common.play import Playback, Player
from common.search.search import Search
from muzero import environment
from muzero.config import Config
from muzero.evaluation import greedy_player
from muzero.model import LearntModel


def _load(config: Config, game: Game, weights: Path, search: bool) -> Player:
    start_tensorflow(threads=None)
    from muzero.export import ModelExporter
    from muzero.networks import build_networks

    networks = build_networks(config, game.spec, game.num_actions)
    networks.whole().load_weights(weights)
    support = Support(config.cat_min, config.cat_max, config.num_cat)
    exporter = ModelExporter(networks, support)
    model = LearntModel(exporter.layouts, exporter.weights())
    player = greedy_player(game, model, Search.of(config) if search else None)
    return dataclasses.replace(player, make_model=lambda: networks.named_outputs(support))


PLAYBACK = Playback(Config, environment.make, _load, searches=lambda config: (True, False))
