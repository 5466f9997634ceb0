"""Gumbel selection with sequential halving (Danihelka et al., ICLR 2022)."""

import math

import numpy as np

from common.compiled import kernel

C_VISIT, C_SCALE = 50.0, 0.1


def required_visits(considered: int, simulations: int) -> np.ndarray:
    """For each simulation, the count that a root action must have to be taken."""
    counts: list[int] = []
    width, count, phases = considered, 0, math.ceil(math.log2(considered))
    while len(counts) < simulations:
        for _ in range(max(1, simulations // (phases * width)) if phases else simulations):
            counts += [count] * width
            count += 1
        width = max(2, width // 2)
    return np.array(counts[:simulations], np.float64)


@kernel
def _score_completed_values(edges: np.ndarray, node: np.void) -> None:
    """score <- sigma(q), where an unvisited edge's q is v_mix."""
    weighted = mass = most = 0.0
    for action in range(len(edges)):
        edge = edges[action]
        if edge["visits"]:
            weighted, mass = weighted + edge["prior"] * edge["q"], mass + edge["prior"]
            most = max(most, edge["visits"])
    visits, mixed = node["visits"] - 1, node["value"]
    if visits:
        mixed = (mixed + visits * weighted / mass) / (1 + visits)
    low, high = np.inf, -np.inf
    for action in range(len(edges)):
        edge = edges[action]
        edge["score"] = edge["q"] if edge["visits"] else mixed
        low, high = min(low, edge["score"]), max(high, edge["score"])
    scale = (C_VISIT + most) * C_SCALE / max(high - low, 1e-8)
    for action in range(len(edges)):
        edges[action]["score"] = (edges[action]["score"] - high) * scale


@kernel
def score_improved_policy(edges: np.ndarray, node: np.void) -> None:
    """score <- pi' = softmax(logits + sigma)."""
    _score_completed_values(edges, node)
    mass = 0.0
    for action in range(len(edges)):
        edge = edges[action]
        edge["score"] = edge["prior"] * np.exp(edge["score"])
        mass += edge["score"]
    for action in range(len(edges)):
        edges[action]["score"] /= mass


@kernel
def select_below_root(edges: np.ndarray, node: np.void) -> int:
    """argmax of pi' - N / (1 + sum of N)."""
    score_improved_policy(edges, node)
    chosen, best = 0, -np.inf
    for action in range(len(edges)):
        score = edges[action]["score"] - edges[action]["visits"] / node["visits"]
        if score > best:
            chosen, best = action, score
    return chosen


@kernel
def select_at_root(edges: np.ndarray, node: np.void, noise: np.ndarray, required: float) -> int:
    """argmax of G + logits + sigma, among the actions with the required count."""
    _score_completed_values(edges, node)
    chosen, best = 0, -np.inf
    for action in range(len(edges)):
        edge = edges[action]
        if edge["visits"] == required:
            score = noise[action] + np.log(edge["prior"]) + edge["score"]
            if score > best:
                chosen, best = action, score
    return chosen
