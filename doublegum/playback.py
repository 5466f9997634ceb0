"""Brings the agents of both programs back from their weights."""

from pathlib import Path

from common.envs.game import Game
from common.nets.backend import start_tensorflow
from common.play import Playback, Player
from doublegum import environment
from doublegum.config import Config, ContinuousConfig
from doublegum.policies import NetworkPolicy


def _make_game(config: Config | ContinuousConfig) -> Game:
    return environment.make(config, for_evaluation=True)


def _load(config: Config | ContinuousConfig, game: Game, weights: Path, _: bool) -> Player:
    start_tensorflow(threads=None)
    from common.inference.acting import ActingNetworks
    from doublegum.networks import build_networks

    networks = build_networks(config, game)
    networks.whole.load_weights(weights)
    acting = ActingNetworks({"policy": networks.acting}, game.spec.history)
    policy, has_spread = NetworkPolicy(acting.predict), config.policy == "DoubleGum"
    return Player(game, policy, make_model=lambda: networks.named_outputs(has_spread))


DISCRETE = Playback(Config, _make_game, _load)
CONTINUOUS = Playback(ContinuousConfig, _make_game, _load)
