"""No planner simulates or chooses an illegal action, and masked values are right."""

import types

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alphazero.planning.planner import Options
from alphazero.planning.planners import PLANNERS, make_planner
from alphazero.planning.standalone import Advisor
from alphazero.planning.world import World
from alphazero.policies import ExportedNetwork
from common.envs.game import Game
from common.errors import RunError


class Doors(gym.Env):
    """Each step opens random doors, and the observation does not tell which. A shut one raises."""

    action_space, observation_space = gym.spaces.Discrete(4, start=-1), gym.spaces.Discrete(1)

    def __init__(self, silent=0.0, ending=0.1):
        self._silent, self._ending = silent, ending  # The chances of no mask, and of an end.

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, self._open()

    def step(self, action):
        assert self._mask[action + 1], "an illegal action"
        if self.np_random.random() < self._ending:
            return 0, -1.0, True, False, {"action_mask": np.zeros(4, np.int8)}
        return 0, -1.0 - action, False, False, self._open()

    def _open(self):
        self._mask = self._draw_mask()
        if self.np_random.random() < self._silent:
            self._mask = [1] * 4
            return {}
        return {"action_mask": self._mask}

    def _draw_mask(self):
        bits = int(self.np_random.integers(1, 16))
        return [bits >> door & 1 for door in range(4)]

    def snapshot(self):
        return self._mask

    def restore(self, state):
        self._mask = state


class Prize(gym.Env):
    """The first step pays nothing. Half the time it allows the second to take a prize of 4."""

    action_space, observation_space = gym.spaces.Discrete(3), gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._mask = None
        return 0, {"action_mask": [0, 0, 1]}

    def step(self, action):
        if self._mask is not None:
            return 0, 4.0 * (action == 1), True, False, {}
        self._mask = [1, int(self.np_random.integers(2)), 0]
        return 0, 0.0, False, False, {"action_mask": self._mask}

    def snapshot(self):
        return self._mask

    def restore(self, state):
        self._mask = state


def network_for(planner, prior):
    return (lambda frame: (np.float32(prior), 0.0)) if PLANNERS[planner].has_network else None


@pytest.mark.parametrize("name", PLANNERS)
@settings(max_examples=15)
@given(seed=st.integers(0, 999), silent=st.sampled_from([0, 0.5]), budget=st.sampled_from([1, 150]))
def test_no_illegal_action_is_simulated_or_chosen(name, seed, silent, budget):
    real, simulated = (Game("doors", Doors(silent), None) for _ in range(2))
    network, rng = network_for(name, [1, 0, 0, 0]), np.random.default_rng(seed)
    planner = make_planner(name, simulated, Options(particles=3, variance=seed % 2), network)
    outcome = real.reset(seed)
    for steps_left in range(5, 0, -1):
        root = planner.search(real, outcome.frame, steps_left, budget, rng, outcome.mask)
        for temperature in (0, 1):
            assert outcome.mask is None or not root.policy(temperature, rng)[~outcome.mask].any()
        outcome = real.step(action := planner.choose(root, rng))
        if outcome.terminated:
            break
        planner.follow(action, outcome.frame, outcome.reward, outcome.mask)


@pytest.mark.parametrize("name", [name for name in PLANNERS if name not in ("alphazero", "uct")])
def test_an_action_that_is_legal_half_the_time_counts_half(name):
    network, env = network_for(name, [1 / 3] * 3), Prize()
    advisor = Advisor(Prize, name, 4000, network, alpha=0.8, particles=1000, c=0.5)
    root = advisor.search(env, 0, 2, env.reset(seed=0)[1]["action_mask"])
    assert root.visits[:2].tolist() == [0, 0]
    # The ensemble's budget pays for one random second step, and for each of the two actions once.
    assert root.q[2] == pytest.approx(1 if name == "ensemble" else 2, abs=0.3)


@pytest.mark.parametrize("name", ["alphazero", "alphazero_dpw"])
def test_the_prior_is_renormalised_over_the_legal_actions(name):
    advisor, env = Advisor(Prize, name, 10, network_for(name, [0.2, 0.05, 0.75])), Prize()
    env.reset(seed=0)
    advisor.search(env, 0, 2, [1, 1, 0])
    tree = advisor._planner.tree
    assert tree.edge_priors[tree.root] == pytest.approx([0.8, 0.2, 0])
    for priors, legal in zip(tree.edge_priors[1 : len(tree.contents)], tree.edge_legal[1:]):  # noqa: B905
        assert priors.sum() == pytest.approx(1) and not priors[~legal].any()


def test_rollouts_are_uniform_over_the_legal_actions():
    class Shut(Doors):
        def _draw_mask(self):
            return [0, 1, 0, 1]  # These pay -1 and -3.

    real, world = Game("shut", Shut(), None), World(Game("shut", Shut(ending=0), None))
    real.reset(0)
    world.restore(world.capture(real, np.random.default_rng(0)))
    world.step(1)
    assert world.roll_out(4000, 1.0) / 4000 == pytest.approx(-2, abs=0.05)


def test_the_prior_alone_plays_the_best_legal_action():
    play = types.SimpleNamespace(frames=(), mask=np.array([True, False, True]))
    network = lambda frames: {"policy": np.array([1.0, 9, 2])}  # noqa: E731
    assert ExportedNetwork.act(network, play, np.random.default_rng(0)) == 2


def test_a_bad_or_forgotten_mask_is_reported(capsys):
    advisor, env = Advisor(Prize, budget=5), Prize()
    env.reset(seed=0)
    for mask in ([0, 0, 0], [1, 1]):
        with pytest.raises(RunError, match="needs 3 entries, and a legal action"):
            advisor.act(env, 0, 2, mask)
    advisor.act(env, 0, 2), advisor.act(env, 0, 2)
    assert capsys.readouterr().err.count("action_mask") == 1
