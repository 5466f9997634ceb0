"""The game of a run, checked before anything is written, and described."""

import dataclasses

from common.envs.atari import AtariOptions
from common.envs.game import Game, make_game
from common.errors import UsageError
from common.replay import frame_bytes
from muzero.config import Config
from muzero.replay import entry_type


def make(config: Config, training: bool = False) -> Game:
    pipeline = AtariOptions(
        frame_skip=config.frame_skip,
        size=config.obs_shape[0],
        area_resize=True,
        max_pool=True,
        max_no_ops=30,
        no_ops_are_frames=True,
        fire_to_start=True,
    )
    game = make_game(config.env, config.env_kwargs, pipeline)
    game.spec = dataclasses.replace(game.spec, history=config.num_stack)
    if not training or not (game.is_atari or game.step_limit):
        game.tighten_limit(config.max_steps)
    return game


def check_and_describe(config: Config) -> list[str]:
    """The start-up summary. Refuses settings that do not fit the game or the machine."""
    game = make(config, training=True)
    if config.preset != "small" and not game.spec.is_image:
        raise UsageError(
            f"--preset={config.preset} reads images; use --preset=small for {config.env}"
        )
    if game.step_limit and game.step_limit >= config.buffer_capacity:
        raise UsageError(
            f"--buffer_capacity={config.buffer_capacity} cannot hold one episode of "
            f"{game.step_limit:,} steps; raise it"
        )
    entry = entry_type(game.num_actions).itemsize + 48  # With its priorities and frame index.
    memory = frame_bytes(game.spec, config.buffer_capacity, "buffer_capacity", beside=entry)
    ratio = config.replay_ratio
    pace = f"{ratio:g} updates a step" if ratio else "an update for each round of play"
    return [
        f"Game      {game.describe()}",
        f"Model     {config.preset}; {config.search} search, {config.num_simulations} simulations",
        f"Replay    {config.buffer_capacity:,} entries, {memory / 1e6:,.0f} MB when full; {pace}",
    ]
