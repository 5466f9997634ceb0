"""How the time of a planning step grows with the budget and with the size of the tree.

python -m benchmarks.hiw_scaling

The game is the largest key-door map, whose simulator is cheap enough to show the planner's cost.
"""

import time
from typing import Any

from common.nets.backend import start_tensorflow
from hiw.actor import Actor
from hiw.config import Config
from hiw.environment import make_game

# With fine tiles at width n, most nodes are regions, and the search always uses its budget.
WIDE = {"high_level_width": None, "downsampling_tiles_w": 16, "downsampling_tiles_h": 16}


def time_step(config: Config, cached: int) -> tuple[float, int, int]:
    """The median seconds, cached nodes and new nodes of a step on a tree grown beforehand."""
    from common.inference.export import Exporter
    from hiw.network import build_network

    game = make_game(config)
    exporter = Exporter(build_network(config, game.spec, game.num_actions))
    weights = exporter.arrays()
    samples = []
    for index in range(7):
        actor = Actor(config, exporter.layout, index)
        actor.step(weights, warm_up=True)
        assert actor.episode is not None
        tree = actor.episode.tree
        tree.allow(cached - len(tree.nodes))
        actor.episode.search.plan()
        began, size = time.perf_counter(), len(tree.nodes)
        step = actor.step(weights, warm_up=True)
        samples.append((time.perf_counter() - began, size, step["interactions"]))
    return sorted(samples)[len(samples) // 2]


def main() -> None:
    start_tensorflow(threads=1)
    cases: list[tuple[int, int]] = [(30, 0), (300, 0), (3000, 0), (30, 500), (30, 5000)]
    planners: dict[str, dict[str, Any]] = {"default": {}, "wide": WIDE}
    for name, settings in planners.items():
        for budget, cached in cases:
            config = Config(
                env="GE_MKDXL-v0", interactions_budget=budget, max_tree_size=None, **settings
            )
            seconds, size, new = time_step(config, cached)
            print(f"{name}, budget {budget}: {size} cached, {new} new, {1e3 * seconds:.1f} ms")


if __name__ == "__main__":
    main()
