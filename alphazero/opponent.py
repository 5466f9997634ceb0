"""UCT as a fixed opponent. `setup.py` offers it to every program that plays games of two."""

from collections.abc import Callable

import numpy as np

from alphazero.planning.closed_loop import OneChild
from alphazero.planning.planner import Options
from common.envs.game import SHARED_CAP, Game
from common.envs.playthrough import Playthrough
from common.envs.simulator import check_simulator
from common.play import Policy


class _CountsRollouts(OneChild):
    def _spend(self, budget: int) -> None:
        for _ in range(budget):
            self._trace()


def make_uct(make_game: Callable[[], Game], rollouts: int) -> Policy:
    """Each move grows a new tree by UCB1, with random rollouts to the end of the game."""
    check_simulator(make_game)
    planner = _CountsRollouts(make_game(), Options())

    def policy(play: Playthrough, rng: np.random.Generator) -> int:
        game = play.game
        planner.tree.clear()
        steps_left = (game.step_limit or SHARED_CAP) - game.elapsed
        root = planner.search(game, play.frames[-1], steps_left, rollouts, rng, play.mask)
        return planner.choose(root, rng)

    return policy
