"""Fixed-ensemble particle MCTS: each node of an open-loop tree holds P particles, made once.

An edge is open if any particle allows its action. The others play a random legal action instead.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from alphazero.planning.compiling import jitable, partial, specialise
from alphazero.planning.planner import Options, Planner
from alphazero.planning.selection import Score, descend, ucb_v
from alphazero.planning.statistics import NO_NODE, Arrays, back_up
from alphazero.planning.world import Mask, World
from common.envs.game import Game
from common.envs.simulator import Snapshot
from common.machine.compiled import kernel


class Order(NamedTuple):
    """A request to extend a particle. It holds its randomness, so all processes answer alike."""

    start: Snapshot
    mask: Mask
    noise: int
    actions: list[int]  # The edge's, then the rollout's.


class Extended(NamedTuple):
    snapshot: Snapshot | None  # None if the particle is terminal.
    mask: Mask = None
    reward: float = 0.0
    rollout: float = 0.0
    calls: int = 0


Sampler = Callable[[Sequence[Order], float], list[Extended]]


def extend(world: World, orders: Sequence[Order], gamma: float) -> list[Extended]:
    results = []
    for start, mask, noise, actions in orders:
        before = world.calls
        world.restore(start)
        world.seed(start, noise)
        reward = world.step(world.make_legal(actions[0], mask))
        snapshot, mask = None if world.over else world.snapshot(), world.mask
        rollout = world.roll_out(len(actions) - 1, gamma, actions[1:])
        results.append(Extended(snapshot, mask, reward, rollout, world.calls - before))
    return results


class Ensemble(Planner):
    """Extends its particles with `sampler` if it is given one, and otherwise with `extend`."""

    is_ensemble = True

    def __init__(self, game: Game, options: Options, sampler: Sampler | None = None) -> None:
        super().__init__(game, options, ucb_v)
        self._sampler, self._find_edge = sampler, specialise(partial, _find_new_edge, self.score)

    def _spend(self, budget: int) -> None:
        tree, size, horizon = self.tree, self.options.particles, self._horizon
        tree.contents[0], tree.node_visits[0] = [Extended(self._start, self._mask)] * size, 1
        rewards = np.zeros((budget + 2, size))  # Those that led each particle into each node.
        while budget > 0:
            budget, length, parent, action = self._find_edge(tree.arrays, rewards, horizon, budget)
            if budget <= 0:
                return
            particles = self._extend(tree.contents[parent], action, horizon - length)
            snapshots, _, reached, rollouts, calls = zip(*particles, strict=True)
            leaf = tree.add(parent, particles, final=not any(snapshots))
            masks = [particle.mask for particle in particles if particle.snapshot]
            if masks and all(mask is not None for mask in masks):
                tree.edge_legal[leaf] = np.any(np.array(masks), axis=0)
            tree.edge_children[parent, action], rewards[leaf] = leaf, reached
            _back_up_particles(tree.arrays, rewards, np.array(rollouts), length, leaf)
            budget -= sum(calls)

    def _extend(self, particles: list[Extended], action: int, steps: int) -> list[Extended]:
        world, rng, gamma = self.world, self._rng, self.options.gamma
        actions = rng.integers(world.num_actions, size=(len(particles), 1 + steps))
        actions[:, 0], noises = action, rng.integers(2**63, size=len(particles)).tolist()
        orders = zip(particles, noises, actions.tolist(), strict=True)
        alive = [
            Order(p.snapshot, p.mask, noise, moves) for p, noise, moves in orders if p.snapshot
        ]
        if self._sampler is None:
            results = extend(world, alive, gamma)
        else:
            results = self._sampler(alive, gamma)
            world.calls += sum(result.calls for result in results)
        in_turn = iter(results)
        return [next(in_turn) if particle.snapshot else Extended(None) for particle in particles]


@jitable
def _find_new_edge(score: Score, tree: Arrays, rewards: Any, horizon: int, budget: int) -> tuple:
    """Makes traces, at a cost of P each, until one meets an edge with no child.

    Returns the budget that is left, that trace's length, and the edge's parent and action.
    """
    while True:
        length, parent, action, leaf = descend(score, tree, 0, 0, horizon)
        if leaf == NO_NODE or budget <= 0:
            return budget, length, parent, action
        _back_up_particles(tree, rewards, rewards[0], length, leaf)  # The root's row is 0.
        budget -= rewards.shape[1]


@kernel
def _back_up_particles(tree: Arrays, rewards: Any, values: Any, length: int, leaf: int) -> None:
    """Backs up each of the [P] `values` with its own particle's rewards. A node's N gains 1."""
    _, edges, path, _ = tree
    for i in range(len(values)):
        for depth in range(length):
            step = path[depth]
            step["reward"] = rewards[edges[step["node"], step["action"]]["child"], i]
        back_up(tree, length, leaf, values[i], int(i == 0))
