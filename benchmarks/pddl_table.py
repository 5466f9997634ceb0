"""Runs IW(1), IW(2) and incremental HIW on every PDDL problem under a folder, and prints a table.

python -m benchmarks.pddl_table FOLDER [--seeds=3] [--csv=table.csv]
"""

import collections
import csv
import dataclasses
import os
import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import cli
from common.config import option
from common.errors import UsageError
from common.flags.outputs import as_text, output_path
from common.flags.settings import Settings
from common.run import console
from hiw.strips.grounding import ground
from hiw.strips.reading import read_task, show
from hiw.strips.solving import solve
from hiw.strips.syntax import read_definitions

PLANNERS = {"iw1": "IW(1)", "iw2": "IW(2)", "hiw": "Incremental HIW"}

Row = dict[str, Any]
_COLUMNS = ("domain", "problem", "goal", "seed", "planner", "solved", "nodes", "time")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(Settings):
    POSITIONAL = "folder"

    folder: str | None = option(None, "A folder that holds .pddl files, at any depth.")
    seeds: int = option(1, "How many seeds, from 0 on, to search each goal with.", at_least=1)
    max_nodes: int = option(
        10_000, "Give up on a goal after generating this many nodes.", at_least=1
    )
    csv: str | None = option(None, "Also write a row for each search to this CSV file.")


def find_tasks(folder: Path) -> dict[str, list[tuple[Path, Path]]]:
    """Each problem after its domain file, by the name of the table's row: the domain's folder."""
    domains, problems = collections.defaultdict(list), {}
    for path in sorted(folder.rglob("*.[pP][dD][dD][lL]")):
        try:
            definitions = read_definitions(str(path))
        except UsageError as error:
            console.warn(f"left out: {error}")
            continue
        if "domain" in definitions:
            domains[definitions["domain"][1][1]].append(path)
        if "problem" in definitions:
            named = (s[1] for s in definitions["problem"] if s[:1] == [":domain"] and s[1:])
            problems[path] = str(next(named, None))
    tasks = collections.defaultdict(list)
    for problem, name in problems.items():
        if not domains[name]:
            console.warn(f"left out: no file defines the domain {name} of {problem}")
            continue
        domain = max(domains[name], key=lambda domain: _closeness(domain, problem))
        row = name if domain.parent == folder else domain.parent.relative_to(folder).as_posix()
        tasks[row].append((domain, problem))
    return dict(sorted(tasks.items()))


def _closeness(domain: Path, problem: Path) -> tuple:
    """Prefers the nearest folder, and there the problem's own file, such as p01-domain.pddl."""
    shared = len(Path(os.path.commonpath([domain, problem])).parts)
    own, wanted = (set(re.findall(r"[a-z]+|\d+", path.stem.lower())) for path in (domain, problem))
    return shared, -len(domain.parts), -len(own - wanted - {"domain"}), len(own & wanted)


def search_goals(name: str, domain: Path, problem: Path, config: Config) -> Iterator[Row]:
    try:
        task = ground(read_task(str(domain), str(problem)))
    except UsageError as error:
        console.warn(f"left out {problem}: {error}")
        return
    for goal in task.goals:
        for seed in range(config.seeds):
            for planner in PLANNERS:
                plan, stats = solve(task, goal, planner, config.max_nodes, seed)
                search = as_text(name), as_text(problem.name), show(goal), seed, planner
                outcome = plan is not None, stats["nodes"], round(stats["time"], 6)
                yield dict(zip(_COLUMNS, search + outcome, strict=True))


def table_line(name: str, rows: list[Row], seeds: int) -> str:
    """The goals, and for each planner the share that it solved and their mean number of nodes."""
    searches = len(rows) // len(PLANNERS)
    cells = [name, str(searches // seeds)]
    for planner in PLANNERS:
        nodes = [row["nodes"] for row in rows if row["planner"] == planner and row["solved"]]
        mean = f" ({statistics.mean(nodes):,.0f})" if nodes else ""
        cells.append(f"{len(nodes) / searches:.0%}{mean}")
    return f"| {' | '.join(cells)} |"


def main(config: Config) -> None:
    if config.folder is None or not (tasks := find_tasks(Path(config.folder).expanduser())):
        raise UsageError("name a folder that holds a PDDL domain and its problems, as .pddl files")
    csv_path = output_path("csv", config.csv, (".csv",)) if config.csv else Path(os.devnull)
    console.say(f"| Domain | Goals | {' | '.join(PLANNERS.values())} |\n|---|---|---|---|---|")
    all_rows: list[Row] = []
    with csv_path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, _COLUMNS)
        writer.writeheader()
        for name, pairs in tasks.items():
            if rows := [row for pair in pairs for row in search_goals(name, *pair, config)]:
                writer.writerows(rows)
                console.say(table_line(name, rows, config.seeds))
                all_rows += rows
    if not all_rows:
        raise UsageError(f"no problem under {config.folder} could be read")
    console.say(table_line("All", all_rows, config.seeds))


if __name__ == "__main__":
    cli.run(Config, main)
