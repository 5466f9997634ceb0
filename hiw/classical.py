"""Solves each goal atom of a PDDL task with IW(1), IW(2) and incremental HIW.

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
    domain: str | None = option(None, "The PDDL file that defines the actions.")
    problem: str | None = option(None, "The PDDL file with the objects, start and goal.")
    planner: tuple[Literal["iw1", "iw2", "hiw"], ...] = option(
        ("iw1", "iw2", "hiw"), "The planners to compare, with commas between them."
    )
    max_nodes: int = option(
        10_000,
        "Give up on a goal after generating this many nodes, the root included.",
        at_least=1,
        at_most=10**8,
    )


def main(config: Config) -> Path:
    """Writes goals.csv and plans/, and returns their folder."""
    if config.domain is None or config.problem is None:
        raise UsageError("name the PDDL files with --domain and --problem")
    domain, problem = config.domain, config.problem
    # Imported late, so that --help and bad flags are answered at once.
    from common.run import console
    from common.run.folder import RunFolder, claim, disk_faults_reported
    from hiw.strips.grounding import ground
    from hiw.strips.reading import read_task
    from hiw.strips.report import Report
    from hiw.strips.solving import solve

    began = time.perf_counter()
    task = ground(lifted := read_task(domain, problem))
    ground_time = time.perf_counter() - began
    with claim(PROGRAM, config) as path, disk_faults_reported(path):
        folder = RunFolder(path, PROGRAM, config, threads=1, outputs=Report.OUTPUTS)
        folder.write_config(finished=False)
        report = Report(path, Path(domain), Path(problem), ground_time)
        console.say(
            f"{len(task.operators):,} operators, {len(task.goals)} goals; writing to {path}"
        )
        if lifted.has_costs:
            console.say("Action costs are left out of the search; a plan may not be the cheapest.")
        for planner in dict.fromkeys(config.planner):
            for index, goal in enumerate(task.goals):
                result = solve(task, goal, planner, config.max_nodes, config.seed)
                report.add(index, goal, planner, result)
            console.say(report.summary(planner))
        folder.write_config(finished=True)
    return path


if __name__ == "__main__":
    cli.run(Config, main)
