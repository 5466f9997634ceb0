"""The losses of a batch of TD errors."""

import tensorflow as tf


def squared_loss(error: tf.Tensor) -> tf.Tensor:
    """The mean of delta^2 over [B] TD errors delta, as in DQN (Mnih et al. 2015)."""
    return tf.reduce_mean(tf.square(error))


def huber_loss(error: tf.Tensor) -> tf.Tensor:
    """The Huber loss (Huber 1964) with a threshold of 1, which is DQN's error clipping.

    Over [B] TD errors, the mean of delta^2 / 2 where |delta| <= 1, and of |delta| - 1/2 beyond.
    """
    inner = tf.minimum(tf.abs(error), 1.0)
    return tf.reduce_mean(inner * (tf.abs(error) - inner / 2))
