"""Trains seeds x games x flag values: python -m common.sweep PROGRAM --seeds=0-9 FLAG...

The program's own flags are passed on, and one that is repeated is an axis of the sweep:
  python -m common.sweep doublegum.main --env=CartPole-v1 --env=Acrobot-v1 --max_timesteps=4e4
"""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from absl import flags

from common import cli
from common.errors import RunError, UsageError, describe
from common.flags.options import MOST_WORKERS
from common.flags.settings import Settings, flags_of, option
from common.run import programs


@dataclasses.dataclass(frozen=True, kw_only=True)
class SeedsConfig(Settings):
    """What every command that trains several runs takes."""

    seeds: tuple[str, ...] = option(("0-2",), "Seeds, and ranges of them: 0-4,7.")
    jobs: int | None = option(
        None, "Runs at a time. None fills the cores.", at_least=1, at_most=MOST_WORKERS
    )

    def seed_numbers(self) -> Sequence[int]:
        numbers: list[int] = []
        for text in self.seeds:
            match = re.fullmatch(r"\s*(\d{1,18})(?:-(\d{1,18}))?\s*", text)
            span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
            if not 0 < len(span) <= 10_000:
                raise UsageError(f"--seeds takes numbers, and ranges of up to 10,000; got {text!r}")
            numbers += span
        return list(dict.fromkeys(numbers))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(SeedsConfig):
    POSITIONAL: ClassVar[str] = "program"

    program: str = option("hiw.main", "The training program's module. It comes first, unnamed.")
    axes: dict[str, Any] = option({}, "Each flag of the program with its list of values, as JSON.")
    sweep_dir: str | None = option(None, "The folder of all runs. None is runs/PROGRAM.")
    index: int | None = option(None, "Train only this cell, counting from 0.", at_least=0)
    list: bool = option(False, "Only list the cells.")


def main(config: Config) -> Sequence[Path]:
    """Trains what is not finished, and returns the run folders."""
    from common.run import console  # Late, so that --help and bad flags are answered at once.
    from common.sweeps.cells import make_cells
    from common.sweeps.jobs import train_cells

    root = Path(config.sweep_dir or Path("runs", config.program)).expanduser()
    axes = {k: v if isinstance(v, list) else [v] for k, v in config.axes.items()}
    cells = make_cells(
        config.program, _config_class(config.program), axes, config.seed_numbers(), root
    )
    if config.index is not None:
        if config.index >= len(cells):
            raise UsageError(f"--index must be below {len(cells)}, the number of cells")
        cells = [cells[config.index]]
    if config.list:
        for index, cell in enumerate(cells, start=config.index or 0):
            console.say(f"{index} {cell.folder}{' (finished)' if cell.is_finished() else ''}")
        return [cell.folder for cell in cells]
    if failures := len(train_cells(cells, root, config.jobs)):
        raise RunError(f"{failures} of {len(cells)} runs failed; each has a log beside its folder")
    return [cell.folder for cell in cells]


def _config_class(program: str) -> Any:
    try:
        return programs.config_class(program)
    except Exception as error:
        known = ", ".join(sorted(programs.installed().names))
        raise UsageError(
            f"{program!r} is no training program ({describe(error)}); choose one of {known}"
        ) from None


def parse(args: Sequence[str], values: flags.FlagValues) -> Config:
    """Sorts the flags into the sweep's own and the program's."""
    if not args or args[0].startswith("-"):
        cli.parse(Config, [arg for arg in args if arg.startswith("--help")], values)
        raise UsageError("name the program first, as in: python -m common.sweep hiw.main")
    program, own, axes = args[0], [args[0]], {}  # type: ignore[var-annotated]
    config_class, both = _config_class(program), flags.FlagValues()
    theirs = {alias: s.name for s in flags_of(config_class).values() for alias in (s.name, s.alias)}
    both.append_flag_values(values)
    cli.define_flags(config_class, both)
    cli.define_flags(Config, both)
    for word in cli.normalise(args[1:], both):
        name, _, value = word.removeprefix("--").partition("=")
        if word.startswith("--") and name in theirs:
            axes.setdefault(theirs[name], []).append(value)
        else:
            own.append(word)
    config = cli.parse(Config, own, values)
    return dataclasses.replace(config, axes=config.axes | axes)


if __name__ == "__main__":
    cli.run(Config, main, parse)
