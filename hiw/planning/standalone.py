"""Width-based planning on its own, with your simulator and your features."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from common.errors import UsageError
from common.randomness import stream
from hiw.planning.atoms import atoms_in
from hiw.planning.frontier import Frontier
from hiw.planning.planner import PlannerOptions
from hiw.planning.planners import PLANNERS
from hiw.planning.tree import Node, Sight, Tree
from hiw.planning.two_level import Search

Step = Callable[[Any, int], tuple[Any, float, bool]]
Features = Callable[[Any], Iterable[Hashable]]

_FRONTIER_STEP_BUDGET = 100  # No step is executed here, so this only sets the size of a layer.


class Plan(NamedTuple):
    actions: list[int]  # The shortest path of the greatest total reward that was found.
    reward: float
    nodes: int  # Generated, with the root.


@dataclasses.dataclass(frozen=True)
class Level:
    """A planner, and the atoms that it sees in a state: any hashable values, such as ("x", 3)."""

    features: Features
    planner: str = "IW"
    width: int | None = 1  # None is width n.


def plan(
    start: Any,
    step: Step,
    num_actions: int,
    low: Level,
    high: Level | None = None,
    budget: int = 10_000,
    seed: int = 0,
) -> Plan:
    """Searches until `budget` calls of `step` are made, or nothing novel is left.

    `step(state, action)` gives the next state, the reward and whether the game ends. It must leave
    `state` as it is. With a `high` level, this is HIW. The planner "Frontier" has no width and no
    high level, and goes about one step deeper for each 100 calls.
    """
    is_frontier = low.planner == "Frontier" and high is None
    if not (is_frontier or low.planner in PLANNERS) or (
        high and high.planner not in PLANNERS.keys() - {"RolloutIW"}
    ):
        raise UsageError(
            f"the planners are {', '.join(PLANNERS)} and Frontier; RolloutIW is only a low level, "
            "and Frontier plans at one level"
        )
    domain = _Domain(step, num_actions, low, high)
    tree = Tree(domain, domain.node(start, 0.0, False))
    tree.allow(budget)
    if is_frontier:
        Frontier(tree, num_actions, _FRONTIER_STEP_BUDGET, stream(seed, "low")).plan()
    else:
        make_low = functools.partial(PLANNERS[low.planner], PlannerOptions(low.width))
        rng = stream(seed, "high")
        above = PLANNERS[high.planner](PlannerOptions(high.width), rng) if high else None
        Search(tree, make_low, above, stream(seed, "low")).plan()
    totals: dict[Any, float] = {None: 0.0}
    for node in tree.nodes:
        totals[node] = totals[node.parent] + node.reward
    best = max(tree.nodes[1:] or tree.nodes, key=lambda node: (totals[node], -node.depth))
    return Plan(best.path(), totals[best], len(tree.nodes))


class _Domain:
    def __init__(self, step: Step, num_actions: int, low: Level, high: Level | None) -> None:
        self._step, self._low, self._high = step, low, high
        self._uniform = [1 / num_actions] * num_actions
        self._bits: dict[Hashable, int] = {}
        self._looks: dict[int, int] = {}

    def actions(self, node: Node) -> Sequence[int]:
        return range(len(self._uniform))

    def successor(self, node: Node, action: int, index: int) -> Node:
        return self.node(*self._step(node.state, action))

    def node(self, state: Any, reward: float, terminal: bool) -> Node:
        node = Node(state, reward, terminal)
        node.features = self._atoms(self._low.features(state))
        if self._low.planner == "Frontier":
            look = self._looks.setdefault(node.features, len(self._looks))
            node.sight = Sight(np.array(atoms_in(node.features), np.int32), look, True, False)
        else:
            node.policy = self._uniform
        node.abstract = self._atoms(self._high.features(state)) if self._high else 0
        return node

    def _atoms(self, atoms: Iterable[Hashable]) -> int:
        return sum({1 << self._bits.setdefault(atom, len(self._bits)) for atom in atoms})
