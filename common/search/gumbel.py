"""Gumbel selection with sequential halving (Danihelka et al., ICLR 2022)."""

import functools
import math
from typing import Any

import numpy as np

from common.machine.compiled import kernel
from common.search import tree

C_VISIT = 50.0
C_SCALE = 0.1


@functools.cache
def required_visits(considered: int, simulations: int) -> np.ndarray:
    """Sequential halving: for each of S simulations, the visit count of the eligible actions."""
    counts: list[int] = []
    width, count, phases = considered, 0, math.ceil(math.log2(considered))
    while len(counts) < simulations:
        for _ in range(max(1, simulations // (phases * width)) if phases else simulations):
            counts += [count] * width
            count += 1
        width = max(2, width // 2)
    return np.array(counts[:simulations], np.float64)


@kernel
def _score_completed_values(edges: np.ndarray, node: np.void, span: float) -> None:
    """Scores the [A] edges by sigma(q), less its maximum. An unvisited edge's q is v_mix.

    q is divided by `span`, the range of a board game's results, or if that is 0 by its own range.
    """
    weighted = mass = most = 0.0
    for action in range(len(edges)):
        edge = edges[action]
        if edge["visits"]:
            weighted, mass = weighted + edge["prior"] * edge["q"], mass + edge["prior"]
            most = max(most, edge["visits"])
    visits, mixed = node["visits"] - 1, node["value"]
    if visits:
        mixed = (mixed + visits * weighted / mass) / (1 + visits)
    low, high, best_legal = np.inf, -np.inf, -np.inf
    for action in range(len(edges)):
        edge = edges[action]
        edge["score"] = edge["q"] if edge["visits"] else mixed
        low, high = min(low, edge["score"]), max(high, edge["score"])
        best_legal = max(best_legal, edge["score"] if edge["prior"] else -np.inf)
    scale = (C_VISIT + most) * C_SCALE / (span or max(high - low, 1e-8))
    for action in range(len(edges)):
        edges[action]["score"] = min(edges[action]["score"] - best_legal, 0.0) * scale


@kernel
def _score_improved_policy(edges: np.ndarray, node: np.void, span: float) -> None:
    """Scores the [A] edges by the improved policy pi' = softmax(logits + sigma(q))."""
    _score_completed_values(edges, node, span)
    mass = 0.0
    for action in range(len(edges)):
        edge = edges[action]
        edge["score"] = edge["prior"] * np.exp(edge["score"])
        mass += edge["score"]
    for action in range(len(edges)):
        edges[action]["score"] /= mass


@kernel
def _select_at_root(
    edges: np.ndarray, node: np.void, span: float, noise: np.ndarray, required: float
) -> int:
    """The action with the largest noise + logit + sigma(q), of those with the required count."""
    _score_completed_values(edges, node, span)
    chosen, best = 0, -np.inf
    for action in range(len(edges)):
        edge = edges[action]
        if edge["visits"] == required:
            score = noise[action] + np.log(edge["prior"]) + edge["score"]
            if score > best:
                chosen, best = action, score
    return chosen


@tree.jitable
def select(settings: tuple, trees: tree.Trees, b: int, index: int) -> int:
    """Sequential halving at the root. Below it, the largest pi' - N / (1 + sum of N).

    `settings` holds the roots' [B, A] Gumbel noise, their [B, S] `required_visits`, and q's span.
    """
    (noise, required, span), node, edges = settings, trees[0][b, index], trees[1][b, index]
    if index == 0:
        return _select_at_root(edges, node, span, noise[b], required[b, int(node["visits"]) - 1])
    _score_improved_policy(edges, node, span)
    chosen, best = 0, -np.inf
    for action in range(len(edges)):
        score = edges[action]["score"] - edges[action]["visits"] / node["visits"]
        if score > best:
            chosen, best = action, score
    return chosen


@kernel
def advance(*arguments: Any) -> None:
    tree.advance(select, *arguments)


@kernel
def conclude(trees: tree.Trees, span: float, noise: np.ndarray, actions: np.ndarray) -> None:
    """Fills the [B] `actions` with the best of the most visited, and scores the roots by pi'."""
    for b in range(len(actions)):
        root, edges, most = trees[0][b, 0], trees[1][b, 0], 0.0
        for action in range(len(edges)):
            most = max(most, edges[action]["visits"])
        actions[b] = _select_at_root(edges, root, span, noise[b], most)
        _score_improved_policy(edges, root, span)
