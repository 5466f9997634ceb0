"""Makes the game of a run, by the rules that all programs share."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from common.config import AgentConfig, TwoPlayerConfig
from common.envs.atari import PLAIN, AtariOptions
from common.envs.game import SHARED_CAP, Game, make_game

_EVALUATION_NO_OP_FRAMES = 30


def game_of(
    config: AgentConfig,
    atari: AtariOptions = PLAIN,
    continuous: bool | None = False,
    *,
    name: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    for_evaluation: bool = False,
) -> Game:
    """The game, with the run's horizon.

    Args:
      name, kwargs: what a paper's own name for a game stands for. The user's keywords override.
      for_evaluation: an Atari game that would always begin alike then begins with some no-ops.
    """
    if for_evaluation and not atari.max_no_ops:
        varied = {"max_no_ops": _EVALUATION_NO_OP_FRAMES, "no_ops_are_frames": True}
        atari = dataclasses.replace(atari, **varied)  # type: ignore[arg-type]
    given = {**(kwargs or {}), **config.env_kwargs}
    is_current = config.game_rules > 1
    if not is_current and not atari.for_planning:
        given.pop("frameskip", None)
    game = make_game(name or config.env, given, atari, continuous, config.seed, is_current)
    if (horizon := config.max_episode_steps) is not None:
        game.step_limit = horizon if is_current else min(horizon, game.own_limit or horizon)
    elif game.own_limit is None and not game.is_atari:
        game.step_limit = SHARED_CAP
    if isinstance(config, TwoPlayerConfig) and config.players == 2:
        game.admit_two_players()
    return game
