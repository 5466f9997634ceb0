"""`common.evaluate` in a game of two players: an agent against one opponent, from both seats."""

import contextlib
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from common.envs.playthrough import Playthrough
from common.envs.registry import full_name
from common.errors import UsageError
from common.evaluation import human
from common.evaluation.film import replay
from common.evaluation.opponents import describe_opponent, make_opponent
from common.evaluation.saved import SavedRun
from common.flags.references import modules_named
from common.play import Episode, Player, Policy, random_policy, tally
from common.randomness import stream
from common.results.statistics import describe_mean
from common.run import console
from common.run.record import CONFIG_FILE

if TYPE_CHECKING:
    from common.evaluate import Config

_OPENING_BETWEEN_RUNS = 2
_VERBS = {1: "won", 0: "drawn", -1: "lost"}


class Match:
    """The two games of a pair begin alike, and the agent changes its seat between them."""

    @classmethod
    def of(cls, config: Config, run: SavedRun) -> Match | None:
        """None for a game of one player."""
        if getattr(run.config, "players", 1) == 2:
            return cls(config, run)
        if config.opponent is not None or config.random_opening is not None:
            raise UsageError(f"{run.config.env} has one player, so there can be no opponent")
        return None

    def __init__(self, config: Config, run: SavedRun) -> None:
        self._config, self._run, self._opening = config, run, config.random_opening or 0
        name = config.opponent or run.config.opponent
        if (kind := name.strip().lower()) == "human":
            self._opponent: Policy = human.human_policy
            self._name = "you"
        elif kind in ("random", "uct"):
            rollouts = (config if config.opponent else run.config).opponent_rollouts
            self._opponent = make_opponent(kind, rollouts, run.make_game)
            self._name = describe_opponent(kind, rollouts)
        else:
            self._opponent, self._name = self._other_run(name).player().policy, name
            if config.random_opening is None:
                self._opening = _OPENING_BETWEEN_RUNS

    def _other_run(self, folder: str) -> SavedRun:
        config, ours = self._config, self._run.config
        if not (Path(folder).expanduser() / CONFIG_FILE).exists():
            raise UsageError(f"--opponent must be random, uct, human or a run folder, got {folder}")
        trust = {*(config.trust or ()), *modules_named([config.env, config.torso])}
        other = SavedRun(folder, trust)
        if other.config.env == ours.env:  # It may be a class that only Python can name.
            other.config = dataclasses.replace(other.config, env=ours.env)
        games = [(full_name(each.env), each.env_kwargs) for each in (ours, other.config)]
        if games[0] != games[1] or getattr(other.config, "players", 1) != 2:
            raise UsageError(f"{folder} plays {other.config.env}, and not this game as it is here")
        if other.make_game().spec != self._run.make_game().spec:
            raise UsageError(f"{folder} stacks another number of frames, so it cannot play here")
        return other

    def play(self, player: Player) -> list[Episode]:
        """Prints the result of each game, and then the wins, draws and losses of each seat."""
        is_human, episodes = self._opponent is human.human_policy, []
        if is_human and "ansi" in player.game.env.metadata.get("render_modes", ()):
            player = dataclasses.replace(player, game=self._run.make_game(render_mode="ansi"))
        opening = f", after {self._opening} random moves" if self._opening else ""
        console.say(f"Against {self._name}, from both seats{opening}")
        with contextlib.suppress(human.Left):
            for number in range(self._config.episodes):
                episodes.append(episode := self._play_game(player, number))
                if is_human:
                    human.show([*replay(player.game, episode)][-1])
                console.say(
                    f"{number + 1}: {_VERBS[np.sign(episode.score)]} by the agent as player "
                    f"{episode.seat}, in {len(episode.actions):,} moves"
                    + ", cut by a time limit"
                    * episode.capped
                )
        for seat in sorted({episode.seat or 0 for episode in episodes}):
            console.say(f"As player {seat}: {_results(episodes[seat::2])}")
        if episodes:
            console.say(f"In all: {_results(episodes)}")
            console.say(f"Mean return {describe_mean([episode.score for episode in episodes])}")
        return episodes

    def _play_game(self, player: Player, number: int) -> Episode:
        seed = self._config.seed
        starts = stream(seed, "opening", number // 2)

        def after_the_opening(policy: Policy) -> Policy:
            def choose(play: Playthrough, rng: np.random.Generator) -> int:
                is_opening = len(play.actions) < self._opening
                return random_policy(play, starts) if is_opening else policy(play, rng)

            return choose

        ours, theirs = map(after_the_opening, (player.policy, self._opponent))
        seated = dataclasses.replace(player, policy=ours, opponent=theirs)
        return seated.play(stream(seed, "evaluation", number), starts, number)


def _results(episodes: list[Episode]) -> str:
    return ", ".join(f"{name} {count}" for name, count in tally(episodes).items())
