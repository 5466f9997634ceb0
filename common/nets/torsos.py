"""--torso: a user's hidden layers, between the scaled observation and an agent's heads."""

import contextlib
import itertools
import math
import random
from collections.abc import Callable, Iterator

import keras
import numpy as np
from keras import KerasTensor as Tensor
from keras import layers

from common.config import DeepConfig
from common.envs.observations import ObservationSpec
from common.errors import UsageError, describe
from common.flags.references import resolve
from common.randomness import draw_seed, stream

Torso = Callable[[Tensor], Tensor]


def grid(x: Tensor) -> Tensor:
    """For small grids such as 7x7x3: one padded 3x3 convolution, and a dense layer."""
    if len(x.shape) != 4:
        raise UsageError(
            f"--torso=grid needs a grid or an image, but observations have the shape {x.shape[1:]}"
        )
    x = layers.Conv2D(16, 3, padding="same", activation="relu")(x)
    return layers.Dense(128, "relu")(layers.Flatten()(x))


BUILT_IN: dict[str, Torso] = {"grid": grid}


def users_torso(config: DeepConfig, spec: ObservationSpec, flat: bool = True) -> Torso | None:
    """What maps [B, *spec.shape] observations to features, or None for the paper's own layers.

    The user's function gets pixels in 0..1, and a small grid in its own shape. Whatever else the
    observation holds beside such a grid joins the features. Each call makes new layers, whose
    starting weights and dropout follow from the run's seed.

    Args:
      flat: whether to flatten the features to [B, size].
    """
    if (name := config.torso) is None:
        return None
    function, rng = BUILT_IN.get(name) or resolve(name, "torso"), stream(config.seed, "torso")
    numbers = itertools.count()

    def torso(observation: Tensor) -> Tensor:
        x, *others = split_off_grid(scaled_pixels(observation, spec), spec)
        own = keras.Input(x.shape[1:])
        with _seeded_globals(draw_seed(rng)):
            features = _checked_call(function, name, own)
        # In a model of its own, so that two copies of a torso may give their layers one name.
        features = keras.Model(own, features, name=f"torso_{next(numbers)}")(x)
        if others:
            return layers.Concatenate()([layers.Flatten()(part) for part in (features, *others)])
        return layers.Flatten()(features) if flat else features

    return torso


def _checked_call(function: Torso, name: str, x: Tensor) -> Tensor:
    try:
        features = function(x)
    except UsageError:
        raise
    except Exception as error:
        cause = describe(error)[:300]
        raise UsageError(f"--torso={name} fails on a tensor of shape {x.shape}: {cause}") from error
    shape: tuple = features.shape if isinstance(features, Tensor) else ()
    if len(shape) < 2 or shape[0] is not None or not all(shape[1:]):
        raise UsageError(
            f"--torso={name} must return one Keras tensor with a fixed shape for each observation, "
            f"but returned {' '.join(str(features).split())[:100]}"
        )
    return features


def scaled_pixels(x: Tensor, spec: ObservationSpec) -> Tensor:
    return layers.Rescaling(1 / 255)(x) if spec.dtype == np.uint8 else x


def split_off_grid(x: Tensor, spec: ObservationSpec) -> list[Tensor]:
    """The grid, with its frames as channels, oldest first; and the entries before and after it."""
    if (shape := spec.grid_shape) is None:
        return [x]
    size, start, end = spec.frame_shape[0], spec.grid_start, spec.grid_start + math.prod(shape)
    x = layers.Permute((2, 1))(layers.Reshape((spec.history, size))(x))
    spans = [(a, b) for a, b in ((start, end), (0, start), (end, size)) if a < b]
    cells, *others = (layers.Cropping1D((a, size - b))(x) for a, b in spans)
    cells = layers.Permute((1, 2, 4, 3))(layers.Reshape((*shape, spec.history))(cells))
    return [layers.Reshape((*shape[:2], -1))(cells), *others]


@contextlib.contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """A Keras layer that is given no seed takes one from Python's generator."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
