"""Particle UCT 1, 2 and 3: an open-loop tree whose nodes store states to restart from.

Most traces need no simulator, so the search is compiled, and returns to Python only for a call.
"""

import numpy as np

from alphazero.planning.planner import Options, Planner
from alphazero.planning.statistics import NO_NODE, back_up, create, select
from alphazero.planning.world import World
from common.compiled import kernel

NONE = -1
# `state` counts the simulator's answers, the root's state being 0.
PARTICLE = np.dtype([("state", "i8"), ("parent", "i8"), ("reward", "f8"), ("terminal", "i8")])
_PROBLEM = ("version", "horizon", "budget")
_USED = ("nodes", "particles", "members")
# Where the trace stands; the particle that it has met, and the one that it is extending.
_TRACE = ("node", "depth", "calls", "is_new", "particle", "source")
CURSOR = np.dtype([("alpha", "f8"), *((name, "i8") for name in _PROBLEM + _USED + _TRACE)])


class ParticleUCT(Planner):
    def __init__(self, world: World, options: Options, version: int) -> None:
        super().__init__(world, options)
        self._version = version

    def _spend(self, budget: int) -> None:
        world, most = self.world, 2 * (budget + self._horizon)  # Of the particles.
        self.particles, self.members = np.empty(most, PARTICLE), np.empty(4 * most, np.int64)
        problem = self.options.alpha, self._version, self._horizon, budget
        cursor = np.array([(*problem, 1, 0, 0, 0, 0, 0, False, NONE, NONE)], CURSOR)
        arrays = *self.tree.arrays, self.particles, self.members, cursor
        states, standing, gamma = [self._start], NONE, self.options.gamma
        state, action, steps = _resume(*arrays, 0, 0.0, False, 0.0, 0)
        while state != NONE:
            if state != standing:
                world.restore(states[state])
            before, reached, rollout = world.calls, len(states), 0.0
            _, reward, terminated, truncated = world.step(action)
            over, standing = bool(terminated or truncated), reached
            states.append(self._start if over else world.snapshot())
            if steps and not over:
                rollout, standing = world.roll_out(steps, gamma), NONE
            calls = world.calls - before
            state, action, steps = _resume(*arrays, reached, reward, over, rollout, calls)


@kernel
def _resume(
    nodes: np.ndarray,
    edges: np.ndarray,
    path: np.ndarray,
    rules: np.ndarray,
    particles: np.ndarray,
    members: np.ndarray,
    cursors: np.ndarray,
    state: int,
    reward: float,
    terminal: bool,
    value: float,
    calls: int,
) -> tuple[int, int, int]:
    """Takes the simulator's last answer, and searches on until it needs another.

    Returns the state to restore, the action, and the length of the rollout to follow. The state is
    NONE once the budget is spent.
    """
    at = cursors[0]
    at["calls"] += calls
    if not at["particles"]:
        _store(nodes[0], particles, members, at, state, NONE, reward, terminal)
    while True:
        if at["source"] == NONE:
            if at["budget"] <= 0:
                return NONE, 0, 0
            action = _choose_edge(nodes, edges, path, rules, particles, members, at)
            source = at["source"]
            if source != NONE and not particles[source]["terminal"]:
                steps = at["horizon"] - at["depth"] if at["is_new"] else 0
                return particles[source]["state"], action, steps
            state, reward, terminal, value = NONE, 0.0, True, 0.0  # A terminal particle's copy.
        if at["source"] != NONE:
            node, source = nodes[at["node"]], at["source"]
            at["particle"] = _store(node, particles, members, at, state, source, reward, terminal)
            at["source"] = NONE
        if at["particle"] != NONE:
            particle = particles[at["particle"]]
            path[at["depth"] - 1]["reward"] = particle["reward"]
            if at["is_new"] or at["depth"] == at["horizon"] or particle["terminal"]:
                _finish_trace(nodes, edges, path, rules, particles, at, value)


@kernel
def _choose_edge(
    nodes: np.ndarray,
    edges: np.ndarray,
    path: np.ndarray,
    rules: np.ndarray,
    particles: np.ndarray,
    members: np.ndarray,
    at: np.void,
) -> int:
    """Goes one edge down. Names the `source` to extend along it, or a stored `particle` to use."""
    version, parent = at["version"], at["node"]
    action = select(nodes, edges, path, rules, parent, at["depth"])
    edge = edges[parent, action]
    at["is_new"] = edge["child"] == NO_NODE
    if at["is_new"]:
        edge["child"] = at["nodes"]
        at["nodes"] += 1
        create(nodes, edges, edge["child"], edges[parent]["prior"], 0.0, False)
    at["node"], at["depth"] = edge["child"], at["depth"] + 1
    child, is_last = nodes[at["node"]], at["depth"] == at["horizon"]
    if version != 2 and at["particle"] != NONE:  # It is live.
        at["source"] = at["particle"]
    elif (
        at["is_new"]
        or (version == 3 and is_last)
        or _may_grow(edge["visits"], child["particles"], at["alpha"], version == 3)
    ):
        at["source"] = _draw(nodes[parent], members)
        while version == 2 and particles[at["source"]]["terminal"]:
            at["source"] = _draw(nodes[parent], members)
    elif version == 2 or is_last:
        at["particle"] = _draw(child, members)
    return action


@kernel
def _finish_trace(
    nodes: np.ndarray,
    edges: np.ndarray,
    path: np.ndarray,
    rules: np.ndarray,
    particles: np.ndarray,
    at: np.void,
    value: float,
) -> None:
    if at["version"] != 2:  # The rewards of one coherent trajectory.
        ancestor = at["particle"]
        for level in range(at["depth"] - 1, -1, -1):
            path[level]["reward"] = particles[ancestor]["reward"]
            ancestor = particles[ancestor]["parent"]
    back_up(nodes, edges, path, rules, at["depth"], at["node"], value)
    at["budget"] -= max(at["calls"], 1)
    at["node"], at["depth"], at["calls"], at["particle"] = 0, 0, 0, NONE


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
    used: np.void,
    state: int,
    parent: int,
    reward: float,
    terminal: bool,
) -> int:
    """Adds a particle to a node, whose list in `members` moves to a larger place when full."""
    index, count = used["particles"], node["particles"]
    new = particles[index]
    new["state"], new["parent"], new["reward"], new["terminal"] = state, parent, reward, terminal
    if count & (count - 1) == 0:
        for i in range(count):
            members[used["members"] + i] = members[node["first"] + i]
        node["first"] = used["members"]
        used["members"] += max(2 * count, 1)
    members[node["first"] + count] = index
    node["particles"] += 1
    used["particles"] += 1
    return index
