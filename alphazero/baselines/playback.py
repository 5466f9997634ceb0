"""Brings the baselines back from their weights."""

from pathlib import Path

from alphazero.baselines.gradient import environment
from alphazero.baselines.gradient.config import GPOMDPConfig, GradientConfig, TRPOConfig
from alphazero.baselines.returns.config import Config
from alphazero.baselines.returns.environment import make
from alphazero.baselines.returns.policies import ExploringPolicy
from common.envs.game import Game
from common.nets.backend import start_tensorflow
from common.play import Playback, Player


def _make_game(config: GradientConfig) -> Game:
    return environment.make(config, for_evaluation=True)


def _load_policy(config: GradientConfig, game: Game, weights: Path, _: bool) -> Player:
    start_tensorflow(threads=None)
    from alphazero.baselines.gradient.networks import Networks

    networks = Networks(config, game)
    networks.whole.load_weights(weights)
    networks.refresh()
    policy = networks.sample if isinstance(config, TRPOConfig) else networks.greedy
    return Player(game, policy, make_model=networks.named_outputs)


def _load_returns(config: Config, game: Game, weights: Path, _: bool) -> Player:
    start_tensorflow(threads=None)
    from alphazero.baselines.returns.model import Model

    model = Model(config, game)
    model.network.load_weights(weights)
    policy = ExploringPolicy(config, model, model.flat.read())
    return Player(game, policy, make_model=model.network.named_outputs)


TRPO = Playback(TRPOConfig, _make_game, _load_policy)
GPOMDP = Playback(GPOMDPConfig, _make_game, _load_policy)
UNCERTAINTY = Playback(Config, lambda config: make(config, for_evaluation=True), _load_returns)
