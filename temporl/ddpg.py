"""DDPG, alone, with a skip-Q (TempoRLDDPG), or with an actor that also picks skips (FiGARDDPG)."""

import numpy as np
import tensorflow as tf

from common.envs.game import Game
from common.inference.acting import ActingNetworks
from common.learning.distributions import softmax
from common.nets.optimizers import choose
from common.nets.torsos import users_torso
from common.nets.trained import Trained
from common.qlearning.actor_critic import ActorCritic
from common.qlearning.targets import pick
from common.qlearning.transitions import Batch
from common.randomness import draw_index, draw_weighted, stream
from common.run.metrics import Row
from temporl.config import ContinuousConfig
from temporl.learner import Frames, Learner
from temporl.losses import squared_loss
from temporl.networks import build_ddpg_networks
from temporl.replay import Decision, Replay


class DDPGDecider:
    def __init__(self, config: ContinuousConfig, game: Game) -> None:
        self._config, self._size = config, game.action_size
        self.networks = build_ddpg_networks(
            config.agent,
            game.spec.shape,
            self._size,
            config.max_skip,
            stream(config.seed, "network"),
            users_torso(config, game.spec),
        )
        acting = {name: network for name, network in self.networks.items() if name != "critic"}
        self.acting = ActingNetworks(acting, game.spec.history)

    def decide(
        self,
        frames: Frames,
        rng: np.random.Generator,
        steps: int | None,
        mask: np.ndarray | None = None,
    ) -> Decision:
        config = self._config
        if steps is not None and steps < config.start_timesteps:
            return self._decide_at_random(rng)
        noise = 0.0 if steps is None else config.expl_noise
        action, skip_policy = np.split(
            self.acting.predict("actor", frames).astype(float), [self._size]
        )
        action = np.clip(action + noise * rng.standard_normal(self._size), -1, 1)
        if config.agent == "DDPG":
            index = 0
        elif rng.random() < noise:
            index = draw_index(config.max_skip, rng)
        elif config.agent == "FiGARDDPG":
            index = draw_weighted(skip_policy.tolist(), rng)
        else:
            index = int(self.acting.predict("skip", frames, action).argmax())
        return Decision(action, [*action, *skip_policy], 1 + index)

    def _decide_at_random(self, rng: np.random.Generator) -> Decision:
        action = rng.uniform(-1, 1, self._size)
        if self._config.agent == "DDPG":
            return Decision(action, [*action], 1)
        scores = rng.random(self._config.max_skip)
        skip_policy = softmax(scores, 1.0) if self._config.agent == "FiGARDDPG" else []
        return Decision(action, [*action, *skip_policy], 1 + int(scores.argmax()))


class DDPGLearner(Learner):
    def __init__(self, config: ContinuousConfig, game: Game) -> None:
        self._config = config
        decider = DDPGDecider(config, game)
        networks = decider.networks
        optimizer = choose(config.optimizer)
        self._nets = {
            name: Trained(
                network, config.learning_rate, has_target=name != "skip", optimizer=optimizer
            )
            for name, network in networks.items()
        }
        replay = Replay(
            "sub_skips" if "skip" in networks else "steps",
            game.spec,
            config.buffer_size,
            config.discount,
            config.max_skip,
            action_size=networks["actor"].output.shape[1],
        )
        actor, critic, tau = self._nets["actor"], self._nets["critic"], config.tau
        self._ddpg = ActorCritic(actor, critic, config.discount, critic_tau=tau, actor_tau=tau)
        trained, rng = list(self._nets.values()), stream(config.seed, "replay")
        super().__init__(decider, trained, replay, game.spec, config.batch_size, rng)

    def learn(self, steps: int) -> Row:
        return self.update() if steps >= self._config.start_timesteps else {}

    def gradient_step(self, batch: Batch, skips: Batch | None = None) -> dict[str, tf.Tensor]:
        ddpg = self._ddpg
        statistics = {
            "critic_loss": tf.reduce_mean(ddpg.fit_critic(batch, ddpg.target(batch))[0]),
            "actor_loss": tf.reduce_mean(ddpg.fit_actor(batch.observation)),
        }
        if skips is not None:
            skip, inputs = self._nets["skip"], [skips.observation, skips.action]
            target = ddpg.target(skips)
            statistics["skip_loss"] = skip.minimise(
                lambda: squared_loss(pick(skip(inputs), skips.length - 1) - target)
            )
        return statistics
