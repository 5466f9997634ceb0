"""The Atari pipeline: frame skip, grey screen and resize, straight on the emulator."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import ale_py
import cv2
import gymnasium as gym
import numpy as np
from ale_py import roms

from common.errors import UsageError

ENTRY_POINT = "ale_py.env:AtariEnv"
# In some games a reset ends within a frame, which a clone leaves out. Until the picture has
# settled, a state can be neither cloned nor restored over.
_UNSETTLED_FRAMES = 4

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


@dataclasses.dataclass(frozen=True)
class AtariOptions:
    frame_skip: int
    size: int = 84
    history: int = 4


class AtariEnv(gym.Env):
    """A deterministic Atari game. `info` holds "lives" and the full-size grey "screen"."""

    metadata = {"render_modes": ["rgb_array"], "deterministic": True}  # noqa: RUF012

    def __init__(
        self,
        options: AtariOptions,
        *,
        game: str,
        mode: int | None = None,
        difficulty: int | None = None,
        full_action_space: bool = False,
        max_num_frames_per_episode: int | None = None,
    ) -> None:
        self._options = options
        self._ale = ale = ale_py.ALEInterface()
        ale.setInt("frame_skip", options.frame_skip)
        ale.setFloat("repeat_action_probability", 0.0)
        ale.setInt("max_num_frames_per_episode", max_num_frames_per_episode or 0)
        ale.loadROM(str(roms.get_rom_path(game)))
        if mode is not None:
            ale.setMode(mode)
        if difficulty is not None:
            ale.setDifficulty(difficulty)
        self._power_on = ale.cloneState()
        self._opening: tuple[int, ...] | None = ()  # The actions so far, while unsettled.
        self._actions = ale.getLegalActionSet() if full_action_space else ale.getMinimalActionSet()
        self.action_space = gym.spaces.Discrete(len(self._actions))
        self.observation_space = gym.spaces.Box(0, 255, (options.size, options.size), np.uint8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._ale.restoreState(self._power_on)  # Or some games would remember the last episode.
        self._ale.reset_game()
        self._opening = ()
        return self._observe()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward = self._ale.act(self._actions[action])
        if self._opening is not None:
            frames = (len(self._opening) + 1) * self._options.frame_skip
            self._opening = (*self._opening, action) if frames < _UNSETTLED_FRAMES else None
        frame, info = self._observe()
        over = self._ale.game_over(with_truncation=False)
        return frame, reward, over, self._ale.game_truncated(), info

    def render(self) -> Any:
        return self._ale.getScreenRGB()

    def snapshot(self) -> ale_py.ALEState | tuple[int, ...]:
        return self._ale.cloneState() if self._opening is None else self._opening

    def restore(self, snapshot: ale_py.ALEState | tuple[int, ...]) -> None:
        if isinstance(snapshot, tuple):
            self.reset()
            for action in snapshot:
                self.step(action)
        else:
            while self._opening is not None:
                self.step(0)
            self._ale.restoreState(snapshot)

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        screen = self._ale.getScreenGrayscale()
        frame = cv2.resize(screen, (self._options.size,) * 2, interpolation=cv2.INTER_LINEAR)
        return frame, {"screen": screen, "lives": self._ale.lives()}


def make(env_id: str, kwargs: Mapping[str, Any], options: AtariOptions) -> AtariEnv:
    """The game behind an ale-py id, which must leave the skipping of frames to this pipeline."""
    kwargs = dict(kwargs)
    sticky, skip = kwargs.pop("repeat_action_probability", 0.25), kwargs.pop("frameskip", 4)
    if sticky or skip != 1:
        fault = "sticky actions, which no snapshot can repeat" if sticky else "its own frame skip"
        plain = kwargs["game"].title().replace("_", "") + "NoFrameskip-v4"
        remedy = (
            f"--env={plain}"
            if plain in gym.registry and plain != env_id
            else """--env_kwargs='{"frameskip": 1, "repeat_action_probability": 0}'"""
        )
        raise UsageError(f"{env_id} has {fault}; use {remedy}")
    if kwargs.pop("obs_type", "rgb") == "ram":
        raise UsageError(f"this program reads the screen of {env_id}; drop obs_type")
    return AtariEnv(options, **kwargs)
