"""The step of TRPO (Schulman et al., ICML 2015, Appendix C), on plain vectors."""

from collections.abc import Callable, Sequence

import numpy as np

Vector = np.ndarray
DAMPING = 0.001


def advantages(
    rewards: Vector, values: Vector, next_values: Vector, over: Vector, gamma: float
) -> Vector:
    """[T] GAE with lambda = 1: the discounted sum of TD errors to the episode's or batch's end.

    Each array is [T], and `over` marks the last step of each episode.
    """
    errors, total = rewards + gamma * next_values - values, 0.0
    sums = np.empty(len(errors))
    for t, error, ends in zip(range(len(errors))[::-1], errors[::-1], over[::-1], strict=True):
        sums[t] = total = error + (0.0 if ends else gamma * total)
    return sums


def conjugate_gradients(product: Callable[[Vector], Vector], b: Vector) -> Vector:
    """Solves A x = b from 0, in at most 10 iterations."""
    x, residual, direction = np.zeros_like(b), b, b
    for _ in range(10):
        image, before = product(direction), residual @ residual
        length = before / (direction @ image)
        x, residual = x + length * direction, residual - length * image
        if residual @ residual < 1e-10:
            break
        direction = residual + residual @ residual / before * direction
    return x


def full_step(
    hessian_product: Callable[[Vector], Vector], gradient: Vector, delta: float
) -> Vector:
    """The natural gradient, scaled so that s F s / 2 = delta."""

    def fisher_product(x: Vector) -> Vector:
        return hessian_product(x) + DAMPING * x

    x = conjugate_gradients(fisher_product, gradient.astype(float))
    return x * np.sqrt(2 * delta / (x @ fisher_product(x)))


def line_search(
    surrogate: Callable[[Vector], Sequence], theta: Vector, step: Vector, delta: float
) -> Vector:
    """Halves the step until the KL is at most 1.5 delta and the surrogate L has not fallen.

    `surrogate` maps weights to (L, KL). Returns the new weights, or `theta` if ten tries fail.
    """
    before, _ = surrogate(theta)
    for halvings in range(10):
        candidate = (theta + step / 2**halvings).astype(theta.dtype)
        objective, kl = surrogate(candidate)
        if np.isfinite(objective) and kl <= 1.5 * delta and objective >= before:
            return candidate
    return theta
