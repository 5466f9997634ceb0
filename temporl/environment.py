"""The games of the deep agents: the authors' names, and their two Atari pipelines."""

import importlib.util
from typing import Any

import gymnasium as gym

from common.envs import atari
from common.envs.game import Game, make_game
from common.errors import UsageError
from temporl import mountain
from temporl.config import Config, ContinuousConfig

_STICKINESS = 0.25
_MAX_NO_OPS = 30


def make(config: Config, training: bool) -> Game:
    env_id, kwargs = _resolve(config, training)
    game = make_game(env_id, kwargs | config.env_kwargs, _pipeline(config, env_id, training))
    if config.env_max_steps is not None:
        game.tighten_limit(config.env_max_steps)
    if not game.is_atari and (config.no_frame_skip or config.image_size != Config.image_size):
        raise UsageError(f"--no_frame_skip and --image_size are for Atari, and not {config.env}")
    if config.agent == "tqn" and game.spec.is_image:
        raise UsageError("--agent=tqn appends the action to a vector; for images use tdqn or t-dqn")
    return game


def make_continuous(config: ContinuousConfig) -> Game:
    game = make_game(config.env, config.env_kwargs, continuous=True)
    if game.spec.is_image:
        raise UsageError(f"{config.env} shows images, and these agents read vectors")
    return game


def ends_at_lost_life(config: Config, game: Game) -> bool:
    return game.is_atari and not config.no_frame_skip


def _resolve(config: Config, training: bool) -> tuple[str, dict[str, Any]]:
    name = config.env.lower()
    if name == "mountain":
        sparse = ("MountainCar-v0", {"max_episode_steps": None})
        return sparse if config.sparse else (mountain.ENV_ID, {})
    if name == "moon" or name.startswith("lunarlander"):
        if importlib.util.find_spec("Box2D") is None:
            raise UsageError(
                f'{config.env} needs Box2D; use EXTRAS=box2d, or pip install ".[box2d]"'
            )
        return "LunarLander-v3" if name == "moon" else config.env, {}
    if (env_id := f"ALE/{atari.camel_case(name)}-v5") in gym.registry:
        return env_id, {
            "repeat_action_probability": _STICKINESS if training else 0.0,
            "max_num_frames_per_episode": 100_000 * _usual_skip(env_id),
        }
    return config.env, {}


def _usual_skip(env_id: str) -> int:
    return 3 if "SpaceInvaders" in env_id else 4  # At 4, its lasers would not show.


def _pipeline(config: Config, env_id: str, training: bool) -> atari.AtariOptions:
    shared: dict[str, Any] = {"size": config.image_size, "area_resize": True, "fire_to_start": True}
    if config.no_frame_skip:
        return atari.AtariOptions(frame_skip=1, max_pool=True, pad_zeros=True, **shared)
    skip = shared["frame_skip"] = _usual_skip(env_id)
    if training:
        return atari.AtariOptions(max_no_ops=_MAX_NO_OPS, **shared)
    # After whole steps, a greedy agent would play one and the same game of Breakout every time.
    return atari.AtariOptions(max_no_ops=_MAX_NO_OPS * skip, no_ops_are_frames=True, **shared)
