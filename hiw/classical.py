"""Solves each goal atom of a PDDL task with IW(1), IW(2) and incremental HIW.

python -m hiw.classical --domain=examples/pddl/blocks.pddl --problem=examples/pddl/blocks-6-0.pddl
"""

import contextlib
import dataclasses
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NoReturn

from common import cli
from common.config import BaseConfig, option
from common.errors import Interrupted, UsageError

PROGRAM = "hiw.classical"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(BaseConfig):
    domain: str | None = option(None, "The PDDL file that defines the actions.")
    problem: str | None = option(None, "The PDDL file with the objects, start and goal.")
    planner: tuple[Literal["iw1", "iw2", "hiw"], ...] = option(
        ("iw1", "iw2", "hiw"), "The planners to compare, with commas between them."
    )
    max_nodes: int = option(
        10_000, "Give up on a goal after generating this many nodes, the root included.", at_least=1
    )


def main(config: Config) -> Path:
    """Writes goals.csv and plans/, and returns their folder."""
    if config.domain is None or config.problem is None:
        raise UsageError("name the PDDL files with --domain and --problem")
    with _stopped_at_once():
        return _solve_goals(config, config.domain, config.problem)


def _solve_goals(config: Config, domain: str, problem: str) -> Path:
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


@contextlib.contextmanager
def _stopped_at_once() -> Iterator[None]:
    """Turns a signal or a closed stdout into `Interrupted`. A search has nothing to save first."""

    def stop(number: int, _: object = None) -> NoReturn:
        raise Interrupted("Stopped. The goals that were finished are in goals.csv.", number)

    with contextlib.ExitStack() as stack:
        if sys.stdout is None:  # It was closed before the start.
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        if threading.current_thread() is threading.main_thread():
            for number in signal.Signals:
                is_stop = number.name in ("SIGINT", "SIGTERM", "SIGHUP")
                if is_stop and signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                    stack.callback(signal.signal, number, signal.signal(number, stop))
        try:
            yield
        except BrokenPipeError:
            # Python would otherwise flush stdout on exit, and fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            stop(signal.SIGTERM)


if __name__ == "__main__":
    cli.run(Config, main)
