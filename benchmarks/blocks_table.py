"""Prints the goals that each classical planner solves in Blocks, and its nodes, over many seeds.

python -m benchmarks.blocks_table [SEEDS]
"""

import contextlib
import csv
import io
import itertools
import statistics
import sys
import tempfile
from pathlib import Path

from hiw import classical
from hiw.games.blocks import COMPETITION

DOMAIN = Path(__file__).parent.parent / "examples" / "pddl" / "blocks.pddl"


def write_problem(folder: Path, name: str) -> Path:
    towers, goal = COMPETITION[name]

    def stacked(tower: str) -> str:
        return " ".join(f"(on {above} {below})" for below, above in itertools.pairwise(tower))

    start = " ".join(f"(ontable {t[0]}) {stacked(t)} (clear {t[-1]})" for t in towers.split())
    path = folder / f"{name}.pddl"
    path.write_text(
        f"(define (problem p{name}) (:domain blocks) (:objects {' '.join(goal)} - block)\n"
        f"(:init (handempty) {start})\n(:goal (and {stacked(goal)})))\n"
    )
    return path


def solve_all(folder: Path, seed: int) -> list[dict[str, str]]:
    """The rows of goals.csv for every problem. Problem `name` gets the run folder `folder/name`."""
    rows: list[dict[str, str]] = []
    for name in COMPETITION:
        problem = str(write_problem(folder, name))
        config = classical.Config(
            domain=str(DOMAIN), problem=problem, seed=seed, run_dir=str(folder / name)
        )
        with (
            contextlib.redirect_stdout(io.StringIO()),
            (classical.main(config) / "goals.csv").open() as file,
        ):
            rows += csv.DictReader(file)
    return rows


def score(rows: list[dict[str, str]], planner: str, most_blocks: int) -> tuple[int, float]:
    """The goals solved, and their mean number of nodes."""
    nodes = [
        int(row["nodes"])
        for row in rows
        if (row["planner"], row["solved"]) == (planner, "True")
        and int(row["instance_file"][0]) <= most_blocks
    ]
    return len(nodes), statistics.mean(nodes)


def main(seeds: int) -> None:
    runs = []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(solve_all(Path(folder), seed))
    for blocks, planner in itertools.product((6, 8), ("iw1", "iw2", "hiw")):
        solved, nodes = zip(*(score(rows, planner, blocks) for rows in runs), strict=True)
        print(
            f"4-{blocks} blocks, {planner}: solves {statistics.mean(solved):.2f} goals "
            f"({min(solved)} to {max(solved)}), with {statistics.mean(nodes):.0f} nodes"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 60)
