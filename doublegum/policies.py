"""How the agents act."""

from collections.abc import Callable
from typing import Any

import numpy as np

from common.envs.game import Game
from common.envs.playthrough import Playthrough
from common.randomness import draw_index

BEHAVIOUR_NOISE_BOUND = 2.0


class RandomPolicy:
    def __init__(self, game: Game, continuous: bool) -> None:
        self._game, self._continuous = game, continuous

    def __call__(self, play: Playthrough, rng: np.random.Generator) -> Any:
        if self._continuous:
            return rng.uniform(-1, 1, self._game.action_size)
        return draw_index(self._game.num_actions, rng)


class NetworkPolicy:
    """Greedy, with ties to the lowest index; or the actor's action, with normal `noise`."""

    def __init__(
        self, predict: Callable[..., np.ndarray], continuous: bool, noise: float = 0.0
    ) -> None:
        self._predict, self._continuous, self._noise = predict, continuous, noise

    def __call__(self, play: Playthrough, rng: np.random.Generator) -> Any:
        output = self._predict("policy", play.frames)
        if not self._continuous:
            return int(output.argmax())
        if not self._noise:
            return output.astype(float)
        noise = clipped_noise(self._noise, BEHAVIOUR_NOISE_BOUND, output.shape, rng)
        return (output + noise).clip(-1, 1).astype(float)


def clipped_noise(
    deviation: float, bound: float, shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    return (deviation * rng.standard_normal(shape, np.float32)).clip(-bound, bound)
