"""pUCT selection (Schrittwieser et al. 2020, Eq. 2)."""

from typing import Any

import numpy as np

from common.machine.compiled import kernel
from common.search import tree

C2 = 19652
Q_NORMS = ("tree", "siblings", "none")
_TREE, _SIBLINGS = 0, 1


def exploration_factors(simulations: int, c1: float) -> np.ndarray:
    """sqrt(M) (c1 + ln((M + c2 + 1) / c2)), for each count M that a node can have."""
    visits = np.arange(simulations + 2)
    return np.sqrt(visits) * (c1 + np.log((visits + C2 + 1) / C2))


@tree.jitable
def select(settings: tuple, trees: tree.Trees, b: int, index: int) -> int:
    """The legal action with the largest normalised Q + factor(M) P / (1 + N), in one node.

    `settings` holds the `exploration_factors`, an index of `Q_NORMS`, and whether ties are broken
    at random. An unvisited edge's normalised Q is 0.
    """
    factors, q_norm, random_ties = settings
    node, edges, bounds = trees[0][b, index], trees[1][b, index], trees[2][b]
    low, span = 0.0, 1.0
    if q_norm == _TREE:
        low, span = bounds["low"], max(bounds["high"] - bounds["low"], 0.01)
    elif q_norm == _SIBLINGS:
        low = high = node["total"] / node["visits"]
        for action in range(len(edges)):
            if edges[action]["visits"]:
                low, high = min(low, edges[action]["q"]), max(high, edges[action]["q"])
        span = max(high - low, 1e-8)
    chosen, best, ties, factor = 0, -np.inf, 0, factors[int(node["visits"])]
    for action in range(len(edges)):
        edge = edges[action]
        score = factor * edge["prior"] / (1 + edge["visits"])
        score += (edge["q"] - low) / span if edge["visits"] else 0.0
        if score > best and edge["prior"]:
            chosen, best, ties = action, score, 1
        elif random_ties and score == best and edge["prior"]:
            ties += 1
            chosen = action if np.random.random() * ties < 1 else chosen
    return chosen


@kernel
def advance(*arguments: Any) -> None:
    tree.advance(select, *arguments)
