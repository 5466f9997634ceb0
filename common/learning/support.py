"""The categorical value support. `common.learning.distributions.expectation` decodes it."""

import dataclasses
import functools

import numpy as np
from numpy.typing import ArrayLike

# A support for sign(G) ln(1 + |G|) that ends here covers returns G of over a billion.
LOG_SUPPORT_END = 21.0


@dataclasses.dataclass(frozen=True)
class Support:
    """Evenly spaced points that turn regression on a value into classification."""

    minimum: float
    maximum: float
    size: int

    @functools.cached_property
    def points(self) -> np.ndarray:
        return np.linspace(self.minimum, self.maximum, self.size, dtype=np.float32)

    def encode(self, values: ArrayLike, mass: ArrayLike = 1.0) -> np.ndarray:
        """[...] -> [..., size]: shares each clipped value's `mass` between its nearest points."""
        spacing = (self.maximum - self.minimum) / (self.size - 1)
        position = (np.clip(values, self.minimum, self.maximum) - self.minimum) / spacing
        lower = np.minimum(position.astype(np.intp), self.size - 2)
        shares = np.zeros((*lower.shape, self.size), np.float32)
        at, upper = lower + self.size * np.arange(lower.size).reshape(lower.shape), position - lower
        shares.reshape(-1)[at], shares.reshape(-1)[at + 1] = (1 - upper) * mass, upper * mass
        return shares
