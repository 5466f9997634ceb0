"""The selection and backup rules that all planners share, on a tree held as arrays."""

import numpy as np

from common.compiled import kernel

PUCT, UCB1, UCB_V = range(3)
NO_NODE = -1

# N; for a `final` node, which has no future, its value; and the particles that it stores.
NODE = np.dtype(
    [("visits", "f8"), ("value", "f8"), ("final", "i8"), ("particles", "i8"), ("first", "i8")]
)
# n, Q, n times the variance, P, and for a tree with one child an edge, its reward and that child.
EDGE = np.dtype(
    [*((name, "f8") for name in ("visits", "q", "squares", "prior", "reward")), ("child", "i8")]
)
# One edge of a trace.
STEP = np.dtype([("node", "i8"), ("action", "i8"), ("reward", "f8")])
# c at depth d is c * decay^d.
RULE = np.dtype([("kind", "i8"), ("c", "f8"), ("decay", "f8"), ("gamma", "f8")])


@kernel
def score(kind: int, edge: np.void, visits: float, log_visits: float, c: float) -> float:
    q, n = edge["q"], edge["visits"]
    if kind == PUCT:
        return q + c * edge["prior"] * np.sqrt(visits + 1) / (n + 1)
    if kind == UCB1:
        return q + c * np.sqrt(log_visits / n) if n else np.inf
    if n < 2:
        return np.inf
    return q + np.sqrt(edge["squares"] / n * log_visits / n) + 3 * c * log_visits / n


@kernel
def select(
    nodes: np.ndarray, edges: np.ndarray, path: np.ndarray, rules: np.ndarray, node: int, depth: int
) -> int:
    """The action of the highest score, which it notes in the path. Ties are tossed for."""
    rule, visits = rules[0], nodes[node]["visits"]
    c = rule["c"] if rule["decay"] == 1 else rule["c"] * rule["decay"] ** depth
    log_visits = 0.0 if rule["kind"] == PUCT else np.log(max(visits, 1.0))
    chosen, best, ties = 0, -np.inf, 0
    for action in range(edges.shape[1]):
        value = score(rule["kind"], edges[node, action], visits, log_visits, c)
        if value > best:
            chosen, best, ties = action, value, 1
        elif value == best:
            ties += 1
            chosen = action if np.random.random() * ties < 1 else chosen
    step = path[depth]
    step["node"], step["action"], step["reward"] = node, chosen, edges[node, chosen]["reward"]
    return chosen


@kernel
def descend(
    nodes: np.ndarray, edges: np.ndarray, path: np.ndarray, rules: np.ndarray, root: int, most: int
) -> tuple[int, int, int, int]:
    """Selects down to an edge with no child, to a final node, or for `most` edges.

    Returns the path's length, and its last edge's parent, action and child.
    """
    node, length = root, 0
    while True:
        action = select(nodes, edges, path, rules, node, length)
        child, length = edges[node, action]["child"], length + 1
        if child == NO_NODE or nodes[child]["final"] or length == most:
            return length, node, action, child
        node = child


@kernel
def record(edge: np.void, sample: float) -> None:
    """Welford's update. An edge's first sample replaces the Q that it started with."""
    edge["visits"] += 1
    gap = sample - edge["q"]
    edge["q"] = sample if edge["visits"] == 1 else edge["q"] + gap / edge["visits"]
    edge["squares"] += gap * (sample - edge["q"])


@kernel
def back_up(
    nodes: np.ndarray,
    edges: np.ndarray,
    path: np.ndarray,
    rules: np.ndarray,
    length: int,
    leaf: int,
    value: float,
) -> None:
    """G <- r + gamma G from the leaf upwards. The leaf's N grows too, unless it is NO_NODE."""
    if leaf != NO_NODE:
        nodes[leaf]["visits"] += 1
    for depth in range(length - 1, -1, -1):
        step = path[depth]
        value = step["reward"] + rules[0]["gamma"] * value
        record(edges[step["node"], step["action"]], value)
        nodes[step["node"]]["visits"] += 1


@kernel
def create(
    nodes: np.ndarray, edges: np.ndarray, index: int, prior: np.ndarray, value: float, final: bool
) -> None:
    """A node whose edges start at Q = `value`."""
    node = nodes[index]
    node["visits"], node["value"], node["final"], node["particles"] = 0, value, final, 0
    for action in range(edges.shape[1]):
        edge = edges[index, action]
        edge["visits"], edge["q"], edge["squares"] = 0, value, 0
        edge["prior"], edge["reward"], edge["child"] = prior[action], 0, NO_NODE
