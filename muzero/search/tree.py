"""Search trees as arrays: a NODE for each [tree, node], and an EDGE for each of its actions.

Node 0 is the root, and simulation j makes node j + 1.
"""

import numpy as np

from common.compiled import kernel

# M, W, the model's own value v, and the edge that leads here.
NODE = np.dtype(
    [("visits", "f8"), ("total", "f8"), ("value", "f8"), ("reward", "f8")]
    + [(name, "i4") for name in ("parent", "action")]
)
# P, N, Q, the child (0 for none), and room for the selection's arithmetic.
EDGE = np.dtype([("prior", "f8"), ("visits", "f8"), ("q", "f8"), ("score", "f8"), ("child", "i8")])
# The extremes of the Q that one search has met.
BOUNDS = np.dtype([("low", "f8"), ("high", "f8")])

_LEAST_PRIOR = float(np.finfo(np.float64).tiny)


@kernel
def create(
    nodes: np.ndarray, edges: np.ndarray, index: int, logits: np.ndarray, value: float
) -> None:
    """A node starts with M = 1 and W = v."""
    node, own = nodes[index], edges[index]
    node["visits"], node["total"], node["value"] = 1, value, value
    best, mass = logits[0], 0.0
    for logit in logits:
        best = max(best, logit)
    for action in range(len(own)):
        edge = own[action]
        edge["prior"] = np.exp(logits[action] - best)
        edge["visits"], edge["q"], edge["child"] = 0, 0, 0
        mass += edge["prior"]
    for action in range(len(own)):
        own[action]["prior"] = max(own[action]["prior"] / mass, _LEAST_PRIOR)


@kernel
def back_up(nodes: np.ndarray, edges: np.ndarray, bounds: np.void, leaf: int, gamma: float) -> None:
    """G <- r + gamma G from the leaf's value upwards. Q(a) = r(a) + gamma W(child) / M(child)."""
    index, total = leaf, nodes[leaf]["value"]
    while index:
        node = nodes[index]
        edge, parent = edges[node["parent"], node["action"]], nodes[node["parent"]]
        edge["child"], edge["visits"] = index, node["visits"]
        edge["q"] = node["reward"] + gamma * node["total"] / node["visits"]
        bounds["low"] = min(bounds["low"], edge["q"])
        bounds["high"] = max(bounds["high"], edge["q"])
        total = node["reward"] + gamma * total
        parent["total"] += total
        parent["visits"] += 1
        index = node["parent"]
