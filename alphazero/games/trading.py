"""Hold a short, flat or long position in one asset. Each price is drawn only when it comes."""

import math
import operator
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete

from alphazero.games.base import StateGame

PHI = (0.10034001, -0.18860634, -0.82178623)
THETA = (-0.09202774, 0.13069337, 0.94766374, -0.06252217, 0.05726013)
FEE = 0.001
DAY = 1 / 365


class Market(NamedTuple):
    time: int = 0
    price: float = 100.0
    position: int = 0
    returns: tuple[float, float] = (0.0, 0.0)  # Oldest first.
    changes: tuple[float, ...] = (0.0,) * len(PHI)  # Newest first, as are the shocks.
    shocks: tuple[float, ...] = (0.0,) * len(THETA)


class Trading(StateGame):
    def __init__(self, horizon: int = 50, process: str = "arma") -> None:
        if process not in ("arma", "gbm", "vasicek"):
            raise ValueError(f"the process is arma, gbm or vasicek, not {process!r}")
        self._horizon, self._process = horizon, process
        self.observation_space, self.action_space = Box(-np.inf, np.inf, (3,)), Discrete(3)

    def start(self) -> Market:
        return Market()

    def observe(self, state: Market) -> np.ndarray:
        return np.array((*state.returns, state.position), np.float32)

    def move(self, state: Market, action: int) -> tuple[Market, float, bool]:
        shock, position = self.np_random.standard_normal(), action - 1
        change = self._change(state, shock)
        gain = change / state.price
        profit = position * gain - FEE * abs(position - state.position)
        following = Market(
            state.time + 1,
            state.price + change,
            position,
            (state.returns[1], gain),
            (change, *state.changes[:-1]),
            (shock, *state.shocks[:-1]),
        )
        sigmoid = (1 + math.tanh(4 * profit / 2)) / 2
        return following, sigmoid, following.time == self._horizon

    def _change(self, state: Market, shock: float) -> float:
        if self._process == "arma":
            return shock + sum(
                map(operator.mul, PHI + THETA, state.changes + state.shocks, strict=True)
            )
        if self._process == "gbm":
            return state.price * math.expm1(-0.02 * DAY + 0.2 * math.sqrt(DAY) * shock)
        return (25 * (100 - state.price) + 50 * shock) / self._horizon
