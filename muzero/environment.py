"""The game of a run, checked before anything is written, and described."""

import dataclasses

from common.envs.atari import AtariOptions
from common.envs.check import check_game
from common.envs.factory import game_of
from common.envs.game import Game
from common.envs.symmetries import check_symmetries
from common.errors import UsageError
from common.machine.limits import frame_bytes, require_memory, require_update_fits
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
    game = game_of(config, pipeline)
    game.spec = dataclasses.replace(game.spec, history=config.num_stack)
    if training and config.game_rules == 1 and (game.is_atari or game.own_limit):
        game.step_limit = game.own_limit  # Then, the horizon of such games was for evaluation.
    if not training and (cap := config.eval_max_steps):
        game.step_limit = min(cap, game.step_limit or cap)
    return game


def check_and_describe(config: Config) -> tuple[Game, list[str]]:
    """The game and the start-up summary. Refuses settings that do not fit it, or the memory."""
    game = check_game(lambda: make(config, training=True))
    if config.players == 2 and config.use_symmetries:
        check_symmetries(lambda: make(config, training=True))
    if config.preset.startswith("atari") and not game.spec.is_image:
        raise UsageError(
            f"--preset={config.preset} reads images; use --preset=small for {config.env}"
        )
    if game.step_limit and game.step_limit >= config.buffer_capacity and not game.may_never_end:
        raise UsageError(
            f"--buffer_capacity={config.buffer_capacity} cannot hold one episode of "
            f"{game.step_limit:,} steps; raise it"
        )
    entry = (
        entry_type(game.num_actions, game.mask_size).itemsize + 48
    )  # With its priorities and frame index.
    memory = frame_bytes(game.spec, config.buffer_capacity, "buffer_capacity", beside=entry)
    widths = [config.state_units, config.hidden_units, 2 * config.num_cat + game.num_actions]
    rows = config.batch_size * (config.model_rollout_length + 1)
    require_update_fits(
        game.spec, widths, rows, "--batch_size, --num_cat or --model_rollout_length"
    )
    nodes = (
        max(config.num_actors, config.reanalyse_ratio * config.batch_size) * config.num_simulations
    )
    node_bytes = 40 * game.num_actions + 4 * config.state_units
    search = nodes * node_bytes + 4 * game.num_actions**2  # The actions are one-hot.
    require_memory(search, "the search", "--num_actors or --num_simulations")
    ratio = config.replay_ratio
    pace = f"{ratio:g} updates a step" if ratio else "an update for each round of play"
    return game, [
        f"Model     {config.preset}; {config.search} search, {config.num_simulations} simulations",
        f"Replay    {config.buffer_capacity:,} entries, {memory / 1e6:,.0f} MB when full; {pace}",
    ]
