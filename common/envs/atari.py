"""The Atari pipeline, straight on the emulator. It alone skips frames, whatever the id says."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import ale_py
import cv2
import gymnasium as gym
import numpy as np
from ale_py import roms

from common.errors import UsageError

# In some games a reset ends within a frame, which a clone leaves out. Until the picture has
# settled, a state can be neither cloned nor restored over.
_UNSETTLED_FRAMES = 4
MOST_FRAME_SKIP = 10_000

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


@dataclasses.dataclass(frozen=True, kw_only=True)
class AtariOptions:
    frame_skip: int = 4
    size: int = 84
    history: int = 4
    pad_zeros: bool = False  # A first observation is filled with zeros, and not with its frame.
    area_resize: bool = False  # Otherwise bilinear.
    max_pool: bool = False  # Show the brighter of the last two frames' pixels.
    max_no_ops: int = 0  # A reset plays 1 to this many steps of no-op.
    no_ops_are_frames: bool = False  # And not steps. Only single frames vary Breakout's serve.
    fire_to_start: bool = False  # Each life begins with actions 1 and 2, if the game has FIRE.
    ram: bool = False  # Show the 128 bytes of memory, divided by 255, and not the screen.
    for_planning: bool = False  # Refuse ids with sticky actions or their own frame skip.


PLAIN = AtariOptions()


class AtariEnv(gym.Env):
    """`info` holds "lives" and the full-size grey "screen".

    Sticky actions are drawn here from `np_random`, frame by frame as the emulator would. So a seed
    fixes an episode with no need to load the ROM again.
    """

    def __init__(
        self,
        options: AtariOptions,
        *,
        game: str,
        repeat_action_probability: float = 0.0,
        mode: int | None = None,
        difficulty: int | None = None,
        full_action_space: bool = False,
        max_num_frames_per_episode: int | None = None,
    ) -> None:
        self._options = options
        self._stickiness = repeat_action_probability
        self._frame_by_frame = any((self._stickiness, options.max_pool, options.no_ops_are_frames))
        self.metadata = {"render_modes": ["rgb_array"], "deterministic": not self._frame_by_frame}
        self._ale = ale = ale_py.ALEInterface()
        ale.setInt("frame_skip", 1 if self._frame_by_frame else options.frame_skip)
        ale.setFloat("repeat_action_probability", 0.0)
        ale.setInt("max_num_frames_per_episode", max_num_frames_per_episode or 0)
        ale.loadROM(str(roms.get_rom_path(game)))
        if mode is not None:
            ale.setMode(mode)
        if difficulty is not None:
            ale.setDifficulty(difficulty)
        self._power_on = ale.cloneState()
        self._opening: tuple[int, ...] | None = ()  # The actions so far, while unsettled.
        self._clones_openings = False
        self._actions = ale.getLegalActionSet() if full_action_space else ale.getMinimalActionSet()
        has_fire = self._actions[1] == ale_py.Action.FIRE and len(self._actions) > 2
        self._starter = [1, 2] if options.fire_to_start and has_fire else []
        self.action_space = gym.spaces.Discrete(len(self._actions))
        self.observation_space = gym.spaces.Box(0, 255, (options.size,) * 2 + (1,), np.uint8)
        if options.ram:
            self.observation_space = gym.spaces.Box(0, 1, (ale.getRAMSize(),))
        if options.for_planning and options.frame_skip >= _UNSETTLED_FRAMES:
            self._clones_openings = self._restores_after_reset()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._power_cycle()
        most = self._options.max_no_ops
        count = int(self.np_random.integers(most)) + 1 if most else 0
        if not self._options.no_ops_are_frames:
            return self._play_in([0] * count)
        return self._play_in([], sum(self._ale.act(ale_py.Action.NOOP) for _ in range(count)))

    def next_life(self) -> tuple[np.ndarray, dict[str, Any]]:
        """What takes the place of a reset after a lost life."""
        return self._play_in([0])

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward = self._act(action)
        frame, info = self._observe()
        over = self._ale.game_over(with_truncation=False)
        return frame, reward, over, self._ale.game_truncated(), info

    def describe(self) -> str:
        return f"{self._options.frame_skip} frames a step, stickiness {self._stickiness:g}"

    def render(self) -> Any:
        return self._ale.getScreenRGB()

    def snapshot(self) -> ale_py.ALEState | tuple[int, ...]:
        """Whole only without sticky actions and max-pooling."""
        return self._ale.cloneState() if self._opening is None else self._opening

    def restore(self, snapshot: ale_py.ALEState | tuple[int, ...]) -> None:
        if isinstance(snapshot, tuple):
            self._power_cycle()
            for action in snapshot:
                self._act(action)
        else:
            while self._opening is not None:
                self._act(0)
            self._ale.restoreState(snapshot)

    def _restores_after_reset(self) -> bool:
        """True of all but a few games, and it saves a slow reset for each child of a first root."""
        self._power_cycle()
        start, results = self._ale.cloneState(), []
        for _ in range(2):
            self._act(0)
            results.append((self._ale.getRAM().tobytes(), self._ale.getScreen().tobytes()))
            self._ale.restoreState(start)
        return results[0] == results[1]

    def _power_cycle(self) -> None:
        self._ale.restoreState(self._power_on)  # Or some games would remember the last episode.
        self._ale.reset_game()
        self._opening = None if self._clones_openings else ()
        self._held = ale_py.Action.NOOP
        self._screen_before: np.ndarray | None = None

    def _play_in(self, no_ops: list[int], reward: float = 0) -> tuple[np.ndarray, dict[str, Any]]:
        """Plays what precedes the agent's first move. Points won meanwhile are in "reward"."""
        reward += sum(self._act(action) for action in no_ops + self._starter)
        frame, info = self._observe()
        return frame, info | {"reward": reward}

    def _act(self, action: int) -> float:
        skip, wanted = self._options.frame_skip, self._actions[action]
        if self._opening is not None:
            frames = (len(self._opening) + 1) * skip
            self._opening = (*self._opening, action) if frames < _UNSETTLED_FRAMES else None
        if not self._frame_by_frame:
            return self._ale.act(wanted)
        reward = 0
        for frame in range(skip):
            if self._held != wanted and self.np_random.random() >= self._stickiness:
                self._held = wanted
            if self._options.max_pool and frame == skip - 1:
                self._screen_before = self._ale.getScreenGrayscale()
            reward += self._ale.act(self._held)
        return reward

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        if self._options.ram:
            return self._ale.getRAM() / np.float32(255), {"lives": self._ale.lives()}
        screen = self._ale.getScreenGrayscale()
        if self._screen_before is not None:
            screen = np.maximum(screen, self._screen_before)
        method = cv2.INTER_AREA if self._options.area_resize else cv2.INTER_LINEAR
        frame = cv2.resize(screen, (self._options.size,) * 2, interpolation=method)
        return frame[..., None], {"screen": screen, "lives": self._ale.lives()}


def make(
    env_id: str, registered: Mapping[str, Any], typed: Mapping[str, Any], options: AtariOptions
) -> AtariEnv:
    """The game behind an ale-py id, with that id's stickiness. Only a typed frame skip counts."""
    kwargs = {"repeat_action_probability": 0.25, **registered, **typed}
    sticky, skip = kwargs["repeat_action_probability"], kwargs.pop("frameskip", 4)
    if options.for_planning and (sticky or skip != 1):
        fault = "sticky actions, which no snapshot can repeat" if sticky else "its own frame skip"
        plain = camel_case(kwargs["game"]) + "NoFrameskip-v4"
        remedy = (
            f"--env={plain}"
            if plain in gym.registry and plain != env_id
            else """--env_kwargs='{"frameskip": 1, "repeat_action_probability": 0}'"""
        )
        raise UsageError(f"{env_id} has {fault}; use {remedy}")
    if "frameskip" in typed and not options.for_planning:
        if type(skip) is not int or not 1 <= skip <= MOST_FRAME_SKIP:
            raise UsageError(f"frameskip must be from 1 to {MOST_FRAME_SKIP:,}, got {skip!r}")
        options = dataclasses.replace(options, frame_skip=skip)
    kwargs.pop("obs_type", None)
    if typed.get("obs_type", read := "ram" if options.ram else "grayscale") != read:
        raise UsageError(f"this program reads {env_id} as obs_type={read}; drop obs_type")
    return AtariEnv(options, **kwargs)


def camel_case(game: str) -> str:
    """ms_pacman -> MsPacman, as in ale-py's ids."""
    return game.title().replace("_", "")
