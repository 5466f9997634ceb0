"""A game whose whole state is one immutable value, which is its own snapshot."""

import abc
from typing import Any

import gymnasium as gym


class StateGame(gym.Env, abc.ABC):
    """A step after the end pays 0, and ends again."""

    state: Any
    draws_only_from_np_random = True

    @abc.abstractmethod
    def start(self) -> Any: ...

    @abc.abstractmethod
    def move(self, state: Any, action: int) -> tuple[Any, float, bool]:
        """The next state, the reward, and whether the game ends there."""

    def observe(self, state: Any) -> Any:
        return state

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.state, self._over = self.start(), False
        return self.observe(self.state), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict]:
        reward = 0.0
        if not self._over:
            self.state, reward, self._over = self.move(self.state, action)
        return self.observe(self.state), reward, self._over, False, {}

    def snapshot(self) -> tuple[Any, bool]:
        return self.state, self._over

    def restore(self, snapshot: tuple[Any, bool]) -> None:
        self.state, self._over = snapshot
