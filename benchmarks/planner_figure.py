"""The planners' mean returns over budgets, with intervals and each game's optimum.

python -m benchmarks.planner_figure SWEEP_FOLDER FIGURE.png

run_scripts/alphazero.sh makes the runs, and calls this.
"""

import collections
import functools
import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from alphazero import environment
from alphazero.games.race import Race
from common.evaluation.saved import SavedRun
from common.results.runs import find_runs, read_series
from common.results.statistics import margin

GRID_POINTS, DRAWS = 141, 2000


def line_optimum(game: Any, horizon: int) -> float:
    """Value iteration on a grid, with the game's own moves as the model."""
    game.reset(seed=0)
    grid = np.linspace(0, game.observation_space.high[0], GRID_POINTS)
    actions, values = range(game.action_space.n), np.zeros(GRID_POINTS)
    moves = [[[game.move(x, a) for _ in range(DRAWS)] for a in actions] for x in grid.tolist()]
    following, rewards, ends = np.moveaxis(np.array(moves), -1, 0)
    for _ in range(horizon):
        values = (rewards + (1 - ends) * np.interp(following, grid, values)).mean(2).max(1)
    return float(np.interp([game.start() for _ in range(DRAWS)], grid, values).mean())


def race_optimum(horizon: int) -> float:
    """Without the noise, whose mean is 0."""
    game = Race(horizon, scale_reward=True, noise=0)

    @functools.cache
    def value(lap: int, wear: float) -> float:
        moves = [game.move((lap, wear), action) for action in range(3)]
        return max(r + (0 if ends else value(s[0], round(s[1], 6))) for s, r, ends in moves)

    return value(0, 0.0)


def landmark(config: Any) -> tuple[str, float]:
    horizon = config.max_episode_steps or 0
    if config.env == "Trading":
        return "never trading", horizon / 2
    if config.env == "RaceStrategy":
        return "optimum", race_optimum(horizon)
    return "optimum", line_optimum(environment.make(config).env.unwrapped, horizon)


def main(root: str, path: Path) -> None:
    points: dict[str, dict[str, list]] = collections.defaultdict(dict)
    configs = {}
    for folder in find_runs([root]):
        config = SavedRun(folder).config
        returns = read_series(folder, "step", ["episode_return"])["episode_return"][1]
        point = config.budget, returns.mean(), margin(returns.tolist())
        points[config.env].setdefault(config.planner, []).append(point)
        configs[config.env] = config
    figure = Figure(figsize=(3.2 * len(points), 3.8), layout="constrained")
    for place, (game, planners) in enumerate(points.items(), start=1):
        axes = figure.add_subplot(1, len(points), place, title=game, xlabel="budget", xscale="log")
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
        name, level = landmark(configs[game])
        axes.axhline(level, color="black", linestyle="--", linewidth=1)
        axes.text(0.02, level, name, fontsize=8, va="bottom", transform=axes.get_yaxis_transform())
        print(f"{game}: {name} {level:.4g}")
        for index, (planner, own) in enumerate(sorted(planners.items())):
            budgets, means, margins = np.array(sorted(own)).T
            apart = budgets * 1.05 ** (index - len(planners) // 2)
            axes.errorbar(apart, means, margins, fmt=".-", linewidth=1, label=planner)
            cells = (f"{b:,}: {m:.3f} +- {e:.3f}" for b, m, e in sorted(own))
            print(f"  {planner:<10}", "   ".join(cells))
    figure.supylabel("mean return, 95% interval", fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=7)
    figure.savefig(path, dpi=90)
    print(f"Figure {path}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
