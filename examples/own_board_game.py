"""A game of two players: python -m alphazero.main --env=examples.own_board_game:Nim"""

from typing import Any

import gymnasium as gym
import numpy as np


class Nim(gym.Env):
    """The players take one, two or three stones in turn, and whoever takes the last one wins."""

    def __init__(self, stones: int = 14) -> None:
        self.observation_space = gym.spaces.Discrete(stones + 1)
        self.action_space = gym.spaces.Discrete(3, start=1)
        self._start = stones

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self._stones, self._player = self._start, 0
        return self._stones, self._info()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        self._stones, self._player = self._stones - action, 1 - self._player
        has_won = self._stones == 0
        return self._stones, float(has_won), has_won, False, self._info()  # The mover's reward.

    def _info(self) -> dict:
        return {"to_play": self._player, "action_mask": np.arange(1, 4) <= self._stones}

    def snapshot(self) -> tuple[int, int]:  # With `restore`, far quicker than a deep copy.
        return self._stones, self._player

    def restore(self, state: tuple[int, int]) -> None:
        self._stones, self._player = state
