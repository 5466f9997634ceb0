"""Games that say which actions are legal, and that report numbers at their end."""

import gymnasium as gym
import numpy as np
import pytest

from common.errors import GameError
from common.inference.export import Exporter
from common.play import Player
from hiw.actor import Actor
from hiw.config import Config
from hiw.environment import make_game
from hiw.evaluation import NetworkPolicy
from hiw.network import build_network


class Lamps(gym.Env):
    """Each of five lamps pays 1 to be lit, and must not be lit twice."""

    action_space = gym.spaces.Discrete(5)
    observation_space = gym.spaces.MultiBinary(5)

    def __init__(self, ends=True):
        self.ends = ends

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lit = np.zeros(5, np.int8)
        return self.lit.copy(), {"action_mask": 1 - self.lit}

    def step(self, action):
        assert not self.lit[action]
        self.lit[action] = 1
        info = {"action_mask": 1 - self.lit, "lamps_lit": self.lit.sum()}
        return self.lit.copy(), 1.0, bool(self.ends and self.lit.all()), False, info


gym.register("Lamps-v0", Lamps, max_episode_steps=20)
LAMPS = {"env": "Lamps-v0", "model_dense_units": 8, "interactions_budget": 3}


@pytest.fixture(scope="module")
def network():
    config = Config(**LAMPS)
    exporter = Exporter(build_network(config, make_game(config).spec, 5))
    return exporter.layout, exporter.arrays()


@pytest.mark.parametrize("warm_up", [True, False])
@pytest.mark.parametrize("planner", ["RolloutIW", "IW", "BFS", "CountbasedRolloutIW", "Frontier"])
def test_no_illegal_action_is_planned_played_or_taught(network, planner, warm_up):
    layout, weights = network
    config = Config(**LAMPS, low_level_planner=planner, hierarchical=planner != "Frontier")
    actor = Actor(config, layout)
    experience = [actor.step(weights, warm_up) for _ in range(5)][-1]["experience"]
    assert experience["stats"]["episode_return"] == experience["stats"]["lamps_lit"] == 5
    assert not (experience["targets"] * experience["frames"]).any()
    np.testing.assert_allclose(experience["targets"].sum(axis=1), 1, rtol=1e-5)


def test_the_network_alone_plays_only_legal_actions(network):
    config = Config(**LAMPS)
    game = make_game(config)
    player = Player(game, NetworkPolicy(config, game, *network))
    assert player.evaluate(3, np.random.default_rng(0))["eval_return"] == 5


def test_a_game_that_allows_nothing_and_goes_on_is_named(network):
    layout, weights = network
    actor = Actor(Config(**LAMPS, env_kwargs={"ends": False}), layout)
    with pytest.raises(GameError, match="allows no action"):
        for _ in range(5):
            actor.step(weights, warm_up=True)
