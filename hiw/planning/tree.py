"""The look-ahead tree, flat: what the planners grow and the backup reads."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from common.randomness import draw_index
from hiw.planning.atoms import pack_atoms, unpack_atoms


class Sight(NamedTuple):
    """What the frontier planner sees of a state."""

    atoms: np.ndarray  # int32: the numbers of the atoms that are true.
    look: int  # 32 bits. Nodes of one layer with the same look are taken for the same state.
    is_whole: bool  # Whether that holds across layers too. A screen shows no speeds or timers.
    lost_life: bool  # In the step that led here.


class Node:
    """A state, with what was computed when it was generated and is never refreshed."""

    __slots__ = (
        *("abstract", "action", "children", "depth", "features", "index", "parent"),
        *("policy", "reward", "sight", "state", "terminal", "untried", "value"),
    )

    def __init__(self, state: Any, reward: float = 0.0, terminal: bool = False) -> None:
        self.state = state  # The domain's own.
        self.reward = reward  # Of the step that led here.
        self.terminal = terminal
        self.features = 0  # The atoms that the low level sees.
        self.abstract = 0  # The atoms that the high level sees.
        self.sight: Any = None  # A `Sight`, for the frontier planner alone.
        self.policy: Sequence[float] = ()
        self.value = 0.0
        self.parent: Node | None = None
        self.action = -1
        self.depth = 0  # Since the first root; planners count from their own root's.
        self.index = 0  # Order of creation.
        self.children: dict[int, Node] = {}
        self.untried: list[int] | None = None  # Listed when first needed.

    def path(self) -> list[int]:
        """The actions that lead here from the root."""
        return [node.action for node in self.lineage()]

    def lineage(self) -> list[Node]:
        """The nodes from a child of the root to this one."""
        nodes, node = [], self
        while node.parent is not None:
            nodes.append(node)
            node = node.parent
        return nodes[::-1]


class Domain(Protocol):
    def actions(self, node: Node) -> Sequence[int]:
        """The applicable actions."""

    def successor(self, node: Node, action: int, index: int) -> Node:
        """One interaction. `index` numbers the new node, and may seed the simulator's noise."""


class Tree:
    """All nodes in order of creation, and the stop test of a planning step."""

    def __init__(self, domain: Domain, root: Node, max_size: float = math.inf) -> None:
        self.domain = domain
        self.nodes = [root]
        self.created = 1  # Interactions: the root counts.
        self.max_size = max_size
        self._budget_end = math.inf

    @property
    def root(self) -> Node:
        return self.nodes[0]

    @property
    def stopped(self) -> bool:
        return self.created >= self._budget_end or len(self.nodes) >= self.max_size

    def allow(self, budget: float) -> None:
        """Lets `budget` more nodes be generated."""
        self._budget_end = self.created + budget

    def expand(self, node: Node, action: int) -> Node:
        child = self.domain.successor(node, action, self.created)
        child.parent, child.action, child.depth = node, action, node.depth + 1
        child.index = self.created
        node.children[action] = child
        if node.untried is not None:
            node.untried.remove(action)
        self.nodes.append(child)
        self.created += 1
        return child

    def next_child(self, node: Node, rng: np.random.Generator) -> Node | None:
        """The child for a uniformly drawn untried action, if there is one."""
        if node.untried is None:
            node.untried = [a for a in self.domain.actions(node) if a not in node.children]
        if not node.untried:
            return None
        return self.expand(node, node.untried[draw_index(len(node.untried), rng)])

    def reroot(self, root: Node, keep_subtree: bool) -> None:
        """Drops all but `root`, which may be new to the tree, and if asked what lies below it."""
        if root.parent is None:
            root.index, root.depth = self.created, self.root.depth + 1
            self.created += 1
        if not keep_subtree:
            root.children, root.untried = {}, None
        kept = {root: None}
        for node in self.nodes:
            if keep_subtree and node.parent in kept:
                kept[node] = None
            else:
                node.parent = None  # With no cycle left, its snapshot is freed at once.
        self.nodes = list(kept)

    def forget_all_but(self, wanted: Iterable[Node]) -> None:
        """Keeps these nodes and their ancestors. The actions of the others are untried again."""
        kept = {self.root, *wanted}
        for node in self.nodes[:0:-1]:  # Children come before their parents.
            assert node.parent is not None
            if node in kept:
                kept.add(node.parent)
            else:
                del node.parent.children[node.action]
                node.parent.untried = None
                node.parent = None
        self.nodes = [node for node in self.nodes if node in kept]

    def get_state(self) -> dict[str, Any]:
        """All but what the domain can generate again: states, rewards and high-level atoms."""
        return {
            "created": self.created,
            "root": self.root.index,
            "edges": [(n.index, n.parent.index, n.action) for n in self.nodes if n.parent],
            "features": pack_atoms([node.features for node in self.nodes]),
            "policies": [node.policy for node in self.nodes],
            "values": [node.value for node in self.nodes],
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Grows the saved tree again, from a bare root in the saved root's state."""
        self.root.index = state["root"]
        by_index = {self.root.index: self.root}
        for index, parent, action in state["edges"]:
            self.created = index
            by_index[index] = self.expand(by_index[parent], action)
        self.created = state["created"]
        saved = unpack_atoms(state["features"]), state["policies"], state["values"]
        for node, features, policy, value in zip(self.nodes, *saved, strict=True):
            node.features, node.policy, node.value = features, policy, value
