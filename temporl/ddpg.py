"""DDPG, alone, with a skip-Q (TempoRLDDPG), or with an actor that also picks holds (FiGARDDPG)."""

import numpy as np
import tensorflow as tf

from common.distributions import softmax
from common.envs.game import Game
from common.qlearning.actor_critic import actor_critic_step, target_value
from common.qlearning.networks import Trained
from common.qlearning.targets import pick, squared_loss, td_target
from common.qlearning.transitions import Batch
from common.randomness import draw_index, draw_weighted, stream
from common.run.metrics import Row
from temporl.config import ContinuousConfig
from temporl.learner import Frames, Learner
from temporl.memory import Hold, Memory
from temporl.networks import build_ddpg_networks, combine


class DDPGLearner(Learner):
    def __init__(self, config: ContinuousConfig, game: Game) -> None:
        self._config, self._size = config, game.action_size
        networks = build_ddpg_networks(
            config.agent,
            game.spec.shape,
            self._size,
            config.max_skip,
            stream(config.seed, "network"),
        )
        self._nets = {
            name: Trained(network, config.learning_rate, has_target=name != "skip")
            for name, network in networks.items()
        }
        memory = Memory(
            "sub_holds" if "skip" in networks else "steps",
            game.spec,
            config.buffer_size,
            config.discount,
            config.max_skip,
            action_size=networks["actor"].output.shape[1],
        )
        acting = {name: network for name, network in networks.items() if name != "critic"}
        trained, rng = list(self._nets.values()), stream(config.seed, "replay")
        super().__init__(
            combine(networks), trained, acting, memory, game.spec, config.batch_size, rng
        )

    def decide(self, frames: Frames, rng: np.random.Generator, steps: int | None) -> Hold:
        config = self._config
        if steps is not None and steps < config.start_timesteps:
            return self._decide_at_random(rng)
        noise = 0.0 if steps is None else config.expl_noise
        action, hold_policy = np.split(self.predict("actor", frames).astype(float), [self._size])
        action = np.clip(action + noise * rng.standard_normal(self._size), -1, 1)
        if config.agent == "DDPG":
            index = 0
        elif rng.random() < noise:
            index = draw_index(config.max_skip, rng)
        elif config.agent == "FiGARDDPG":
            index = draw_weighted(hold_policy.tolist(), rng)
        else:
            index = int(self.predict("skip", frames, action).argmax())
        return Hold(action, [*action, *hold_policy], 1 + index)

    def _decide_at_random(self, rng: np.random.Generator) -> Hold:
        action = rng.uniform(-1, 1, self._size)
        if self._config.agent == "DDPG":
            return Hold(action, [*action], 1)
        scores = rng.random(self._config.max_skip)
        hold_policy = softmax(scores, 1.0) if self._config.agent == "FiGARDDPG" else []
        return Hold(action, [*action, *hold_policy], 1 + int(scores.argmax()))

    def learn(self, steps: int) -> Row:
        return self.update() if steps >= self._config.start_timesteps else {}

    def gradient_step(self, batch: Batch, skips: Batch | None = None) -> dict[str, tf.Tensor]:
        actor, critic, gamma = self._nets["actor"], self._nets["critic"], self._config.discount
        statistics = actor_critic_step(actor, critic, batch, gamma, self._config.tau)
        if skips is not None:
            skip, inputs = self._nets["skip"], [skips.observation, skips.action]
            target = td_target(skips, target_value(actor, critic, skips.next_observation), gamma)
            statistics["skip_loss"] = skip.minimise(
                lambda: squared_loss(pick(skip.model(inputs), skips.length - 1) - target)
            )
        return statistics
