"""Independent random streams, all derived from a run's seed."""

import zlib
from collections.abc import Sequence

import numpy as np

from common.machine.compiled import compiled


def stream(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """The generator for one purpose, such as "replay", of one actor or evaluation."""
    key = (zlib.crc32(purpose.encode()), index)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def draw_seed(rng: np.random.Generator) -> int:
    """A seed that Gymnasium and Keras both accept."""
    return int(rng.integers(2**31 - 1))


def seed_compiled_code(rng: np.random.Generator) -> None:
    """Seeds `np.random` as Numba's functions see it. Passing a generator costs 10 us a call."""
    _seed(int(rng.random() * 2**32))


@compiled
def _seed(seed: int) -> None:
    np.random.seed(seed)


def draw_index(count: int, rng: np.random.Generator) -> int:
    """Uniform in range(count), several times faster than `rng.integers`."""
    return int(rng.random() * count)


def draw_legal(mask: np.ndarray | None, count: int, rng: np.random.Generator) -> int:
    """Uniform among the `count` actions, or among those that the `mask` allows."""
    if mask is None:
        return draw_index(count, rng)
    legal = np.flatnonzero(mask)
    return legal.item(draw_index(len(legal), rng))


def draw_weighted(weights: Sequence[float], rng: np.random.Generator) -> int:
    """An index drawn in proportion to its weight. One of weight 0 is never drawn."""
    remaining = rng.random() * sum(weights)
    chosen = -1
    for index, weight in enumerate(weights):
        if weight > 0:
            chosen = index
            remaining -= weight
            if remaining < 0:
                break
    return chosen
