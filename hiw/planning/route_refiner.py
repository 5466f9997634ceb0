"""The frontier planner in a game whose best route the network has learnt by heart."""

import collections
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from hiw.planning.frontier import NARROWEST, Frontier, Struggle
from hiw.planning.tree import Node, Tree

LIKELY = 0.1  # Besides the policy's favourite, an action of this probability is followed too.
LINES = 12  # The most paths that are followed at once.
LOST = -6.0  # Below this `Record.likelihood`, a path has left what the network knows.
BEHIND = 3.0  # A path is also dropped if its likelihood is so far below the best.
FULL = 0.9  # The share of the largest tree at which recall ends.
HASTE = 0.9  # An attempt is paced to end early, since going back will cost it calls.


class RouteRefiner(Frontier):
    """Plays the policy to the end of the game, and then looks for better ends to that route.

    It keeps to the route until it has found a higher score, or has earned all that the route
    does. From there on the search is the ordinary one, as it is if the route scores less than
    `least_score`, or if the game does not follow it. The policy sees the last `history` frames.
    """

    def __init__(
        self,
        tree: Tree,
        num_actions: int,
        budget: int,
        rng: np.random.Generator,
        advise: Callable[[Sequence[Node]], None],
        least_score: float,
        history: int = 1,
    ) -> None:
        self._least_score, self._history = least_score, history
        self.phase: Literal["recall", "refine", "free"] = "free"
        self.recalled_score: float | None = None  # Of the route, once it is accepted.
        super().__init__(tree, num_actions, budget, rng, advise)
        self.phase, self._calls_left = "recall", LINES * num_actions

    def plan(self) -> None:
        if self.phase == "recall" and len(self._tree.nodes) > FULL * self._tree.max_size:
            self._end_recall()
        super().plan()

    def take_step(self, root: Node, keep_subtree: bool = True) -> None:
        ending = self._ending
        super().take_step(root, keep_subtree)
        if self.phase == "refine" and self._ending is not ending:  # It has left the route.
            self.phase = "free"

    def _restart(self) -> None:
        self.phase = "free"
        super()._restart()

    def _remembered(self) -> int:
        if self.phase == "recall":
            return 0
        ending = self._ending if self.phase == "refine" else None
        reserved = ending.depth - self._tree.root.depth if ending else 0
        return max(super()._remembered() - reserved, 0)

    def _goal(self) -> Node:
        if self.phase == "free":
            return super()._goal()
        root = self._tree.root
        live = [node for node in self.beam or self._born if node is not root and not node.terminal]
        if self.phase == "recall":
            return live[0] if live else super()._goal()
        route = self._route()
        if leader := max(live, key=self._standing, default=None):
            # Costs that the route has yet to pay must not make the leader look better.
            ahead = route[min(leader.depth - root.depth, len(route) - 1) :]
            if self._score(leader) > max(map(self._score, ahead)):
                return leader
        return route[-1]

    def _give_turn(self, parent: Node) -> None:
        if self.phase != "recall":
            return super()._give_turn(parent)
        if not parent.policy or not (untried := self._untried(parent)):
            return None
        if not parent.children:
            self._favour_next_action(parent)
        policy = parent.policy
        action = max(untried, key=policy.__getitem__)
        if not parent.children or policy[action] >= LIKELY:
            self._expand(parent, action)
            self._turns.append(parent)
        return None

    def _next_layer(self) -> bool:
        if self.phase == "recall":
            return self._recall_next_layer()
        if self.phase == "refine" and all(node.terminal for node in self._born):
            has_run_out = self._depth + 1 >= self._route()[-1].depth
            if has_run_out or not self.beam:  # Or the root has passed where the beam began.
                return self._attempt()
        return super()._next_layer()

    # Recalling the route.

    def _favour_next_action(self, node: Node) -> None:
        """A route that meets one observation twice takes the second-likeliest action there next."""
        policy = list(node.policy)
        likely = sorted((a for a, p in enumerate(policy) if p >= LIKELY), key=lambda a: -policy[a])
        if len(likely) > 1:
            looks, size = [n.sight.look for n in node.lineage()], self._history
            visits = sum(looks[i : i + size] == looks[-size:] for i in range(len(looks) - size))
            first, due = likely[0], likely[visits % len(likely)]
            policy[first], policy[due] = policy[due], policy[first]
            node.policy = policy

    def _recall_next_layer(self) -> bool:
        likelihoods = {n: self._records[n].likelihood for n in self._born if not n.terminal}
        least = max(max(likelihoods.values(), default=0) - BEHIND, LOST)
        paths = sorted(likelihoods, key=likelihoods.__getitem__, reverse=True)
        richest = sorted(filter(self._is_enough, paths), key=self._score, reverse=True)[:1]
        distinct: dict[int, Node] = {}
        for node in richest + [node for node in paths if likelihoods[node] > least]:
            distinct.setdefault(node.sight.look, node)
        if not distinct:
            return self._end_recall()
        self.beam, self._born = list(distinct.values())[:LINES], []
        self._turns, self._depth = collections.deque(self.beam), self.beam[0].depth
        self._calls_left = sum(len(node.policy) for node in self.beam)
        return True

    def _end_recall(self) -> bool:
        if self._ending is None or not self._is_enough(self._ending):
            self._forget_all_but([])
            self._restart()
            return True
        self.phase, self.recalled_score = "refine", self._score(self._ending)
        route = self._route()
        for node in route[: len(route) // 2]:  # What lies behind the first attempt is not new.
            self._counts.choose([node], [0], [], 1, is_wary=False)
        return self._attempt()

    def _is_enough(self, node: Node) -> bool:
        record = self._records[node]
        return record.standing.score >= self._least_score and record.rewarded_at > 0

    # Refining it.

    def _attempt(self) -> bool:
        """Searches anew from halfway along the route, so as to end before the root gets there."""
        route = self._route()
        first_half, score = route[: (len(route) + 1) // 2], self._score(route[-1])
        fork = next((node for node in first_half if self._score(node) >= score > 0), None)
        if fork:  # The rest of the route earns nothing, so there is nothing to keep to.
            self.phase = "free"
        fork = fork or first_half[-1]
        self._forget_all_but([fork] if self.phase == "free" else route)
        self._struggle, self._fallback, self._accepted = Struggle(), [], fork.depth
        self._visits.clear()
        return self._go_back(fork.depth)

    def _layer_share(self, node: Node) -> float:
        """The calls until the root is where `node` left the route, spread over the layers to go."""
        route = self._route() if self.phase == "refine" else []
        if not route or node.depth >= route[-1].depth:
            return super()._layer_share(node)
        fork, now = node, route[0].depth
        while fork.parent and fork is not route[fork.depth - now]:
            fork = fork.parent
        return max(HASTE * (fork.depth - now) / (route[-1].depth - node.depth), NARROWEST)

    def _route(self) -> list[Node]:
        """From the root to the best end of the game."""
        assert self._ending is not None
        return [self._tree.root, *self._ending.lineage()]

    def _score(self, node: Node) -> float:
        return self._standing(node).score

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"route": (self.phase, self.recalled_score)}

    def set_state(self, state: Mapping[str, Any]) -> None:
        super().set_state(state)
        self.phase, self.recalled_score = state["route"]
