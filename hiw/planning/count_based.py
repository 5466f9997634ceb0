"""Count-based Rollout IW(w): rollouts start from open nodes whose features were seldom chosen.

It needs neither a fixed set of actions nor labels, so it can plan at the high level.
"""

import collections
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from common.randomness import draw_index, draw_weighted
from hiw.planning.atoms import pack_atoms, unpack_atoms
from hiw.planning.novelty import DepthTable
from hiw.planning.planner import AnyNode, Novelty, Planner, PlannerOptions, Space


class OpenNodes:
    """Nodes grouped by count, so that a draw does not have to look at each of them."""

    def __init__(self) -> None:
        self._groups: dict[int, list[AnyNode]] = {}
        self._places: dict[AnyNode, tuple[int, int]] = {}  # The count, and the place in its group.

    def __bool__(self) -> bool:
        return bool(self._places)

    def __iter__(self) -> Iterator[AnyNode]:
        return (node for group in self._groups.values() for node in group)

    def add(self, node: AnyNode, count: int) -> None:
        group = self._groups.setdefault(count, [])
        self._places[node] = (count, len(group))
        group.append(node)

    def discard(self, node: AnyNode) -> None:
        if (place := self._places.pop(node, None)) is None:
            return
        count, position = place
        group = self._groups[count]
        last = group.pop()
        if last is not node:
            group[position], self._places[last] = last, place
        if not group:
            del self._groups[count]

    def draw(self, temperature: float, rng: np.random.Generator) -> AnyNode:
        """A node, with probability in proportion to exp(1 / (temperature * (count + 1)))."""
        best = 1 / (min(self._groups) + 1)
        weights = [
            len(group) * _odds(1 / (count + 1) - best, temperature)
            for count, group in self._groups.items()
        ]
        group = list(self._groups.values())[draw_weighted(weights, rng)]
        return group[draw_index(len(group), rng)]


def _odds(gap: float, temperature: float) -> float:
    return math.exp(gap / temperature) if temperature else float(gap == 0)


class CountBasedRolloutIW(Planner):
    def __init__(self, options: PlannerOptions, rng: np.random.Generator) -> None:
        super().__init__(options, rng)
        self.counts: collections.Counter[int] = collections.Counter()  # Outlives initialisations.

    def initialise(self, space: Space) -> None:
        self._table = DepthTable(self._options.width)
        self._novelty = Novelty(self._table)
        self.open = OpenNodes()
        self._holders: dict[int, AnyNode] = {}  # The one open or exhausted node of each vector.
        for node in space.nodes:
            if self._novelty.admit(space, node, self._options.ignore_cached_nodes):
                self._open(space, node)

    def search(self, space: Space) -> AnyNode | None:
        while self.open and not space.stopped:
            node = self.open.draw(self._options.count_temperature, self._rng)
            if not self._table.recheck(node.features, node.depth):
                self._close(space, node)
            elif (exit_ := self._roll_out(space, node)) is not None:
                return exit_
        return None

    def _roll_out(self, space: Space, node: AnyNode) -> AnyNode | None:
        while not space.stopped:
            self.counts[node.features] += 1
            child = space.next_child(node)
            self.open.discard(node)
            if child is not None or space.stopped:  # Otherwise it is exhausted.
                self.open.add(node, self.counts[node.features])
            if child is None:
                return None
            if not self._novelty.admit(space, child):
                return child if space.is_exit(child) else None
            self._open(space, child)
            node = child
        return None

    def _open(self, space: Space, node: AnyNode) -> None:
        if node.features in self._holders:
            self._close(space, self._holders[node.features])
        self._holders[node.features] = node
        self.open.add(node, self.counts[node.features])

    def _close(self, space: Space, top: AnyNode) -> None:
        subtree = [top]
        for node in subtree:
            subtree += space.children(node)
            vector = node.features
            if self._holders.get(vector) is node:
                del self._holders[vector]
                self.open.discard(node)

    def get_state(self, name: Callable[[Iterable[AnyNode]], list[int]]) -> dict[str, Any]:
        return {
            "vectors": pack_atoms(list(self.counts)),
            "counts": list(self.counts.values()),
            "open": name(self.open),
            "holders": name(self._holders.values()),
            "recorded": name(self._novelty.recorded),
        }

    def set_state(self, state: Mapping[str, Any], find: Callable[[list[int]], list]) -> None:
        vectors = unpack_atoms(state["vectors"])
        self.counts = collections.Counter(dict(zip(vectors, state["counts"], strict=True)))
        self._table = DepthTable(self._options.width)
        self._novelty = Novelty(self._table, find(state["recorded"]))
        self._holders = {node.features: node for node in find(state["holders"])}
        self.open = OpenNodes()
        for node in find(state["open"]):
            self.open.add(node, self.counts[node.features])
