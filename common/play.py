"""Playing without learning: the one loop behind every evaluation."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from common.envs.game import SHARED_CAP, Game
from common.envs.playthrough import Playthrough, last_numbers
from common.randomness import draw_legal, stream
from common.run.metrics import Row, Window

if TYPE_CHECKING:
    import keras

# Chooses the next action. One with a memory clears it when `play.at_start`.
Policy = Callable[[Playthrough, np.random.Generator], Any]


def random_policy(play: Playthrough, rng: np.random.Generator) -> Any:
    game = play.game
    if game.continuous:
        return rng.uniform(-1, 1, game.action_size)
    return draw_legal(play.mask, game.num_actions, rng)


class Episode(NamedTuple):
    """A whole game. Its seed and actions replay it."""

    score: float
    capped: bool  # It was cut, and did not end.
    seed: int
    actions: list[Any]
    rewards: list[float]
    last_info: Mapping[str, float] = {}  # The numbers in the `info` of its last step.
    seat: int | None = None  # With two players, the agent's. The score and rewards are its own.

    def row(self) -> Row:
        return {**self.last_info, "episode_return": self.score, "episode_length": len(self.actions)}

    def discounted(self, gamma: float) -> float:
        return sum(gamma**t * reward for t, reward in enumerate(self.rewards))


@dataclasses.dataclass(frozen=True)
class Player:
    """A policy, and a game of its own to use it in.

    Attributes:
      make_model: for `TrainedAgent`, gives the policy's network as a model in stock Keras layers,
        from [B, *game.spec.shape] observations to a dict of outputs.
      opponent: moves for the other seat, if the game has two players.
    """

    game: Game
    policy: Policy
    ends_at_lost_life: bool = False
    make_model: Callable[[], keras.Model] | None = None
    opponent: Policy = random_policy

    def play(
        self, rng: np.random.Generator, starts: np.random.Generator | None = None, number: int = 0
    ) -> Episode:
        """One game, whose seed is drawn from `starts` if that is given.

        With two players, the agent is player 0 if `number` is even, and otherwise player 1.
        """
        return next(filter(None, self.moves(rng, starts, number)))

    def moves(
        self, rng: np.random.Generator, starts: np.random.Generator | None = None, number: int = 0
    ) -> Iterator[Episode | None]:
        """Plays one game, and yields after each move: None, and after the last, the episode."""
        play = Playthrough(self.game, starts or rng, self.ends_at_lost_life)
        rewards: list[float] = []
        cap = self.game.step_limit or SHARED_CAP
        seat = number % 2 if self.game.has_two_players else None
        while True:
            if play.needs_start:
                play.start()
            is_opponents = play.player != (seat or 0)
            outcome = play.step((self.opponent if is_opponents else self.policy)(play, rng))
            rewards.append(-outcome.reward if is_opponents else outcome.reward)
            if play.over or len(rewards) == cap:
                break
            yield None
        score, numbers = play.score_of(seat), last_numbers(self.game, play.info)
        yield Episode(
            score, not outcome.terminated, play.seed, play.actions, rewards, numbers, seat
        )

    def evaluate(
        self, episodes: int, rng: np.random.Generator, starts: np.random.Generator | None = None
    ) -> Row:
        return summarise([self.play(rng, starts, number) for number in range(episodes)])


def evaluate_on_shared_starts(player: Player, seed: int, episodes: int) -> Row:
    """The starts follow from the seed alone, so they are the same for every agent and round."""
    starts, rng = stream(seed, "shared starts"), stream(seed, "shared evaluation")
    return player.evaluate(episodes, rng, starts)


def mean_last_info(episodes: list[Episode]) -> Row:
    """The mean of each of the games' own numbers, over the episodes that have it."""
    means = Window()
    for episode in episodes:
        means.add(episode.last_info)
    return {f"eval_{key}": mean for key, mean in means.take().items()}


def tally(episodes: Sequence[Episode]) -> dict[str, int]:
    """The games that the agent has won, drawn and lost."""
    signs = [np.sign(episode.score) for episode in episodes]
    return {"wins": signs.count(1), "draws": signs.count(0), "losses": signs.count(-1)}


def summarise(episodes: list[Episode]) -> Row:
    scores, lengths, capped = np.array([(e.score, len(e.actions), e.capped) for e in episodes]).T
    results = {} if episodes[0].seat is None else tally(episodes)
    return mean_last_info(episodes) | {
        **{f"eval_{name}": count for name, count in results.items()},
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
