"""Any Gymnasium game behind one small interface, and the factory that finds it by id."""

import dataclasses
import difflib
import importlib
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from common.envs import atari
from common.envs.observations import FrameEncoder, ObservationSpec
from common.errors import RunError, UsageError, describe


class Outcome(NamedTuple):
    """What a reset or a step shows."""

    frame: np.ndarray  # A copy that the game never touches again.
    reward: float
    terminated: bool
    truncated: bool
    info: Mapping[str, Any]

    def matches(self, other: "Outcome") -> bool:
        return self[1:4] == other[1:4] and np.array_equal(self.frame, other.frame)


class Game:
    """A game with actions 0..num_actions-1, copied frames and finite numbers.

    The time limit is counted here and not by a wrapper, so that a snapshot can include it.
    """

    def __init__(self, name: str, env: gym.Env, step_limit: int | None, history: int = 1) -> None:
        if not isinstance(env.action_space, gym.spaces.Discrete):
            kind = "continuous" if isinstance(env.action_space, gym.spaces.Box) else "compound"
            raise UsageError(
                f"{name} has {kind} actions, {env.action_space}; choose a game with Discrete ones"
            )
        self.name = name
        self.env = env
        self.step_limit = step_limit
        self.elapsed = 0
        self.num_actions = int(env.action_space.n)
        self._first_action = int(env.action_space.start)
        self.encoder = FrameEncoder(env.observation_space)
        self.spec = ObservationSpec(self.encoder.shape, self.encoder.dtype, history)

    @property
    def is_atari(self) -> bool:
        return isinstance(self.env, atari.AtariEnv)

    def reset(self, seed: int) -> Outcome:
        self.elapsed = 0
        observation, info = self.env.reset(seed=seed)
        return Outcome(self._frame(observation), 0.0, False, False, info)

    def step(self, action: int) -> Outcome:
        observation, reward, terminated, truncated, info = self.env.step(
            action + self._first_action
        )
        self.elapsed += 1
        if not math.isfinite(reward):
            raise RunError(f"{self.name} gave a {_fault(reward)} reward on move {self.elapsed}")
        truncated = truncated or self.elapsed == self.step_limit
        return Outcome(
            self._frame(observation), float(reward), bool(terminated), bool(truncated), info
        )

    def close(self) -> None:
        self.env.close()

    def _frame(self, observation: Any) -> np.ndarray:
        frame = self.encoder(observation)
        if frame.dtype != np.uint8 and not np.isfinite(frame).all():
            raise RunError(f"{self.name} gave a {_fault(frame)} observation on move {self.elapsed}")
        return frame


def _fault(values: Any) -> str:
    return "NaN" if np.isnan(values).any() else "non-finite"


def make_game(name: str, kwargs: Mapping[str, Any], atari_options: atari.AtariOptions) -> Game:
    """Makes the game called `name`: a Gymnasium id, or `module:Id` to import a module first."""
    spec = _find_spec(name)
    kwargs = dict(kwargs)
    step_limit = kwargs.pop("max_episode_steps", spec.max_episode_steps)
    if step_limit is not None and not (isinstance(step_limit, int) and step_limit > 0):
        raise UsageError(f"max_episode_steps must be a positive whole number, got {step_limit!r}")
    try:
        if spec.entry_point == atari.ENTRY_POINT:
            env = atari.make(spec.id, {**spec.kwargs, **kwargs}, atari_options)
            return Game(name, env, step_limit, atari_options.history)
        bare = dataclasses.replace(
            spec, max_episode_steps=None, order_enforce=False, disable_env_checker=True
        )
        return Game(name, gym.make(bare, **kwargs), step_limit)
    except UsageError:
        raise
    except Exception as error:
        remedy = "; check --env_kwargs" if kwargs else ""
        raise UsageError(f"cannot make {name}: {describe(error)}{remedy}") from error


def _find_spec(name: str) -> EnvSpec:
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
