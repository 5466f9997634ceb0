"""The deterministic actor-critic update (Lillicrap et al. 2016; Fujimoto et al. 2018)."""

import dataclasses
from typing import Protocol

import tensorflow as tf

from common.nets.trained import Trained
from common.qlearning.targets import td_target
from common.qlearning.transitions import Batch


class CriticHead(Protocol):
    """How to read the [B, outputs] that a critic gives for [s, a], and how to fit them."""

    def q(self, outputs: tf.Tensor) -> tf.Tensor:
        """[B, critics] action values."""

    def value(self, outputs: tf.Tensor) -> tf.Tensor:
        """[B] what a target bootstraps from."""

    def loss(self, outputs: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """[B] losses against the [B] targets."""


@dataclasses.dataclass(frozen=True)
class Ensemble:
    """Each output is a critic, fitted by squared error. Targets take the `rank`-th smallest."""

    rank: int = 0

    def q(self, outputs: tf.Tensor) -> tf.Tensor:
        return outputs

    def value(self, outputs: tf.Tensor) -> tf.Tensor:
        return tf.sort(outputs)[:, self.rank] if self.rank else tf.reduce_min(outputs, axis=1)

    def loss(self, outputs: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.square(outputs - target[:, None]), axis=1)


@dataclasses.dataclass(frozen=True)
class ActorCritic:
    """The actor maps s to [B, action size], within [-1, 1]."""

    actor: Trained
    critic: Trained
    gamma: float
    critic_tau: float
    actor_tau: float
    head: CriticHead = Ensemble()

    def target_outputs(self, state: tf.Tensor, noise: tf.Tensor | None = None) -> tf.Tensor:
        """The target critic's outputs for the target actor's action."""
        return self.critic.target([state, _perturb(self.actor.target(state), noise)])

    def target(self, batch: Batch, noise: tf.Tensor | None = None) -> tf.Tensor:
        """[B] y = R + gamma^m (1 - d) Q'(s', mu'(s') + noise), from both target networks.

        Args:
          noise: [B, action size] TD3's target policy smoothing; None for DDPG.
        """
        return self.bootstrap(batch, self.target_outputs(batch.next_observation, noise))

    def bootstrap(self, batch: Batch, outputs: tf.Tensor) -> tf.Tensor:
        return td_target(batch, self.head.value(outputs), self.gamma)

    def fit_critic(self, batch: Batch, target: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """One step towards the [B] targets.

        Returns the [B] losses, and the critic's [B, outputs] before the step.
        """
        with self.critic.tape() as tape:
            outputs = self.critic([batch.observation, batch.action])
            losses = self.head.loss(outputs, target)
            loss = tf.reduce_mean(losses)
        self.critic.descend(tape, loss)
        self.critic.move_target(self.critic_tau)
        return losses, outputs

    def fit_actor(self, state: tf.Tensor, noise: tf.Tensor | None = None) -> tf.Tensor:
        """One step of the deterministic policy gradient, on the loss -Q(s, mu(s) + noise).

        Q is the critics' mean, in inference mode. Returns the [B] losses.
        """
        with self.actor.tape() as tape:
            action = _perturb(self.actor(state), noise)
            losses = -tf.reduce_mean(self.head.q(self.critic.model([state, action])), axis=1)
            loss = tf.reduce_mean(losses)
        self.actor.descend(tape, loss)
        self.actor.move_target(self.actor_tau)
        return losses


def _perturb(action: tf.Tensor, noise: tf.Tensor | None) -> tf.Tensor:
    return action if noise is None else tf.clip_by_value(action + noise, -1.0, 1.0)
