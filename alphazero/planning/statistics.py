"""A search tree's statistics as arrays, and the one backup that all planners share."""

import numpy as np

from common.machine.compiled import kernel

NO_NODE = -1

# The visit count N, the value estimate, the player to move, whether the node has no future, and its
# particles.
NODE = np.dtype("f8,f8,i8,i8,i8,i8")
NODE.names = "visits", "value", "player", "final", "particles", "first"
# The visit count n, the mean return Q, n times its variance, and the prior P. An edge that has
# only one child also holds that child and the reward on the way to it.
EDGE = np.dtype("f8,f8,f8,f8,f8,i4,?", align=True)
EDGE.names = "visits", "q", "squares", "prior", "reward", "child", "legal"
# One edge of a trace, which is one descent from the root and its backup.
STEP = np.dtype([("node", "i8"), ("action", "i8"), ("reward", "f8")])
# The exploration constant at depth d is c * decay^d.
CONSTANTS = np.dtype([("c", "f8"), ("decay", "f8"), ("gamma", "f8")])

# [nodes] of NODE, [nodes, A] of EDGE, the present trace as [depth] of STEP, and [1] of CONSTANTS.
Arrays = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def create(tree: Arrays, index: int, prior: np.ndarray, value: float, final: bool) -> None:
    """Starts a node with the [A] `prior`. Its edges are legal, and start at Q = `value`."""
    node, edges = tree[0][index], tree[1][index]
    node["visits"], node["value"], node["final"], node["particles"] = 0, value, final, 0
    node["player"] = 0
    for action in range(len(edges)):
        edge = edges[action]
        edge["visits"], edge["q"], edge["squares"], edge["legal"] = 0, value, 0, True
        edge["prior"], edge["reward"], edge["child"] = prior[action], 0, NO_NODE


@kernel
def record(edge: np.void, sample: float) -> None:
    """Adds a return to an edge's mean and variance (Welford 1962). The first one replaces Q."""
    edge["visits"] += 1
    gap = sample - edge["q"]
    edge["q"] = sample if edge["visits"] == 1 else edge["q"] + gap / edge["visits"]
    edge["squares"] += gap * (sample - edge["q"])


@kernel
def back_up(tree: Arrays, length: int, leaf: int, value: float, visits: int) -> None:
    """Records the return G <- r + gamma G in the trace's first `length` edges, from the last up.

    G starts at `value`. The N of each node above gains `visits`, as does that of `leaf` unless it
    is NO_NODE. G is the return of player 0, so the edges of player 1 record -G.
    """
    nodes, edges, path, gamma = tree[0], tree[1], tree[2], tree[3][0]["gamma"]
    if leaf != NO_NODE:
        nodes[leaf]["visits"] += visits
    for depth in range(length - 1, -1, -1):
        step = path[depth]
        value = step["reward"] + gamma * value
        node = nodes[step["node"]]
        record(edges[step["node"], step["action"]], -value if node["player"] else value)
        node["visits"] += visits
