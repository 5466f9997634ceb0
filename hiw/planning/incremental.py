"""Incremental HIW: IW(1) at two levels, finding its own high-level atoms in what IW pruned."""

import time
from collections.abc import Iterator

import numpy as np

from common.randomness import draw_index
from hiw.planning.atoms import atoms_in
from hiw.planning.breadth_first import IW
from hiw.planning.planner import PlannerOptions
from hiw.planning.tree import Node, Tree
from hiw.planning.two_level import Region, Search


class IncrementalHIW:
    """A domain must set `abstract = high_level(features)` on the nodes that it generates."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.high_level_atoms = 0  # The set F.
        self.discover_time = self.restructure_time = 0.0
        self._rng = rng
        self._examined: set[Node] = set()
        self._pruned: set[Node] = set()
        self._candidates = 0

    def high_level(self, features: int) -> int:
        """The true atoms of F, and one that is always true, so that none at all can be novel."""
        return (features & self.high_level_atoms) << 1 | 1

    def solve(self, tree: Tree) -> Search:
        """Plans until the tree's stop test fires, or no candidate atom is left."""
        options = PlannerOptions(width=1)
        search = Search(tree, lambda rng: IW(options, rng), IW(options, self._rng), self._rng)
        search.plan()
        while not tree.stopped and (atom := self._discover(search)) is not None:
            self._restructure(search, atom)
            search.plan()
        return search

    def _discover(self, search: Search) -> int | None:
        began = time.perf_counter()
        if not self._candidates:
            self._candidates = next(filter(None, self.candidate_sets(search)), 0)
        atoms = atoms_in(self._candidates)
        self.discover_time += time.perf_counter() - began
        return atoms[draw_index(len(atoms), self._rng)] if atoms else None

    def candidate_sets(self, search: Search) -> Iterator[int]:
        """Examines the nodes, newest first and each once, and gives the candidates of each."""
        for planner in search.low.values():
            assert isinstance(planner, IW)
            self._pruned |= planner.novelty.pruned
        region_of = {node: region for region in search.nodes for node in region.nodes[1:]}
        for node in search.tree.nodes[:0:-1]:
            if node not in self._examined:
                self._examined.add(node)
                if node in self._pruned and not any(region_of[node].children(node)):
                    yield _candidates(node, region_of[node])

    def _restructure(self, search: Search, atom: int) -> None:
        """Splits the regions on one more atom. The new ones await initialisation."""
        began = time.perf_counter()
        self._candidates ^= 1 << atom
        self.high_level_atoms |= 1 << atom
        for node in search.tree.nodes:
            node.abstract = self.high_level(node.features)
        age = {region.nodes[0]: place for place, region in enumerate(search.nodes)}
        search.partition()
        search.nodes.sort(key=lambda region: age.get(region.nodes[0], len(age)))  # New ones last.
        self.restructure_time += time.perf_counter() - began


def _candidates(pruned: Node, region: Region) -> int:
    """The atoms that the parent made true, and that the pruned node keeps while it changes more."""
    root, parent = region.nodes[0], pruned.parent
    assert parent is not None
    if parent is root or not pruned.features & ~parent.features:
        return 0
    candidates, ancestor = pruned.features & parent.features, parent
    while ancestor is not root and ancestor.parent is not None:
        ancestor = ancestor.parent
        candidates &= ~ancestor.features
    return candidates
