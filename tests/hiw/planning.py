"""Planning without a network: BASIC features, a uniform policy and no step cap."""

import functools

import numpy as np

from common.envs.simulator import make_simulator
from hiw.config import Config
from hiw.environment import make_game
from hiw.features import Tiles, basic_atoms
from hiw.planning.planner import PlannerOptions
from hiw.planning.planners import PLANNERS
from hiw.planning.tree import Node, Tree
from hiw.planning.two_level import Search


class GridDomain:
    def __init__(self, env, tiles=None):
        self.game = make_game(Config(env=env, max_episode_steps=10**6))
        self.simulator = make_simulator(self.game)
        self.tiles = tiles and Tiles(self.game, tiles, tiles, 256)

    def root(self):
        outcome = self.game.reset(0)
        return self._node(outcome, self.simulator.capture(self.game))

    def actions(self, node):
        return range(self.game.num_actions)

    def successor(self, node, action, index):
        return self._node(*self.simulator.step(node.state, action, [0]))

    def _node(self, outcome, snapshot):
        node = Node(snapshot, outcome.reward, outcome.terminated)
        node.features = basic_atoms(outcome.info)
        node.abstract = self.tiles.atoms(outcome) if self.tiles else 0
        node.policy = [1 / self.game.num_actions] * self.game.num_actions
        return node


class RandomDomain:
    """A random graph of 30 states with four features, three actions and three regions."""

    def __init__(self, seed, regions=3):
        rng = np.random.default_rng(seed)
        self.next = rng.integers(30, size=(30, 3)).tolist()
        self.features = [
            sum(1 << (4 * int(v) + i) for i, v in enumerate(row))
            for row in rng.integers(3, size=(30, 4))
        ]
        self.abstract = (1 << rng.integers(regions, size=30)).tolist()
        self.rewards, self.values = rng.normal(size=(2, 30)).tolist()
        self.policies = rng.dirichlet(np.ones(3), size=30).tolist()

    def root(self):
        return self._node(0)

    def actions(self, node):
        return range(3)

    def successor(self, node, action, index):
        return self._node(self.next[node.state][action])

    def _node(self, state):
        node = Node(state, self.rewards[state], terminal=state >= 28)
        node.features, node.abstract = self.features[state], self.abstract[state]
        node.policy, node.value = self.policies[state], self.values[state]
        return node


def make_search(domain, low, high=None, seed=0, low_width=1, high_width=1, root=None, **options):
    make_low = functools.partial(PLANNERS[low], PlannerOptions(low_width, **options))
    high = high and PLANNERS[high](
        PlannerOptions(high_width, **options), np.random.default_rng(~seed & 255)
    )
    return Search(Tree(domain, root or domain.root()), make_low, high, np.random.default_rng(seed))


def shape(tree):
    return [(node.index, tuple(node.path())) for node in tree.nodes]
