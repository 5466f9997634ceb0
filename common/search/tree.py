"""B search trees as arrays, and the one simulation step that is given a selection rule.

Node 0 is the root, and simulation j makes node j + 1.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import register_jitable

from common.machine.compiled import kernel

# The visit count M, the sum W of returns, the model's own value v, and the edge that leads here.
NODE = np.dtype("f8,f8,f8,f8,f8,i4,i4")
NODE.names = "visits", "total", "value", "reward", "discount", "parent", "action"
# P (0 only for an illegal action), N, Q, room for a rule's arithmetic, and the child (0 for none).
EDGE = np.dtype([("prior", "f8"), ("visits", "f8"), ("q", "f8"), ("score", "f8"), ("child", "i8")])
# The extremes of the Q that one tree has met.
BOUNDS = np.dtype([("low", "f8"), ("high", "f8")])
# [B, S + 1] of NODE, [B, S + 1, A] of EDGE, [B] of BOUNDS, and the [2, B] edges to expand next.
Trees = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

# A rule stays a plain function: Numba could not cache code that passes a compiled one along.
jitable = register_jitable(_nrt=False, error_model="numpy", forceinline=True)
_LEAST_PRIOR = float(np.finfo(np.float64).tiny)


@jitable
def advance(
    select: Callable, settings: tuple, trees: Trees, gamma: float, index: int, outputs: tuple
) -> None:
    """In each tree: makes node `index`, backs it up, and descends to the next edge to expand.

    Args:
      select: the rule (settings, trees, b, node) -> the action to take in that node of tree b.
      trees: its last array gets each edge's parent, as a row among all states, and its action.
      outputs: the model's [B] rewards, [B, A] logits, [B] values and [B] signs for the new nodes.
    """
    (nodes, edges, bounds, next_edges), (rewards, logits, values, signs) = trees, outputs
    for b in range(len(nodes)):
        _expand(nodes[b, index], edges[b, index], rewards[b], logits[b], values[b])
        nodes[b, index]["discount"] = gamma * signs[b]
        _back_up(nodes[b], edges[b], bounds[b], index)
        if index + 1 == nodes.shape[1]:
            continue
        parent = 0
        while True:
            action = select(settings, trees, b, parent)
            if not edges[b, parent, action]["child"]:
                break
            parent = edges[b, parent, action]["child"]
        nodes[b, index + 1]["parent"], nodes[b, index + 1]["action"] = parent, action
        next_edges[0, b], next_edges[1, b] = parent * len(nodes) + b, action


@kernel
def _expand(node: np.void, edges: np.ndarray, reward: float, logits: np.ndarray, v: float) -> None:
    """A node starts with M = 1, W = v and P = softmax(logits). A logit of -inf is illegal."""
    node["visits"], node["total"], node["value"], node["reward"] = 1, v, v, reward
    best, mass = logits[0], 0.0
    for logit in logits:
        best = max(best, logit)
    for action in range(len(edges)):
        edge = edges[action]
        edge["prior"] = np.exp(logits[action] - best)
        edge["visits"], edge["q"], edge["child"] = 0, 0, 0
        mass += edge["prior"]
    for action in range(len(edges)):
        least = 0.0 if logits[action] == -np.inf else _LEAST_PRIOR
        edges[action]["prior"] = max(edges[action]["prior"] / mass, least)


@kernel
def _back_up(nodes: np.ndarray, edges: np.ndarray, bounds: Any, leaf: int) -> None:
    """G <- r + d G from the leaf's value upwards, and Q(a) = r(a) + d W(child) / M(child).

    Each node's returns are those of the player who moves in it. The discount d is therefore gamma,
    or -gamma where the turn has passed to the other player.
    """
    index, total = leaf, nodes[leaf]["value"]
    while index:
        node = nodes[index]
        edge, parent = edges[node["parent"], node["action"]], nodes[node["parent"]]
        edge["child"], edge["visits"] = index, node["visits"]
        edge["q"] = node["reward"] + node["discount"] * node["total"] / node["visits"]
        bounds["low"] = min(bounds["low"], edge["q"])
        bounds["high"] = max(bounds["high"], edge["q"])
        total = node["reward"] + node["discount"] * total
        parent["total"] += total
        parent["visits"] += 1
        index = node["parent"]
