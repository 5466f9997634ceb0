"""One car's race: when to stop for new tyres."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from alphazero.games.base import StateGame

PIT, SLOW, FAST = range(3)
LONGEST_LAP = 100.0


class Race(StateGame):
    """The state is (lap, tyre wear). `noise` scales every deviation."""

    def __init__(
        self,
        horizon: int = 55,
        scale_reward: bool = False,
        random_event: float = 0.0,
        noise: float = 1.0,
    ) -> None:
        self._horizon, self._random_event, self._noise = horizon, random_event, noise
        self._unit = LONGEST_LAP if scale_reward else 1.0
        self.observation_space = Box(0, np.array([horizon, 3 * horizon], np.float32))
        self.action_space = Discrete(3)

    def start(self) -> tuple[int, float]:
        return 0, 0.0

    def observe(self, state: tuple[int, float]) -> np.ndarray:
        return np.array(state, np.float32)

    def move(self, state: tuple[int, float], action: int) -> tuple[tuple[int, float], float, bool]:
        (lap, wear), normal = state, self._normal
        time = normal(60, 1) + wear**2 / 15
        if action == PIT:
            time, wear = time + normal(1, 0.1) + max(normal(10, 0.5), 0), 0.0
        elif action == SLOW:
            time, wear = time + normal(4, 0.2), wear + normal(0.5, 0.1)
        else:
            time, wear = time + normal(1, 0.1), wear + normal(1.2, 0.1)
            if self._random_event and self.np_random.random() < self._random_event:
                time += LONGEST_LAP
        reward = 1 - min(max(time, 0), LONGEST_LAP) / self._unit
        return (lap + 1, wear), reward, lap + 1 == self._horizon

    def _normal(self, mean: float, deviation: float) -> float:
        return mean + self._noise * deviation * self.np_random.standard_normal()
