"""Finds a game by the name that `--env` gives, and says whose it is."""

import contextlib
import difflib
from collections.abc import Callable
from typing import Literal

import ale_py  # noqa: F401  Registers the Atari games.
import gymnasium as gym
from gymnasium.envs import registration
from gymnasium.envs.registration import EnvSpec

import common.games  # noqa: F401  Registers the board games.
from common.envs import turn_based
from common.errors import UsageError
from common.flags.references import Reference, import_module

ATARI_ENTRY_POINT = "ale_py.env:AtariEnv"

Family = Literal["atari", "classic_control", "other"]


def find_spec(name: str) -> EnvSpec:
    """`name` is a Gymnasium id, `module:Id`, `module:Class`, or a class or factory from Python."""
    if isinstance(name, Reference):
        return _spec_of(name.target)
    if name not in gym.registry and (factory := turn_based.find(name)):
        return _spec_of(factory)
    module_name, _, env_id = name.rpartition(":")
    module = import_module(module_name, "env") if module_name else None
    if (spec := _registered(env_id)) is None and hasattr(module, "register_envs"):
        module.register_envs()  # type: ignore[union-attr]
        spec = _registered(env_id)
    if spec is not None:
        return spec
    if callable(factory := getattr(module, env_id, None)):
        return _spec_of(factory)
    if module is None:
        remedy = _suggestion(env_id, likeness=0.6) or "name your own as --env=module:Id"
        raise UsageError(f"unknown game {env_id!r}; {remedy}")
    remedy = "name the module that calls gym.register, or that has a register_envs function"
    remedy = _suggestion(env_id, likeness=0.8) or remedy
    raise UsageError(f"the module {module_name} registered no such id as {env_id!r}; {remedy}")


def full_name(name: str) -> str:
    """The name with its version, which no program can take for one of its own."""
    module, colon, env_id = name.rpartition(":")
    spec = find_spec(name)
    return name if spec is not _registered(env_id) else f"{module}{colon}{spec.id}"


def family(name: str) -> Family:
    """Which defaults suit the game. A name that finds none is refused when the game is made."""
    with contextlib.suppress(UsageError):
        entry_point = str(find_spec(name).entry_point)
        if entry_point == ATARI_ENTRY_POINT:
            return "atari"
        if entry_point.startswith("gymnasium.envs.classic_control"):
            return "classic_control"
    return "other"


def _spec_of(factory: Callable) -> EnvSpec:
    return EnvSpec("OwnGame-v0", lambda **kwargs: turn_based.adapted(factory(**kwargs)))


def _registered(env_id: str) -> EnvSpec | None:
    """An id without a version means the newest, as in Gymnasium."""
    if env_id in gym.registry or not registration.ENV_ID_RE.fullmatch(env_id):
        return gym.registry.get(env_id)
    namespace, name, version = registration.parse_env_id(env_id)
    version = registration.find_highest_version(namespace, name) if version is None else version
    return gym.registry.get(registration.get_env_id(namespace, name, version))


def _suggestion(env_id: str, likeness: float) -> str | None:
    # Of an Atari game's ids, offer the one that runs, also for its bare name.
    known = {}
    for other, spec in gym.registry.items():
        if spec.entry_point != ATARI_ENTRY_POINT:
            known[other.lower()] = other
        elif other.endswith("NoFrameskip-v4"):
            known[other.lower()] = known[other.removesuffix("NoFrameskip-v4").lower()] = other
    close = difflib.get_close_matches(
        env_id.lower().replace("deterministic", ""), known, 1, likeness
    )
    return f"did you mean {known[close[0]]}?" if close else None
