"""Brings the agent back from its weights, to play with or without its look-ahead."""

import dataclasses
from pathlib import Path

from common.envs.game import Game
from common.nets.backend import start_tensorflow
from common.play import Playback, Player, Policy
from common.results.runs import read_series
from hiw.config import Config
from hiw.environment import make_game
from hiw.evaluation import NetworkPolicy, PlanningPolicy


def _usual_score(weights: Path) -> float | None:
    """As the run of these weights last logged it, if it had a route to refine."""
    series = read_series(weights.parent, "step", ["usual_return"])
    return float(series["usual_return"][1, -1]) if series else None


def _load(config: Config, game: Game, weights: Path, search: bool) -> Player:
    start_tensorflow(threads=None)
    from common.inference.export import Exporter
    from hiw.network import build_network

    model = build_network(config, game.spec, game.num_actions)
    model.load_weights(weights)
    exporter = Exporter(model)
    policy: Policy
    if search:
        config = dataclasses.replace(config, render=False)
        least_score = _usual_score(weights) if config.refines_routes else None
        policy = PlanningPolicy(config, exporter.layout, exporter.arrays(), least_score)
    else:
        policy = NetworkPolicy(config, game, exporter.layout, exporter.arrays())
    return Player(game, policy, make_model=lambda: model)


PLAYBACK = Playback(
    Config, make_game, _load, searches=lambda config: (True, False), search_needs_game=True
)
