"""The hidden layers of networks, as stock Keras layers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import keras
import numpy as np

from common.randomness import draw_seed

Norm = Literal["batch", "renorm"] | None


class Conv(NamedTuple):
    filters: int
    size: int
    stride: int


def glorot(rng: np.random.Generator) -> keras.Initializer:
    """Keras's default initialiser, seeded without touching any global generator."""
    return keras.initializers.GlorotUniform(seed=draw_seed(rng))


def torso(
    x: keras.KerasTensor,
    convs: Sequence[Conv],
    units: Sequence[int],
    norm: Norm,
    rng: np.random.Generator,
) -> keras.KerasTensor:
    """Unpadded convolutions, then dense layers; each is followed by the norm and a ReLU."""

    def activate(x: keras.KerasTensor) -> keras.KerasTensor:
        if norm is not None:
            x = keras.layers.BatchNormalization(renorm=norm == "renorm")(x)
        return keras.layers.ReLU()(x)

    for conv in convs:
        x = activate(keras.layers.Conv2D(*conv, kernel_initializer=glorot(rng))(x))
    x = keras.layers.Flatten()(x)
    for width in units:
        x = activate(keras.layers.Dense(width, kernel_initializer=glorot(rng))(x))
    return x
