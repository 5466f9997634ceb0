"""The deterministic actor-critic update (Lillicrap et al. 2016)."""

import tensorflow as tf

from common.qlearning.networks import Trained
from common.qlearning.targets import squared_loss, td_target
from common.qlearning.transitions import Batch


def actor_critic_step(
    actor: Trained, critic: Trained, batch: Batch, gamma: float, tau: float
) -> dict[str, tf.Tensor]:
    """Fits the critic, climbs the fitted critic with the actor, and moves both targets.

    The actor maps s to [B, action size], and the critic maps [s, a] to [B, 1].
    """
    state = batch.observation
    target = td_target(batch, target_value(actor, critic, batch.next_observation), gamma)
    critic_loss = critic.minimise(
        lambda: squared_loss(critic.model([state, batch.action])[:, 0] - target)
    )
    actor_loss = actor.minimise(lambda: -tf.reduce_mean(critic.model([state, actor.model(state)])))
    critic.move_target(tau)
    actor.move_target(tau)
    return {"critic_loss": critic_loss, "actor_loss": actor_loss}


def target_value(actor: Trained, critic: Trained, state: tf.Tensor) -> tf.Tensor:
    """[B] Q'(s, mu'(s)), from the target networks."""
    return critic.target([state, actor.target(state)])[:, 0]
