"""Plays runs of TicTacToe-v0 against every line of a perfect player, from both seats.

python -m benchmarks.perfect_play RUN...
"""

import collections
import functools
import sys
from collections.abc import Iterator

import numpy as np

from common.envs.playthrough import Playthrough
from common.evaluation.saved import SavedRun
from common.play import Player

_LINES = [
    *({3 * i, 3 * i + 1, 3 * i + 2} for i in range(3)),
    *({i, i + 3, i + 6} for i in range(3)),
    {0, 4, 8},
    {2, 4, 6},
]


@functools.cache
def minimax(movers: frozenset[int], others: frozenset[int]) -> dict[int, int]:
    """The result, for the player to move, of each empty cell. It is empty once the game is over."""
    if any(line <= others for line in _LINES):
        return {}
    return {
        cell: 1
        if any(line <= movers | {cell} for line in _LINES)
        else -max(minimax(others, movers | {cell}).values(), default=0)
        for cell in set(range(9)) - movers - others
    }


def results_after(moves: list[int]) -> dict[int, int]:
    return minimax(frozenset(moves[-2::-2] if moves[1:] else ()), frozenset(moves[::-2]))


def every_line(player: Player) -> collections.Counter[float]:
    """How many games end with each score. The opponent tries every move that keeps its best."""
    rng = np.random.default_rng(0)
    play = Playthrough(player.game, rng)

    def scores(moves: list[int], seat: int) -> Iterator[float]:
        play.reset(0)
        for move in moves:
            play.step(move)
        if play.over:
            yield play.score_of(seat)
        elif play.player == seat:
            yield from scores([*moves, player.policy(play, rng)], seat)
        else:
            results = results_after(moves)
            for move in (move for move in results if results[move] == max(results.values())):
                yield from scores([*moves, move], seat)

    return collections.Counter([*scores([], 0), *scores([], 1)])


def main(folders: list[str]) -> None:
    for folder in folders or sys.exit(__doc__):
        run = SavedRun(folder)
        for search in run.playback.searches(run.config):
            counts = every_line(run.player(search))
            way = "with search" if search else "without search"
            print(f"{folder}, {way}: lost {counts[-1]} of {counts.total()} games")


if __name__ == "__main__":
    main(sys.argv[1:])
