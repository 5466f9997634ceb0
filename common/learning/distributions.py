"""Distributions over a few outcomes. Compiled, since search calls them for every node."""

import numpy as np

from common.machine.compiled import compiled


def among_legal(scores: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Scores of actions, with -inf for those that the mask forbids."""
    return scores if mask is None else np.where(mask, scores, -np.inf)


@compiled
def softmax(scores: np.ndarray, temperature: float) -> np.ndarray:
    """exp(scores / temperature), normalised, in the precision of `scores`.

    Temperature 0 is uniform over the largest scores.
    """
    best, weights = scores.max(), np.empty_like(scores)
    for i, score in enumerate(scores):
        weights[i] = np.exp((score - best) / temperature) if temperature else score == best
    weights /= weights.sum()
    return weights


@compiled
def expectation(logits: np.ndarray, points: np.ndarray) -> float:
    """The mean of `points` under softmax(logits)."""
    best, total, mass = logits.max(), 0.0, 0.0
    for i, logit in enumerate(logits):
        weight = np.exp(logit - best)
        total += weight * points[i]
        mass += weight
    return total / mass
