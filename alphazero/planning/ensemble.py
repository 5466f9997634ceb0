"""Fixed-ensemble particle MCTS: each node of an open-loop tree holds P particles, made once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from alphazero.planning.planner import Options, Planner
from alphazero.planning.statistics import NO_NODE, UCB_V, descend, record
from alphazero.planning.world import World
from common.compiled import kernel
from common.envs.simulator import Snapshot


class Order(NamedTuple):
    """To extend one particle. It holds all its randomness, so any process gives the same result."""

    start: Snapshot
    noise: int
    actions: list[int]  # The edge's, then the rollout's.


class Extended(NamedTuple):
    snapshot: Snapshot | None  # None if it is terminal.
    reward: float
    rollout: float
    calls: int


Sampler = Callable[[Sequence[Order], float], list[Extended]]


def extend(world: World, orders: Sequence[Order], gamma: float) -> list[Extended]:
    results = []
    for start, noise, actions in orders:
        before = world.calls
        world.restore(start)
        world.seed(start, [noise])
        _, reward, terminated, truncated = world.step(actions[0])
        snapshot, rollout = None, 0.0
        if not (terminated or truncated):
            snapshot = world.snapshot()
            rollout = world.roll_out(len(actions) - 1, gamma, actions[1:])
        results.append(Extended(snapshot, reward, rollout, world.calls - before))
    return results


class Ensemble(Planner):
    """A `sampler` takes the place of `extend` in this process."""

    def __init__(self, world: World, options: Options, sampler: Sampler | None = None) -> None:
        super().__init__(world, options, UCB_V)
        self._sampler = sampler

    def _spend(self, budget: int) -> None:
        tree, size = self.tree, self.options.particles
        tree.contents[tree.root], tree.node_visits[tree.root] = [self._start] * size, 1
        # The reward that led each particle into each node, and room for a trace's returns.
        rewards, returns = np.empty((budget + 2, size)), np.empty(size)
        while budget > 0:
            budget, length, parent, action = _seek(
                *tree.arrays, rewards, returns, self._horizon, budget
            )
            if budget <= 0:
                break
            extended = self._extend(tree.contents[parent], action, self._horizon - length)
            snapshots, reached, returns[:], calls = zip(*extended, strict=True)
            leaf = tree.add(parent, snapshots, final=not any(snapshots))
            tree.edge_children[parent, action], rewards[leaf] = leaf, reached
            _back_up(*tree.arrays, rewards, returns, length, leaf)
            budget -= sum(calls)

    def _extend(self, starts: Sequence[Snapshot | None], action: int, steps: int) -> list[Extended]:
        world, rng, gamma = self.world, self._rng, self.options.gamma
        actions = rng.integers(world.num_actions, size=(len(starts), 1 + steps))
        actions[:, 0], noises = action, rng.integers(2**63, size=len(starts)).tolist()
        orders = zip(starts, noises, actions.tolist(), strict=True)
        alive = [Order(start, noise, moves) for start, noise, moves in orders if start is not None]
        if self._sampler is None:
            results = extend(world, alive, gamma)
        else:
            results = self._sampler(alive, gamma)
            world.calls += sum(result.calls for result in results)
        in_turn = iter(results)
        return [Extended(None, 0.0, 0.0, 0) if s is None else next(in_turn) for s in starts]


@kernel
def _seek(
    nodes: np.ndarray,
    edges: np.ndarray,
    path: np.ndarray,
    rules: np.ndarray,
    rewards: np.ndarray,
    returns: np.ndarray,
    horizon: int,
    budget: int,
) -> tuple[int, int, int, int]:
    """Makes traces, at a cost of P each, until one meets an edge with no child.

    Returns the budget that is left, that trace's length, and the edge.
    """
    while True:
        length, parent, action, leaf = descend(nodes, edges, path, rules, 0, horizon)
        if leaf == NO_NODE or budget <= 0:
            return budget, length, parent, action
        for i in range(len(returns)):
            returns[i] = 0
        _back_up(nodes, edges, path, rules, rewards, returns, length, leaf)
        budget -= len(returns)


@kernel
def _back_up(
    nodes: np.ndarray,
    edges: np.ndarray,
    path: np.ndarray,
    rules: np.ndarray,
    rewards: np.ndarray,
    returns: np.ndarray,
    length: int,
    leaf: int,
) -> None:
    """G_i <- r_i + gamma G_i for each particle. An edge takes all P samples, and N gains 1."""
    nodes[leaf]["visits"] += 1
    for depth in range(length - 1, -1, -1):
        parent = path[depth]["node"]
        edge = edges[parent, path[depth]["action"]]
        for i in range(len(returns)):
            returns[i] = rewards[edge["child"], i] + rules[0]["gamma"] * returns[i]
            record(edge, returns[i])
        nodes[parent]["visits"] += 1
