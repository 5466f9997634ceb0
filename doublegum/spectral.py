"""Spectral normalisation (Miyato et al. 2018)."""

from typing import Any

import keras
import tensorflow as tf


class SpectralDense(keras.layers.Dense):
    """Uses its kernel W as W / lambda, where one power iteration from u estimates W's norm.

    Only a training pass moves u.
    """

    ACTS_AS = keras.layers.Dense  # With the `kernel` below.

    def __init__(self, *args: Any, u_seed: int, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._u_seed = u_seed

    def build(self, input_shape: tuple) -> None:
        start = keras.initializers.RandomNormal(stddev=1.0, seed=self._u_seed)
        self.u = self.add_weight((self.units,), start, trainable=False, name="u")
        super().build(input_shape)

    @property
    def kernel(self) -> tf.Tensor:
        raw, (v, u) = super().kernel, self._iterate()
        return raw / tf.reduce_sum(v * tf.linalg.matvec(raw, u))

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        outputs = super().call(inputs)
        if training:
            self.u.assign(self._iterate()[1])
        return outputs

    def plain(self, x: keras.KerasTensor) -> keras.KerasTensor:
        """The same function in stock Keras layers, for `common.nets.plain`."""
        stock = keras.layers.Dense(self.units, self.activation, self.use_bias)
        x = stock(x)
        stock.set_weights([self.kernel, *([self.bias] if self.use_bias else [])])
        return x

    def _iterate(self) -> tuple[tf.Tensor, tf.Tensor]:
        raw = tf.stop_gradient(super().kernel)
        v = _unit(tf.linalg.matvec(raw, self.u))
        return v, _unit(tf.linalg.matvec(raw, v, transpose_a=True))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"u_seed": self._u_seed}


def _unit(x: tf.Tensor) -> tf.Tensor:
    return x * tf.math.rsqrt(tf.reduce_sum(tf.square(x)) + 1e-12)
