"""Results as Markdown, LaTeX and CSV. In each, a user's text stays text."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from common.flags.outputs import as_text
from common.results.curves import FINAL_SHARE, Curve
from common.results.statistics import Estimate

Rows = Sequence[Sequence[str]]  # The first is the heading.

# An underscore within a word, as in eval_return, is plain text in Markdown.
_MARKDOWN_MARKS = re.compile(r"[\\|*`<\[\]&~$]|(?<![^\W_])_|_(?![^\W_])")
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)


def _greek_letter(name: str) -> str:
    case = "CAPITAL" if name.istitle() else "SMALL"
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('MBDA', 'MDA')}")


_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[*`"}  # The \\ before a row would take [ or * for its own.
    | {mark: f"${mark}$" for mark in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"≤": r"$\le$"}
    | {_greek_letter(name): f"$\\{name}$" for name in _GREEK.split()}
)


def markdown(rows: Rows) -> str:
    """Aligned, so that it reads well in a terminal too."""
    cells = [list(map(as_markdown, row)) for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    lines = [" | ".join(map(str.ljust, row, widths, strict=True)) for row in cells]
    lines.insert(1, " | ".join("-" * width for width in widths))
    return "\n".join(f"| {line} |" for line in lines)


def as_markdown(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", _one_line(text))


def latex(rows: Rows, comments: Sequence[str]) -> str:
    """A tabular that needs no package, below the comments."""
    heading, *body = (" & ".join(map(_as_latex, row)) + r" \\" for row in rows)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    lines = [begin, r"\hline", heading, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join([*(f"% {_one_line(comment)}" for comment in comments), *lines])


def _as_latex(cell: str) -> str:
    text = re.sub(r"-(?=-)", "-{}", _one_line(cell).translate(_LATEX))  # Two would be a dash.
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", text)


def _one_line(cell: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", cell)


def write_csv(rows: Iterable[Sequence[str | float]], path: Path) -> None:
    """NaN becomes an empty cell."""

    def as_cell(value: str | float) -> str:
        if isinstance(value, str):
            return as_text(value)
        return "" if math.isnan(value) else f"{value:.12g}"

    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(as_cell, row) for row in rows)


def number(value: float) -> str:
    """Four digits, and all of a larger whole number; nothing for NaN."""
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def score_and_interval(score: Estimate) -> tuple[str, str]:
    middle, low, high = map(number, score)
    return middle, low and f"{low} to {high}"


def count_runs(curve: Curve) -> str:
    return f"n={curve.runs}" + (f", {curve.unfinished} unfinished" if curve.unfinished else "")


def final_scores(curves: Sequence[Curve]) -> Rows:
    heading = "Game", "Group", "Metric", "Runs", f"IQM, last {FINAL_SHARE:.0%}", "95% interval"
    rows = [
        (c.game, c.label, c.metric, count_runs(c), *score_and_interval(c.final)) for c in curves
    ]
    return [heading, *rows]


def curve_points(curves: Sequence[Curve], x: str) -> Iterable[Sequence[str | float]]:
    yield "game", "group", "metric", x, "n", "iqm", "low", "high", "unit"
    for curve in curves:
        for numbers in curve.points.tolist():
            yield curve.game, curve.label, curve.metric, *numbers, curve.axis
