"""The continuous agents' update: DoubleGum, DDPG and TD3. None delays its actor."""

import numpy as np
import tensorflow as tf

from common.nets.optimizers import choose
from common.nets.trained import Trained
from common.qlearning.actor_critic import ActorCritic, CriticHead, Ensemble
from common.qlearning.transitions import Batch
from doublegum.config import ContinuousConfig
from doublegum.gumbel import GumbelHead
from doublegum.method import Tensors, moments
from doublegum.networks import Networks
from doublegum.policies import clipped_noise

UPDATE_NOISE_BOUND = 0.3


class NoisyActorCritic:
    """A `doublegum.method.Method`."""

    def __init__(self, config: ContinuousConfig, networks: Networks) -> None:
        self._config, self._action_size = config, networks.acting.output.shape[1]
        actor = Trained(networks.acting, config.actor_lr, optimizer=choose(config.optimizer))
        critic = Trained(networks.critic, config.critic_lr, optimizer=choose(config.optimizer))
        self.trained = [actor, critic]
        self._head: CriticHead = (
            GumbelHead(config.c) if config.policy == "DoubleGum" else Ensemble(config.pessimism)
        )
        self.update = ActorCritic(
            actor, critic, config.discount, config.tau, config.actor_tau, self._head
        )

    def draw_noise(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """[2, B, A] noise for the target's next action, and for the action in the actor's loss."""
        shape = (2, size, self._action_size)
        return [clipped_noise(self._config.expl_noise, UPDATE_NOISE_BOUND, shape, rng)]

    def targets_and_predictions(self, batch: Batch, *noise: tf.Tensor) -> Tensors:
        target = self.update.target(batch, self._config.critic_noise * noise[0][0])
        outputs = self.update.critic.model([batch.observation, batch.action])
        return {"target_Q": target} | self._read(outputs)

    def step(self, batch: Batch, *noise: tf.Tensor) -> Tensors:
        config, update = self._config, self.update
        following = update.target_outputs(batch.next_observation, config.critic_noise * noise[0][0])
        target = update.bootstrap(batch, following)
        critic_losses, outputs = update.fit_critic(batch, target)
        actor_losses = update.fit_actor(batch.observation, config.actor_noise * noise[0][1])
        online = self._read(outputs)
        statistics = moments(
            {
                ("critic/critic_loss", "critic/critic_loss_std"): critic_losses,
                ("critic/td_loss", "critic/td_loss_std"): online["online_Q"] - target,
                ("critic/online_Q", "critic/online_Q_std"): online["online_Q"],
                ("critic/target_Q_mean", "critic/target_Q_std"): target,
                ("actor/actor_loss_mean", "actor/actor_loss_std"): actor_losses,
            }
        )
        if "online_std" in online:
            statistics["critic/online_std"] = tf.reduce_mean(online["online_std"])
            statistics["critic/target_std"] = tf.reduce_mean(self._read(following)["online_std"])
        return statistics

    def estimate_return(self, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        update = self.update
        online = update.critic.model([state, update.actor.model(state)])
        target = self._head.q(update.target_outputs(state))
        return tf.reduce_mean(self._head.q(online)), tf.reduce_min(target)

    def _read(self, outputs: tf.Tensor) -> Tensors:
        found = {"online_Q": tf.reduce_mean(self._head.q(outputs), axis=1)}
        if isinstance(self._head, GumbelHead):
            found["online_std"] = self._head.sigma(outputs)
        return found
