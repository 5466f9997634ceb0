"""A person as the opponent, in the terminal."""

import numpy as np

from common.envs.playthrough import Playthrough
from common.run import console


class Left(Exception):
    """The person has ended the match."""


def human_policy(play: Playthrough, rng: np.random.Generator) -> int:
    """A `common.play.Policy` that asks until it is given a legal action."""
    first = play.game.first_action
    legal = {str(action + first): action for action in np.flatnonzero(play.legal).tolist()}
    show(play)
    while True:
        try:
            answer = input(f"You are player {play.player}. Your move ({' '.join(legal)}, or q): ")
        except EOFError:
            raise Left from None
        if (answer := answer.strip().lower()) in legal:
            return legal[answer]
        if answer in ("q", "quit"):
            raise Left
        console.say(f"{answer!r:.40} is not a legal move.")


def show(play: Playthrough) -> None:
    """The game's own text if it writes one, and otherwise its observation."""
    game = play.game
    if play.actions:
        console.say(f"\nThe last move was {game.decode(play.actions[-1])}.")
    if game.env.render_mode == "ansi":
        console.say(str(game.env.render()))
        return
    seen = game.last_observation
    if np.ndim(seen) == 3 and np.isin(seen, (0, 1)).all() and np.sum(seen, axis=2).max() <= 1:
        seen = seen @ np.arange(1, seen.shape[2] + 1)  # Each cell shows the plane that it is in.
    console.say(str(seen))
