"""Curves as a figure, as a table, and as a CSV file."""

import csv
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from common.outputs import as_text
from common.results.curves import FINAL_SHARE, Curve

MOST_COLUMNS = 4


@matplotlib.rc_context({"text.parse_math": False, "font.size": 9})
def draw(curves: Sequence[Curve], x: str, path: Path) -> None:
    """A panel for each metric and game."""
    panels = list(dict.fromkeys((curve.metric, curve.game) for curve in curves))
    labels = sorted({curve.label for curve in curves})
    games = len({game for _, game in panels})
    columns = min(games if games > 1 else len(panels), MOST_COLUMNS)
    rows = math.ceil(len(panels) / columns)
    entries = max(sum((c.metric, c.game) == panel for c in curves) for panel in panels)
    size = max(4.6 * columns, 6.5), (3.2 + 0.22 * entries) * rows + 0.3
    figure = Figure(figsize=size, layout="constrained")
    for place, (metric, game) in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, place, xlabel=x, ylabel=metric)
        axes.set_title(textwrap.fill(game, 50))
        for curve in curves:
            if (curve.metric, curve.game) == (metric, game):
                _draw_curve(axes, curve, labels.index(curve.label))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.25)
        axes.legend(fontsize=8, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.17))
    note = "Interquartile mean over runs, with a 95% bootstrap interval"
    if any((curve.points[:, 1] < curve.runs).any() for curve in curves):
        note += "; dotted where some runs are missing"
    figure.supxlabel(note, fontsize=8, color="dimgrey")
    figure.savefig(path, dpi=100)


def _draw_curve(axes: Axes, curve: Curve, index: int) -> None:
    (xs, counts, middle, low, high), colour = curve.points.T, f"C{index % 10}"
    name = f"{textwrap.fill(curve.label, 50)} ({_count(curve)})"
    marker = ("o" if len(xs) < 4 else "", *"sx^")[index // 10 % 4]
    axes.plot(xs, middle, ":", color=colour)
    whole = np.where(counts == curve.runs, middle, np.nan)
    axes.plot(xs, whole, color=colour, marker=marker, markersize=4, label=name)
    axes.fill_between(xs, low, high, color=colour, alpha=0.18, linewidth=float(len(xs) == 1))


def _count(curve: Curve) -> str:
    return f"n={curve.runs}" + (f", {curve.unfinished} unfinished" if curve.unfinished else "")


def table(curves: Sequence[Curve]) -> str:
    """As Markdown, which reads well in a terminal too."""
    rows = [("Game", "Group", "Metric", "Runs", f"IQM, last {FINAL_SHARE:.0%}", "95% interval")]
    for curve in curves:
        middle, low, high = curve.final
        interval = "" if math.isnan(low) else f"{low:.4g} to {high:.4g}"
        rows.append(
            (curve.game, curve.label, curve.metric, _count(curve), f"{middle:.4g}", interval)
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [" | ".join(map(str.ljust, row, widths)) for row in rows]
    lines.insert(1, " | ".join("-" * width for width in widths))
    return "\n".join(f"| {line} |" for line in lines)


def write_csv(curves: Sequence[Curve], x: str, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["game", "group", "metric", as_text(x), "n", "iqm", "low", "high"])
        for curve in curves:
            names = list(map(as_text, (curve.game, curve.label, curve.metric)))
            for numbers in curve.points.tolist():
                writer.writerow(names + ["" if math.isnan(n) else f"{n:.10g}" for n in numbers])
