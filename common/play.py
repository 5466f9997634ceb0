"""Playing without learning: the one loop behind every evaluation."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from common.envs.game import EVALUATION_STEP_CAP, Game
from common.envs.playthrough import Playthrough
from common.run.metrics import Row

# Chooses the next action. One with a memory clears it when `play.at_start`.
Policy = Callable[[Playthrough, np.random.Generator], Any]


class Episode(NamedTuple):
    """A whole game. Its seed and actions replay it."""

    score: float
    capped: bool  # It was cut, and did not end.
    seed: int
    actions: list[Any]
    rewards: list[float]

    def discounted(self, gamma: float) -> float:
        return sum(gamma**t * reward for t, reward in enumerate(self.rewards))


@dataclasses.dataclass(frozen=True)
class Player:
    """A policy, and a game of its own to use it in."""

    game: Game
    policy: Policy
    ends_at_lost_life: bool = False

    def play(self, rng: np.random.Generator, starts: np.random.Generator | None = None) -> Episode:
        """One game, whose seed is drawn from `starts` if that is given."""
        play = Playthrough(self.game, starts or rng, self.ends_at_lost_life)
        rewards: list[float] = []
        cap = self.game.step_limit or EVALUATION_STEP_CAP
        while not rewards or not (play.over or len(rewards) == cap):
            if play.needs_start:
                play.start()
            outcome = play.step(self.policy(play, rng))
            rewards.append(outcome.reward)
        return Episode(play.score, not outcome.terminated, play.seed, play.actions, rewards)

    def evaluate(self, episodes: int, rng: np.random.Generator) -> Row:
        return summarise([self.play(rng) for _ in range(episodes)])


def summarise(episodes: list[Episode]) -> Row:
    scores, lengths, capped = np.array([(e.score, len(e.actions), e.capped) for e in episodes]).T
    return {
        "eval_return": float(scores.mean()),
        "eval_return_std": float(scores.std()),
        "eval_episode_steps": float(lengths.mean()),
        "eval_capped": float(capped.mean()),
    }


@dataclasses.dataclass(frozen=True)
class Playback:
    """How to bring a program's agent back. `setup.py` names one for each program.

    Attributes:
      make_game: config -> the game as evaluation sees it.
      load_player: (config, that game, weights file, whether to search) -> the player.
      searches: config -> the values of "whether to search" that it has, the default first.
      search_needs_game: whether that search starts from the game's own state.
    """

    config_class: type
    make_game: Callable[[Any], Game]
    load_player: Callable[[Any, Game, Path, bool], Player]
    searches: Callable[[Any], tuple[bool, ...]] = lambda config: (False,)
    search_needs_game: bool = False
