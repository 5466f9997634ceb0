"""Double DQN, alone (dqn), with repeated actions (dar), or with a skip-Q (tdqn, t-dqn, tqn)."""

import numpy as np
import tensorflow as tf

from common.envs.game import Game
from common.inference.acting import ActingNetworks
from common.learning.distributions import among_legal
from common.nets.optimizers import choose
from common.nets.torsos import users_torso
from common.nets.trained import Trained
from common.qlearning import targets
from common.qlearning.transitions import Batch
from common.randomness import draw_index, draw_legal, stream
from common.run.metrics import Row
from temporl.config import Config
from temporl.learner import Frames, Learner
from temporl.losses import huber_loss, squared_loss
from temporl.networks import build_q_networks
from temporl.replay import Decision, Records, Replay


def _scales_pixels(config: Config, game: Game) -> bool:
    """One of the authors' two Atari pipelines leaves pixels in 0..255."""
    if game.is_atari or config.game_rules == 1:
        return config.no_frame_skip
    return game.spec.dtype == np.uint8


class QDecider:
    def __init__(self, config: Config, game: Game) -> None:
        self._config = config
        self._num_actions = game.num_actions
        self._lengths = config.dar_lengths if config.agent == "dar" else [1]
        self.networks = build_q_networks(
            config.agent,
            game.spec.shape,
            game.num_actions * len(self._lengths),
            config.skip_net_max_skips,
            config.hidden_units,
            1 / 255 if _scales_pixels(config, game) else 1,
            stream(config.seed, "network"),
            users_torso(config, game.spec),
        )
        self.acting = ActingNetworks(self.networks, game.spec.history)

    def decide(
        self,
        frames: Frames,
        rng: np.random.Generator,
        steps: int | None,
        mask: np.ndarray | None = None,
    ) -> Decision:
        """Two independent epsilon-greedy choices. A network runs only if its answer is used."""
        epsilon = 0.0 if steps is None else self._config.epsilon(steps)
        legal = None if mask is None else np.tile(mask, len(self._lengths))
        if rng.random() < epsilon:
            output = draw_legal(legal, self._num_actions * len(self._lengths), rng)
        else:
            output = int(among_legal(self.acting.predict("q", frames), legal).argmax())
        length_index, action = divmod(output, self._num_actions)
        if "skip" not in self.networks:
            length = self._lengths[length_index]
        elif rng.random() < epsilon:
            length = 1 + draw_index(self._config.skip_net_max_skips, rng)
        else:
            length = 1 + int(self.acting.predict("skip", frames, action).argmax())
        return Decision(action, [output], length)


class QLearner(Learner):
    def __init__(self, config: Config, game: Game) -> None:
        self._config = config
        decider = QDecider(config, game)
        networks = decider.networks
        rate, clip, optimizer = config.learning_rate, config.grad_clip, choose(config.optimizer)
        self.q = Trained(networks["q"], rate, clip, optimizer=optimizer)
        self.skip = None
        records: Records = "whole_skips" if config.agent == "dar" else "steps"
        if "skip" in networks:
            self.skip = Trained(networks["skip"], rate, clip, has_target=False, optimizer=optimizer)
            records = "sub_skips"
        self._loss = huber_loss if config.loss == "huber" else squared_loss
        # A target that moves with every update does so within the same call.
        self._fused_target = config.target_update_freq == config.train_freq
        replay = Replay(
            records,
            game.spec,
            config.buffer_size,
            config.discount,
            config.skip_net_max_skips,
            mask_size=game.mask_size,
        )
        trained = [self.q, *([self.skip] if self.skip else [])]
        rng = stream(config.seed, "replay")
        super().__init__(decider, trained, replay, game.spec, config.batch_size, rng)

    def learn(self, steps: int) -> Row:
        config, statistics = self._config, {}
        if steps <= config.learning_starts:
            return {}
        if steps % config.train_freq == 0 and len(self.replay.transitions):
            statistics = self.update()
        if steps % config.target_update_freq == 0 and not self._fused_target:
            self.q.move_target(config.tau)
        return statistics

    def gradient_step(self, batch: Batch, skips: Batch | None = None) -> dict[str, tf.Tensor]:
        statistics = {} if skips is None else {"skip_loss": self.fit_skip(skips)}
        statistics["loss"] = self.fit_q(batch)
        if self._fused_target:
            self.q.move_target(self._config.tau)
        return statistics

    def fit_q(self, batch: Batch) -> tf.Tensor:
        """Fits Q(s, a) to a batch of B transitions, and returns the loss."""
        target, action = self._target(batch), batch.action[:, 0]
        return self.q.minimise(
            lambda: self._loss(targets.pick(self.q(batch.observation), action) - target)
        )

    def fit_skip(self, batch: Batch) -> tf.Tensor:
        """Fits the skip-Q K(s, j | a) to B sub-skips. It bootstraps from Q's target network."""
        assert self.skip is not None
        network, target = self.skip, self._target(batch)
        inputs = [batch.observation, batch.action]
        if batch.next_mask is None:
            return network.minimise(
                lambda: self._loss(targets.pick(network(inputs), batch.length - 1) - target)
            )
        # No longer skip of an action that has become illegal is ever played. Each would have ended
        # here too, so it gets the same target.
        is_legal = targets.pick(tf.cast(batch.next_mask, tf.float32), batch.action[:, 0])
        is_cut = is_legal * (1 - batch.terminated) == 0
        lengths = tf.range(1.0, (longest := self._config.skip_net_max_skips) + 1)
        excess = lengths - batch.length[:, None]
        fitted = tf.cast((excess == 0) | ((excess > 0) & is_cut[:, None]), tf.float32)
        return network.minimise(
            lambda: longest * self._loss(fitted * (network(inputs) - target[:, None]))
        )

    def _target(self, batch: Batch) -> tf.Tensor:
        """[B] r + gamma^j Q_target(s', argmax Q(s')): Double DQN (van Hasselt et al. 2016)."""
        state = batch.next_observation
        online, mask = self.q.model(state), batch.next_mask
        if mask is not None:  # DAR has an output for each length of each action.
            mask = tf.tile(mask, [1, online.shape[1] // mask.shape[1]])
        value = targets.double_q_value(targets.among_legal(online, mask), self.q.target(state))
        return targets.td_target(batch, value, self._config.discount)
