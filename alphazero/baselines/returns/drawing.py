"""A picture of what the agent believes of Chain or Toy, and of where it has been."""

from pathlib import Path

import numpy as np

MOST_STATES = 6
DRAWS = 300


def draw(states: np.ndarray, draws: np.ndarray, visits: np.ndarray, title: str, path: Path) -> None:
    """Draws [DRAWS, len(states), A] sampled returns, and [all states, A] visit counts."""
    from matplotlib.figure import Figure  # It takes a third of a second to load.

    figure = Figure(figsize=(10, 4.6))
    grid = figure.add_gridspec(2, len(states), left=0.07, right=0.98, hspace=0.45)
    counts, bins = figure.add_subplot(grid[1, :]), np.histogram_bin_edges(draws, 30).tolist()
    for column, state in enumerate(states):
        axes = figure.add_subplot(grid[0, column], title=f"Z({state}, a)", yticks=[])
        for returns in draws[:, column].T:
            axes.hist(returns, bins, histtype="stepfilled", alpha=0.6)
    for action, own in enumerate(visits.T):
        counts.plot(own, "o-", markersize=3, label=f"action {action}")
    counts.set(xlabel="state", ylabel="visits", yscale="symlog", ylim=(0, 2 * visits.max()))
    counts.locator_params("x", integer=True)
    counts.legend()
    figure.suptitle(title, parse_math=False)
    figure.savefig(path, dpi=90)
