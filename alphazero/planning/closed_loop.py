"""Trees whose nodes stand for states: UCT and AlphaZero, plain or with progressive widening.

With a network, selection is PUCT, a leaf is worth what the network says, and the budget counts
traces. Without one, selection is UCB1 and a leaf is worth a rollout.
"""

import dataclasses
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from alphazero.planning.planner import Options, Root, TracingPlanner
from alphazero.planning.statistics import NO_NODE, PUCT, back_up, descend, select
from alphazero.planning.world import World
from common.randomness import draw_weighted
from common.run import console

Network = Callable[[np.ndarray], tuple[np.ndarray, float]]  # frame -> float32 prior, value

SAME_STATE_DISTANCE = 0.01


@dataclasses.dataclass(slots=True)
class State:
    frame: np.ndarray
    snapshot: Any  # None until it is needed.
    reward: float = 0.0  # The latest one that led here.
    final: bool = False
    # With widening: for each action, the children by their observations.
    outcomes: dict[int, dict[tuple[bytes, bool], int]] = dataclasses.field(default_factory=dict)


class _ClosedLoop(TracingPlanner):
    def __init__(self, world: World, options: Options, network: Network | None = None) -> None:
        super().__init__(world, options, None if network is None else PUCT)
        self._network = network

    def _plant(self, frame: np.ndarray) -> None:
        tree = self.tree
        if tree.root == NO_NODE:
            prior, value = self._network(frame) if self._network else (None, 0.0)
            tree.root = tree.add(NO_NODE, State(frame, None), prior, value)
        tree.contents[tree.root].snapshot = self._start
        if self._network and self.options.bootstrap_last_state_value:
            self._horizon = sys.maxsize

    def _spend(self, budget: int) -> None:
        if self._network is None:
            return super()._spend(budget)
        for _ in range(budget):
            self._trace()

    def _expand(
        self, parent: int, depth: int, state: State, terminated: bool, keeps_snapshot: bool = True
    ) -> tuple[int, float]:
        """Adds the state that the simulator has just reached. Returns its node and its value."""
        bootstraps = self._network is not None and self.options.bootstrap_last_state_value
        state.final = state.final or depth == self._horizon
        if keeps_snapshot and not state.final:
            state.snapshot = self.world.snapshot()
        prior, value = None, 0.0
        if terminated or (state.final and not bootstraps):
            pass
        elif self._network is not None:
            prior, value = self._network(state.frame)
        else:
            value = self.world.roll_out(self._horizon - depth, self.options.gamma)
        return self.tree.add(parent, state, prior, value, state.final), value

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
        length, parent, action, leaf = descend(*tree.arrays, tree.root, self._horizon)
        is_new = leaf == NO_NODE
        if not has_network:  # Its budget pays for the way down, as the other planners' does.
            world.restore(self._start)
            rewards, over = world.play(tree.path_actions[: length - is_new].tolist())
            if over and len(rewards) < length:  # Only a stochastic game does this.
                return back_up(*tree.arrays, len(rewards), tree.path_nodes.item(len(rewards)), 0.0)
        elif is_new:
            world.restore(tree.contents[parent].snapshot)
        if is_new:
            observation, reward, terminated, truncated = world.step(action)
            state = State(world.encode(observation), None, reward, bool(terminated or truncated))
            leaf, value = self._expand(parent, length, state, terminated, has_network)
            tree.edge_children[parent, action] = leaf
            tree.edge_rewards[parent, action] = tree.path_rewards[length - 1] = reward
        else:
            value = tree.node_values.item(leaf)
        # Moerland's N is the sum of the n, with nothing for a node's own first visit.
        back_up(*tree.arrays, length, NO_NODE if has_network else leaf, value)

    def choose(self, root: Root, rng: np.random.Generator) -> int:
        return root.most_visited(rng)

    def follow(self, action: int, frame: np.ndarray, reward: float) -> None:
        child = self.tree.edge_children.item(self.tree.root, action)
        if child != NO_NODE and not self._foresaw(self.tree.contents[child], frame, reward):
            child = NO_NODE
            if not self._has_warned:
                self._has_warned = True
                console.warn(
                    f"{self.world.name} is stochastic, and this planner plans as if it were not; "
                    "alphazero_dpw, dpw, open_loop and the particle planners are made for it"
                )
        self._keep(child)

    def _foresaw(self, state: State, frame: np.ndarray, reward: float) -> bool:
        distance = np.linalg.norm(np.subtract(state.frame, frame, dtype=np.float32))
        is_near = bool(distance <= SAME_STATE_DISTANCE)
        return is_near and not state.final and state.reward == self.world.as_planned(reward)


class Widening(_ClosedLoop):
    """An edge samples a next state while ceil(n^alpha) is at least its number of children."""

    def _trace(self) -> None:
        tree, world, alpha = self.tree, self.world, self.options.alpha
        node, depth, is_there = tree.root, 0, False  # Whether the simulator stands in `node`.
        state: State = tree.contents[node]
        while not state.final:
            action = select(*tree.arrays, node, depth)
            children = state.outcomes.setdefault(action, {})
            if math.ceil(tree.edge_visits.item(node, action) ** alpha) >= len(children):
                if not is_there:
                    world.restore(state.snapshot)
                observation, reward, terminated, truncated = world.step(action)
                frame, final = world.encode(observation), bool(terminated or truncated)
                tree.path_rewards[depth], key = reward, (frame.tobytes(), final)
                if key not in children:
                    new = State(frame, None, reward, final)
                    children[key], value = self._expand(node, depth + 1, new, terminated)
                    return back_up(*tree.arrays, depth + 1, children[key], value)
                node, is_there = children[key], True
                state = tree.contents[node]
                state.reward = reward
            else:
                node, is_there = self._draw_by_visits(list(children.values())), False
                state = tree.contents[node]
                tree.path_rewards[depth] = state.reward
            depth += 1
        back_up(*tree.arrays, depth, node, tree.node_values.item(node))

    def outcomes(self, node: int, action: int) -> list[tuple[int, float]]:
        children = self.tree.contents[node].outcomes.get(action, {}).values()
        return [(child, self.tree.node_visits.item(child)) for child in children]

    def _draw_by_visits(self, nodes: list[int]) -> int:
        return nodes[draw_weighted(self.tree.node_visits[nodes].tolist(), self._rng)]

    def choose(self, root: Root, rng: np.random.Generator) -> int:
        return root.most_visited(rng) if self._network else root.greedy(rng)

    def follow(self, action: int, frame: np.ndarray, reward: float) -> None:
        children = self.tree.contents[self.tree.root].outcomes.get(action, {})
        self._keep(children.get((frame.tobytes(), False), NO_NODE) if self._network else NO_NODE)
