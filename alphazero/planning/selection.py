"""The selection rules, and the descent that is given one of them.

A rule scores one `statistics.EDGE` from the visit count N of its node and the exploration constant.
"""

from collections.abc import Callable

import numpy as np

from alphazero.planning.compiling import jitable
from alphazero.planning.statistics import NO_NODE, Arrays

Score = Callable[[np.void, float, float], float]


@jitable
def puct(edge: np.void, visits: float, c: float) -> float:
    """Q + c P sqrt(N + 1) / (n + 1): pUCT (Silver et al. 2017), with Moerland's N + 1 for N."""
    return edge["q"] + c * edge["prior"] * np.sqrt(visits + 1) / (edge["visits"] + 1)


@jitable
def ucb1(edge: np.void, visits: float, c: float) -> float:
    """Q + c sqrt(ln N / n): UCB1 (Auer et al. 2002). An untried edge comes first."""
    n, log_visits = edge["visits"], np.log(max(visits, 1.0))
    return edge["q"] + c * np.sqrt(log_visits / n) if n else np.inf


@jitable
def ucb_v(edge: np.void, visits: float, c: float) -> float:
    """Q + sqrt(variance ln N / n) + 3 c ln N / n: Likmeta's UCB-V (after Audibert 2009)."""
    n, log_visits = edge["visits"], np.log(max(visits, 1.0))
    if n < 2:  # It has no variance yet.
        return np.inf
    return edge["q"] + np.sqrt(edge["squares"] / n * log_visits / n) + 3 * c * log_visits / n


@jitable
def select(score: Score, tree: Arrays, node: int, depth: int) -> int:
    """Adds the legal action of the highest score to the trace. Ties are broken at random."""
    nodes, edges, path, constants = tree
    c, decay = constants[0]["c"], constants[0]["decay"]
    c = c if decay == 1 else c * decay**depth
    chosen, best, ties, visits = 0, -np.inf, 0, nodes[node]["visits"]
    for action in range(edges.shape[1]):
        edge = edges[node, action]
        value = score(edge, visits, c)
        if value < best or not edge["legal"]:
            continue
        ties = ties + 1 if value == best else 1
        if ties == 1 or np.random.random() * ties < 1:
            chosen, best = action, value
    step = path[depth]
    step["node"], step["action"], step["reward"] = node, chosen, edges[node, chosen]["reward"]
    return chosen


@jitable
def descend(score: Score, tree: Arrays, node: int, depth: int, limit: int) -> tuple[int, ...]:
    """Selects from `node` at `depth` to an edge with no child, a final node, or the depth `limit`.

    Returns the trace's length, and the parent, the action and the child of its last edge.
    """
    while True:
        action = select(score, tree, node, depth)
        child, depth = tree[1][node, action]["child"], depth + 1
        if child == NO_NODE or tree[0][child]["final"] or depth == limit:
            return depth, node, action, child
        node = child
