"""From a planned tree to a training target and an action."""

import dataclasses
from typing import Literal

import numpy as np

from common.learning.distributions import softmax
from hiw.planning.tree import Node, Tree

# exp(-104) is 0 in float32. The authors' agent relies on it: no count revives such an action.
_FLOAT32_UNDERFLOW = 104.0

ValueUse = Literal["none", "leaves", "open", "all"]


@dataclasses.dataclass(frozen=True)
class Backup:
    returns: np.ndarray  # [A] Q(a) at the root; -inf for an untried action.
    sizes: np.ndarray  # [A] N(a), the nodes in each action's subtree.


def back_up(tree: Tree, num_actions: int, gamma: float, value_use: ValueUse) -> Backup:
    """R(n) = max over children of r + gamma R(child), from the leaves up.

    A leaf has R = 0, or its value unless `value_use` is "none"; a terminal node has no value.
    With "all", an inner node's own value competes with its children; with "open", only while
    it has an untried action.
    """
    best: dict[Node | None, float] = {}  # The largest r + gamma R among a node's children.
    below: dict[Node | None, int] = {}
    returns, sizes = np.full(num_actions, -np.inf), np.zeros(num_actions)
    root, actions = tree.root, tree.domain.actions
    for node in tree.nodes[:0:-1]:  # Children come before their parents.
        if node.children:
            future = best[node]
            if value_use == "all" or (
                value_use == "open" and len(node.children) < len(actions(node))
            ):
                future = max(future, node.value)
        else:
            future = 0.0 if node.terminal or value_use == "none" else node.value
        q, size, parent = node.reward + gamma * future, below.get(node, 0) + 1, node.parent
        if parent is root:
            returns[node.action], sizes[node.action] = q, size
        elif parent in best:
            best[parent], below[parent] = max(best[parent], q), below[parent] + size
        else:
            best[parent], below[parent] = q, size
    return Backup(returns, sizes)


def target_policy(
    backup: Backup, temperature: float, untried_value: float | np.ndarray = -np.inf
) -> np.ndarray:
    """softmax(Q / temperature): what the network learns. Counts play no part."""
    return softmax(np.where(backup.sizes > 0, backup.returns, untried_value), temperature)


def execution_policy(
    backup: Backup, temperature: float, counts_temperature: float | None
) -> np.ndarray:
    """In proportion to softmax(Q / temperature) softmax(N / counts_temperature)."""
    by_return = softmax(backup.returns, temperature)
    if counts_temperature is None:
        return by_return
    allowed = by_return > by_return.max() * np.exp(-_FLOAT32_UNDERFLOW)
    if counts_temperature == 0:
        product = by_return * (allowed & (backup.sizes == backup.sizes.max()))
        return product / product.sum() if product.any() else by_return
    scores = np.full(len(allowed), -np.inf)
    scores[allowed] = np.log(by_return[allowed]) + backup.sizes[allowed] / counts_temperature
    return softmax(scores, 1.0)
