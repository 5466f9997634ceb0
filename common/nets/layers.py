"""Layers that Keras lacks or runs slowly. The engine knows both."""

from collections.abc import Callable

import keras
import tensorflow as tf

_fused = tf.function(jit_compile=True, autograph=False)


class UnitRange(keras.layers.Layer):
    """(x - min x) / (max x - min x), over all entries of one sample."""

    LEAST_RANGE = 1e-5

    def call(self, x: tf.Tensor) -> tf.Tensor:
        axes = list(range(1, len(x.shape)))
        low, high = tf.reduce_min(x, axes, keepdims=True), tf.reduce_max(x, axes, keepdims=True)
        return (x - low) / tf.maximum(high - low, self.LEAST_RANGE)

    def plain(self, x: keras.KerasTensor) -> keras.KerasTensor:
        """For `common.nets.plain`."""
        axes = list(range(1, len(x.shape)))
        x = x - keras.ops.min(x, axes, keepdims=True)
        return x / keras.ops.maximum(keras.ops.max(x, axes, keepdims=True), self.LEAST_RANGE)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape


class GroupNorm(keras.layers.GroupNormalization):
    """For vectors, or with one group. Each pass is one fused kernel, and not a dozen."""

    ACTS_AS = keras.layers.GroupNormalization

    def call(self, x: tf.Tensor) -> tf.Tensor:
        grouped = tf.reshape(x, [-1, x.shape[1:].num_elements() // self.groups])

        @tf.custom_gradient
        def standardise(rows: tf.Tensor) -> tuple[tf.Tensor, Callable]:
            result, factor = _standardise(rows, self.epsilon)
            return result, lambda upstream: _standardise_gradient(upstream, result, factor)

        x = tf.reshape(standardise(grouped), [-1, *x.shape[1:]])
        x = x * self.gamma if self.scale else x
        return tf.nn.bias_add(x, self.beta) if self.center else x

    def plain(self, x: keras.KerasTensor) -> keras.KerasTensor:
        """For `common.nets.plain`."""
        stock = self.ACTS_AS.from_config(self.get_config())
        x = stock(x)
        stock.set_weights(self.get_weights())
        return x


@_fused
def _standardise(rows: tf.Tensor, epsilon: float) -> tuple[tf.Tensor, tf.Tensor]:
    centred = rows - _mean(rows)
    factor = tf.math.rsqrt(_mean(centred * centred) + epsilon)
    return centred * factor, factor


@_fused
def _standardise_gradient(upstream: tf.Tensor, result: tf.Tensor, factor: tf.Tensor) -> tf.Tensor:
    return factor * (upstream - _mean(upstream) - result * _mean(upstream * result))


def _mean(rows: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(rows, axis=1, keepdims=True)
