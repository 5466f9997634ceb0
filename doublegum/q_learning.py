"""The discrete agents' update: DoubleGum, and (duelling) (double) DQN."""

import numpy as np
import tensorflow as tf

from common.nets.optimizers import choose
from common.nets.trained import Trained
from common.qlearning.targets import among_legal, double_q_value, pick, td_target
from common.qlearning.transitions import Batch
from doublegum import gumbel
from doublegum.config import Config
from doublegum.method import Tensors, moments
from doublegum.networks import Networks


class QLearning:
    """A `doublegum.method.Method`."""

    def __init__(self, config: Config, networks: Networks) -> None:
        self._config = config
        self.q = Trained(networks.critic, config.network_lr, optimizer=choose(config.optimizer))
        self.trained = [self.q]

    def draw_noise(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        return []

    def value(self, state: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
        """[B] V(s), from the target network, over the actions that the [B, A] mask allows."""
        target = self.q.target(state)
        if self._config.policy.endswith("DDQN"):
            return double_q_value(among_legal(self.q.model(state)["q"], mask), target["q"])
        q = among_legal(target["q"], mask)
        if self._config.policy == "DoubleGum":
            return gumbel.soft_value(q, gumbel.to_sigma(target["spread"][:, 0]))
        return tf.reduce_max(q, axis=1)

    def targets_and_predictions(
        self, batch: Batch, *noise: tf.Tensor, training: bool = False
    ) -> Tensors:
        next_value = self.value(batch.next_observation, batch.next_mask)
        target = td_target(batch, next_value, self._config.discount)
        online = self.q.model(batch.observation, training=training)
        both = {"target_Q": target, "online_Q": pick(online["q"], batch.action[:, 0])}
        if "spread" in online:
            both["online_std"] = gumbel.to_sigma(online["spread"][:, 0])
        return both

    def step(self, batch: Batch, *noise: tf.Tensor) -> Tensors:
        with self.q.tape() as tape:
            both = self.targets_and_predictions(batch, training=True)
            q, target = both["online_Q"], both["target_Q"]
            if "online_std" in both:
                losses = gumbel.likelihood_loss(q, both["online_std"], target)
            else:
                losses = tf.square(q - target)
            loss = tf.reduce_mean(losses)
        self.q.descend(tape, loss)
        self.q.move_target(self._config.tau)
        return moments(
            {
                ("network/loss", "network/loss_std"): losses,
                ("network/td_loss", "network/td_loss_std"): q - target,
                ("network/online_Q", "network/online_Q_std"): q,
                ("network/target_Q_mean", "network/target_Q_std"): target,
            }
        )

    def estimate_return(
        self, state: tf.Tensor, mask: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        online, target = (
            among_legal(net(state)["q"], mask) for net in (self.q.model, self.q.target)
        )
        is_soft = self._config.policy == "DoubleGum"
        return tf.reduce_max(online), tf.reduce_max(self.value(state, mask) if is_soft else target)
