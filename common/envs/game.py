"""Any Gymnasium game behind one small interface, and the factory that finds it by id."""

import dataclasses
import difflib
import functools
import importlib
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from common.envs import atari
from common.envs.observations import FrameEncoder, ObservationSpec
from common.errors import RunError, UsageError, describe

_PLAIN_ATARI = atari.AtariOptions()
EVALUATION_STEP_CAP = 27_000  # For a game with no limit of its own.


class Outcome(NamedTuple):
    """What a reset or a step shows."""

    frame: np.ndarray  # A copy that the game never touches again.
    reward: float
    terminated: bool
    truncated: bool
    info: Mapping[str, Any]

    @property
    def mask(self) -> np.ndarray | None:
        """[A] whether each action is legal now, or None if the game does not say."""
        mask = self.info.get("action_mask")
        return None if mask is None else np.array(mask, bool).ravel()

    def matches(self, other: "Outcome") -> bool:
        return self[1:4] == other[1:4] and np.array_equal(self.frame, other.frame)


class Game:
    """A game with copied frames and finite numbers.

    Its actions are 0..num_actions-1 or, if `continuous`, `action_size` numbers in [-1, 1].
    With None for that, either kind is taken.
    The time limit is counted here and not by a wrapper, so that a snapshot can include it.
    """

    def __init__(
        self, name: str, env: gym.Env, step_limit: int | None, continuous: bool | None = False
    ) -> None:
        self.name = name
        self.env = env
        self.step_limit = step_limit
        self.elapsed = 0
        self.continuous = isinstance(env.action_space, gym.spaces.Box)
        self._read_actions(env.action_space, self.continuous if continuous is None else continuous)
        self.encoder = FrameEncoder(env.observation_space, shrinks=not self.is_atari)
        self.spec = ObservationSpec(self.encoder.shape, self.encoder.dtype)
        self._has_floats = self.spec.dtype != np.uint8

    def _read_actions(self, space: gym.Space, continuous: bool) -> None:
        kinds = {gym.spaces.Discrete: "discrete", gym.spaces.Box: "continuous"}
        if isinstance(space, gym.spaces.Discrete) and not continuous:
            self.num_actions, self.first_action = int(space.n), int(space.start)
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

    def tighten_limit(self, steps: int) -> None:
        """Cuts episodes there, unless the game's own limit comes sooner."""
        self.step_limit = min(steps, self.step_limit or steps)

    def describe(self) -> str:
        shape = "x".join(map(str, self.spec.shape))
        text = f"{self.name}: actions {self.env.action_space}, observations of shape {shape}"
        return f"{text}, {self.env.describe()}" if isinstance(self.env, atari.AtariEnv) else text

    def reset(self, seed: int) -> Outcome:
        self.elapsed = 0
        return self._first_outcome(*self.env.reset(seed=seed))

    def next_life(self) -> Outcome:
        assert isinstance(self.env, atari.AtariEnv)
        return self._first_outcome(*self.env.next_life())

    def step(self, action: Any) -> Outcome:
        observation, reward, terminated, truncated, info = self.env.step(self.decode(action))
        self.elapsed += 1
        if not math.isfinite(reward):
            raise RunError(f"{self.name} gave a {_fault(reward)} reward on move {self.elapsed}")
        truncated = truncated or self.elapsed == self.step_limit
        return Outcome(
            self._frame(observation), float(reward), bool(terminated), bool(truncated), info
        )

    def close(self) -> None:
        self.env.close()

    def _first_outcome(self, observation: Any, info: Mapping[str, Any]) -> Outcome:
        reward = float(info["reward"]) if self.is_atari else 0.0
        return Outcome(self._frame(observation), reward, False, False, info)

    def _frame(self, observation: Any) -> np.ndarray:
        frame = self.encoder(observation)
        if self._has_floats and not np.isfinite(frame).all():
            raise RunError(f"{self.name} gave a {_fault(frame)} observation on move {self.elapsed}")
        return frame


def _to_bounds(space: gym.spaces.Box, action: np.ndarray) -> np.ndarray:
    scaled = space.low + (action.reshape(space.shape) + 1) / 2 * (space.high - space.low)
    return np.clip(scaled.astype(space.dtype), space.low, space.high)


def _fault(values: Any) -> str:
    return "NaN" if np.isnan(values).any() else "non-finite"


def make_game(
    name: str,
    kwargs: Mapping[str, Any],
    atari_options: atari.AtariOptions = _PLAIN_ATARI,
    continuous: bool | None = False,
) -> Game:
    """Makes the game called `name`: a Gymnasium id, or `module:Id` to import a module first.

    A `render_mode` among the `kwargs` reaches only a game that offers it.
    """
    spec = find_spec(name)
    kwargs = dict(kwargs)
    render_mode = kwargs.pop("render_mode", None)
    step_limit = kwargs.pop("max_episode_steps", spec.max_episode_steps)
    if step_limit is not None and not (isinstance(step_limit, int) and step_limit > 0):
        raise UsageError(f"max_episode_steps must be a positive whole number, got {step_limit!r}")
    try:
        if spec.entry_point == atari.ENTRY_POINT:
            env: gym.Env = atari.make(spec.id, {**spec.kwargs, **kwargs}, atari_options)
            game = Game(name, env, step_limit, continuous)
            game.spec = dataclasses.replace(
                game.spec, history=atari_options.history, pad_zeros=atari_options.pad_zeros
            )
            return game
        bare = dataclasses.replace(
            spec, max_episode_steps=None, order_enforce=False, disable_env_checker=True
        )
        env = gym.make(bare, **kwargs)
        if render_mode in env.metadata.get("render_modes", ()):
            env.close()
            env = gym.make(bare, render_mode=render_mode, **kwargs)
        return Game(name, env, step_limit, continuous)
    except UsageError:
        raise
    except gym.error.DependencyNotInstalled as error:
        extra = str(spec.entry_point).partition("gymnasium.envs.")[2].partition(".")[0]
        remedy = f'use EXTRAS={extra}, or pip install ".[{extra}]"' if extra else describe(error)
        raise UsageError(f"{name} needs a package that is not installed; {remedy}") from None
    except Exception as error:
        remedy = "; check --env_kwargs" if kwargs else ""
        raise UsageError(f"cannot make {name}: {describe(error)}{remedy}") from error


def find_spec(name: str) -> EnvSpec:
    module, _, env_id = name.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except Exception as error:
            raise UsageError(
                f"cannot import {module!r} for --env: {describe(error)}; "
                "run from its folder or set PYTHONPATH"
            ) from error
    if env_id not in gym.registry:
        raise UsageError(f"unknown game {env_id!r}; {_suggestion(env_id)}")
    return gym.registry[env_id]


def _suggestion(env_id: str) -> str:
    # Of an Atari game's ids, offer the one that runs, also for its bare name.
    known = {}
    for other, spec in gym.registry.items():
        if spec.entry_point != atari.ENTRY_POINT:
            known[other.lower()] = other
        elif other.endswith("NoFrameskip-v4"):
            known[other.lower()] = known[other.removesuffix("NoFrameskip-v4").lower()] = other
    close = difflib.get_close_matches(env_id.lower().replace("deterministic", ""), known, n=1)
    return f"did you mean {known[close[0]]}?" if close else "name your own as --env=module:Id"
