"""pUCT selection (Eq. 2 of the paper)."""

import numpy as np

from common.compiled import kernel

C1, C2 = 1.25, 19652
Q_NORMS = ("tree", "siblings", "none")
_TREE, _SIBLINGS = 0, 1


def exploration_factors(simulations: int) -> np.ndarray:
    """sqrt(M) (c1 + ln((M + c2 + 1) / c2)), for each count M that a node can have."""
    visits = np.arange(simulations + 2)
    return np.sqrt(visits) * (C1 + np.log((visits + C2 + 1) / C2))


@kernel
def select(
    edges: np.ndarray, node: np.void, bounds: np.void, factor: float, q_norm: int, toss: bool
) -> int:
    """argmax of the scaled Q + factor P / (1 + N). Ties are tossed for, or go to the lowest."""
    low, span = 0.0, 1.0
    if q_norm == _TREE:
        low, span = bounds["low"], max(bounds["high"] - bounds["low"], 0.01)
    elif q_norm == _SIBLINGS:
        low = high = node["total"] / node["visits"]
        for action in range(len(edges)):
            if edges[action]["visits"]:
                low, high = min(low, edges[action]["q"]), max(high, edges[action]["q"])
        span = max(high - low, 1e-8)
    chosen, best, ties = 0, -np.inf, 0
    for action in range(len(edges)):
        edge = edges[action]
        score = factor * edge["prior"] / (1 + edge["visits"])
        score += (edge["q"] - low) / span if edge["visits"] else 0.0
        if score > best:
            chosen, best, ties = action, score, 1
        elif toss and score == best:
            ties += 1
            chosen = action if np.random.random() * ties < 1 else chosen
    return chosen
