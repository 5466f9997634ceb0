"""A `FrameEncoder` in stock Keras layers, so that a saved model takes a game's own observations."""

import cv2
import keras
import numpy as np
from keras import KerasTensor as Tensor
from keras import layers, ops

from common.envs.observations import FrameEncoder
from common.nets.plain import plain_model


def with_encoder(network: keras.Model, encoder: FrameEncoder) -> keras.Model:
    """`network`, which reads frames, as a model that reads observations of the encoder's Box."""
    shape, is_bytes = encoder.space.shape or (), encoder.dtype == np.uint8
    x = observation = keras.Input(shape, name="observation")
    if axes := encoder.image_axes:
        x = layers.Permute([1 + axis for axis in axes])(layers.Reshape((*shape, 1)[:3])(x))
        if x.shape[1:] != encoder.shape:
            x = _shrink(x, encoder.shape)
            x = ops.round(x) if is_bytes and encoder.scaling is None else x
    else:
        x = layers.Reshape(encoder.shape)(x)
    if encoder.scaling is not None:
        low, span = encoder.scaling
        x = ops.divide(ops.subtract(x, low), span)
        x = ops.round(255 * ops.clip(x, 0, 1)) if is_bytes else x
    return plain_model(keras.Model(observation, network(x)))


def _shrink(image: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Shrinking is linear along each side, so a shrunken identity is its matrix."""
    for side, equation in enumerate(("bhwc,hi->biwc", "bhwc,wi->bhic")):
        size = image.shape[1 + side]
        matrix = cv2.resize(np.eye(size), (shape[side], size), interpolation=cv2.INTER_AREA)
        shrunk = (*shape[: side + 1], *image.shape[side + 2 :])
        image = (layer := layers.EinsumDense(equation, shrunk, trainable=False))(image)
        layer.set_weights([matrix])
    return image
