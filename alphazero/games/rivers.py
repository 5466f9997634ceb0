"""Games on a line, where the reward lies far upstream."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from alphazero.games.base import StateGame

SMALL_REWARD = 0.0005


class RiverSwim(StateGame):
    def __init__(self) -> None:
        self.observation_space, self.action_space = Discrete(6), Discrete(2)

    def start(self) -> int:
        return 1 + int(self.np_random.random() < 0.5)

    def move(self, state: int, action: int) -> tuple[int, float, bool]:
        if action == 0:
            return max(state - 1, 0), SMALL_REWARD * (state == 0), False
        draw = self.np_random.random()
        if draw < 0.3:
            return min(state + 1, 5), float(state == 5), False
        return max(state - (state == 5 or draw < 0.4), 0), 0.0, False


class _Line(StateGame):
    def __init__(self, length: float, actions: int) -> None:
        self._length = length
        self.observation_space, self.action_space = Box(0, length, (1,)), Discrete(actions)

    def observe(self, state: float) -> np.ndarray:
        return np.array([state], np.float32)

    def _clip(self, x: float) -> float:
        return min(max(x, 0.0), self._length)


class ContinuousRiverSwim(_Line):
    def __init__(self, chain_dim: float = 10, fail_prob: float = 0.4) -> None:
        super().__init__(chain_dim, 2)
        self._fail_prob = fail_prob

    def start(self) -> float:
        return self.np_random.random() / 2

    def move(self, state: float, action: int) -> tuple[float, float, bool]:
        random = self.np_random.random
        direction = 1 if action and random() >= self._fail_prob else -1
        reward = float(state >= self._length - 1) if action else SMALL_REWARD * (state <= 1)
        return self._clip(state + direction * (1 + random()) / 2), reward, False


class Cliff(_Line):
    """The actions stay, go on and go back. `noise` scales every deviation."""

    def __init__(self, noise: float = 1.0) -> None:
        super().__init__(7.0, 3)
        self._deviation = 0.1 * noise

    def start(self) -> float:
        return self._blur(0.5)

    def move(self, state: float, action: int) -> tuple[float, float, bool]:
        x = self._blur(state + (0, 1, -1)[action])
        return (self.start(), -1.0, False) if 3 <= x <= 3.5 else (x, -0.2, x >= 6)

    def _blur(self, x: float) -> float:
        return self._clip(x + self._deviation * self.np_random.standard_normal())
