"""Averages and their 95% intervals."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import special

RESAMPLES = 2000
FEW_RUNS = 5

Estimate = tuple[float, float, float]  # A value, and the ends of its interval.


def margin(values: Sequence[float]) -> float:
    """Half the width of Student's interval for the mean of two or more values."""
    count = len(values)
    return float(special.stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(count))


def describe_mean(values: Sequence[float]) -> str:
    if len(values) == 1:
        return f"{values[0]:.5g} (one episode has no interval)"
    if np.allclose(values, values[0], rtol=1e-12, atol=0):
        return f"{values[0]:.5g} (all {len(values)} episodes are identical in return: no interval)"
    return f"{np.mean(values):.5g} +- {margin(values):.3g} (95% interval, {len(values)} episodes)"


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """Along the last axis, without its lowest and its highest quarter, rounded down."""
    return _middle_half(values).mean(axis=-1)


def _middle_half(values: np.ndarray) -> np.ndarray:
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4]


@functools.lru_cache(maxsize=4)
def _resampled_ranks(count: int, seed: int) -> np.ndarray:
    """[RESAMPLES, count] how often each rank is in a resample's middle half, for any values."""
    kept = _middle_half(np.random.default_rng(seed).integers(count, size=(RESAMPLES, count)))
    return np.array([np.bincount(ranks, minlength=count) for ranks in kept], float)


def estimate(values: np.ndarray, seed: int) -> Estimate:
    """The IQM of one value a run, and its percentile bootstrap interval: NaN for a single run."""
    low = high = np.nan
    if len(values) > 1:
        ranks = _resampled_ranks(len(values), seed)
        low, high = np.percentile(ranks @ np.sort(values) / ranks[0].sum(), [2.5, 97.5])
    return float(interquartile_mean(values)), float(low), float(high)


def describe_method(run_counts: Iterable[int]) -> str:
    """What `estimate` gives, for a caption."""
    text = "Interquartile mean over runs, with a 95% bootstrap interval."
    if any(1 < count < FEW_RUNS for count in run_counts):
        text += f" With fewer than {FEW_RUNS} runs, the interval is too narrow."
    return text
