"""The authors' names for the games of the deep agents."""

import importlib.util
from typing import Any

import gymnasium as gym

from common.envs import atari
from common.errors import UsageError
from temporl import mountain

_STICKINESS = 0.25


def resolve(env: str, sparse: bool = False, training: bool = True) -> tuple[str, dict[str, Any]]:
    """The Gymnasium id behind a name, and the keywords that the name stands for."""
    name = env.lower()
    if name == "mountain":
        return ("MountainCar-v0", {"max_episode_steps": None}) if sparse else (mountain.ENV_ID, {})
    if name == "moon" or name.startswith("lunarlander"):
        if importlib.util.find_spec("Box2D") is None:
            raise UsageError(f'{env} needs Box2D; use EXTRAS=box2d, or pip install ".[box2d]"')
        return "LunarLander-v3" if name == "moon" else env, {}
    if (env_id := f"ALE/{atari.camel_case(name)}-v5") in gym.registry:
        return env_id, {
            "repeat_action_probability": _STICKINESS if training else 0.0,
            "max_num_frames_per_episode": 100_000 * usual_frame_skip(env_id),
        }
    return env, {}


def is_authors_task(env: str) -> bool:
    return env.lower() in ("mountain", "moon") or env.endswith(mountain.ENV_ID)


def usual_frame_skip(env_id: str) -> int:
    return 3 if "SpaceInvaders" in env_id else 4  # At 4, its lasers would not show.
