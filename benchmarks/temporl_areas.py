"""The scores of the TempoRL paper's Tables 2 and 4, for finished runs, as Markdown.

python -m benchmarks.temporl_areas pendulum|mountain FOLDER...

A score is the area under a run's evaluation returns, on the paper's scale from 0 to 1.
"""

import sys
from collections.abc import Sequence

import numpy as np

from common.errors import UsageError
from common.results.groups import group_runs
from common.results.runs import find_runs, read_run, read_series
from common.results.statistics import margin
from common.results.tables import markdown

SCALES = {"pendulum": (-1800, -145), "mountain": (-200, -90)}  # The returns that count 0 and 1.


def area(game: str, steps: np.ndarray, returns: np.ndarray) -> float:
    """The paper takes the mean on Pendulum, and on MountainCar the trapezoids."""
    worst, best = SCALES[game]
    scores = (returns - worst) / (best - worst)
    return float(scores.mean() if game == "pendulum" else np.trapezoid(scores, steps / steps[-1]))


def table(game: str, roots: Sequence[str]) -> str:
    curves = {
        folder: read_series(folder, "step", ["eval_return"]).get("eval_return")
        for folder in find_runs(roots)
    }
    runs = [read_run(folder) for folder, curve in curves.items() if curve is not None]
    rows = [["Agent", "Mean, with its 95% interval", "Each seed"]]
    for group in group_runs([run for run in runs if run.finished]):
        areas = [area(game, *np.asarray(curves[run.folder])) for run in group.runs]
        interval = f" ± {margin(areas):.3f}" if len(areas) > 1 else ""
        each = ", ".join(f"{value:.2f}" for value in areas)
        rows.append([group.label, f"{np.mean(areas):.3f}{interval}", each])
    return markdown(rows)


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in SCALES:
        sys.exit(__doc__)
    try:
        print(table(sys.argv[1], sys.argv[2:]))
    except UsageError as error:
        sys.exit(f"error: {error}")
