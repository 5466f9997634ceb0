"""Agents on one game, beside random play: one figure, and one table in three formats."""

import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from common.errors import UsageError
from common.results import figure, tables
from common.results.curves import Curve, make_curve, select
from common.results.groups import Group, group_runs
from common.results.protocols import WITH_SEARCH
from common.results.runs import read_run
from common.results.statistics import Estimate, describe_method, estimate
from common.run.folder import disk_faults_reported

_COSTS = ("env_steps", "simulator_calls", "seconds")
_HEADING = (
    *("Agent", "Score", "95% interval", "n", "Real steps", "Simulator calls", "Time (s)"),
    *("Search", "Game's state"),
)
_CSV_HEADING = (
    *("agent", "score", "low", "high", "n", "unfinished", *_COSTS),
    *("search", "game_state"),
)


@dataclasses.dataclass(frozen=True)
class _Line:
    """One row of the table."""

    agent: str
    score: Estimate
    runs: int  # Those that the score and the costs are of.
    unfinished: int = 0
    costs: Sequence[float] = (0.0, 0.0, math.nan)
    searched: bool = False
    had_state: bool = False

    def for_reading(self) -> list[str]:
        steps, calls, seconds = self.costs
        costs = map(tables.number, [np.round(steps), np.round(calls), float(f"{seconds:.3g}")])
        runs = f"{self.runs}" + (f" ({self.unfinished} unfinished)" if self.unfinished else "")
        return [self.agent, *tables.score_and_interval(self.score), runs, *costs, *self._answers()]

    def for_csv(self) -> list[str | float]:
        return [self.agent, *self.score, self.runs, self.unfinished, *self.costs, *self._answers()]

    def _answers(self) -> list[str]:
        return ["yes" if answer else "no" for answer in (self.searched, self.had_state)]


def write_comparison(
    agents: Mapping[str, Sequence[Path]],
    random_scores: Sequence[float],
    with_state: Collection[str],
    out: Path,
) -> str:
    """Writes comparison.png, table.md, table.tex and table.csv, and returns the Markdown.

    Args:
      agents: each agent's name and its run folders, in the order of the table.
      random_scores: the mean return of random play, for each seed. Empty leaves random play out.
      with_state: the names of the agents that planned in copies of the game's own state.
      out: the folder to write to.
    """
    if not agents or not all(agents.values()):
        lacking = [name for name, folders in agents.items() if not folders]
        raise UsageError(f"there is no run of {' or '.join(lacking) or 'any agent'} to compare")
    runs = [read_run(Path(folder), name) for name, folders in agents.items() for folder in folders]
    game = " and ".join(dict.fromkeys(run.game for run in runs))  # Programs may spell it their way.
    groups = group_runs([dataclasses.replace(run, game=game) for run in runs])
    results = [_sum_up(group, group.name in with_state) for group in groups]
    lines, random_play = [line for _, line in results], None
    if len(random_scores):
        random_play = estimate(np.array(random_scores, float), 0)
        lines.append(_Line("Random play", random_play, len(random_scores)))
    rows, caption = [_HEADING, *(line.for_reading() for line in lines)], _caption(groups, lines)
    text = "\n".join([tables.markdown(rows), "", *map(tables.as_markdown, caption), ""])
    with disk_faults_reported(out):
        out.mkdir(parents=True, exist_ok=True)
        figure.draw([curve for curve, _ in results], out / "comparison.png", random_play)
        (out / "table.md").write_text(text, encoding="utf-8")
        (out / "table.tex").write_text(tables.latex(rows, caption) + "\n", encoding="utf-8")
        tables.write_csv([_CSV_HEADING, *(line.for_csv() for line in lines)], out / "table.csv")
    return text


def _sum_up(group: Group, had_state: bool) -> tuple[Curve, _Line]:
    series, costs = [], []
    counted = [run.folder for run in group.runs if run.finished] or [r.folder for r in group.runs]
    for run in group.runs:
        columns = run.read(["eval_return", *_COSTS])
        if not (own := select(run, columns, "env_steps", "eval_return")):
            raise UsageError(f"{run.folder} has no evaluation; finish that run, or leave it out")
        series.append(own)
        if run.folder in counted:
            costs.append([np.fmax.reduce(columns[key]) for key in _COSTS])
    curve = make_curve(group, series, x="env_steps", metric="eval_return", final_share=0)
    if not curve.unfinished and all(len(own.values) == 1 for own in series):
        curve = dataclasses.replace(curve, is_level=True)
    if had_state:
        curve = dataclasses.replace(curve, label=f"{curve.label}, given the game's state")
    steps, calls, seconds = np.mean(costs, axis=0)
    if math.isnan(calls) and not had_state:
        calls = 0
    line = _Line(
        # The table has a column for what the label says of search.
        agent=group.label.removesuffix(f", {group.runs[0].protocol.evaluation}"),
        score=curve.final,
        runs=len(counted),
        unfinished=curve.unfinished,
        costs=(steps, calls, seconds),
        searched=group.runs[0].protocol.evaluation == WITH_SEARCH,
        had_state=had_state,
    )
    return curve, line


def _caption(groups: Sequence[Group], lines: Sequence[_Line]) -> list[str]:
    sentences = [
        f"Game: {', '.join(filter(None, [groups[0].game, groups[0].horizon]))}.",
        "Score: the return of each run's last evaluation.",
        describe_method(line.runs for line in lines),
        "Real steps, simulator calls and time are means over the runs.",
        "Search: whether the agent searched when it was evaluated.",
        "Game's state: whether it had copies of the game's own state to plan in.",
    ]
    if not all(group.runs[0].protocol.learns for group in groups):
        sentences.append(
            "A planner that does not learn has the score and costs of all its episodes."
        )
    if any(line.unfinished for line in lines):
        sentences.append("Unfinished runs count towards n only where an agent has no finished one.")
    return sentences
