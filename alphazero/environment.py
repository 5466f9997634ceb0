"""The game of a run, by the authors' name for it or by any other."""

from typing import Any

import gymnasium as gym

import alphazero.games  # noqa: F401  Registers them.
from alphazero import names
from alphazero.config import GameConfig
from alphazero.games.wrappers import wrap
from common.envs.atari import AtariOptions
from common.envs.factory import game_of
from common.envs.game import Game
from common.envs.registry import find_spec
from common.errors import UsageError

RAM = AtariOptions(frame_skip=3, history=1, ram=True, for_planning=True)
_LEFT_OUT = {
    "teaching": "its source is not public",
    "racestrategy-v1": "it needs Formula 1 data that is not public; use RaceStrategy-v0",
}


def make(
    config: GameConfig,
    atari: AtariOptions = RAM,
    continuous: bool | None = False,
    for_evaluation: bool = False,
) -> Game:
    name, letters, kwargs = _resolve(config)
    spec, horizon = find_spec(name), config.max_episode_steps
    if spec.id in ("RaceStrategy-v0", "Trading-v0"):
        if not (horizon := horizon or config.env_kwargs.get("max_episode_steps")):
            raise UsageError(f"{config.env} has no length of its own; give --max_episode_steps")
        kwargs["horizon"] = horizon
    kwargs |= {flag: getattr(config, flag) for flag in names.FLAGS.get(spec.id, ())}
    if config.game_rules == 1 and str(spec.entry_point).startswith(("gymnasium.", "alphazero.")):
        kwargs["max_episode_steps"] = None  # The horizon replaced these games' limits then too.
    game = game_of(
        config, atari, continuous, name=name, kwargs=kwargs, for_evaluation=for_evaluation
    )
    if letters:
        game = Game(config.env, wrap(game.env, name, letters), game.step_limit, continuous)
    return game


def _resolve(config: GameConfig) -> tuple[str, str, dict[str, Any]]:
    """The game's id, the letters of its wrappers, and the keywords that its name stands for."""
    if reason := _LEFT_OUT.get(config.env.lower()):
        raise UsageError(f"{config.env} is left out: {reason}")
    name, letters, kwargs = names.game_id(config.env, config.EXPLORES), "", {}
    if match := names.CHAIN.fullmatch(name):
        name, kwargs = f"NeedleChain{'Ordered' if match[1] else ''}-v0", {"n": int(match[2])}
    elif match := names.WRAPPED.fullmatch(name):
        versions = [spec.version or 0 for spec in gym.registry.values() if spec.name == match[1]]
        name, letters = f"{match[1]}-v{match[2] or max(versions, default=0)}", match[3]
    if name == "NeedleChain-v0":
        kwargs["layout_seed"] = config.seed
    return name, letters, kwargs
