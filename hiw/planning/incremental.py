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
    """Whenever the search fails, moves one more atom to the high level and searches on.

    The tree's domain must set `abstract = high_level(features)` on each node that it generates.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self.high_level_atoms = 0  # The paper's set F.
        self.discover_time = self.restructure_time = 0.0
        self._rng = rng
        self._examined: set[Node] = set()
        self._pruned: set[Node] = set()
        self._candidates = 0

    def high_level(self, features: int) -> int:
        """The true high-level atoms, and a dummy that is always true, so the set is never empty."""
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
        """Yields the candidate atoms of each pruned leaf not yet examined, newest first."""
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
        """Moves an atom to the high level, and splits the regions where its truth changes.

        The high level searches regions in the order of its list. New ones go to the end, by the
        place of the region that they were split from, and then breadth first.
        """
        began = time.perf_counter()
        self._candidates ^= 1 << atom
        self.high_level_atoms |= 1 << atom
        for node in search.tree.nodes:
            node.abstract = self.high_level(node.features)
        old_roots = [region.nodes[0] for region in search.nodes]
        search.partition()
        unlisted = {region.nodes[0]: region for region in search.nodes}
        search.nodes = [unlisted.pop(root) for root in old_roots]
        for region in search.nodes:  # The list grows, so the new regions get their turn too.
            if any(subregion.nodes[0] in unlisted for subregion in region.subregions):
                search.nodes += [unlisted.pop(n) for n in _breadth_first(region) if n in unlisted]
        self.restructure_time += time.perf_counter() - began


def _breadth_first(region: Region) -> list[Node]:
    """The region's nodes, with its exits."""
    nodes = region.nodes[:1]
    for node in nodes:
        nodes += region.children(node)
    return nodes


def _candidates(pruned: Node, region: Region) -> int:
    """The atoms true in a pruned leaf and its parent, but in no earlier node of their branch.

    There are none if the parent is the region's root, or if the leaf makes no atom true.
    """
    root, parent = region.nodes[0], pruned.parent
    assert parent is not None
    if parent is root or not pruned.features & ~parent.features:
        return 0
    candidates, ancestor = pruned.features & parent.features, parent
    while ancestor is not root and ancestor.parent is not None:
        ancestor = ancestor.parent
        candidates &= ~ancestor.features
    return candidates
