"""A search tree: statistics in arrays, and beside them whatever a planner keeps of a node."""

from typing import Any

import numpy as np

from alphazero.planning import statistics
from alphazero.planning.statistics import NO_NODE
from alphazero.planning.world import Mask


class Tree:
    """A node is an index. Those of a discarded subtree are used again."""

    def __init__(self, num_actions: int, constants: np.ndarray) -> None:
        self.uniform = np.full(num_actions, 1 / num_actions, np.float32)
        self._constants = constants
        self._allocate(0)
        self.clear()

    def clear(self) -> None:
        self.root = NO_NODE
        self.contents: list[Any] = []
        self._children: list[list[int]] = []
        self._free: list[int] = []

    def reserve(self, more: int) -> None:
        """Makes room for that many new nodes. Memory that is never touched costs nothing."""
        used, nodes, edges = len(self.contents), self.nodes, self.edges
        if used + more > len(nodes):
            self._allocate(2 * (used + more))
            self.nodes[:used], self.edges[:used] = nodes[:used], edges[:used]

    def add(
        self,
        parent: int,
        content: Any = None,
        prior: np.ndarray | None = None,
        value: float = 0.0,
        final: bool = False,
    ) -> int:
        if not self._free:
            self._free.append(len(self.contents))
            self.contents.append(None)
            self._children.append([])
        node = self._free.pop()
        self.contents[node] = content
        if parent != NO_NODE:
            self._children[parent].append(node)
        prior = self.uniform if prior is None else prior
        statistics.create(self.arrays, node, prior, value, final)
        return node

    def restrict(self, node: int, mask: Mask) -> None:
        """Closes the node's illegal edges, and renormalises its prior over the others."""
        if mask is not None:
            prior = (self.edge_priors[node] + 1e-300) * mask  # Uniform, if they all had none.
            self.edge_legal[node], self.edge_priors[node] = mask, prior / prior.sum()

    def keep(self, child: int) -> None:
        """Makes a child of the root the new root, and frees the rest."""
        self._children[self.root].remove(child)
        discarded, self.root = [self.root], child
        for node in discarded:  # It grows meanwhile.
            discarded += self._children[node]
            self.contents[node], self._children[node] = None, []
        self._free += discarded

    def _allocate(self, size: int) -> None:
        self.nodes: np.ndarray = np.empty(size, statistics.NODE)
        self.edges: np.ndarray = np.empty((size, len(self.uniform)), statistics.EDGE)
        path = np.empty(size, statistics.STEP)
        self.arrays = self.nodes, self.edges, path, self._constants
        # Views of single fields, which Python reads and writes far faster than records.
        self.node_visits, self.node_values = self.nodes["visits"], self.nodes["value"]
        self.edge_visits, self.edge_rewards = self.edges["visits"], self.edges["reward"]
        self.edge_children, self.edge_priors = self.edges["child"], self.edges["prior"]
        self.edge_legal, self.node_final = self.edges["legal"], self.nodes["final"]
        self.node_players = self.nodes["player"]
        self.path_nodes, self.path_actions = path["node"], path["action"]
        self.path_rewards = path["reward"]
