"""Rollout IW(w) (Bandres, Bonet and Geffner 2018), with rollouts drawn from each node's policy."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

import numpy as np

from common.randomness import draw_weighted
from hiw.planning.novelty import DepthTable
from hiw.planning.planner import AnyNode, Novelty, Planner, PlannerOptions, Space
from hiw.planning.tree import Node


class ActionSpace(Space, Protocol):
    """A space with a fixed set of actions, which the high level does not have."""

    def expand(self, node: Node, action: int) -> Node: ...


class RolloutIW(Planner):
    """Descends from the root and rolls out, until every branch is labelled solved."""

    def __init__(self, options: PlannerOptions, rng: np.random.Generator) -> None:
        super().__init__(options, rng)
        self.solved: set[Node] = set()

    def initialise(self, space: Space) -> None:
        self._table = DepthTable(self._options.width)
        self._novelty = Novelty(self._table)
        # All labels go before any is set: an old one could solve an ancestor of an open node.
        solved_before, self.solved = self.solved, set()
        for node in space.nodes:
            if not self._novelty.admit(space, node, self._options.ignore_cached_nodes):
                self._solve(node, space.nodes[0])
        if self._options.ensure_same_init:
            for node in space.nodes:
                if node in solved_before and node not in self.solved and not self._is_novel(node):
                    self._solve(node, space.nodes[0])

    def search(self, space: ActionSpace) -> Node | None:
        root = space.nodes[0]
        while root not in self.solved and not space.stopped:
            if (node := self._roll_out(space, root)) is not None:
                self._solve(node, root)
                if space.is_exit(node):  # A new one: old exits are solved, and never reached.
                    return node
        return None

    def _roll_out(self, space: ActionSpace, node: Node) -> Node | None:
        """Follows the policy down to a node to solve. None if the stop test fires first."""
        solved = self.solved
        while self._is_novel(node):
            weights = list(node.policy)
            for action, child in node.children.items():
                if child in solved:
                    weights[action] = 0.0
            if not any(weights):
                break
            if space.stopped:
                return None
            action = draw_weighted(weights, self._rng)
            if action in node.children:
                node = node.children[action]
            else:
                node = space.expand(node, action)
                if not self._novelty.admit(space, node):
                    break
        return node

    def _is_novel(self, node: Node) -> bool:
        return self._table.recheck(node.features, node.depth)

    def _solve(self, node: Node, root: Node) -> None:
        """Labels the node, and each ancestor whose every action leads to a solved child."""
        self.solved.add(node)
        while node is not root and (parent := node.parent) is not None:
            children = parent.children.values()
            if len(children) < len(parent.policy) or not self.solved.issuperset(children):
                return
            self.solved.add(node := parent)

    def get_state(self, name: Callable[[Iterable[AnyNode]], list[int]]) -> dict[str, Any]:
        return {"solved": sorted(name(self.solved)), "recorded": name(self._novelty.recorded)}

    def set_state(self, state: Mapping[str, Any], find: Callable[[list[int]], list]) -> None:
        self.solved = set(find(state["solved"]))
        self._table = DepthTable(self._options.width)
        self._novelty = Novelty(self._table, find(state["recorded"]))
