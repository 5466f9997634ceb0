"""Particle UCT 1, 2 and 3: an open-loop tree whose nodes store states to restart from.

Most traces need no simulator, so each search is a compiled generator. For a simulator call it
yields (the state to restore, the action, the length of the rollout to follow), and then finds the
answer in `reply`.
"""

from collections.abc import Iterator

import numpy as np

from alphazero.planning.planner import Options, Planner
from alphazero.planning.statistics import NO_NODE, back_up, create, select
from alphazero.planning.world import World
from common.compiled import compiled, kernel

NONE = -1
# `state` counts the simulator's answers, the root's state being 0.
PARTICLE = np.dtype([("state", "i8"), ("parent", "i8"), ("reward", "f8"), ("terminal", "i8")])
REWARD, TERMINAL, ROLLOUT, CALLS = range(4)  # The entries of a reply.
_NODES, _PARTICLES, _MEMBERS, _STATES = range(4)  # The entries of `used`.


class ParticleUCT(Planner):
    def __init__(self, world: World, options: Options, version: int) -> None:
        super().__init__(world, options)
        self._version = version

    def _spend(self, budget: int) -> None:
        world, most = self.world, 2 * (budget + self._horizon)  # Of the particles.
        self.particles, self.members = np.empty(most, PARTICLE), np.empty(4 * most, np.int64)
        states, reply, standing = [self._start], np.zeros(4), NONE
        options, store = self.options, (self.particles, self.members)
        problem = (self.tree.uniform, self._version, options.alpha, self._horizon, budget)
        for state, action, steps in _search(*self.tree.arrays, *store, *problem, reply):
            if state != standing:
                world.restore(states[state])
            before = world.calls
            _, reply[REWARD], terminated, truncated = world.step(action)
            reply[TERMINAL] = over = terminated or truncated
            standing = len(states)
            states.append(self._start if over else world.snapshot())
            if steps and not over:
                reply[ROLLOUT], standing = world.roll_out(steps, options.gamma), NONE
            reply[CALLS] = world.calls - before


@compiled
def _search(
    nodes: np.ndarray,
    edges: np.ndarray,
    path: np.ndarray,
    rules: np.ndarray,
    particles: np.ndarray,
    members: np.ndarray,
    prior: np.ndarray,
    version: int,
    alpha: float,
    horizon: int,
    budget: int,
    reply: np.ndarray,
) -> Iterator[tuple[int, int, int]]:
    used = np.array([1, 0, 0, 1])
    _store(nodes[0], particles, members, used, 0, NONE, 0.0, False)
    while budget > 0:
        node, depth, calls, value = 0, 0, 0, 0.0
        particle, is_live = NONE, False
        while True:
            action = select(nodes, edges, path, rules, node, depth)
            edge, depth = edges[node, action], depth + 1
            is_new = edge["child"] == NO_NODE
            if is_new:
                edge["child"] = used[_NODES]
                create(nodes, edges, edge["child"], prior, 0.0, False)
                used[_NODES] += 1
            child = nodes[edge["child"]]
            must_grow = is_new or is_live or (version == 3 and depth == horizon)
            if must_grow or _may_grow(edge["visits"], child["particles"], alpha, version == 3):
                # Extend the live particle, or spawn from a stored one.
                source = particle if is_live else _draw(nodes[node], members)
                while version == 2 and particles[source]["terminal"]:
                    source = _draw(nodes[node], members)
                reply[REWARD], reply[TERMINAL], reply[ROLLOUT], state = 0, True, 0, NONE
                if not particles[source]["terminal"]:
                    yield particles[source]["state"], action, horizon - depth if is_new else 0
                    state, calls = used[_STATES], calls + int(reply[CALLS])
                    used[_STATES] += 1
                reward, terminal, value = reply[REWARD], reply[TERMINAL] > 0, reply[ROLLOUT]
                particle = _store(child, particles, members, used, state, source, reward, terminal)
                is_live = version != 2
            elif version == 2 or depth == horizon:
                particle = _draw(child, members)
            node = edge["child"]
            if particle != NONE:
                path[depth - 1]["reward"] = particles[particle]["reward"]
            if is_new or depth == horizon or (particle != NONE and particles[particle]["terminal"]):
                break
        if version != 2:  # The rewards of one coherent trajectory.
            for level in range(depth - 1, -1, -1):
                path[level]["reward"] = particles[particle]["reward"]
                particle = particles[particle]["parent"]
        back_up(nodes, edges, path, rules, depth, node, value)
        budget -= max(calls, 1)


@kernel
def _may_grow(visits: float, stored: int, alpha: float, strictly: bool) -> bool:
    """ceil(n^alpha) >= m, or > m."""
    return visits**alpha > (stored if strictly else stored - 1)


@kernel
def _draw(node: np.void, members: np.ndarray) -> int:
    return members[node["first"] + int(np.random.random() * node["particles"])]


@kernel
def _store(
    node: np.void,
    particles: np.ndarray,
    members: np.ndarray,
    used: np.ndarray,
    state: int,
    parent: int,
    reward: float,
    terminal: bool,
) -> int:
    """Adds a particle to a node, whose list in `members` moves to a larger place when full."""
    index, count = used[_PARTICLES], node["particles"]
    new = particles[index]
    new["state"], new["parent"], new["reward"], new["terminal"] = state, parent, reward, terminal
    if count & (count - 1) == 0:
        for i in range(count):
            members[used[_MEMBERS] + i] = members[node["first"] + i]
        node["first"] = used[_MEMBERS]
        used[_MEMBERS] += max(2 * count, 1)
    members[node["first"] + count] = index
    node["particles"] += 1
    used[_PARTICLES] += 1
    return index
