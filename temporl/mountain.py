"""The authors' dense mountain car. Importing this registers it as DenseMountainCar-v0."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

ENV_ID = "DenseMountainCar-v0"


class DenseMountainCar(gym.Env):
    """A step is four of the standard car's. It costs a tenth of the distance to the goal."""

    draws_only_from_np_random = True

    def __init__(self) -> None:
        self.action_space = gym.spaces.Discrete(3)
        self.observation_space = gym.spaces.Box(*np.array([[-1.2, -0.07], [0.6, 0.07]], np.float32))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = (-0.5, 0.0)
        return np.array(self._state, np.float32), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        x, v = self._state
        for _ in range(4):
            v = min(max(v + 0.001 * (action - 1) - 0.0025 * math.cos(3 * x), -0.07), 0.07)
            x = min(max(x + v, -1.2), 0.6)
            if x == -1.2 and v < 0:
                v = 0.0
        self._state = (x, v)
        reward = 10.0 if x >= 0.5 else -0.1 * (0.5 - x)
        return np.array(self._state, np.float32), reward, x >= 0.5, False, {}


gym.register(ENV_ID, f"{__name__}:DenseMountainCar")
