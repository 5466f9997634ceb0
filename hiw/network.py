"""The policy and value network. Its last hidden layer also gives the dynamic features."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import keras
import numpy as np

from common.envs.observations import ObservationSpec
from common.nets.initialisers import glorot
from common.nets.torsos import users_torso
from common.randomness import stream
from hiw.config import Config

Norm = Literal["batch", "renorm"] | None


class Conv(NamedTuple):
    filters: int
    size: int
    stride: int


CONVS = (Conv(filters=16, size=8, stride=4), Conv(filters=32, size=4, stride=2))


def build_network(config: Config, spec: ObservationSpec, num_actions: int) -> keras.Model:
    """Maps observations (pixels in 0..255) to "hidden", "policy" logits and, if asked, "value"."""
    rng = stream(config.seed, "network")
    norm: Norm = None
    if config.use_batch_normalization:
        norm = "renorm" if config.use_batch_renorm else "batch"
    observation = keras.Input(spec.shape, name="observation")
    units = config.model_dense_units
    # For vectors, a dense layer takes the place of the convolutions.
    convs, dense = (CONVS, [units]) if spec.is_image else ((), [units, units])
    if torso := users_torso(config, spec):
        outputs = {"hidden": torso(observation)}
    else:
        scaled = config.scale_pixels and spec.dtype == "uint8"
        x = keras.layers.Rescaling(1 / 255)(observation) if scaled else observation
        outputs = {"hidden": papers_torso(x, convs, dense, norm, rng, config.batch_norm_momentum)}
    heads = {"policy": num_actions}
    if config.compute_value:
        heads["value"] = config.support.size if config.support else 1
    for name, size in heads.items():
        head = keras.layers.Dense(
            size, kernel_initializer="zeros" if config.zero_heads else glorot(rng), name=name
        )
        outputs[name] = head(outputs["hidden"])
    return keras.Model(observation, outputs)


def papers_torso(
    x: keras.KerasTensor,
    convs: Sequence[Conv],
    units: Sequence[int],
    norm: Norm,
    rng: np.random.Generator,
    momentum: float = Config.batch_norm_momentum,
) -> keras.KerasTensor:
    """Unpadded convolutions, then dense layers; each is followed by the norm and a ReLU."""

    def activate(x: keras.KerasTensor) -> keras.KerasTensor:
        if norm is not None:
            x = keras.layers.BatchNormalization(momentum=momentum, renorm=norm == "renorm")(x)
        return keras.layers.ReLU()(x)

    for conv in convs:
        x = activate(keras.layers.Conv2D(*conv, kernel_initializer=glorot(rng))(x))
    x = keras.layers.Flatten()(x)
    for width in units:
        x = activate(keras.layers.Dense(width, kernel_initializer=glorot(rng))(x))
    return x
