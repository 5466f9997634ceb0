"""Quick ways to save and restore a game's state, for the games that have one."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym

# The attributes that a step of Gymnasium's own games replaces. A subclass might add more.
_STATE = {
    "gymnasium.envs.classic_control.acrobot.AcrobotEnv": ("state",),
    "gymnasium.envs.classic_control.cartpole.CartPoleEnv": ("state", "steps_beyond_terminated"),
    "gymnasium.envs.classic_control.mountain_car.MountainCarEnv": ("state",),
    "gymnasium.envs.toy_text.cliffwalking.CliffWalkingEnv": ("s",),
    "gymnasium.envs.toy_text.frozen_lake.FrozenLakeEnv": ("s",),
    "gymnasium.envs.toy_text.taxi.TaxiEnv": ("s", "fickle_step"),
}
_NOISELESS = {name for name in _STATE if name.endswith(("CartPoleEnv", "MountainCarEnv"))}


class Snapshots(NamedTuple):
    save: Callable[[], Any]
    restore: Callable[[Any], None]


def find_snapshots(env: Any) -> Snapshots | None:
    """The game's own `snapshot` and `restore`, through wrappers that say they are `stateless`."""
    if all(callable(getattr(env, name, None)) for name in ("snapshot", "restore")):
        return Snapshots(env.snapshot, env.restore)
    if isinstance(env, gym.Wrapper):
        return find_snapshots(env.env) if getattr(env, "stateless", False) else None
    if (names := _STATE.get(_class_name(env))) is None:
        return None
    read, attributes = operator.attrgetter(*names, names[0]), vars(env)  # Always a tuple.
    return Snapshots(
        lambda: read(env), lambda state: attributes.update(zip(names, state, strict=False))
    )


def draws_no_noise(env: Any) -> bool:
    """Whether the game promises that its steps draw no random numbers."""
    if isinstance(env, gym.Wrapper):
        return getattr(env, "stateless", False) and draws_no_noise(env.env)
    return env.metadata.get("deterministic", False) or _class_name(env) in _NOISELESS


def _class_name(env: gym.Env) -> str:
    return f"{type(env).__module__}.{type(env).__name__}"
