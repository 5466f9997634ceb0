"""Searches for one goal atom with IW(1), IW(2) or incremental HIW."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from common.randomness import stream
from hiw.planning.breadth_first import IW
from hiw.planning.incremental import IncrementalHIW
from hiw.planning.planner import PlannerOptions
from hiw.planning.tree import Node, Tree
from hiw.planning.two_level import Search
from hiw.strips.grounding import Task
from hiw.strips.reading import Atom, show

_WIDTHS = {"iw1": 1, "iw2": 2}


class Result(NamedTuple):
    plan: list[Atom] | None
    stats: dict[str, Any]


class _GoalDomain:
    """The task as a planner sees it. Reaching the goal atom pays 1 and ends the search."""

    def __init__(
        self, task: Task, goal: Atom, high_level: Callable[[int], int], max_nodes: int
    ) -> None:
        self._task, self._goal, self._high_level = task, task.goals[goal], high_level
        self.tree = Tree(self, self._make_node(task.start), max_nodes)

    def actions(self, node: Node) -> Sequence[int]:
        return self._task.applicable(node.features)

    def successor(self, node: Node, action: int, index: int) -> Node:
        child = self._make_node(self._task.apply(node.features, action))
        if child.terminal:
            self.tree.allow(0)
        return child

    def _make_node(self, state: int) -> Node:
        reached = bool(state >> self._goal & 1)
        node = Node(None, float(reached), terminal=reached)
        node.features, node.abstract = state, self._high_level(state)
        return node


def solve(task: Task, goal: Atom, planner: str, max_nodes: int, seed: int) -> Result:
    """Searches with the planner "iw1", "iw2" or "hiw". The plan is None if it finds none."""
    # All planners get the same stream, so that the first round of HIW is exactly IW(1).
    rng = stream(seed, show(goal))
    began, stats = time.perf_counter(), {}
    hiw = IncrementalHIW(rng)  # With no high-level atoms yet, its domain serves flat IW too.
    tree = _GoalDomain(task, goal, hiw.high_level, max_nodes).tree
    if planner == "hiw":
        stats = {
            "abstract_nodes": len(hiw.solve(tree).nodes),
            "discover_time": hiw.discover_time,
            "restructure_time": hiw.restructure_time,
        }
    else:
        options = PlannerOptions(_WIDTHS[planner])
        Search(tree, lambda rng: IW(options, rng), None, rng).plan()
    stats |= {
        "nodes": len(tree.nodes),
        "states": len({node.features for node in tree.nodes}),
        "time": time.perf_counter() - began,
    }
    last = tree.nodes[-1]
    return Result([task.operators[i].name for i in last.path()] if last.terminal else None, stats)
