"""What all planners share: the view that they have of a tree, and the admission of nodes."""

import abc
import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

import numpy as np

from hiw.planning.novelty import DepthTable, SetTable, Width

# A low-level planner's nodes are `Node`s, and a high-level planner's are `Region`s. Both have
# `features`, `depth` and `terminal`.
AnyNode = Any


class Space(Protocol):
    """A tree as one planner sees it."""

    nodes: list[AnyNode]  # In order of creation, the root first.

    @property
    def stopped(self) -> bool:
        """The stop test, made before every simulator step."""

    def next_child(self, node: AnyNode) -> AnyNode:
        """A new child of the node, or None if it has no more to give."""

    def children(self, node: AnyNode) -> Iterable[AnyNode]: ...

    def is_exit(self, node: AnyNode) -> bool:
        """Whether the node belongs to another high-level state, and so is not expanded here."""


@dataclasses.dataclass(frozen=True)
class PlannerOptions:
    width: Width = 1
    ignore_cached_nodes: bool = False
    ensure_same_init: bool = False  # Of Rollout IW.
    count_temperature: float = 0.005  # Of count-based Rollout IW.


class Planner(abc.ABC):
    """A search that can be stopped and resumed."""

    def __init__(self, options: PlannerOptions, rng: np.random.Generator) -> None:
        self._options = options
        self._rng = rng

    @abc.abstractmethod
    def initialise(self, space: Space) -> None:
        """Starts afresh from the nodes that `space` holds."""

    @abc.abstractmethod
    def search(self, space: Any) -> AnyNode | None:
        """Goes on until it generates an exit, which it returns; or is stopped; or has ended."""

    @abc.abstractmethod
    def get_state(self, name: Callable[[Iterable[AnyNode]], list[int]]) -> dict[str, Any]:
        """What a checkpoint needs. `name` turns nodes into numbers."""

    @abc.abstractmethod
    def set_state(self, state: Mapping[str, Any], find: Callable[[list[int]], list]) -> None: ...


class Novelty:
    """One initialisation's table, with the rule that admits a node to the search."""

    def __init__(self, table: SetTable | DepthTable, recorded: Iterable[AnyNode] = ()) -> None:
        self.table = table
        self.recorded: list[AnyNode] = []  # Enough to rebuild the table.
        self.pruned: set[AnyNode] = set()
        for node in recorded:
            self._record(node)

    def admit(self, space: Space, node: AnyNode, unrecorded: bool = False) -> bool:
        """Terminal nodes are refused. Others are recorded, and pass if novel and not exits.

        With `unrecorded`, a node that is neither terminal nor an exit passes as it is.
        """
        if node.terminal:
            return False
        if space.is_exit(node):
            self._record(node)
            return False
        return unrecorded or self._record(node)

    def _record(self, node: AnyNode) -> bool:
        self.recorded.append(node)
        novel = self.table.record(node.features, node.depth)
        if not novel:
            self.pruned.add(node)
        return novel
