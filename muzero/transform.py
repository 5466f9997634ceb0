"""The transform under which values and rewards are put on their support (Appendix F).

Both are written without sign(), and without the cancellation that float32 would suffer.
"""

import functools

from common.compiled import vectorized

EPSILON = 0.001


@vectorized
def squash(x: float) -> float:
    """sign(x) (sqrt(|x| + 1) - 1) + epsilon x"""
    return x / ((abs(x) + 1) ** 0.5 + 1) + EPSILON * x


@functools.partial(vectorized, signatures=["f4(f4)", "f8(f8)"])
def unsquash(y: float) -> float:
    """The inverse: sign(y) (u^2 - 1), where u = sqrt(|x| + 1) solves a quadratic."""
    c = abs(y) + 1 + EPSILON
    u = 2 * c / (1 + (1 + 4 * EPSILON * c) ** 0.5)
    return y * (u + 1) / (1 + EPSILON * (u + 1))
