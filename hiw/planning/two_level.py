"""Two-level planning, HIW(w_high, w_low).

There is one flat tree. A *region* is a connected part of it whose nodes share their high-level
features. Each region has its own low-level search, and is a single node to the high-level search.
A node that leaves its parent's region is an *exit*: a leaf of that region and the root of another.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from hiw.planning.planner import Planner
from hiw.planning.tree import Node, Tree


class Region:
    """A `Space` for a low-level planner, and a node for the high-level planner."""

    __slots__ = ("_rng", "_tree", "depth", "features", "nodes", "subregions")
    terminal = False

    def __init__(self, tree: Tree, root: Node, depth: int, rng: np.random.Generator) -> None:
        self.nodes = [root]
        self.features = root.abstract
        self.depth = depth  # In regions.
        self.subregions: list[Region] = []
        self._tree = tree
        self._rng = rng

    @property
    def stopped(self) -> bool:
        return self._tree.stopped

    def is_exit(self, node: Node) -> bool:
        return node.abstract != self.features and not node.terminal

    def children(self, node: Node) -> Iterable[Node]:
        return () if self.is_exit(node) else node.children.values()

    def expand(self, node: Node, action: int) -> Node:
        self.nodes.append(child := self._tree.expand(node, action))
        return child

    def next_child(self, node: Node) -> Node | None:
        if (child := self._tree.next_child(node, self._rng)) is not None:
            self.nodes.append(child)
        return child


class Search:
    """Plans on a tree at two levels, or at one if there is no high-level planner.

    It is itself the high-level planner's `Space`, whose nodes are regions.
    """

    def __init__(
        self,
        tree: Tree,
        make_low: Callable[[np.random.Generator], Planner],
        high: Planner | None,
        low_rng: np.random.Generator,
    ) -> None:
        self.tree = tree
        self.high = high
        self.low: dict[Node, Planner] = {}  # By the root of the region, once it has been searched.
        self._stale: set[Node] = set()  # Roots whose planner awaits initialisation.
        self._make_low = make_low
        self._rng = low_rng
        self.partition()

    def plan(self) -> None:
        """Grows the tree until its stop test fires or nothing is left to expand."""
        if self.high is None:
            self.next_child(self.nodes[0])
        else:
            self.high.initialise(self)
            self.high.search(self)

    def take_step(self, new_root: Node, keep_subtree: bool) -> None:
        """Makes a child of the root, or a node from outside the tree, the new root."""
        region, old_root = self.nodes[0], self.tree.root
        if not region.is_exit(new_root) and old_root in self.low:
            self.low[new_root] = self.low[old_root]
        if not region.is_exit(new_root) or not keep_subtree:
            self._stale.add(new_root)
        self._stale.discard(old_root)
        self.tree.reroot(new_root, keep_subtree)
        self.partition()

    def partition(self) -> None:
        """Finds the regions of the tree. Each keeps the low-level search of its root."""
        root, *others = self.tree.nodes
        self.nodes = [Region(self.tree, root, 0, self._rng)]
        expanded_in: dict[Node | None, Region] = {root: self.nodes[0]}
        for node in others:
            region = expanded_in[node.parent]
            region.nodes.append(node)
            expanded_in[node] = self._spawn(region, node) if region.is_exit(node) else region
        self.low = {root: planner for root, planner in self.low.items() if root in expanded_in}

    @property
    def stopped(self) -> bool:
        return self.tree.stopped

    def is_exit(self, region: Region) -> bool:
        return False

    def children(self, region: Region) -> Iterable[Region]:
        return region.subregions

    def next_child(self, region: Region) -> Region | None:
        """Resumes the region's low-level search until it finds an exit."""
        root = region.nodes[0]
        if root not in self.low:
            self.low[root] = self._make_low(self._rng)
            self._stale.add(root)
        if root in self._stale:
            self._stale.remove(root)
            self.low[root].initialise(region)
        exit_ = self.low[root].search(region)
        return None if exit_ is None else self._spawn(region, exit_)

    def _spawn(self, parent: Region, exit_: Node) -> Region:
        region = Region(self.tree, exit_, parent.depth + 1, self._rng)
        parent.subregions.append(region)
        self.nodes.append(region)
        return region

    def get_state(self) -> dict[str, Any]:
        alive = set(self.tree.nodes)

        def name(nodes: Iterable[Node]) -> list[int]:
            return [node.index for node in nodes if node in alive]

        return {
            "tree": self.tree.get_state(),
            "low": [(root.index, planner.get_state(name)) for root, planner in self.low.items()],
            "stale": name(self._stale),
            # The high level is initialised at every step, so none of its nodes need be named.
            "high": self.high.get_state(lambda _: []) if self.high else None,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.tree.set_state(state["tree"])
        self.partition()
        by_index = {node.index: node for node in self.tree.nodes}

        def find(indices: list[int]) -> list[Node]:
            return [by_index[index] for index in indices]

        for index, planner_state in state["low"]:
            planner = self.low[by_index[index]] = self._make_low(self._rng)
            planner.set_state(planner_state, find)
        self._stale = set(find(state["stale"]))
        if self.high:
            self.high.set_state(state["high"], find)
