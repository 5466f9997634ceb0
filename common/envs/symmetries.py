"""The symmetries that a board game declares, as rearrangements of its frames and its actions."""

import dataclasses
import math
from collections.abc import Callable

import gymnasium as gym
import numpy as np

from common.envs.game import Game
from common.envs.global_generators import given_back
from common.envs.playthrough import Playthrough
from common.envs.snapshots import draws_no_noise
from common.errors import UsageError, describe
from common.randomness import draw_legal, stream

_CHECKED_GAMES, _CHECKED_MOVES = 3, 100


@dataclasses.dataclass(frozen=True)
class Symmetries:
    """Under symmetry s, entry i of a frame is the original's `entries[s, i]`. Actions move alike.

    Each method takes [B, ...] rows, and in `which` the [B] symmetry of each.
    """

    entries: np.ndarray  # [S, entries of a frame]
    actions: np.ndarray  # [S, A]

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(len(self.actions), size=count)

    def frames(self, frames: np.ndarray, which: np.ndarray) -> np.ndarray:
        """The last axis may hold several frames, one after another."""
        return _rearranged(frames, self.entries[which])

    def policies(self, policies: np.ndarray, which: np.ndarray) -> np.ndarray:
        """For anything with an entry for each action on its last axis, one-hot actions too."""
        return _rearranged(policies, self.actions[which])


def _rearranged(rows: np.ndarray, orders: np.ndarray) -> np.ndarray:
    parts = rows.reshape(len(rows), -1, orders.shape[1])
    return np.take_along_axis(parts, orders[:, None], axis=2).reshape(rows.shape)


def find_symmetries(game: Game) -> Symmetries | None:
    """From the game's method `symmetries(observation, policy)`, which is given numbered entries."""
    declare = getattr(game.env, "symmetries", None)
    if declare is None:
        return None
    space = game.env.observation_space
    if game.spec.is_image or not isinstance(space, gym.spaces.Box | gym.spaces.MultiBinary):
        raise _refusal(game, "they can only rearrange a Box or MultiBinary that is no picture")
    size, actions = math.prod(space.shape), np.arange(game.num_actions)
    try:
        pairs = [
            (np.arange(size), actions),
            *declare(np.arange(size).reshape(space.shape), actions),
        ]
        both = np.unique([np.append(*pair) for pair in pairs], axis=0).astype(np.intp)
    except Exception as error:
        raise _refusal(game, f"calling it led to {describe(error)}") from error
    for orders, count in ((both[:, :size], size), (both[:, size:], len(actions))):
        if (np.sort(orders) != np.arange(count)).any():
            raise _refusal(game, "each must only move the entries about")
    player = np.tile(np.arange(size, game.spec.frame_shape[0]), (len(both), 1))
    return Symmetries(np.hstack([both[:, :size], player]), both[:, size:])


def check_symmetries(make: Callable[[], Game]) -> None:
    """Plays random moves beside their images, if the game says that it draws no noise."""
    with given_back():
        game, rng = make(), stream(0, "symmetry check")
        if (symmetries := find_symmetries(game)) is None or not draws_no_noise(game.env):
            return
        plays = Playthrough(game, rng), Playthrough(make(), rng)
        for index in range(len(symmetries.actions)):
            if not all(_holds(symmetries, index, *plays, seed) for seed in range(_CHECKED_GAMES)):
                raise _refusal(game, "a mirrored move does not lead to the mirrored board")


def _holds(
    symmetries: Symmetries, index: int, play: Playthrough, image: Playthrough, seed: int
) -> bool:
    def is_mirrored() -> bool:
        is_alike = np.array_equal(play.frames[-1][symmetries.entries[index]], image.frames[-1])
        return is_alike and (play.score, play.over) == (image.score, image.over)

    rng, order = stream(seed, "symmetry check"), symmetries.actions[index].tolist()
    play.reset(seed)
    image.reset(seed)
    if not is_mirrored():
        return True  # Nothing can be told from a start that is not its own image.
    while not play.over and len(play.actions) < _CHECKED_MOVES:
        action = draw_legal(play.mask, len(order), rng)
        if not image.allows(order.index(action)):
            return False
        play.step(action)
        image.step(order.index(action))
        if not is_mirrored():
            return False
    return True


def _refusal(game: Game, reason: str) -> UsageError:
    return UsageError(
        f"the symmetries() of {game.name} are wrong: {reason}; mend them, or add "
        "--use_symmetries=False"
    )
