"""Temporal-difference targets, as pure functions of tensors."""

import tensorflow as tf

from common.qlearning.transitions import Batch


def td_target(batch: Batch, next_value: tf.Tensor, gamma: float) -> tf.Tensor:
    """[B] the m-step return R + gamma^m (1 - d) V(s') (Sutton and Barto 2018, Eq. 7.1).

    Args:
      batch: gives the [B] rewards R, lengths m, and flags d of a real ending.
      next_value: [B] V(s'). No gradient flows through the target.
    """
    return tf.stop_gradient(
        batch.reward + gamma**batch.length * (1 - batch.terminated) * next_value
    )


def among_legal(q: tf.Tensor, mask: tf.Tensor | None) -> tf.Tensor:
    """[B, A] values, with -inf where the [B, A] mask forbids the action. None forbids none."""
    return q if mask is None else tf.where(mask, q, float("-inf"))


def double_q_value(online: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """[B] Double DQN's value Q_target(s', argmax_a Q(s', a)) (van Hasselt et al. 2016).

    Args:
      online: [B, A] Q(s', .), which chooses the action.
      target: [B, A] Q_target(s', .), which values it.
    """
    return pick(target, tf.argmax(online, axis=1))


def pick(values: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    """[B, ...] values[b, index[b]]."""
    mask = tf.one_hot(tf.cast(index, tf.int32), values.shape[1])
    return tf.reduce_sum(values * (mask if len(values.shape) == 2 else mask[..., None]), axis=1)
