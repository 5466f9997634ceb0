"""What all planners share: their options, the budget, and what a search reports."""

import abc
import dataclasses
import math
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from alphazero.planning.compiling import partial, specialise
from alphazero.planning.selection import Score, descend, ucb1, ucb_v
from alphazero.planning.statistics import CONSTANTS, NO_NODE
from alphazero.planning.tree import Tree
from alphazero.planning.world import Mask, World
from common.envs.game import Game, read_player
from common.errors import RunError
from common.randomness import draw_index, seed_compiled_code


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Each field means what the flag of that name means in `alphazero.main`."""

    c: float = 1.5
    gamma: float = 1.0
    alpha: float = 0.6
    variance: bool = False
    depth_based_bias: bool = False
    particles: int = 10
    bootstrap_last_state_value: bool = True
    search_depth: int | None = None


class Root(NamedTuple):
    """The root's edges after a search."""

    visits: np.ndarray  # [A] the visit counts n, which are 0 for illegal actions.
    q: np.ndarray  # [A] the mean returns. Only those of visited actions mean anything.

    @property
    def value(self) -> float:
        return float(self.visits @ self.q / self.visits.sum())

    def policy(self, temperature: float, rng: Generator) -> np.ndarray:
        """The [A] policy target, in proportion to n^(1 / temperature)."""
        if not temperature:
            return np.eye(len(self.visits))[self.most_visited(rng)]
        weights = (self.visits / self.visits.max()) ** (1 / temperature)
        return weights / weights.sum()

    def most_visited(self, rng: Generator) -> int:
        return argmax(self.visits, rng)

    def greedy(self, rng: Generator) -> int:
        return argmax(np.where(self.visits > 0, self.q, -np.inf), rng)


def argmax(values: np.ndarray, rng: Generator) -> int:
    best = np.flatnonzero(values == values.max())
    return int(best[draw_index(len(best), rng)])


def scheduled_budget(budget: int, step: int, horizon: int, least: int) -> int:
    """budget (1 - 5 / horizon)^step, but no less than `least`: see `--budget_scheduler`."""
    return min(budget, max(math.floor(budget * (1 - 5 / horizon) ** step), least))


class Planner(abc.ABC):
    """Searches in `game`, which it takes over. It selects by `score`, or else by UCB1 or UCB-V."""

    has_network = False  # If true, a network is trained, and is the constructor's third argument.
    widens = False  # Whether it reads `alpha`, the exponent of progressive widening.
    is_ensemble = False  # Whether it reads `particles`, and takes a sampler.

    def __init__(self, game: Game, options: Options, score: Score | None = None) -> None:
        self.world, self.options = World(game), options
        self.score = score or (ucb_v if options.variance else ucb1)
        self._descend = specialise(partial, descend, self.score)
        c, decay = options.c, 1.0
        if options.depth_based_bias:
            c, decay = c / (1 - options.gamma), options.gamma
        self.tree = Tree(game.num_actions, np.array([(c, decay, options.gamma)], CONSTANTS))

    def search(
        self, real: Game, frame: Any, horizon: int, budget: int, rng: Generator, mask: Mask = None
    ) -> Root:
        """Plans `horizon` steps ahead of the real game, which now shows `frame` and `mask`."""
        self._start, self._rng = self.world.capture(real, rng), rng
        self._steps_left, self._depth = horizon, self.options.search_depth or sys.maxsize
        self._horizon = min(horizon, self._depth)  # A node at this depth is final.
        self._mask = self.world.check_mask(mask)
        seed_compiled_code(rng)
        self.tree.reserve(budget + 2)
        self._make_root(frame)
        self.tree.restrict(self.tree.root, self._mask)
        if real.has_two_players:
            self.tree.node_players[self.tree.root] = read_player(real.last_info)
        self._spend(budget)
        edges = self.tree.edges[self.tree.root]
        root = Root(edges["visits"].copy(), edges["q"].copy())
        if not math.isfinite(root.value):
            raise RunError(f"a search met a NaN or infinite reward or value in {self.world.name}")
        return root

    def choose(self, root: Root, rng: Generator) -> int:
        return root.greedy(rng)

    def follow(self, action: int, frame: np.ndarray, reward: float, mask: Mask = None) -> None:
        """Is told the real game's step, so that a planner can keep the subtree that it reached."""
        self.tree.clear()

    def outcomes(self, node: int, action: int) -> list[tuple[int, float]]:
        """An edge's children, each with the visits that went to it."""
        child = self.tree.edge_children.item(node, action)
        return [] if child == NO_NODE else [(child, self.tree.edge_visits.item(node, action))]

    def _make_root(self, frame: np.ndarray) -> None:
        """Makes the root, unless one was kept."""
        self.tree.clear()
        self.tree.root = self.tree.add(NO_NODE)

    @abc.abstractmethod
    def _spend(self, budget: int) -> None:
        """Starts traces while any budget is left, and finishes each."""


class TracingPlanner(Planner):
    """A trace costs its simulator calls, and at least 1."""

    def _spend(self, budget: int) -> None:
        world = self.world
        while budget > 0:
            before = world.calls
            self._trace()
            budget -= world.calls - before or 1

    def _simulate_descent(self) -> tuple[list[float], int, int, int]:
        """Descends, and plays the actions from the root's state for as long as the game lasts.

        Returns the rewards, and the last edge's parent, action and child. Only a mask or a
        second player can change a choice, so without them the whole descent is made first.
        """
        tree, world, horizon = self.tree, self.world, self._horizon
        world.restore(self._start)
        node, mask, depth, rewards = tree.root, self._mask, 0, []
        if has_two_players := world.has_two_players:
            world.player = tree.node_players.item(node)
        while True:
            limit = horizon if mask is None and not has_two_players else depth + 1
            planned, parent, action, node = self._descend(tree.arrays, node, depth, limit)
            rewards += world.play(tree.path_actions[depth:planned].tolist())
            depth, mask = len(rewards), world.mask
            if depth < planned:
                node = tree.path_nodes.item(depth)
            if node == NO_NODE or world.over or depth == horizon or tree.node_final[node]:
                return rewards, parent, action, node
            tree.edge_legal[node] = True if mask is None else mask
            tree.node_players[node] = world.player

    @abc.abstractmethod
    def _trace(self) -> None:
        """One descent and one backup."""
