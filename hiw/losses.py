"""The loss of pi-HIW, as pure functions of tensors."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from hiw.config import Config


class Batch(NamedTuple):
    observation: Any  # [B, ...]
    target: Any  # [B, A] the target policy.
    returns: Any  # [B] G
    encoded_returns: Any  # [B, K] G on the value support, if there is one.


def cross_entropy(target: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """The batch mean of -sum(target log softmax(logits)), both [B, K]."""
    return -tf.reduce_mean(tf.reduce_sum(target * tf.nn.log_softmax(logits), axis=1))


def losses(
    outputs: Mapping[str, tf.Tensor],
    batch: Batch,
    weights: Sequence[tf.Variable],
    config: Config,
) -> dict[str, tf.Tensor]:
    """L = CE(target, policy) + value_factor l_v + regularization_factor sum(theta^2) / 2.

    That is the loss of pi-IW (Junyent et al. 2019), with the value term of pi-IW+ (2021).

    Args:
      outputs: the network's "policy" [B, A] and "value" [B, K], or [B, 1] for a plain value.
      batch: gives the [B, A] target policies, and the returns as [B] or on the support as [B, K].
      weights: theta, the trainable variables.

    Returns:
      "loss", its unweighted terms, and "td_error".
    """
    terms = {
        "cross_entropy_loss": cross_entropy(batch.target, outputs["policy"]),
        "regularization_loss": tf.add_n([tf.nn.l2_loss(weight) for weight in weights]),
    }
    loss = terms["cross_entropy_loss"] + config.regularization_factor * terms["regularization_loss"]
    if config.compute_value:
        if (support := config.support) is not None:
            value = tf.reduce_sum(tf.nn.softmax(outputs["value"]) * support.points, axis=1)
            terms["value_loss"] = cross_entropy(batch.encoded_returns, outputs["value"])
        else:
            value = outputs["value"][:, 0]
            terms["value_loss"] = tf.reduce_mean(tf.square(batch.returns - value)) / 2
        terms["td_error"] = tf.reduce_mean(tf.abs(batch.returns - value))
        loss += config.value_factor * terms["value_loss"]
    return {"loss": loss, **terms}
