"""Aligns the runs of a group, and sums them up. Runs are resampled, and never episodes."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from common.errors import UsageError
from common.results.groups import Group
from common.results.protocols import REAL_STEPS
from common.results.runs import Columns, Run
from common.results.statistics import Estimate, estimate

FINAL_SHARE = 0.1
WINDOWS = 50
MOST_ROUNDS = 500
_MOST_LOST = 0.2  # With a larger share of their rounds missing, runs are not on one schedule.
_CLOCKS = ("step", "env_steps", "episodes")  # What a schedule of evaluations may count.
_AXES = {"env_steps": "real steps", "simulator_calls": "simulator calls"}


@dataclasses.dataclass(frozen=True)
class Series:
    """One metric of one run."""

    run: Run
    xs: np.ndarray
    values: np.ndarray
    clocks: Columns  # Beside each value, if all come from rounds of evaluation; otherwise empty.


@dataclasses.dataclass(frozen=True)
class Curve:
    game: str
    label: str
    horizon: str  # As in Group.
    evaluation: str
    metric: str
    axis: str  # What x counts.
    runs: int
    unfinished: int
    points: np.ndarray  # [P, 5] x, the runs that reach it, their IQM, and its interval.
    final: Estimate  # Of the finished runs, or of all if there is none.
    is_level: bool  # Its one score holds at every x.


def shared_x(runs: Sequence[Run], x: str) -> str:
    """The key for the x-axis: real steps, where `step` has unlike units in the runs of one game."""
    units = {(run.game, run.protocol.unit) for run in runs}
    return "env_steps" if x == "step" and len(units) > len({game for game, _ in units}) else x


def select(run: Run, columns: Columns, x: str, metric: str) -> Series | None:
    """None if no row has both x and the metric. `columns` must include eval_return."""
    logged, placed = ~np.isnan(columns[metric]), ~np.isnan(columns[x])
    if logged.any() and not placed.any():
        raise UsageError(
            f"{run.folder} has no row with {x}; leave that run out, or choose another --x"
        )
    if not (rows := logged & placed).any():
        return None
    xs, values = columns[x][rows], columns[metric][rows]
    if not run.protocol.learns:  # All its rows measure one and the same agent.
        return Series(run, xs[-1:], values.mean(keepdims=True), dict.fromkeys(_CLOCKS, xs[-1:]))
    clocks = () if np.isnan(columns["eval_return"][rows]).any() else _CLOCKS
    return Series(run, xs, values, {key: columns[key][rows] for key in clocks})


def make_curve(
    group: Group,
    series: Sequence[Series],
    *,
    x: str,
    metric: str,
    points: int | None = None,
    seed: int = 0,
    final_share: float = FINAL_SHARE,
) -> Curve:
    """The final score is of the last `final_share` of x; 0 takes each run's last value."""
    protocol, finished = group.runs[0].protocol, np.array([own.run.finished for own in series])
    ended = [own for own in series if own.run.finished] or series
    final = estimate(_finals(ended, final_share), seed)
    xs, table = _by_round(series, points or MOST_ROUNDS) or _by_window(series, points or WINDOWS)
    # The curve stops with the first finished run: beyond it are only the runs that lasted longer.
    present = ~np.isnan(table)
    reached = _at_or_before_last(present)[:, finished].all(axis=1)
    shown = reached & (present.sum(axis=1) >= min(2, len(series)))
    rows = [
        (at, has.sum(), *estimate(values[has], seed))
        for at, values, has in zip(xs[shown], table[shown], present[shown], strict=True)
    ] or [(np.mean([own.xs[-1] for own in ended]), len(ended), *final)]
    unit = "env_steps" if protocol.unit == REAL_STEPS else protocol.unit
    axis = unit if x == "step" else x
    return Curve(
        game=group.game,
        label=group.label,
        horizon=group.horizon,
        evaluation=group.evaluation,
        metric=metric,
        axis=_AXES.get(axis, axis),
        runs=len(series),
        unfinished=int((~finished).sum()),
        points=np.array(rows),
        final=final,
        is_level=axis == "env_steps" and not protocol.learns,
    )


def _finals(series: Sequence[Series], share: float) -> np.ndarray:
    tails = [own.values[own.xs >= own.xs.max() - share * abs(own.xs.max())] for own in series]
    if all(own.clocks for own in series):  # A round on the boundary counts in all runs or in none.
        rounds = min(map(len, tails)) if share else 1
        tails = [tail[-rounds:] for tail in tails]
    return np.array([tail.mean() for tail in tails])


def _at_or_before_last(present: np.ndarray) -> np.ndarray:
    return np.logical_or.accumulate(present[::-1])[::-1]


def _by_round(series: Sequence[Series], most: int) -> tuple[np.ndarray, np.ndarray] | None:
    """x [P] and values [P, runs], or None if these are not evaluations on one schedule."""
    if not all(own.clocks for own in series):
        return None
    matches = (_match_rounds([own.clocks[key] for own in series]) for key in _CLOCKS)
    if not (fitting := [rows for rows in matches if rows is not None]):
        return None
    rows = max(fitting, key=lambda rows: (rows >= 0).all(axis=1).sum())
    xs = np.nanmean(_gather([own.xs for own in series], rows), axis=1)
    table = _gather([own.values for own in series], rows)
    if len(xs) <= most + 1:
        return xs, table
    starts = np.arange(most) * len(xs) // most
    counts = np.add.reduceat(rows >= 0, starts, dtype=float)
    sums = np.add.reduceat(np.nan_to_num(table), starts)
    return np.maximum.reduceat(xs, starts), sums / np.where(counts, counts, np.nan)


def _match_rounds(clocks: Sequence[np.ndarray]) -> np.ndarray | None:
    """[rounds, runs] each run's row in each round, or -1. None if the runs keep no common time.

    A round is a cluster of times, half a period or more from the next. So a late evaluation stays
    in its round, and a lost one does not shift the rest.
    """
    if max(map(len, clocks)) == 1:
        return np.zeros((1, len(clocks)), int)
    gaps = np.concatenate([np.diff(clock) for clock in clocks])
    times = np.unique(np.concatenate(clocks))
    if np.isnan(times).any() or gaps.min() < 0 or gaps.max() == 0:
        return None
    slack = np.percentile(gaps[gaps > 0], 50, method="higher") / 2
    cluster_ends = times[np.append(np.diff(times) > slack, True)]
    stops = np.array([np.searchsorted(clock, cluster_ends, "right") for clock in clocks]).T
    counts = np.diff(stops, axis=0, prepend=0)  # [clusters, runs]
    # A closing evaluation may follow a regular one closely. It is a round of its own if every run
    # has both, and otherwise takes the other's place.
    rounds = np.where(counts, counts, counts.max()).min(axis=1)
    cluster = np.repeat(np.arange(len(rounds)), rounds)
    from_end = np.cumsum(rounds)[cluster] - np.arange(len(cluster))
    rows = np.where(counts[cluster], stops[cluster] - from_end[:, None], -1)
    at = _gather(clocks, rows)
    lost = (rows < 0) & _at_or_before_last(rows >= 0)
    is_tight = (np.nanmax(at, axis=1) - np.nanmin(at, axis=1) <= slack).all()
    replaced = counts.sum(axis=0) - (rows >= 0).sum(axis=0)
    return rows if is_tight and replaced.max() <= 1 and lost.mean() <= _MOST_LOST else None


def _gather(columns: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    taken = np.array([column[own] for column, own in zip(columns, rows.T, strict=True)]).T
    return np.where(rows >= 0, taken, np.nan)


def _by_window(series: Sequence[Series], most: int) -> tuple[np.ndarray, np.ndarray]:
    """x [P] and values [P, runs]: at the rows' own x if they are few and agree, else in windows."""
    longest = max(len(own.xs) for own in series)
    everywhere = np.concatenate([own.xs for own in series])
    if longest > most + 1 or len(edges := np.unique(everywhere)) > longest:
        edges = np.linspace(min(everywhere.min(), 0), everywhere.max(), min(most, longest) + 1)
    return edges, np.array([_window_means(own, edges) for own in series]).T


def _window_means(series: Series, edges: np.ndarray) -> np.ndarray:
    """A run's mean up to each edge. An empty window repeats the last; outside the run it is NaN."""
    windows = np.searchsorted(edges, series.xs)
    counts = np.bincount(windows, minlength=len(edges))
    means = np.bincount(windows, series.values, len(edges)) / np.maximum(counts, 1)
    latest = np.maximum.accumulate(np.where(counts, np.arange(len(edges)), -1))
    return np.where((latest >= 0) & (np.arange(len(edges)) <= windows.max()), means[latest], np.nan)
