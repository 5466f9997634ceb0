"""The small residual network of board games (Silver et al. 2018), for AlphaZero and MuZero."""

from collections.abc import Callable, Sequence

import numpy as np
from keras import KerasTensor as Tensor
from keras import layers

from common.envs.observations import ObservationSpec
from common.nets.initialisers import glorot
from common.nets.torsos import split_off_grid

_LARGEST_SIDE = 20  # A picture is halved until it is no larger than a Go board.
_HEAD_CHANNELS, _HEAD_UNITS = 4, 64
_MOMENTUM = 0.9  # Keras's 0.99 would trail the weights for much of a short run.


def _batch_norm() -> layers.Layer:
    return layers.BatchNormalization(momentum=_MOMENTUM)


class Residual:
    """Builds the parts: of 3x3 convolutions on a grid, and of dense layers on a vector."""

    def __init__(
        self, width: int, rng: np.random.Generator, norm: Callable[[], layers.Layer] = _batch_norm
    ) -> None:
        self._width, self._rng, self._norm = width, rng, norm

    def stem(self, observation: Tensor, spec: ObservationSpec) -> Tensor:
        """The first layers, on an observation whose pixels have been scaled."""
        x, *others = split_off_grid(observation, spec)
        if others:
            x = with_planes(x, [layers.Flatten()(part) for part in others])
        while len(x.shape) == 4 and max(x.shape[1:3]) > _LARGEST_SIDE:
            x = self.layer(x, stride=2)
        return self.layer(x)

    def tower(self, x: Tensor, blocks: int) -> Tensor:
        for _ in range(blocks):
            x = layers.ReLU()(layers.Add()([x, self.layer(self.layer(x), relu=False)]))
        return x

    def head(self, x: Tensor) -> Tensor:
        """All of a head but its last layer."""
        if len(x.shape) == 4:
            x = layers.Flatten()(self.layer(x, _HEAD_CHANNELS, size=1))
        return layers.Dense(_HEAD_UNITS, "relu", kernel_initializer=glorot(self._rng))(x)

    def layer(
        self, x: Tensor, width: int = 0, size: int = 3, stride: int = 1, relu: bool = True
    ) -> Tensor:
        width, start = width or self._width, {"kernel_initializer": glorot(self._rng)}
        if len(x.shape) == 4:
            x = layers.Conv2D(width, size, stride, "same", use_bias=False, **start)(x)
        else:
            x = layers.Dense(width, use_bias=False, **start)(x)
        x = self._norm()(x)
        return layers.ReLU()(x) if relu else x


def with_planes(image: Tensor, vectors: Sequence[Tensor]) -> Tensor:
    """Appends a constant plane for each entry of the vectors."""
    points = [layers.Reshape((1, 1, -1))(vector) for vector in vectors]
    return layers.Concatenate()(
        [image, *(layers.UpSampling2D(image.shape[1:3])(p) for p in points)]
    )
