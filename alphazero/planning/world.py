"""The simulator as planners use it: snapshots, rollouts, and a count of all its steps."""

import itertools
import random
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from common.envs.game import Game, as_number, read_player
from common.envs.simulator import Snapshot, make_simulator
from common.errors import RunError
from common.randomness import draw_seed

_ACTIONS_DRAWN_AT_ONCE = 256
Mask = np.ndarray | None  # [A] whether each action is legal. None allows them all.


class World:
    """Takes over a game of its own. On Atari, planners see the sign of each reward.

    The latest step leaves `observation`, `mask`, `terminated`, `over` (terminated or cut), and
    the `player` to move. With two, `play` and `roll_out` give the rewards of player 0.
    """

    def __init__(self, game: Game) -> None:
        self._game, self._simulator = game, make_simulator(game)
        self._first, self._takes_sign = game.first_action, game.is_atari
        self.name, self.num_actions, self.encode = game.name, game.num_actions, game.encoder
        self.restore, self.snapshot = self._simulator.restore, self._simulator.snapshot
        self.has_two_players = game.has_two_players
        self.calls = self.player = 0

    def capture(self, real: Game, rng: np.random.Generator) -> Snapshot:
        """The real game's state, with noise and random actions that follow from `rng` alone."""
        start = self._simulator.capture(real)
        self.seed(start, draw_seed(rng))
        self.random_actions: Iterator[int] = itertools.chain.from_iterable(
            rng.integers(self.num_actions, size=_ACTIONS_DRAWN_AT_ONCE).tolist()
            for _ in itertools.count()
        )
        return start

    def seed(self, start: Snapshot, noise: int) -> None:
        """Fixes the random numbers of the game from `start` on, and those of `make_legal`."""
        self._simulator.seed(start, [noise])
        self._noise = noise
        self._substitutes: random.Random | None = None  # Slow to make, and most games need none.

    def step(self, action: int) -> float:
        """Plays one action, and returns its reward."""
        self.calls += 1
        observation, reward, terminated, truncated, info = self._game.env.step(action + self._first)
        self._note(observation, terminated, truncated, info)
        return self.as_planned(reward)

    def play(self, actions: Iterable[int]) -> list[float]:
        """The rewards of one or more actions. It stops where the game ends or shows a mask."""
        if self.has_two_players:  # The next move may be the other's, so it stops after each.
            sign = -1 if self.player else 1
            return [sign * self.step(next(iter(actions)))]
        step, first = self._game.env.step, self._first
        rewards: list[Any] = []
        for action in actions:
            observation, reward, terminated, truncated, info = step(action + first)
            rewards.append(reward)
            if terminated or truncated or (info and "action_mask" in info):
                break
        self.calls += len(rewards)
        self._note(observation, terminated, truncated, info)
        is_plain = isinstance(reward, float | int) and not self._takes_sign
        return rewards if is_plain else list(map(self.as_planned, rewards))

    def roll_out(self, steps: int, gamma: float, actions: Iterable[int] | None = None) -> float:
        """The discounted return of up to `steps` further actions, uniform among the legal ones."""
        drawn = itertools.islice(self.random_actions if actions is None else actions, steps)
        rewards: list[float] = []
        while len(rewards) < steps and not self.over:
            mask = self.mask
            rewards += self.play(drawn if mask is None else [self.make_legal(next(drawn), mask)])
        total = 0.0
        for reward in reversed(rewards):
            total = reward + gamma * total
        return as_number(total)

    def make_legal(self, action: int, mask: Mask) -> int:
        """The action itself if it is legal, and otherwise a uniformly drawn legal one."""
        if mask is None or mask[action]:
            return action
        self._substitutes = self._substitutes or random.Random(self._noise)
        return self._substitutes.choice(mask.nonzero()[0].tolist())

    def as_planned(self, reward: Any) -> float:
        return float(np.sign(reward)) if self._takes_sign else as_number(reward)

    def check_mask(self, mask: Any) -> Mask:
        mask = None if mask is None else np.array(mask, bool).ravel()
        if mask is not None and not (len(mask) == self.num_actions and np.count_nonzero(mask)):
            raise RunError(
                f"{self.name} gave an action mask that allows {mask.sum()} of {len(mask)} actions; "
                f"it needs {self.num_actions} entries, and a legal action until the game ends"
            )
        return mask

    def _note(self, observation: Any, terminated: bool, truncated: bool, info: Any) -> None:
        self.observation, self.terminated = observation, terminated
        self.over = bool(terminated or truncated)
        self.mask = self.check_mask(info.get("action_mask")) if info and not self.over else None
        if self.has_two_players:
            self.player = read_player(info)
