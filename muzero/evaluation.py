"""Playing with a trained model."""

import numpy as np

from common.envs.game import Game
from common.envs.playthrough import Playthrough
from common.learning.distributions import among_legal
from common.play import Player
from common.search.search import Search
from muzero.model import Inputs, LearntModel


def greedy_player(game: Game, model: LearntModel, search: Search | None) -> Player:
    """Plays the search's choice without noise, or with no search the prior's.

    On Atari it scores whole games, but each life begins as in training: the agent has never had to
    fire the ball itself.
    """
    since_start: list[int] = []

    def policy(play: Playthrough, rng: np.random.Generator) -> int:
        if play.at_start or game.has_two_players:  # The board preset reads no past action.
            since_start.clear()
        inputs = Inputs.of([(play.frames, since_start)])
        if search is None:
            since_start.append(int(among_legal(model.initial(inputs)[1], play.mask).argmax()))
        else:
            mask = None if play.mask is None else play.mask[None]
            since_start.append(int(search(model.functions, inputs, rng, mask=mask).action[0]))
        return since_start[-1]

    return Player(game, policy, ends_at_lost_life=game.is_atari)
