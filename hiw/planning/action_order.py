"""Which action the frontier planner tries next at a node."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from common.randomness import draw_weighted
from hiw.planning.tree import Node

REPEAT = 0.15  # Added to the weight of the action that led to a node. The weights sum to about 1.
TRUST = 0.5  # The policy's share in a draw. The rest is uniform.
INSIST = 4.0  # A node tries another action with this multiple of the chance that it differs.
_PRIOR = (2, 2)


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
        self._uniform, self._rng = 1 / num_actions, rng
        # For each two actions: how often their children differed, and how often both were tried.
        self._pairs: dict[tuple[int, int], tuple[int, int]] = {}

    def choose(self, node: Node, untried: Sequence[int], may_skip: bool) -> int | None:
        """One of `untried`, or None if they would most likely repeat the node's children."""
        if not untried:
            return None
        policy, tried = node.policy, node.children
        if policy and not tried:
            best = max(untried, key=policy.__getitem__)
            if policy[best] > 1.5 / len(policy):
                return best
        differ = self._chance_to_differ
        chances = [min([differ(a, b) for b in tried], default=1.0) for a in untried]
        if may_skip and self._rng.random() > INSIST * max(chances):
            return None
        priors = [self._uniform] * len(untried)
        if policy:
            mass = sum(policy[a] for a in untried) + 1e-9
            priors = [TRUST * policy[a] / mass + (1 - TRUST) * self._uniform for a in untried]
        weights = [
            chance**2 * (prior + REPEAT * (a == node.action))
            for a, chance, prior in zip(untried, chances, priors, strict=True)
        ]
        return untried[draw_weighted(weights, self._rng)]

    def learn(self, parents: Iterable[Node]) -> None:
        """A node where no action made a difference, as in a cut scene, says nothing."""
        for parent in parents:
            if not is_passive(parent):
                for one, other in itertools.permutations(parent.children.values(), 2):
                    differed, tried = self._pairs.get(pair := (one.action, other.action), _PRIOR)
                    self._pairs[pair] = differed + (not alike(one, other)), tried + 1

    def _chance_to_differ(self, action: int, other: int) -> float:
        differed, tried = self._pairs.get((action, other), _PRIOR)
        return differed / tried

    def get_state(self) -> np.ndarray:
        return np.array([(*pair, *counts) for pair, counts in self._pairs.items()], np.int64)

    def set_state(self, state: np.ndarray) -> None:
        self._pairs = {(a, b): (differed, tried) for a, b, differed, tried in state.tolist()}
