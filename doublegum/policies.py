"""How the agents act."""

from collections.abc import Callable
from typing import Any

import numpy as np

from common.envs.playthrough import Playthrough
from common.learning.distributions import among_legal

BEHAVIOUR_NOISE_BOUND = 2.0


class NetworkPolicy:
    """Greedy, with ties to the lowest index; or the actor's action, with normal `noise`."""

    def __init__(self, predict: Callable[..., np.ndarray], noise: float = 0.0) -> None:
        self._predict, self._noise = predict, noise

    def __call__(self, play: Playthrough, rng: np.random.Generator) -> Any:
        output = self._predict("policy", play.frames)
        if not play.game.continuous:
            return int(among_legal(output, play.mask).argmax())
        if not self._noise:
            return output.astype(float)
        noise = clipped_noise(self._noise, BEHAVIOUR_NOISE_BOUND, output.shape, rng)
        return (output + noise).clip(-1, 1).astype(float)


def clipped_noise(
    deviation: float, bound: float, shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    return (deviation * rng.standard_normal(shape, np.float32)).clip(-bound, bound)
