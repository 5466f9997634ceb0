"""Aligns the runs of a group, and sums them up. Runs are resampled, and never episodes."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from common.results.runs import Run
from common.results.statistics import estimate

FINAL_SHARE = 0.1


@dataclasses.dataclass(frozen=True)
class Curve:
    game: str
    label: str
    metric: str
    runs: int
    unfinished: int
    points: np.ndarray  # [P, 5] x, the runs that reach it, their IQM, and its interval.
    final: tuple[float, float, float]  # Of the finished runs, or of all if there is none.


def make_curve(
    game: str, label: str, metric: str, runs: Sequence[Run], points: int, seed: int
) -> Curve:
    series = [run.series[metric] for run in runs]
    edges = _edges([xs for xs, _ in series], points)
    table = np.array([_align(xs, values, edges) for xs, values in series]).T  # [P, runs]
    present = [(x, row[~np.isnan(row)]) for x, row in zip(edges, table, strict=True)]
    rows = [(x, len(values), *estimate(values, seed)) for x, values in present if len(values)]
    ended = [own for own, run in zip(series, runs, strict=True) if run.finished]
    finals = [values[xs >= xs.max() * (1 - FINAL_SHARE)].mean() for xs, values in ended or series]
    final = estimate(np.array(finals), seed)
    return Curve(game, label, metric, len(runs), len(runs) - len(ended), np.array(rows), final)


def _edges(xs: Sequence[np.ndarray], points: int) -> np.ndarray:
    """The x at which the runs have rows, if they are few; otherwise the ends of equal windows."""
    if max(map(len, xs)) <= points + 1 and len(own := np.unique(np.concatenate(xs))) <= points + 1:
        return own
    windows = min(points, max(map(len, xs)))
    return np.linspace(0, max(x.max() for x in xs), windows + 1)


def _align(xs: np.ndarray, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A run's mean in each window. An empty one repeats the last; outside the run it is NaN."""
    windows = np.searchsorted(edges, xs)
    counts = np.bincount(windows, minlength=len(edges))
    means = np.bincount(windows, values, len(edges)) / np.maximum(counts, 1)
    latest = np.maximum.accumulate(np.where(counts, np.arange(len(edges)), -1))
    return np.where((latest >= 0) & (np.arange(len(edges)) <= windows.max()), means[latest], np.nan)
