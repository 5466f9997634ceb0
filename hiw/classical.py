"""Solves each goal atom of a typed STRIPS task with IW(1), IW(2) and incremental HIW.

python -m hiw.classical --domain=examples/pddl/blocks.pddl --problem=examples/pddl/blocks-6-0.pddl
"""

import dataclasses
import time
from pathlib import Path
from typing import Literal

from common import cli
from common.config import BaseConfig, option
from common.errors import UsageError

PROGRAM = "hiw.classical"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(BaseConfig):
    domain: str | None = option(None, "The PDDL domain file.")
    problem: str | None = option(None, "The PDDL problem file.")
    planner: tuple[Literal["iw1", "iw2", "hiw"], ...] = option(
        ("iw1", "iw2", "hiw"), "The planners to compare, with commas between them."
    )
    max_nodes: int = option(10_000, "Nodes of one search, the root included.", at_least=1)


def main(config: Config) -> Path:
    """Writes goals.csv and plans/, and returns their folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.randomness import stream
    from common.run import console
    from common.run.folder import RunFolder, claim, disk_faults_reported
    from hiw.strips.grounding import ground
    from hiw.strips.reading import read_task, show
    from hiw.strips.report import Report
    from hiw.strips.solving import solve

    if config.domain is None or config.problem is None:
        raise UsageError("name the PDDL files with --domain and --problem")
    began = time.perf_counter()
    task = ground(read_task(config.domain, config.problem))
    ground_time = time.perf_counter() - began
    with claim(PROGRAM, config) as path, disk_faults_reported(path):
        RunFolder(path, PROGRAM, config, threads=1, outputs=Report.OUTPUTS).write_config()
        console.say(
            f"{len(task.operators):,} operators, {len(task.goals)} goals; writing to {path}"
        )
        report = Report(path, Path(config.domain), Path(config.problem), ground_time)
        for planner in dict.fromkeys(config.planner):
            for index, goal in enumerate(task.goals):
                # One stream for all planners: the first round of HIW is then exactly IW(1).
                rng = stream(config.seed, show(goal))
                report.add(index, goal, planner, solve(task, goal, planner, config.max_nodes, rng))
            console.say(report.summary(planner))
    return path


if __name__ == "__main__":
    cli.run(Config, main)
