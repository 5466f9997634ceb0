"""The categorical value support. `common.distributions.expectation` decodes it."""

import dataclasses
import functools

import numpy as np
from numpy.typing import ArrayLike


@dataclasses.dataclass(frozen=True)
class Support:
    """Evenly spaced points that turn regression on a value into classification."""

    minimum: float
    maximum: float
    size: int

    @functools.cached_property
    def points(self) -> np.ndarray:
        return np.linspace(self.minimum, self.maximum, self.size, dtype=np.float32)

    def encode(self, values: ArrayLike) -> np.ndarray:
        """[...] -> [..., size]: shares each clipped value between its two nearest points."""
        spacing = (self.maximum - self.minimum) / (self.size - 1)
        position = (np.clip(values, self.minimum, self.maximum) - self.minimum) / spacing
        distance = np.abs(position[..., None] - np.arange(self.size))
        return np.maximum(1 - distance, 0).astype(np.float32)
