"""The simulator as planners use it: every call is counted, and nothing is computed unasked."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from common.envs.game import Game
from common.envs.simulator import Snapshot, make_simulator
from common.randomness import draw_seed

_ACTIONS_DRAWN_AT_ONCE = 256


class World:
    """Takes over a game of its own. On Atari, planners see the sign of each reward."""

    def __init__(self, game: Game) -> None:
        self._game, self._simulator = game, make_simulator(game)
        self._first, self._takes_sign = game.first_action, game.is_atari
        self.name, self.num_actions, self.encode = game.name, game.num_actions, game.encoder
        self.restore, self.snapshot = self._simulator.restore, self._simulator.snapshot
        self.seed = self._simulator.seed
        self.calls = 0

    def capture(self, real: Game, rng: np.random.Generator) -> Snapshot:
        """The real game's state, with noise and random actions that follow from `rng` alone."""
        start = self._simulator.capture(real)
        self.seed(start, [draw_seed(rng)])
        self.random_actions: Iterator[int] = itertools.chain.from_iterable(
            rng.integers(self.num_actions, size=_ACTIONS_DRAWN_AT_ONCE).tolist()
            for _ in itertools.count()
        )
        return start

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        """The observation as the game gives it, the reward, and whether it ended or was cut."""
        self.calls += 1
        observation, reward, terminated, truncated, _ = self._game.env.step(action + self._first)
        return observation, self.as_planned(reward), terminated, truncated

    def as_planned(self, reward: Any) -> float:
        return float(np.sign(reward) if self._takes_sign else reward)

    def play(self, actions: Iterable[int]) -> tuple[list[float], bool]:
        """The rewards of these actions, up to the game's end; and whether that came."""
        step, first, over = self._game.env.step, self._first, False
        rewards: list[Any] = []
        for action in actions:
            _, reward, terminated, truncated, _ = step(action + first)
            rewards.append(reward)
            if terminated or truncated:
                over = True
                break
        self.calls += len(rewards)
        return np.sign(rewards).tolist() if self._takes_sign else rewards, over

    def roll_out(self, steps: int, gamma: float, actions: Iterable[int] | None = None) -> float:
        """The discounted return of `steps` uniformly random actions."""
        chosen = self.random_actions if actions is None else actions
        total = 0.0
        for reward in reversed(self.play(itertools.islice(chosen, steps))[0]):
            total = reward + gamma * total
        return float(total)
