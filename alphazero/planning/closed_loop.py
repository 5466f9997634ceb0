"""Trees whose nodes stand for states: UCT and AlphaZero, plain or with progressive widening.

With a network, selection is pUCT, a leaf is worth what the network says, and the budget counts
traces. Without one, selection is UCB1 and a leaf is worth a rollout.
"""

import dataclasses
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from alphazero.planning.compiling import partial, specialise
from alphazero.planning.planner import Options, Root, TracingPlanner
from alphazero.planning.selection import puct, select
from alphazero.planning.statistics import NO_NODE, back_up
from alphazero.planning.world import Mask
from common.envs.game import Game
from common.randomness import draw_weighted
from common.run import console

Network = Callable[[np.ndarray], tuple[np.ndarray, float]]  # frame -> [A] float32 prior, value

SAME_STATE_DISTANCE = 0.01


@dataclasses.dataclass(slots=True)
class State:
    frame: np.ndarray
    reward: float = 0.0  # The latest one that led here.
    final: bool = False
    snapshot: Any = None  # Kept only where a trace may start from it.
    # With widening: for each action, the children by what the game showed in them.
    outcomes: dict[int, dict[tuple, int]] = dataclasses.field(default_factory=dict)


class _ClosedLoop(TracingPlanner):
    _kept_horizon = 0

    def __init__(self, game: Game, options: Options, network: Network | None = None) -> None:
        super().__init__(game, options, None if network is None else puct)
        self._network, self._select = network, specialise(partial, select, self.score)

    def _make_root(self, frame: np.ndarray) -> None:
        tree, mask = self.tree, self._mask
        bootstraps = self._network is not None and self.options.bootstrap_last_state_value
        if self._network is not None:  # At the search depth, a trace ends in the network's value.
            self._horizon = sys.maxsize if bootstraps else self._steps_left
        if not bootstraps and self._horizon != self._kept_horizon:
            tree.clear()  # The kept tree would end at the wrong depth.
        self._kept_horizon = self._horizon - 1
        if tree.root != NO_NODE and mask is not None:
            legal, visits = tree.edge_legal[tree.root], tree.edge_visits[tree.root]
            if (legal != mask).any() or visits[~mask].any():  # It was searched under another mask.
                tree.clear()
        if tree.root == NO_NODE:
            prior, value = self._network(frame) if self._network else (None, 0.0)
            tree.root = tree.add(NO_NODE, State(frame), prior, value)
        tree.contents[tree.root].snapshot = self._start

    def _spend(self, budget: int) -> None:
        if self._network is None:
            return super()._spend(budget)
        for _ in range(budget):
            self._trace()

    def _expand(self, parent: int, depth: int, state: State, keeps: bool) -> tuple[int, float]:
        """Adds the simulator's state, with a snapshot if it `keeps` one. Returns node and value."""
        world, mask = self.world, self.world.mask
        bootstraps = self._network is not None and self.options.bootstrap_last_state_value
        state.final = world.over or depth == self._horizon
        if keeps and not state.final:
            state.snapshot = world.snapshot()
        prior, value = None, 0.0
        if self._network is None:
            value = world.roll_out(self._horizon - depth, self.options.gamma)
        elif not world.terminated and (bootstraps or not state.final):
            prior, value = self._network(state.frame)
        node = self.tree.add(parent, state, prior, value, state.final)
        self.tree.restrict(node, mask)
        return node, value

    def _keep(self, child: int) -> None:
        if child == NO_NODE or self.tree.contents[child].final:
            self.tree.clear()
        else:
            self.tree.keep(child)


class OneChild(_ClosedLoop):
    """For deterministic games: an edge leads to the first state that it reached."""

    _has_warned = False

    def _trace(self) -> None:
        tree, world, has_network = self.tree, self.world, self._network is not None
        if has_network:
            limit = min(self._horizon, self._depth)
            length, parent, action, leaf = self._descend(tree.arrays, tree.root, 0, limit)
            if leaf == NO_NODE:
                world.restore(tree.contents[parent].snapshot)
                reward = world.step(action)
        else:  # Its budget pays for the way down, as the other planners' does.
            rewards, parent, action, leaf = self._simulate_descent()
            length, reward = len(rewards), float(rewards[-1])
        if leaf == NO_NODE:
            state = State(world.encode(world.observation), reward)
            leaf, value = self._expand(parent, length, state, has_network)
            tree.edge_children[parent, action] = leaf
            tree.edge_rewards[parent, action] = tree.path_rewards[length - 1] = reward
        else:
            value = tree.node_values.item(leaf) if has_network else 0.0
        # Moerland's N is the sum of the n, with nothing for a node's own first visit.
        back_up(tree.arrays, length, NO_NODE if has_network else leaf, value, 1)

    def choose(self, root: Root, rng: np.random.Generator) -> int:
        return root.most_visited(rng)

    def follow(self, action: int, frame: np.ndarray, reward: float, mask: Mask = None) -> None:
        child = self.tree.edge_children.item(self.tree.root, action)
        if child != NO_NODE and not self._matches(self.tree.contents[child], frame, reward):
            child = NO_NODE
            if not self._has_warned:
                self._has_warned = True
                console.warn(
                    f"{self.world.name} is stochastic, and this planner plans as if it were not; "
                    "alphazero_dpw, dpw, open_loop and the particle planners are made for it"
                )
        self._keep(child)

    def _matches(self, state: State, frame: np.ndarray, reward: float) -> bool:
        distance = np.linalg.norm(np.subtract(state.frame, frame, dtype=np.float32))
        is_near = bool(distance <= SAME_STATE_DISTANCE)
        return is_near and not state.final and state.reward == self.world.as_planned(reward)


class Widening(_ClosedLoop):
    """Progressive widening: an edge samples a state while ceil(n^alpha) >= its children."""

    widens = True

    def _trace(self) -> None:
        tree, world, alpha = self.tree, self.world, self.options.alpha
        node, depth, is_there = tree.root, 0, False  # Whether the simulator stands in `node`.
        state: State = tree.contents[node]
        while not state.final and depth < self._depth:
            action = self._select(tree.arrays, node, depth)
            children = state.outcomes.setdefault(action, {})
            if math.ceil(tree.edge_visits.item(node, action) ** alpha) >= len(children):
                if not is_there:
                    world.restore(state.snapshot)
                reward = tree.path_rewards[depth] = world.step(action)
                frame = world.encode(world.observation)
                key = _key(frame, world.over, world.mask)
                if key not in children:
                    children[key], value = self._expand(node, depth + 1, State(frame, reward), True)
                    return back_up(tree.arrays, depth + 1, children[key], value, 1)
                node, is_there = children[key], True
                state = tree.contents[node]
                state.reward = reward
            else:
                node, is_there = self._draw_by_visits(list(children.values())), False
                state = tree.contents[node]
                tree.path_rewards[depth] = state.reward
            depth += 1
        back_up(tree.arrays, depth, node, tree.node_values.item(node), 1)

    def outcomes(self, node: int, action: int) -> list[tuple[int, float]]:
        children = self.tree.contents[node].outcomes.get(action, {}).values()
        return [(child, self.tree.node_visits.item(child)) for child in children]

    def _draw_by_visits(self, nodes: list[int]) -> int:
        return nodes[draw_weighted(self.tree.node_visits[nodes].tolist(), self._rng)]

    def choose(self, root: Root, rng: np.random.Generator) -> int:
        return root.most_visited(rng) if self._network else root.greedy(rng)

    def follow(self, action: int, frame: np.ndarray, reward: float, mask: Mask = None) -> None:
        children = self.tree.contents[self.tree.root].outcomes.get(action, {})
        self._keep(children.get(_key(frame, False, mask), NO_NODE) if self._network else NO_NODE)


def _key(frame: np.ndarray, over: bool, mask: Mask) -> tuple:
    return frame.tobytes(), over, None if mask is None else mask.tobytes()
