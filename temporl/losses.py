"""The losses of a batch of TD errors."""

import tensorflow as tf


def squared_loss(error: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(error))


def huber_loss(error: tf.Tensor) -> tf.Tensor:
    """The mean of error^2 / 2 within a threshold of 1, and of |error| - 1/2 beyond it."""
    inner = tf.minimum(tf.abs(error), 1.0)
    return tf.reduce_mean(inner * (tf.abs(error) - inner / 2))
