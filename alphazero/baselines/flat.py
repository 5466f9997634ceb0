"""A Keras model as a function of one vector, theta."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from common.errors import UsageError


class Flat:
    """Every weight of the model must be trainable."""

    def __init__(self, model: keras.Model) -> None:
        if model.non_trainable_variables:
            raise UsageError(
                "this agent treats its network as a function of the trainable weights alone, so "
                "--torso cannot hold a batch norm, dropout or frozen weights"
            )
        self.model = model
        self._shapes = [tuple(weight.shape) for weight in model.weights]
        self._sizes = [int(np.prod(shape)) for shape in self._shapes]
        self.spec = tf.TensorSpec([sum(self._sizes)])

    def __call__(self, theta: tf.Tensor, *inputs: Any) -> Any:
        parts = zip(tf.split(theta, self._sizes), self._shapes, strict=True)
        weights = [tf.reshape(part, shape) for part, shape in parts]
        return self.model.stateless_call(weights, [], *inputs)[0]

    def read(self) -> np.ndarray:
        return np.concatenate([weight.ravel() for weight in self.model.get_weights()])

    def write(self, theta: np.ndarray) -> None:
        parts = np.split(theta, np.cumsum(self._sizes)[:-1])
        self.model.set_weights(list(map(np.reshape, parts, self._shapes, strict=True)))
