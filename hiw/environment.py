"""The game of a run: made from the config, checked before anything is written, and described."""

import math

import numpy as np

from common.envs import check
from common.envs.atari import AtariOptions
from common.envs.factory import game_of
from common.envs.game import Game
from common.envs.simulator import check_simulator
from common.errors import RunError, UsageError
from common.machine.limits import frame_bytes, require_update_fits
from hiw.config import Config
from hiw.features import BASIC_KEY, own_features
from hiw.games.grid import GridGame

MAX_TUPLE_PREFIXES = 100_000  # Table entries that one node may touch: width 3 over 447 features.


def make_game(config: Config) -> Game:
    game = game_of(config, AtariOptions(frame_skip=config.atari_frameskip, for_planning=True))
    if isinstance(game.env, GridGame) and config.max_episode_steps:  # Under the older rules too.
        game.step_limit = config.max_episode_steps
    return game


def check_game(config: Config) -> Game:
    """Refuses a game that these settings cannot plan on; otherwise returns one."""
    game = check.check_game(lambda: make_game(config))
    info = game.reset(seed=0).info
    if config.features == "BASIC" and BASIC_KEY not in info:
        raise UsageError(
            f'--features=BASIC needs a grid game, or one that gives info["{BASIC_KEY}"]; '
            f"use --features=dynamic for {config.env}"
        )
    try:
        counts = {flag: len(own.values(game)) for flag, own in own_features(config).items()}
    except RunError as error:
        raise UsageError(str(error)) from error
    if config.low_level_planner != "BFS":
        basic = config.features == "BASIC"
        count = np.size(info[BASIC_KEY]) if basic else config.model_dense_units
        _check_width(
            "low_level_width", config.low_level_width, counts.get("low_level_features", count)
        )
    if config.hierarchical and config.high_level_planner != "BFS":
        count = config.downsampling_tiles_w * config.downsampling_tiles_h
        _check_width(
            "high_level_width", config.high_level_width, counts.get("high_level_features", count)
        )
    if config.render and not game.spec.is_image:
        raise UsageError(f"--render draws observations, and those of {config.env} are not images")
    frame_bytes(game.spec, config.replay_capacity, "replay_capacity")
    widths = [config.model_dense_units] * 2
    widths.append(game.num_actions + config.value_classification_supports)
    require_update_fits(game.spec, widths, config.batch_size, "--batch_size or --model_dense_units")
    check_simulator(lambda: make_game(config))
    return game


def _check_width(flag: str, width: int | None, features: int) -> None:
    if (
        width is not None
        and width <= features
        and math.comb(features, width - 1) > MAX_TUPLE_PREFIXES
    ):
        raise UsageError(
            f"--{flag}={width} over {features} features makes too many tuples for each node; "
            "use a smaller width, or None"
        )


def describe(config: Config, game: Game) -> list[str]:
    """The start-up summary."""
    low = _planner_name(config.low_level_planner, config.low_level_width)
    planners = f"{low} on {config.low_level_features or f'{config.features} features'}"
    tiles = f"{config.downsampling_tiles_w}x{config.downsampling_tiles_h} tiles"
    if config.plans_ahead:
        planners = f"Frontier on {tiles}"
    if config.hierarchical:
        high = _planner_name(config.high_level_planner, config.high_level_width)
        planners = f"{high} on {config.high_level_features or tiles}, over {planners}"
    replay = frame_bytes(game.spec, config.replay_capacity, "replay_capacity")
    return [
        f"Planning  {planners}; {config.interactions_budget} interactions a step",
        f"Replay    {config.replay_capacity:,} steps, {replay / 1e6:,.0f} MB when full",
    ]


def _planner_name(planner: str, width: int | None) -> str:
    return planner if planner == "BFS" else f"{planner}({width or 'n'})"
