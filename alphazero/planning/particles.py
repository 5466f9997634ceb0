"""Likmeta's Particle UCT 1, 2 and 3: an open-loop tree whose nodes store states to restart from.

A particle is a stored state, with the reward and the parent particle that led to it. A planner is
a rule that says how a trace crosses the edge that it has selected. The rule is given:
  is_live: whether the trace has made a new particle above this edge.
  is_last: whether the edge ends at the horizon.
  n, m: the visits of the edge, and the particles of its child. Both are 0 for a new edge.
  alpha: the exponent of the progressive widening.
"""

from collections.abc import Callable, Iterator

import numpy as np

from alphazero.planning.compiling import jitable, specialise
from alphazero.planning.planner import Planner
from alphazero.planning.selection import Score, select
from alphazero.planning.statistics import NO_NODE, Arrays, back_up, create
from common.machine.compiled import kernel

SPAWN = 0  # Simulate the edge from a particle drawn from its parent, and store the result.
EXTEND = 1  # Simulate it from the trace's own particle, and store the result.
REUSE = 2  # Take a particle drawn from the child, with no simulation.
PASS = 3  # Go on. The edge gets the reward of the ancestor of the trace's last particle.

NONE = -1
PARTICLE = np.dtype([("parent", "i8"), ("reward", "f8"), ("terminal", "i8")])
# The simulator's latest answer, and whether the game has shown an action mask so far.
ANSWER = np.dtype("f8,i8,f8,i8,i8")
ANSWER.names = "reward", "terminal", "rollout", "calls", "masked"


class ParticleUCT(Planner):
    """Most traces need no simulator, so the search is compiled, and yields only for a call."""

    widens = True
    rule: Callable[[bool, bool, float, int, float], int]

    def _spend(self, budget: int) -> None:
        world, most = self.world, 2 * (budget + self._horizon)  # No search stores more particles.
        self.particles, self.members = np.empty(most, PARTICLE), np.empty(4 * most, np.int64)
        illegal, answer = np.zeros((most, world.num_actions), bool), np.zeros(1, ANSWER)
        illegal[0] = ~self.tree.edge_legal[0]
        answer["masked"] = masked = self._mask is not None
        snapshots, standing, gamma = {0: self._start}, NONE, self.options.gamma
        stores = self.particles, self.members, illegal, answer
        search = specialise(_make_search, self.score, self.rule)
        limits = float(self.options.alpha), self._horizon, budget
        for source, action, new, steps in search(self.tree.arrays, stores, *limits):
            if source != standing:
                world.restore(snapshots[source])
            before, standing, rollout = world.calls, new, 0.0
            reward, terminal = world.step(action), world.over
            if world.mask is not None:
                illegal[new], masked = ~world.mask, True
            if not terminal:
                snapshots[new] = world.snapshot()
                if steps:
                    rollout, standing = world.roll_out(steps, gamma), NONE
            answer[0] = reward, terminal, rollout, world.calls - before, masked


class Particle1(ParticleUCT):
    """Passes down to the first child with room for a particle, and simulates on from there."""

    @staticmethod
    @jitable
    def rule(is_live: bool, is_last: bool, n: float, m: int, alpha: float) -> int:
        if is_live:
            return EXTEND
        if np.ceil(n**alpha) >= m:
            return SPAWN
        return REUSE if is_last else PASS


class Particle2(ParticleUCT):
    """Treats each edge by itself: its reward is a new particle's, or else a stored one's."""

    @staticmethod
    @jitable
    def rule(is_live: bool, is_last: bool, n: float, m: int, alpha: float) -> int:
        return SPAWN if np.ceil(n**alpha) >= m else REUSE


class Particle3(ParticleUCT):
    """As `Particle1`, but its test for room is strict, and it always simulates the last edge."""

    @staticmethod
    @jitable
    def rule(is_live: bool, is_last: bool, n: float, m: int, alpha: float) -> int:
        if is_live:
            return EXTEND
        return SPAWN if m == 0 or is_last or np.ceil(n**alpha) > m else PASS


def _make_search(score: Score, rule: Callable) -> Callable:
    def search(tree: Arrays, stores: Arrays, alpha: float, horizon: int, budget: int) -> Iterator:
        """Yields (particle, action, the new particle's index, rollout steps) for each simulation.

        With masks, a trace always stands in one particle: it selects among that particle's legal
        actions, and spawns from it. Drawing the particle after the action would favour lucky ones.
        """
        (nodes, edges, path, _), (particles, members, illegal, answer) = tree, stores
        particles[0]["parent"], particles[0]["terminal"] = NONE, False
        node_count, count, used = 1, 1, _add_member(nodes[0], members, 0, 0)
        while budget > 0:
            node, depth, calls, value, is_live, has_passed = 0, 0, 0, 0.0, False, False
            particle = 0 if answer[0]["masked"] else NONE
            while True:
                parent, masked = node, answer[0]["masked"]
                for action in range(edges.shape[1] if masked else 0):
                    edges[parent, action]["legal"] = not illegal[particle, action]
                action = select(score, tree, parent, depth)
                node, depth = edges[parent, action]["child"], depth + 1
                is_new, n = node == NO_NODE, edges[parent, action]["visits"]
                if is_new:
                    node = edges[parent, action]["child"] = node_count
                    create(tree, node, edges[parent]["prior"], 0.0, False)
                    node_count += 1
                move = rule(is_live, depth == horizon, n, nodes[node]["particles"], alpha)
                has_passed |= move == PASS
                if move == PASS and not masked:
                    continue
                if move in (PASS, REUSE):
                    particle = _draw(nodes[node], members, particles, False)
                else:
                    if move == SPAWN and not masked:  # A trace with a particle has survived so far.
                        particle = _draw(nodes[parent], members, particles, particle != NONE)
                    reward, terminal = 0.0, 1  # A terminal particle is copied at no cost.
                    if not particles[particle]["terminal"]:
                        yield particle, action, count, horizon - depth if is_new else 0
                        reward, terminal = answer[0]["reward"], answer[0]["terminal"]
                        value, calls = answer[0]["rollout"], calls + answer[0]["calls"]
                    new = particles[count]
                    new["parent"], new["reward"], new["terminal"] = particle, reward, terminal
                    used = _add_member(nodes[node], members, used, count)
                    particle, count, is_live = count, count + 1, True
                path[depth - 1]["reward"] = particles[particle]["reward"]
                if is_new or depth == horizon or particles[particle]["terminal"]:
                    break
            for level in range(depth - 1 if has_passed else -1, -1, -1):
                path[level]["reward"] = particles[particle]["reward"]
                particle = particles[particle]["parent"]
            back_up(tree, depth, node, value, 1)
            budget -= max(calls, 1)

    return search


@kernel
def _draw(node: np.void, members: np.ndarray, particles: np.ndarray, survivor: bool) -> int:
    """A uniformly drawn particle of the node. A `survivor` is one that is not terminal."""
    while True:
        drawn = members[node["first"] + int(np.random.random() * node["particles"])]
        if not (survivor and particles[drawn]["terminal"]):
            return drawn


@kernel
def _add_member(node: np.void, members: np.ndarray, used: int, particle: int) -> int:
    """Appends to the node's list in `members`. Returns how much of that array is now `used`."""
    count = node["particles"]
    if count & (count - 1) == 0:  # The list is full, and moves to a place of twice the size.
        for i in range(count):
            members[used + i] = members[node["first"] + i]
        node["first"], used = used, used + max(2 * count, 1)
    members[node["first"] + count], node["particles"] = particle, count + 1
    return used
