"""The game of a run: the authors' names for it, their flags, and the horizon."""

import dataclasses
import re
from typing import Any, TypeVar

import gymnasium as gym

import alphazero.games  # noqa: F401  Registers them.
from alphazero.config import GameConfig
from alphazero.games.taxi import read_layout
from alphazero.games.wrappers import wrap
from common.envs.atari import AtariOptions
from common.envs.game import Game, find_spec, make_game
from common.errors import UsageError

ConfigT = TypeVar("ConfigT", bound=GameConfig)

RAM = AtariOptions(frame_skip=3, history=1, ram=True, for_planning=True)
_NAMES = {
    "taxi": "MazeTaxi-v0",
    "taxieasy": "MazeTaxiEasy-v0",
    "riverswim": "RiverSwim-v0",
    "riverswim-continuous": "RiverSwimContinuous-v0",
    "cliff": "Cliff-v0",
    "racestrategy": "RaceStrategy-v0",
    "trading": "Trading-v0",
    "chain": "SlipperyChain-v0",
    "toy": "GambleToy-v0",
}
_EXPLORATION_NAMES = {"chain": "NeedleChain-v0", "toy": "SpreadToy-v0"}
_LEFT_OUT = {
    "teaching": "its source is not public",
    "racestrategy-v1": "it needs Formula 1 data that is not public; use RaceStrategy-v0",
}
_FLAGS = {  # The settings that each game takes as keywords.
    "MazeTaxi-v0": ("grid",),
    "MazeTaxiEasy-v0": ("grid",),
    "RiverSwimContinuous-v0": ("chain_dim", "fail_prob"),
    "RaceStrategy-v0": ("scale_reward",),
}


def make(
    config: GameConfig, horizon: int, atari: AtariOptions = RAM, continuous: bool | None = False
) -> Game:
    """`horizon` replaces the limits of our games and Gymnasium's, and tightens a user's."""
    name, letters, kwargs = _resolve(config)
    spec = find_spec(name)
    if spec.id in ("RaceStrategy-v0", "Trading-v0"):
        kwargs["horizon"] = horizon
    kwargs |= {flag: getattr(config, flag) for flag in _FLAGS.get(spec.id, ())} | config.env_kwargs
    game = make_game(name, kwargs, atari, continuous)
    is_stock = str(spec.entry_point).startswith(("gymnasium.", "alphazero."))
    if is_stock and "max_episode_steps" not in kwargs:
        game.step_limit = None
    if letters:
        game = Game(config.env, wrap(game.env, name, letters), game.step_limit, continuous)
    game.tighten_limit(horizon)
    return game


def _resolve(config: GameConfig) -> tuple[str, str, dict[str, Any]]:
    """The game's id, the letters of its wrappers, and the keywords that its name stands for."""
    name = config.env
    if reason := _LEFT_OUT.get(name.lower()):
        raise UsageError(f"{name} is left out: {reason}")
    names = _NAMES | (_EXPLORATION_NAMES if config.EXPLORES else {})
    name, letters, kwargs = names.get(name.lower(), name), "", {}
    if match := re.fullmatch(r"chain(ordered)?-(\d{1,9})", name.lower()):
        name, kwargs = f"NeedleChain{'Ordered' if match[1] else ''}-v0", {"n": int(match[2])}
    elif match := re.fullmatch(r"(.+)-v(\d*)([nrsp]+)", name):
        versions = [spec.version or 0 for spec in gym.registry.values() if spec.name == match[1]]
        name, letters = f"{match[1]}-v{match[2] or max(versions, default=0)}", match[3]
    if name == "NeedleChain-v0":
        kwargs["layout_seed"] = config.seed
    return name, letters, kwargs


def with_map_inside(config: ConfigT) -> ConfigT:
    """Replaces the name of a Taxi's map by the map, so that the run folder holds it."""
    if "grid" not in _FLAGS.get(_resolve(config)[0], ()):
        return config
    kwargs = dict(config.env_kwargs)
    grid = read_layout(str(kwargs.pop("grid", config.grid)))
    return dataclasses.replace(config, grid=grid, env_kwargs=kwargs)


def unused_flags(config: GameConfig) -> dict[str, str]:
    taken = _FLAGS.get(_resolve(config)[0], ())
    return {f: f"--env={id_}" for id_, flags in _FLAGS.items() for f in flags if f not in taken}
