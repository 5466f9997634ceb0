"""Which action the frontier planner tries next at a node."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from common.randomness import draw_weighted
from hiw.planning.tree import Node

REPEAT = 0.15  # The weight added to the action that led to a node; all others weigh 1 together.
TRUST = 0.5  # The policy's share in a draw. The rest is uniform.
SKIP = 4.0


def alike(one: Node, other: Node) -> bool:
    return one.sight.look == other.sight.look and one.reward == other.reward


def is_passive(node: Node | None) -> bool:
    """Whether several actions were tried here and all did the same, as in a jump or a pause."""
    if node is None or len(node.children) < 2:
        return False
    first, *others = node.children.values()
    return all(alike(first, other) for other in others)


class ActionOrder:
    """Follows the policy, and learns which actions do the same, so as not to try both."""

    def __init__(self, num_actions: int, rng: np.random.Generator) -> None:
        self._rng = rng
        # For each two actions: how often their children differed, and how often both were tried.
        self._pairs = np.full((2, num_actions, num_actions), 2.0)
        self._differ = (self._pairs[0] / self._pairs[1]).tolist()

    def choose(self, node: Node, untried: Sequence[int], may_skip: bool) -> int | None:
        """One of `untried`, or None if they would most likely repeat the node's children."""
        if not untried:
            return None
        policy, tried = node.policy, node.children
        if policy and not tried:
            best = max(untried, key=policy.__getitem__)
            if policy[best] > 1.5 / len(policy):
                return best
        chances = [min([self._differ[a][b] for b in tried], default=1.0) for a in untried]
        if may_skip and self._rng.random() > SKIP * max(chances):
            return None
        uniform = 1 / len(self._differ)
        weights = [
            chance**2
            * (
                (TRUST * policy[a] + (1 - TRUST) * uniform if policy else uniform)
                + REPEAT * (a == node.action)
            )
            for a, chance in zip(untried, chances, strict=True)
        ]
        return untried[draw_weighted(weights, self._rng)]

    def learn(self, parents: Iterable[Node]) -> None:
        """A node where no action made a difference, as in a cut scene, says nothing."""
        pairs = []
        for parent in parents:
            siblings = itertools.permutations(parent.children.values(), 2)
            found = [(a.action, b.action, not alike(a, b)) for a, b in siblings]
            if any(differed for _, _, differed in found):
                pairs += found
        if pairs:
            first, second, differed = np.array(pairs).T
            np.add.at(self._pairs[0], (first, second), differed)
            np.add.at(self._pairs[1], (first, second), 1)
            self._differ = (self._pairs[0] / self._pairs[1]).tolist()

    def get_state(self) -> np.ndarray:
        return self._pairs.copy()

    def set_state(self, state: np.ndarray) -> None:
        self._pairs = np.array(state)
        self._differ = (self._pairs[0] / self._pairs[1]).tolist()
