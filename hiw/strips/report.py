"""The results of a classical run: goals.csv, with a row for each goal and planner, and plans/."""

import csv
import re
import statistics
from pathlib import Path
from typing import Any

from common.flags.outputs import as_text
from hiw.strips.reading import Atom, show
from hiw.strips.solving import Result

_COLUMNS = (
    *("goal", "planner", "solved", "nodes", "plan_length", "states", "time"),
    *("abstract_nodes", "discover_time", "restructure_time", "ground_time", "total_time"),
    *("domain_path", "domain_file", "instance_file", "plan_file"),
)


class Report:
    """Replaces an earlier run's results, and writes each row as soon as it is known."""

    OUTPUTS = ("goals.csv", "plans")

    def __init__(self, folder: Path, domain: Path, problem: Path, ground_time: float) -> None:
        self._folder = folder
        self._rows: list[dict[str, Any]] = []
        self._common: dict[str, Any] = {
            "ground_time": ground_time,
            "domain_path": as_text(str(domain.parent)),
            "domain_file": as_text(domain.name),
            "instance_file": as_text(problem.name),
        }
        (folder / "plans").mkdir(exist_ok=True)
        for old in (folder / "plans").glob("goal*.plan"):
            old.unlink()
        self._write("w", {name: name for name in _COLUMNS})

    def add(self, index: int, goal: Atom, planner: str, result: Result) -> None:
        row = self._common | result.stats
        row |= {"goal": show(goal), "planner": planner, "solved": result.plan is not None}
        row["total_time"] = row["ground_time"] + row["time"]
        if result.plan is not None:
            label = re.sub(r"[^\w-]", "-", "_".join(goal), flags=re.ASCII)[:100]
            name = f"plans/goal{index + 1:03d}_{label}_{planner}.plan"
            lines = "".join(f"{show(action)}\n" for action in result.plan)
            (self._folder / name).write_text(lines, encoding="utf-8")
            row |= {"plan_length": len(result.plan), "plan_file": name}
        self._rows.append(row)
        self._write("a", {k: f"{v:.6f}" if isinstance(v, float) else v for k, v in row.items()})

    def summary(self, planner: str) -> str:
        rows = [row for row in self._rows if row["planner"] == planner]
        nodes = [row["nodes"] for row in rows if row["solved"]]
        mean = f", with {statistics.mean(nodes):,.0f} nodes on average" if nodes else ""
        return f"{planner}: solved {len(nodes)} of {len(rows)} goals{mean}"

    def _write(self, mode: str, row: dict[str, Any]) -> None:
        with (self._folder / "goals.csv").open(mode, newline="", encoding="utf-8") as file:
            csv.DictWriter(file, _COLUMNS).writerow(row)
