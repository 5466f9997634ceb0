"""Breadth-first search, and IW(w) (Lipovetzky and Geffner 2012), which prunes it by novelty."""

import collections
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from hiw.planning.novelty import SetTable
from hiw.planning.planner import AnyNode, Novelty, Planner, Space


class BFS(Planner):
    """Expands one node for each feature vector."""

    def initialise(self, space: Space) -> None:
        nodes = [n for n in space.nodes if not n.terminal and not space.is_exit(n)]
        nodes.sort(key=lambda node: node.depth)
        self._queue = collections.deque(nodes)
        self._expanded = {n.features: n for n in reversed(nodes) if any(space.children(n))}

    def search(self, space: Space) -> AnyNode | None:
        while self._queue and not space.stopped:
            head = self._queue[0]
            is_first = self._expanded.setdefault(head.features, head) is head
            child = space.next_child(head) if is_first else None
            if child is None:
                self._queue.popleft()
            elif space.is_exit(child):
                return child
            elif not child.terminal:
                self._queue.append(child)
        return None

    def get_state(self, name: Callable[[Iterable[AnyNode]], list[int]]) -> dict[str, Any]:
        return {"queue": name(self._queue), "expanded": name(self._expanded.values())}

    def set_state(self, state: Mapping[str, Any], find: Callable[[list[int]], list]) -> None:
        self._queue = collections.deque(find(state["queue"]))
        self._expanded = {node.features: node for node in find(state["expanded"])}


class IW(Planner):
    """Expands the novel nodes only, at one fixed width."""

    def initialise(self, space: Space) -> None:
        self.novelty = Novelty(SetTable(self._options.width))
        unrecorded = self._options.ignore_cached_nodes
        self._queue = collections.deque(
            node for node in space.nodes if self.novelty.admit(space, node, unrecorded)
        )

    def search(self, space: Space) -> AnyNode | None:
        while self._queue and not space.stopped:
            child = space.next_child(self._queue[0])
            if child is None:
                self._queue.popleft()
            elif self.novelty.admit(space, child):
                self._queue.append(child)
            elif space.is_exit(child):
                return child
        return None

    def get_state(self, name: Callable[[Iterable[AnyNode]], list[int]]) -> dict[str, Any]:
        return {"queue": name(self._queue), "recorded": name(self.novelty.recorded)}

    def set_state(self, state: Mapping[str, Any], find: Callable[[list[int]], list]) -> None:
        self._queue = collections.deque(find(state["queue"]))
        self.novelty = Novelty(SetTable(self._options.width), find(state["recorded"]))
