"""Width-based planning on its own, with your simulator and your features."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from common.errors import UsageError
from common.randomness import stream
from hiw.planning.planner import PlannerOptions
from hiw.planning.planners import PLANNERS
from hiw.planning.tree import Node, Tree
from hiw.planning.two_level import Search

Step = Callable[[Any, int], tuple[Any, float, bool]]
Features = Callable[[Any], Iterable[Hashable]]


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
    `state` as it is. With a `high` level, this is HIW.
    """
    if low.planner not in PLANNERS or (
        high and high.planner not in PLANNERS.keys() - {"RolloutIW"}
    ):
        raise UsageError(f"the planners are {', '.join(PLANNERS)}; RolloutIW is only a low level")
    domain = _Domain(step, num_actions, low, high)
    tree = Tree(domain, domain.node(start, 0.0, False))
    tree.allow(budget)
    make_low = functools.partial(PLANNERS[low.planner], PlannerOptions(low.width))
    above = (
        PLANNERS[high.planner](PlannerOptions(high.width), stream(seed, "high")) if high else None
    )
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

    def actions(self, node: Node) -> Sequence[int]:
        return range(len(self._uniform))

    def successor(self, node: Node, action: int, index: int) -> Node:
        return self.node(*self._step(node.state, action))

    def node(self, state: Any, reward: float, terminal: bool) -> Node:
        node = Node(state, reward, terminal)
        node.policy, node.features = self._uniform, self._atoms(self._low.features(state))
        node.abstract = self._atoms(self._high.features(state)) if self._high else 0
        return node

    def _atoms(self, atoms: Iterable[Hashable]) -> int:
        return sum({1 << self._bits.setdefault(atom, len(self._bits)) for atom in atoms})
