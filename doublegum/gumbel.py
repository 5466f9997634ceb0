"""The paper's equations. With two sources of Gumbel noise of scale beta, the TD error is logistic
with the deviation sigma = beta pi / sqrt(3); a normal of that deviation is fitted in its place."""

import dataclasses
import math

import tensorflow as tf

from common.nets.backend import import_distributions

LEAST_SIGMA = 1e-5


def to_sigma(output: tf.Tensor) -> tf.Tensor:
    return tf.nn.softplus(output) + LEAST_SIGMA


def soft_value(q: tf.Tensor, sigma: tf.Tensor) -> tf.Tensor:
    """[B] the soft value beta log sum_a exp(Q(s, a) / beta) (Hui et al. 2023).

    Args:
      q: [B, A] the action values; an illegal action's is far below the others.
      sigma: [B] the standard deviation of the TD error in s, which gives beta.
    """
    beta, best = sigma * math.sqrt(3) / math.pi, tf.reduce_max(q, axis=1)
    gaps = (q - best[:, None]) / beta[:, None]
    return best + beta * tf.math.log(tf.reduce_sum(tf.exp(gaps), axis=1))


def likelihood_loss(q: tf.Tensor, sigma: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """[B] stop_gradient(sigma) (log sigma + (y - Q)^2 / (2 sigma^2)) (Hui et al. 2023).

    It is the beta-NLL loss with the exponent 1/2.

    Args:
      q: [B] the predicted Q(s, a).
      sigma: [B] the predicted standard deviation of the TD error.
      target: [B] the TD target y.
    """
    log_density = import_distributions().Normal(q, sigma).log_prob(target)
    return tf.stop_gradient(sigma) * (-log_density - math.log(2 * math.pi) / 2)


@dataclasses.dataclass(frozen=True)
class GumbelHead:
    """A `common.qlearning.actor_critic.CriticHead` of a critic that gives Q, then its spread."""

    c: float  # Negative is pessimistic.

    def q(self, outputs: tf.Tensor) -> tf.Tensor:
        return outputs[:, :1]

    def sigma(self, outputs: tf.Tensor) -> tf.Tensor:
        return to_sigma(outputs[:, 1])

    def value(self, outputs: tf.Tensor) -> tf.Tensor:
        """[B] Q + c sigma, which a target bootstraps from, for the critic's [B, 2] outputs."""
        return outputs[:, 0] + self.c * self.sigma(outputs)

    def loss(self, outputs: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        return likelihood_loss(outputs[:, 0], self.sigma(outputs), target)
