"""Draws learning curves: python -m common.plot RUN_OR_PARENT... --out=curves.png"""

import dataclasses
from typing import TYPE_CHECKING, ClassVar

from common import cli
from common.config import Settings, option
from common.errors import UsageError
from common.outputs import PICTURES, output_path

if TYPE_CHECKING:
    from common.results.curves import Curve


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(Settings):
    POSITIONAL: ClassVar[str] = "runs"

    runs: tuple[str, ...] = option(
        ("runs",), "Run folders, or folders above them; they may be given without the flag's name."
    )
    out: str = option("curves.png", "The figure: a png, pdf or svg file.")
    csv: str | None = option(None, "Write the curves' points to this file too.")
    metric: tuple[str, ...] = option(
        ("episode_return", "eval_return"), "Keys of metrics.jsonl. Each that exists gets panels."
    )
    x: str = option("step", "The key on the x-axis, such as step or seconds.")
    points: int = option(50, "The most windows in a curve.", at_least=1, at_most=10_000)
    seed: int = option(0, "Seed of the bootstrap.", at_least=0)


def main(config: Config) -> list["Curve"]:
    """Writes the figure, prints the table, and returns the curves."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.results import report
    from common.results.curves import make_curve
    from common.results.runs import find_runs, group_runs, read_run
    from common.run import console

    folders = find_runs(config.runs)
    figure = output_path("out", config.out, PICTURES)
    sheet = config.csv and output_path("csv", config.csv, (".csv",))
    runs = [read_run(folder, config.x, config.metric) for folder in folders]
    groups = group_runs(runs)
    curves = [
        make_curve(game, label, metric, having, config.points, config.seed)
        for metric in dict.fromkeys(config.metric)
        for (game, label), group in groups.items()
        if (having := [run for run in group if metric in run.series])
    ]
    wanted = f"{' or '.join(config.metric)} beside {config.x}"
    if not curves:
        raise UsageError(f"no run has a row with {wanted}; choose another --metric or --x")
    for folder, run in zip(folders, runs, strict=True):
        if not run.series:
            console.warn(f"{folder} is left out: it has no row with {wanted}")
    report.draw(curves, config.x, figure)
    if sheet:
        report.write_csv(curves, config.x, sheet)
    console.say(f"{report.table(curves)}\nFigure {figure}")
    return curves


if __name__ == "__main__":
    cli.run(Config, main)
