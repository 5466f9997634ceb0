"""A picture of a search tree's most visited part."""

import heapq
from pathlib import Path
from typing import NamedTuple

from alphazero.planning.planner import Planner

MOST_BRANCHES = 40


class Branch(NamedTuple):
    parent: int  # Its place in the sketch; -1 for the root.
    action: int
    visits: float
    q: float


Sketch = list[Branch]  # Parents come first.


def sketch(planner: Planner) -> Sketch:
    tree = planner.tree
    branches: Sketch = []
    waiting: list[tuple[float, Branch, int]] = []

    def offer(node: int, place: int) -> None:
        for action, edge in enumerate(tree.edges[node]):
            for child, visits in planner.outcomes(node, action):
                branch = Branch(place, action, visits, float(edge["q"]))
                heapq.heappush(waiting, (-visits, branch, child))

    offer(tree.root, -1)
    while waiting and len(branches) < MOST_BRANCHES:
        _, branch, child = heapq.heappop(waiting)
        branches.append(branch)
        offer(child, len(branches) - 1)
    return branches


def draw(branches: Sketch, title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # It takes a third of a second to load.

    places: dict[int, tuple[int, float]] = {}  # Depth and height.
    leaves: list[int] = []

    def place(index: int, depth: int) -> float:
        children = sorted((b.action, i) for i, b in enumerate(branches) if b.parent == index)
        heights = [place(child, depth + 1) for _, child in children] or [len(leaves)]
        leaves.extend([] if children else [index])
        places[index] = depth, sum(heights) / len(heights)
        return places[index][1]

    place(-1, 0)
    width = 2 + 1.2 * max(depth for depth, _ in places.values())
    figure = Figure(figsize=(max(width, 6), 1 + 0.5 * len(leaves)), layout="constrained")
    axes, most = figure.subplots(), max(branch.visits for branch in branches)
    for index, (parent, action, visits, q) in enumerate(branches):
        colour, line = f"C{action % 10}", zip(places[parent], places[index], strict=True)
        axes.plot(*line, color=colour, linewidth=0.5 + 6 * visits / most)
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour}
        label = f"a={action}  n={visits:g}\nQ={q:.4g}"
        axes.text(*places[index], label, fontsize=7, ha="center", va="center", bbox=box)
    axes.plot(*places[-1], "ko")
    axes.set_title(title, parse_math=False)
    axes.invert_yaxis()
    axes.axis("off")
    figure.savefig(path, dpi=90)
