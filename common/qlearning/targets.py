"""Temporal-difference targets, as pure functions of tensors."""

import tensorflow as tf

from common.qlearning.transitions import Batch


def td_target(batch: Batch, next_value: tf.Tensor, gamma: float) -> tf.Tensor:
    """[B] R + gamma^m (1 - d) V(s'). No gradient flows through it."""
    return tf.stop_gradient(
        batch.reward + gamma**batch.length * (1 - batch.terminated) * next_value
    )


def double_q_value(online: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """[B] Q_target(s', argmax_a Q(s', a)), from both nets' [B, A] outputs (van Hasselt 2016)."""
    return pick(target, tf.argmax(online, axis=1))


def pick(values: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    """[B, ...] values[b, index[b]]."""
    mask = tf.one_hot(tf.cast(index, tf.int32), values.shape[1])
    return tf.reduce_sum(values * (mask if len(values.shape) == 2 else mask[..., None]), axis=1)
