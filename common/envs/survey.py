"""What some random play tells of a game, for the defaults that have to be chosen in advance."""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from common.envs.game import SHARED_CAP, make_game
from common.envs.global_generators import given_back
from common.envs.playthrough import Playthrough
from common.errors import GameError, UsageError
from common.randomness import draw_legal, stream

_RANDOM_STEPS = 1000


def largest_return(
    env: str, kwargs: Mapping[str, Any], seed: int, horizon: int | None, gamma: float
) -> float:
    """The largest reward of some random play, if it came at every step. It is at least 1."""
    with given_back(), contextlib.closing(make_game(env, kwargs, seed=seed)) as game:
        rng, largest = stream(seed, "largest return"), 0.0
        play = Playthrough(game, rng)
        with contextlib.suppress(GameError):  # The check of the game names the fault.
            for _ in range(_RANDOM_STEPS):
                if play.over:
                    play.start()
                largest = max(
                    largest, abs(play.step(draw_legal(play.mask, game.num_actions, rng)).reward)
                )
    steps = horizon or game.step_limit or SHARED_CAP
    return max(1.0, largest * (steps if gamma == 1 else (1 - gamma**steps) / (1 - gamma)))


class Board(NamedTuple):
    """A game of two players."""

    cells: int  # Of the grid or picture in its observation, for convolutions; 0 if there is none.
    largest_result: float = 1.0  # Of the returns from any move on, without their sign.
    length: float = 1.0  # The mean number of moves in a game.


def survey_board(env: str, kwargs: Mapping[str, Any], seed: int) -> Board | None:
    """None unless the game has two players. A faulty one is left to the check of the game."""
    board = None
    with (
        contextlib.suppress(UsageError, GameError, TypeError, ValueError, IndexError),
        given_back(),
        contextlib.closing(make_game(env, kwargs, seed=seed)) as game,
    ):
        if "to_play" not in game.reset(0).info:
            return None
        grid = game.spec.frame_shape if game.spec.is_image else game.spec.grid_shape
        board = Board(cells=grid[0] * grid[1] if grid else 0)
        game.admit_two_players()
        rng = stream(0, "board survey")
        play, games = Playthrough(game, rng), []
        for _ in range(_RANDOM_STEPS):
            if play.over:
                play.start()
                games.append([play.score])
            play.step(draw_legal(play.mask, game.num_actions, rng))
            games[-1].append(play.score)
        largest = max(max(scores) - min(scores) for scores in games)
        return Board(board.cells, largest or 1.0, _RANDOM_STEPS / len(games))
    return board
