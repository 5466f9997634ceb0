"""One check of a game before a run begins, which names what it does against the Gymnasium API."""

import inspect
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import passive_env_checker as checker

from common.envs.game import Game, as_number, read_mask
from common.envs.global_generators import given_back
from common.envs.observations import is_image
from common.errors import UsageError, describe_with_place
from common.randomness import draw_legal, stream
from common.run import console

CHECK_STEPS = 24


class _Breach(Exception):
    pass


def check_game(make: Callable[[], Game]) -> Game:
    """Plays a few random moves in a game of its own, and returns that game."""
    with given_back(), warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        game = make()
        if not game.is_atari:
            try:
                notes = set(_play(game, complaints))
            except _Breach as breach:
                raise UsageError(f"{game.name} breaks the Gymnasium API: {breach}") from None
            except UsageError:
                raise
            except Exception as error:
                raise UsageError(_blame(game, error)) from error
    for note in () if game.is_atari else sorted(notes):
        console.warn(f"{game.name}: {note}")
    return game


def _blame(game: Game, error: Exception) -> str:
    """The checker's own exceptions name a breach. Any other is the game's."""
    if inspect.trace()[-1].filename == checker.__file__:
        return f"{game.name} breaks the Gymnasium API: {error}"
    return f"{game.name} raised {describe_with_place(error)} under random play"


def _play(game: Game, complaints: list[warnings.WarningMessage]) -> Iterator[str]:
    """Yields what is odd but harmless."""
    env, rng, is_over = game.env, stream(0, "game check"), True
    checker.check_observation_space(env.observation_space)
    checker.check_action_space(env.action_space)
    _check_reset_takes_a_seed(env)
    for index in range(CHECK_STEPS):
        if is_over:
            game.seed_generators(index)
            result = checker.env_reset_passive_checker(env, seed=index)
            if not isinstance(result, tuple) or len(result) != 2:
                raise _Breach(f"reset() must return (observation, info). {_last(complaints)}")
            observation, info = result
            yield from _check_observation(game, game.encoder.space, observation, "reset()")
        _check_player(game, info, is_first=index == 0)
        action = game.decode(_random_action(game, info, rng))
        stepped: tuple = checker.env_step_passive_checker(env, action)
        if len(stepped) != 5:
            raise _Breach(
                "step() returns 4 values, as in the old Gym API, and must return 5: "
                "(observation, reward, terminated, truncated, info)"
            )
        observation, reward, terminated, truncated, info = stepped
        for name, value in (
            ("reward", reward),
            ("terminated", terminated),
            ("truncated", truncated),
        ):
            try:
                as_number(value)
            except TypeError, ValueError:
                raise _Breach(
                    f"the {name} of step() must be one number, got {value!r:.60}"
                ) from None
        yield from _check_observation(game, game.encoder.space, observation, "step()")
        is_over = terminated or truncated or (index + 1) % (game.step_limit or CHECK_STEPS) == 0


def refuse_two_players(name: str) -> UsageError:
    return UsageError(
        f'{name} is a game of two players, as its info["to_play"] says; only alphazero.main and '
        "muzero.main play those"
    )


def _check_player(game: Game, info: Mapping[str, Any], is_first: bool) -> None:
    player: Any = info.get("to_play")
    if not game.has_two_players:
        if "to_play" in info and game.is_current:
            if is_first:
                raise refuse_two_players(game.name)
            raise _Breach('step() gives info["to_play"], so reset() must give it too')
    elif np.ndim(player) or player not in (0, 1):
        raise _Breach(f'info["to_play"] must be 0 or 1 until the game ends, got {player!r:.60}')


def _check_reset_takes_a_seed(env: gym.Env) -> None:
    parameters = inspect.signature(env.unwrapped.reset).parameters.values()
    if not any(p.name == "seed" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise _Breach(
            "reset() takes no seed, as in the old Gym API; "
            "declare reset(self, *, seed=None, options=None), and return (observation, info)"
        )


def _random_action(game: Game, info: dict, rng: np.random.Generator) -> Any:
    if game.continuous:
        return rng.uniform(-1, 1, game.action_size)
    mask = read_mask(info)
    if mask is not None and (len(mask) != game.num_actions or not mask.any()):
        raise _Breach(
            f'info["action_mask"] must have an entry for each of the {game.num_actions} actions, '
            f"and allow one while the episode lasts; got {mask.astype(int).tolist()!s:.80}"
        )
    return draw_legal(mask, game.num_actions, rng)


def _check_observation(game: Game, space: spaces.Space, value: Any, source: str) -> Iterator[str]:
    """Refuses what would be read wrongly. Another dtype of the same numbers is no fault."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        keys: Any = space.keys() if isinstance(space, spaces.Dict) else range(len(space))
        for key in keys:
            yield from _check_observation(game, space[key], value[key], source)
        return
    outside = f"the observation of {source} is not in its space, {space}"
    if not isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        return
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise _Breach(f"{outside}: it is {value!r:.60}")
    if np.squeeze(array).shape != tuple(side for side in space.shape or () if side != 1):
        raise _Breach(f"{outside}: its shape is {array.shape}")
    array, has_fractions = array.reshape(space.shape), (array % 1 > 0).any()
    shown = f"{outside}: it holds {array.dtype} from {array.min():.4g} to {array.max():.4g}"
    if not isinstance(space, spaces.Box):
        if has_fractions or array.astype(space.dtype)[()] not in space:
            raise _Breach(shown)
        return
    is_outside = (array < space.low).any() or (array > space.high).any()
    if is_image(space) and game.encoder.scales:  # It is stored and scaled as its space says.
        span = space.high.astype(float) - space.low
        is_far = (array < space.low - span).any() or (array > space.high + span).any()
        is_dimmed = has_fractions or (array.dtype.kind == "f" and array.max() <= 1 < span.max())
        if is_far or (space.dtype.kind != "f" and (is_outside or is_dimmed)):
            raise _Breach(shown)
    if is_outside:
        yield f"observations leave the bounds of their space, {space}; they are used as they are"


def _last(complaints: list[warnings.WarningMessage]) -> str:
    """The checker's latest warning, without its colours."""
    return re.sub(r"\x1b\[\d+m|WARN: ", "", str(complaints[-1].message)) if complaints else ""
