"""Draws learning curves: python -m common.plot [NAME=]RUN_OR_PARENT... --out=curves.png"""

import dataclasses
import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from common import cli
from common.errors import UsageError
from common.flags.outputs import PICTURES, output_path
from common.flags.settings import Settings, option

if TYPE_CHECKING:
    from common.results.curves import Curve
    from common.results.groups import Group


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(Settings):
    POSITIONAL: ClassVar[str] = "runs"

    runs: tuple[str, ...] = option(
        ("runs",),
        "Run folders, or folders above them; they may be given without the flag's name. "
        "NAME=FOLDER gives the runs there a name in the legend.",
    )
    out: str = option("curves.png", "The figure: a png, pdf or svg file.")
    csv: str | None = option(None, "Write the curves' points to this file too.")
    metric: tuple[str, ...] = option(
        ("episode_return", "eval_return"), "Keys of metrics.jsonl. Each that exists gets panels."
    )
    x: str = option(
        "step",
        "The key on the x-axis, such as step, env_steps or seconds. "
        "Where the runs of a game count step in unlike units, env_steps takes its place.",
    )
    points: int | None = option(
        None,
        "The most windows in a curve. None is 50, or one for each of up to 500 evaluations.",
        at_least=1,
        at_most=10_000,
    )
    seed: int = option(0, "Seed of the bootstrap.", at_least=0)


def main(config: Config) -> list[Curve]:
    """Writes the figure, prints the table, and returns the curves."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.results import figure, tables
    from common.results.curves import shared_x
    from common.results.groups import group_runs
    from common.results.runs import read_run
    from common.run import console

    runs = [read_run(folder, name) for folder, name in _named_folders(config.runs).items()]
    picture = output_path("out", config.out, PICTURES)
    sheet = config.csv and output_path("csv", config.csv, (".csv",))
    if (x := shared_x(runs, config.x)) != config.x:
        units = ", ".join(sorted({run.protocol.unit for run in runs}))
        console.say(f"The x-axis is real steps, because the runs count in unlike units: {units}.")
    curves = _make_curves(group_runs(runs), x, config)
    figure.draw(curves, picture)
    if sheet:
        tables.write_csv(tables.curve_points(curves, x), sheet)
    console.say(f"{tables.markdown(tables.final_scores(curves))}\nFigure {picture}")
    return curves


def _named_folders(arguments: Sequence[str]) -> dict[Path, str]:
    """Each run folder, and the name that was given to it or "". Names keep their order."""
    from common.results.runs import find_runs

    names: dict[Path, str] = {}
    for name, roots in sorted(map(_split_name, arguments), key=lambda pair: not pair[0]):
        for folder in find_runs(roots):
            if names.setdefault(folder, name) != name and name:
                raise UsageError(f"{folder} is named both {names[folder]} and {name}; choose one")
    return names


def _split_name(argument: str) -> tuple[str, list[str]]:
    """Both a name and a folder may hold `=`, so it splits where the rest is a folder."""
    for start in [0, *(index + 1 for index, mark in enumerate(argument) if mark == "=")]:
        rest = os.path.expanduser(argument[start:])
        # A shell does not expand the pattern in NAME=PATTERN.
        found = [rest] if os.path.isdir(rest) else sorted(filter(os.path.isdir, glob.glob(rest)))
        if found:
            return argument[:start].removesuffix("="), found
    return "", [argument]


def _make_curves(groups: Sequence[Group], x: str, config: Config) -> list[Curve]:
    """By metric, and then by group. Names each run that a panel lacks."""
    from common.results.curves import make_curve, select
    from common.run import console

    metrics, curves, lacking = list(dict.fromkeys(config.metric)), [], {}
    for group in groups:
        series: dict[str, list] = {metric: [] for metric in metrics}
        for run in group.runs:
            columns = run.read([x, "eval_return", *metrics])
            own = {metric: select(run, columns, x, metric) for metric in metrics}
            lacking[run.folder] = [metric for metric in metrics if not own[metric]]
            for metric in filter(own.get, metrics):
                series[metric].append(own[metric])
        curves += [
            make_curve(group, having, x=x, metric=metric, points=config.points, seed=config.seed)
            for metric, having in series.items()
            if having
        ]
    if not curves:
        wanted = f"{' or '.join(metrics)} beside {x}"
        raise UsageError(f"no run has a row with {wanted}; choose another --metric or --x")
    drawn = {curve.metric for curve in curves}
    for folder, missing in lacking.items():
        if missing := [metric for metric in missing if metric in drawn]:
            console.warn(f"{folder} is left out of {' and '.join(missing)}: it has no such row")
    return sorted(curves, key=lambda curve: metrics.index(curve.metric))


if __name__ == "__main__":
    cli.run(Config, main)
