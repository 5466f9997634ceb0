"""Curves as a figure."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from common.results.curves import Curve
from common.results.statistics import Estimate, describe_method
from common.results.tables import count_runs

MOST_COLUMNS = 4
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "legend.borderaxespad": 4.2,  # Clear of the x-axis and its name.
    # Names are the user's text, and never formulas.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
}
_Y_NAMES = {"episode_return": "episode return", "eval_return": "evaluation return"}
_MARKERS = "os^DvPX"  # Seven against ten colours: no pair repeats in seventy groups.
_CHARACTERS_AN_INCH = 14


@matplotlib.rc_context(_STYLE)
def draw(curves: Sequence[Curve], path: Path, random_play: Estimate | None = None) -> None:
    """A panel for each metric and game, each with its legend below it."""
    panels: dict[tuple[str, str], list[Curve]] = {}
    for curve in curves:
        panels.setdefault((curve.metric, curve.game), []).append(curve)
    styles = {label: index for index, label in enumerate(dict.fromkeys(c.label for c in curves))}
    games = len({game for _, game in panels})
    columns = min(games if games > 1 else len(panels), MOST_COLUMNS)
    rows, width = math.ceil(len(panels) / columns), 5.2 if columns > 1 else 7.0
    line_length = int((width - 0.8) * _CHARACTERS_AN_INCH)
    figure, legend_lines = Figure(layout="constrained"), 0
    for place, own in enumerate(panels.values(), start=1):
        axes = figure.add_subplot(rows, columns, place)
        entries = [(_draw_curve(axes, curve, styles[curve.label]), _entry(curve)) for curve in own]
        if random_play:
            entries.append((_draw_level(axes, random_play, "black", "-."), "Random play"))
        _name_axes(axes, own[0], line_length)
        if all(curve.is_level for curve in own):
            axes.set_xticks([])
        names = [textwrap.fill(name, line_length) for _, name in entries]
        legend_lines = max(legend_lines, sum(name.count("\n") + 1 for name in names))
        handles = [handle for handle, _ in entries]
        axes.legend(handles, names, loc="upper center", bbox_to_anchor=(0.5, 0))
    note = describe_method(curve.runs for curve in curves)
    if any((curve.points[:, 1] < curve.runs).any() for curve in curves):
        note += " A line is dotted where some runs are missing."
    note = textwrap.fill(note, int(width * columns * (_CHARACTERS_AN_INCH + 2)))
    figure.supxlabel(note, fontsize=8, color="dimgrey")
    figure.set_size_inches(width * columns, (3.9 + 0.19 * legend_lines) * rows + 0.4)
    figure.savefig(path, dpi=130)


def _name_axes(axes: Axes, curve: Curve, line_length: int) -> None:
    evaluation = curve.evaluation if curve.metric == "eval_return" else ""
    rules = ", ".join(filter(None, [curve.horizon, evaluation]))
    title = [line for part in (curve.game, rules) for line in textwrap.wrap(part, line_length)]
    axes.set_title("\n".join(title), fontsize=10)
    axes.set(xlabel=curve.axis, ylabel=_Y_NAMES.get(curve.metric, curve.metric))
    if max(map(abs, axes.get_xlim())) >= 1000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True))
    axes.grid(alpha=0.25)


def _entry(curve: Curve) -> str:
    return f"{curve.label} ({count_runs(curve)}{', one evaluation' * curve.is_level})"


def _draw_curve(axes: Axes, curve: Curve, style: int) -> Artist:
    (xs, counts, middle, low, high), colour = curve.points.T, f"C{style % 10}"
    if curve.is_level:
        return _draw_level(axes, curve.final, colour, "--")
    if (counts < curve.runs).any():
        axes.plot(xs, middle, ":", color=colour)
    if len(xs) == 1:
        axes.vlines(xs, low, high, color=colour)
        axes.update_datalim([(0, middle[0])])
    else:
        axes.fill_between(xs, low, high, color=colour, alpha=0.15, linewidth=0)
    # Hollow markers of unlike shapes keep curves apart where they coincide, and in grey print.
    (line,) = axes.plot(
        xs,
        np.where((counts == curve.runs) | (len(xs) == 1), middle, np.nan),
        color=colour,
        marker=_MARKERS[style % len(_MARKERS)],
        markersize=4.5,
        markerfacecolor="none",
        markevery=math.ceil(len(xs) / 25),
    )
    return line


def _draw_level(axes: Axes, score: Estimate, colour: str, dashes: str) -> Artist:
    middle, low, high = score
    if not math.isnan(low):
        axes.axhspan(low, high, color=colour, alpha=0.1, linewidth=0)
    return axes.axhline(middle, color=colour, linestyle=dashes, linewidth=1.2)
