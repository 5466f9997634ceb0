"""Any Gymnasium game behind one small interface, and how it is made."""

import dataclasses
import functools
import math
import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from common.envs import atari
from common.envs.global_generators import GlobalGenerators, given_back
from common.envs.observations import FrameEncoder
from common.envs.registry import ATARI_ENTRY_POINT, find_spec
from common.errors import GameError, UsageError, describe, describe_with_place

SHARED_CAP = 27_000  # Steps of an episode, in a game that declares no limit.
MOST_ACTIONS = 10**6
_ADDED_BY_MAKE = (
    gym.wrappers.TimeLimit,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
)


def read_mask(info: Mapping[str, Any]) -> np.ndarray | None:
    """[A] whether each action is legal now, or None if the game does not say."""
    mask = info.get("action_mask")
    return None if mask is None else np.array(mask, bool).ravel()


def read_player(info: Mapping[str, Any]) -> int:
    """Who is to move: 0 or 1. It is 0 where the game does not say, as it need not at its end."""
    return int(info.get("to_play") or 0)


def as_number(value: Any) -> float:
    """A number, or the one number that an array holds."""
    return float(value if isinstance(value, float | int) else np.asarray(value).item())


class Outcome(NamedTuple):
    """What a reset or a step shows."""

    frame: np.ndarray  # A copy that the game never touches again.
    reward: float
    terminated: bool
    truncated: bool
    info: Mapping[str, Any]

    @property
    def mask(self) -> np.ndarray | None:
        return read_mask(self.info)

    def matches(self, other: Outcome) -> bool:
        return self[1:4] == other[1:4] and np.array_equal(self.frame, other.frame)


class Game:
    """A game with copied frames and finite numbers.

    Its actions are 0..num_actions-1 or, if `continuous`, `action_size` numbers in [-1, 1].
    With None for that, either kind is taken.
    Unless it `is_current`, it is read as 0.2.1 read it: no pixel is scaled, and no mask is stored.
    The time limit is counted here and not by a wrapper, so that a snapshot can include it.
    """

    def __init__(
        self,
        name: str,
        env: gym.Env,
        step_limit: int | None,
        continuous: bool | None = False,
        is_current: bool = True,
    ) -> None:
        self.name = name
        self.env = env
        self.step_limit = self.own_limit = step_limit
        self.elapsed = 0
        self.last_observation: Any = None  # As the game gave it, and so only until its next step.
        self.last_info: Mapping[str, Any] = {}
        self.is_current = is_current
        for kind in ("action_space", "observation_space"):
            if not isinstance(getattr(env, kind, None), gym.Space):
                raise UsageError(
                    f"{name} breaks the Gymnasium API: its {kind} is no gymnasium.Space"
                )
        self.continuous = isinstance(env.action_space, gym.spaces.Box)
        self._read_actions(env.action_space, self.continuous if continuous is None else continuous)
        self.encoder = FrameEncoder(env.observation_space, not self.is_atari, is_current)
        self.spec = self.encoder.spec()
        self._has_floats = self.spec.dtype != np.uint8
        self._globals = None if _is_tidy(env) else GlobalGenerators()
        self.has_two_players = self.shows_player = False

    def admit_two_players(self) -> None:
        """Frames then end with who is to move, unless the game shows each mover their own view."""
        self.has_two_players = True
        if not self.env.metadata.get("movers_view"):
            *size, entries = self.encoder.shape
            self.spec = dataclasses.replace(self.spec, frame_shape=(*size, entries + 1))
            self.shows_player = True

    def encode(self, observation: Any, player: int) -> np.ndarray:
        """The frame that agents read."""
        frame = self.encoder(observation)
        if not self.shows_player:
            return frame
        mark = np.full((*frame.shape[:-1], 1), player * (1 if self._has_floats else 255))
        return np.concatenate([frame, mark], axis=-1, dtype=frame.dtype, casting="unsafe")

    def _read_actions(self, space: gym.Space, continuous: bool) -> None:
        kinds = {gym.spaces.Discrete: "discrete", gym.spaces.Box: "continuous"}
        if isinstance(space, gym.spaces.Discrete) and not continuous:
            self.num_actions, self.first_action = int(space.n), int(space.start)
            if self.num_actions > MOST_ACTIONS:
                raise UsageError(f"{self.name} has over the limit of {MOST_ACTIONS:,} actions")
            self.decode: Callable[[Any], Any] = functools.partial(operator.add, self.first_action)
        elif isinstance(space, gym.spaces.Box) and continuous:
            if not space.is_bounded() or space.dtype.kind != "f":
                raise UsageError(
                    f"{self.name} has the actions {space}; they must be bounded floats"
                )
            self.action_size = space.low.size
            self.decode = functools.partial(_to_bounds, space)
        else:
            raise UsageError(
                f"{self.name} has {kinds.get(type(space), 'compound')} actions, {space}; "
                f"this program needs {'a Box' if continuous else 'Discrete ones'}"
            )

    @property
    def is_atari(self) -> bool:
        return isinstance(self.env, atari.AtariEnv)

    @functools.cached_property
    def mask_size(self) -> int:
        """The entries of its action mask, or 0 if it has none. Finding out resets the game."""
        if self.continuous or self.is_atari or not self.is_current:
            return 0
        has_mask = self.reset(0).mask is not None or self.step(0).mask is not None
        return self.num_actions * has_mask

    @property
    def may_never_end(self) -> bool:
        """Whether only the shared cap bounds its episodes."""
        return self.own_limit is None and self.step_limit == SHARED_CAP

    def describe(self) -> str:
        shape = "x".join(map(str, self.spec.shape))
        text = f"{self.name}: actions {self.env.action_space}, observations of shape {shape}"
        text += ", two players" * self.has_two_players
        if left_out := self.encoder.left_out:
            text += f"; left out, for having no fixed size: {', '.join(left_out)}"
        return f"{text}, {self.env.describe()}" if isinstance(self.env, atari.AtariEnv) else text

    def summary(self) -> list[str]:
        """The lines that a run shows at its start."""
        if self.step_limit is None:
            ending = "when the game does"
        elif self.step_limit == self.own_limit:
            ending = f"at the game's own limit of {self.step_limit:,} steps"
        elif self.may_never_end:
            ending = f"at the shared cap of {SHARED_CAP:,} steps, as the game declares no limit"
        else:
            ending = f"at {self.step_limit:,} steps (--max_episode_steps)"
            ending += f", in place of the game's own {self.own_limit:,}" if self.own_limit else ""
        return [f"Game      {self.describe()}", f"Episodes  end {ending}"]

    def seed_generators(self, *seed: int) -> None:
        """Seeds what a game may draw from besides its `np_random`: its spaces, and the globals."""
        if self._globals is not None:
            self._globals.seed(seed)
            for space in (self.env.observation_space, self.env.action_space):
                space.seed(int(np.random.randint(2**31 - 1)))

    def seed_globals(self, seed: Sequence[int]) -> None:
        if self._globals is not None:
            self._globals.seed(seed)

    def reset(self, seed: int) -> Outcome:
        self.elapsed = 0
        self.seed_generators(seed)
        try:
            return self._first_outcome(*self.env.reset(seed=seed))
        except GameError:
            raise
        except Exception as error:
            raise GameError(f"{self.name} raised {describe_with_place(error)} in reset") from error

    def next_life(self) -> Outcome:
        assert isinstance(self.env, atari.AtariEnv)
        return self._first_outcome(*self.env.next_life())

    def step(self, action: Any) -> Outcome:
        if self._globals is not None:
            self._globals.take_turn()
        self.elapsed += 1
        try:
            observation, reward, terminated, truncated, info = self.env.step(self.decode(action))
            frame, reward = self._frame(observation, info), as_number(reward)
        except GameError:
            raise
        except Exception as error:
            fault = describe_with_place(error)
            raise GameError(f"{self.name} raised {fault} on move {self.elapsed}") from error
        if not math.isfinite(reward):
            raise GameError(f"{self.name} gave a {_fault(reward)} reward on move {self.elapsed}")
        truncated, self.last_info = truncated or self.elapsed == self.step_limit, info
        return Outcome(frame, reward, bool(terminated), bool(truncated), info)

    def close(self) -> None:
        self.env.close()

    def _first_outcome(self, observation: Any, info: Mapping[str, Any]) -> Outcome:
        reward, self.last_info = float(info["reward"]) if self.is_atari else 0.0, info
        return Outcome(self._frame(observation, info), reward, False, False, info)

    def _frame(self, observation: Any, info: Mapping[str, Any]) -> np.ndarray:
        frame = self.encode(observation, self.shows_player and read_player(info))
        self.last_observation = observation
        if self._has_floats and not np.isfinite(frame).all():
            raise GameError(
                f"{self.name} gave a {_fault(frame)} observation on move {self.elapsed}"
            )
        return frame


def _is_tidy(env: gym.Env) -> bool:
    """Whether it is known to draw from its own `np_random` alone, if at all."""
    if isinstance(env, gym.Wrapper):
        return getattr(env, "stateless", False) and _is_tidy(env.env)
    is_stock = type(env).__module__.startswith("gymnasium.envs.") or isinstance(env, atari.AtariEnv)
    return is_stock or getattr(env, "draws_only_from_np_random", False)


def _to_bounds(space: gym.spaces.Box, action: np.ndarray) -> np.ndarray:
    scaled = space.low + (action.reshape(space.shape) + 1) / 2 * (space.high - space.low)
    return np.clip(scaled.astype(space.dtype), space.low, space.high)


def _fault(values: Any) -> str:
    return "NaN" if np.isnan(values).any() else "non-finite"


def make_game(
    name: str,
    kwargs: Mapping[str, Any],
    atari_options: atari.AtariOptions = atari.PLAIN,
    continuous: bool | None = False,
    seed: int = 0,
    is_current: bool = True,
) -> Game:
    """Makes the game that `--env=name` names.

    `seed` is for a constructor that draws from the global generators. The render mode "rgb_array"
    reaches only a game that offers it.
    """
    spec = find_spec(name)
    kwargs = dict(kwargs)
    render_mode = kwargs.pop("render_mode", None)
    typed_limit = kwargs.pop("max_episode_steps", spec.max_episode_steps)
    if typed_limit is not None and not (isinstance(typed_limit, int) and typed_limit > 0):
        raise UsageError(f"max_episode_steps must be a positive whole number, got {typed_limit!r}")
    try:
        if spec.entry_point == ATARI_ENTRY_POINT:
            env: gym.Env = atari.make(spec.id, spec.kwargs, kwargs, atari_options)
        else:
            env = _construct(spec, kwargs, seed)
        if render_mode not in (None, "rgb_array", *(modes := env.metadata.get("render_modes", ()))):
            raise UsageError(f"{name} has no render_mode {render_mode!r} here; drop it")
        if render_mode in modes and not isinstance(env, atari.AtariEnv):
            env = _construct_rendered(env, spec, kwargs | {"render_mode": render_mode}, seed)
    except UsageError:
        raise
    except gym.error.DependencyNotInstalled as error:
        extra = str(spec.entry_point).partition("gymnasium.envs.")[2].partition(".")[0]
        remedy = f'use EXTRAS={extra}, or pip install ".[{extra}]"' if extra else describe(error)
        raise UsageError(f"{name} needs a package that is not installed; {remedy}") from None
    except Exception as error:
        remedy = "; check --env_kwargs" if kwargs else ""
        raise UsageError(f"cannot make {name}: {describe(error)}{remedy}") from error
    while type(env) in _ADDED_BY_MAKE:  # By a factory that calls gym.make itself.
        assert isinstance(env, gym.Wrapper)
        typed_limit, env = typed_limit or vars(env).get("_max_episode_steps"), env.env
    game = Game(name, env, typed_limit, continuous, is_current)
    if game.is_atari:
        stacking = {"history": atari_options.history, "pad_zeros": atari_options.pad_zeros}
        game.spec = dataclasses.replace(game.spec, **stacking)  # type: ignore[arg-type]
    return game


def _construct(spec: EnvSpec, kwargs: Mapping[str, Any], seed: int) -> gym.Env:
    """Without Gymnasium's own wrappers. Every instance of a run draws the same layout."""
    bare = dataclasses.replace(
        spec, max_episode_steps=None, order_enforce=False, disable_env_checker=True
    )
    with given_back(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*doesn't include `render_modes`")  # Nothing needs them.
        GlobalGenerators().seed([seed])
        return gym.make(bare, **kwargs)


def _construct_rendered(
    plain: gym.Env, spec: EnvSpec, kwargs: Mapping[str, Any], seed: int
) -> gym.Env:
    try:
        env = _construct(spec, kwargs, seed)
    except TypeError:  # It draws without being told a mode, or it is made by a plain factory.
        plain.unwrapped.render_mode = kwargs["render_mode"]
        return plain
    plain.close()
    return env
