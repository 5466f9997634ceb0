"""The games of the deep agents, and the authors' two Atari pipelines."""

from typing import Any

from common.envs import atari
from common.envs.factory import game_of
from common.envs.game import Game
from common.errors import UsageError
from temporl import names
from temporl.config import Config, ContinuousConfig

_MAX_NO_OPS = 30


def make(config: Config, training: bool) -> Game:
    env_id, kwargs = names.resolve(config.env, config.sparse, training)
    pipeline = _pipeline(config, env_id, training)
    game = game_of(config, pipeline, name=env_id, kwargs=kwargs, for_evaluation=not training)
    if not game.is_atari and (config.no_frame_skip or config.image_size != Config.image_size):
        raise UsageError(f"--no_frame_skip and --image_size are for Atari, and not {config.env}")
    if config.agent == "tqn" and game.spec.is_image:
        raise UsageError("--agent=tqn appends the action to a vector; for images use tdqn or t-dqn")
    return game


def make_continuous(config: ContinuousConfig) -> Game:
    game = game_of(config, continuous=True)
    if game.spec.is_image:
        raise UsageError(f"{config.env} shows images, and these agents read vectors")
    return game


def ends_at_lost_life(config: Config, game: Game) -> bool:
    return game.is_atari and not config.no_frame_skip


def _pipeline(config: Config, env_id: str, training: bool) -> atari.AtariOptions:
    shared: dict[str, Any] = {"size": config.image_size, "area_resize": True, "fire_to_start": True}
    if config.no_frame_skip:
        return atari.AtariOptions(frame_skip=1, max_pool=True, pad_zeros=True, **shared)
    frame_skip = shared["frame_skip"] = names.usual_frame_skip(env_id)
    if training:
        return atari.AtariOptions(max_no_ops=_MAX_NO_OPS, **shared)
    # After whole steps, a greedy agent would play one and the same game of Breakout every time.
    return atari.AtariOptions(max_no_ops=_MAX_NO_OPS * frame_skip, no_ops_are_frames=True, **shared)
