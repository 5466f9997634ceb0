"""A layer that Keras lacks and the evaluator knows."""

import keras
import tensorflow as tf


class UnitRange(keras.layers.Layer):
    """(x - min x) / (max x - min x), over all entries of one sample."""

    LEAST_RANGE = 1e-5

    def call(self, x: tf.Tensor) -> tf.Tensor:
        axes = list(range(1, len(x.shape)))
        low, high = tf.reduce_min(x, axes, keepdims=True), tf.reduce_max(x, axes, keepdims=True)
        return (x - low) / tf.maximum(high - low, self.LEAST_RANGE)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape
