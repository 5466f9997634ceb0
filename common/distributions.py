"""Distributions over a few outcomes, in NumPy."""

import dataclasses
import functools

import numpy as np
from numpy.typing import ArrayLike


def softmax(scores: ArrayLike, temperature: float = 1.0) -> np.ndarray:
    """exp(scores / temperature), normalised. Temperature 0 is uniform over the largest scores."""
    gaps = np.asarray(scores)
    gaps = gaps - gaps.max()
    if temperature == 0:
        weights = (gaps == 0).astype(float)
    else:
        weights = np.exp(gaps if temperature == 1 else gaps / temperature)
    return weights / weights.sum()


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

    def decode(self, logits: np.ndarray) -> float:
        """The mean of the distribution that [size] logits describe."""
        weights = np.exp(logits - logits.max())
        return float(weights @ self.points / weights.sum())
