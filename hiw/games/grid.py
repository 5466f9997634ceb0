"""What the pixel games share: a grid of coloured cells, enlarged to 84x84."""

import abc
from collections.abc import Hashable
from typing import Any

import cv2
import gymnasium as gym
import numpy as np

from hiw.features import BASIC_KEY

SIZE = 84


class GridGame(gym.Env, abc.ABC):
    """A deterministic game whose whole state is one immutable value."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8, "deterministic": True}  # noqa: RUF012
    draws_only_from_np_random = True

    def __init__(self, num_actions: int, palette: np.ndarray, render_mode: str | None) -> None:
        self.action_space = gym.spaces.Discrete(num_actions)
        self.observation_space = gym.spaces.Box(0, 255, (SIZE, SIZE, 3), np.uint8)
        self.render_mode = render_mode
        self._palette = palette.astype(np.uint8)
        self._state: Any = None

    @abc.abstractmethod
    def _start(self) -> Hashable: ...

    @abc.abstractmethod
    def _move(self, action: int) -> tuple[Hashable, float, bool]:
        """The next state, the reward, and whether the game is over."""

    @abc.abstractmethod
    def _cells(self) -> np.ndarray:
        """[height, width] the palette entry that each cell shows."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = self._start()
        return self._observe()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < self.action_space.n:  # type: ignore[attr-defined]
            raise ValueError(f"{action} is not an action of {self.action_space}")
        self._state, reward, terminated = self._move(int(action))
        image, info = self._observe()
        return image, reward, terminated, False, info

    def render(self) -> Any:
        return self._observe()[0] if self.render_mode else None

    def snapshot(self) -> Hashable:
        return self._state

    def restore(self, state: Hashable) -> None:
        self._state = state

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        cells = self._cells()
        colours = self._palette.take(cells, axis=0)
        return cv2.resize(colours, (SIZE, SIZE), interpolation=cv2.INTER_AREA), {BASIC_KEY: cells}
