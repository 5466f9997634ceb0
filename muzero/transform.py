"""The transforms under which values and rewards are put on their support."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from common.machine.compiled import vectorized

EPSILON = 0.001

_of_floats = functools.partial(vectorized, signatures=["f4(f4)", "f8(f8)"])


@vectorized
def signed_hyperbolic(x: float) -> float:
    """h(x) = sign(x) (sqrt(|x| + 1) - 1) + epsilon x (Schrittwieser et al. 2020, Appendix F).

    It and its inverse are written without the cancellation that float32 would suffer.
    """
    return x / ((abs(x) + 1) ** 0.5 + 1) + EPSILON * x


@_of_floats
def signed_parabolic(y: float) -> float:
    """The inverse of h: sign(y) (u^2 - 1), where u = sqrt(|x| + 1) solves a quadratic."""
    c = abs(y) + 1 + EPSILON
    u = 2 * c / (1 + (1 + 4 * EPSILON * c) ** 0.5)
    return y * (u + 1) / (1 + EPSILON * (u + 1))


@_of_floats
def symlog(x: float) -> float:
    """sign(x) ln(1 + |x|) (Hafner et al. 2023), under which a small support covers any return."""
    return math.copysign(math.log1p(abs(x)), x)


@_of_floats
def symexp(y: float) -> float:
    return math.copysign(math.expm1(abs(y)), y)


class Transform(NamedTuple):
    apply: Callable
    invert: Callable


def value_transform(log_value: bool) -> Transform:
    if log_value:
        return Transform(symlog, symexp.ufunc)
    return Transform(signed_hyperbolic, signed_parabolic.ufunc)
