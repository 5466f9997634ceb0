"""How large a game's returns can be, for a value support that has to be chosen in advance."""

import contextlib
from collections.abc import Mapping
from typing import Any

from common.envs.game import SHARED_CAP, make_game
from common.envs.global_generators import given_back
from common.envs.playthrough import Playthrough
from common.errors import GameError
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
