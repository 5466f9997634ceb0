"""Draws evaluation returns and decisions of TempoRL runs: each seed faint, their mean bold.

python -m benchmarks.curves OUT.png RUN...
"""

import collections
import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.records import read_rows

PANELS = {"eval_return": "evaluation return", "avg_num_decs_per_eval_ep": "decisions an episode"}
POINTS = 30  # Neighbouring evaluations are averaged down to about this many.


def main(out: str, folders: list[Path]) -> None:
    runs = collections.defaultdict(list)
    for folder in folders:
        agent = json.loads((folder / "config.json").read_text())["agent"]
        rows = [row for row in read_rows(folder) if "eval_return" in row]
        runs[agent].append([[row[key] for key in ("step", *PANELS)] for row in rows])
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = figure.subplots(1, len(PANELS))
    for index, (agent, seeds) in enumerate(sorted(runs.items())):
        length = min(map(len, seeds))
        table = np.array([seed[:length] for seed in seeds])  # [seed, evaluation, column]
        parts = np.array_split(table, min(POINTS, length), axis=1)
        steps, *columns = np.array([part.mean(axis=1) for part in parts]).transpose(2, 0, 1)
        for axis, label, column in zip(axes, PANELS.values(), columns, strict=True):
            axis.plot(steps, column, color=f"C{index}", alpha=0.2, linewidth=0.8)
            name = f"{agent} (n = {len(seeds)})"
            axis.plot(steps[:, 0], column.mean(axis=1), color=f"C{index}", linewidth=2, label=name)
            axis.set(xlabel="steps", ylabel=label)
    axes[0].legend()
    figure.savefig(out, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1], [Path(name) for name in sys.argv[2:]])
