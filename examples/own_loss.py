"""TempoRL with another loss: python -m examples.own_loss --env=CartPole-v1 --penalty=0.1

It adds a penalty on the squared Q-value of the action that was taken, which holds values down.
"""

import dataclasses
from pathlib import Path

import tensorflow as tf

from common import cli
from common.config import option
from common.envs.check import check_game
from common.nets.backend import start_tensorflow
from common.qlearning.targets import pick
from common.qlearning.transitions import Batch
from common.run.folder import RunFolder
from common.run.launch import launch
from common.run.schedule import Schedule
from temporl import config as temporl
from temporl import environment
from temporl.agent import Agent, Plan
from temporl.q_learning import QLearner


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(temporl.Config):
    penalty: float = option(0.1, "Weight of the squared Q-value in the loss.", at_least=0)


class PenalisedLearner(QLearner):
    _config: Config

    def fit_q(self, batch: Batch) -> tf.Tensor:
        target = self._target(batch)

        def loss() -> tf.Tensor:
            q = pick(self.q(batch.observation), batch.action[:, 0])
            return self._loss(q - target) + self._config.penalty * tf.reduce_mean(q**2)

        return self.q.minimise(loss)


def main(config: Config) -> Path:
    probe = check_game(lambda: environment.make(config, training=True))

    def make_agent(folder: RunFolder) -> Agent:
        start_tensorflow(folder.threads)
        game, eval_game = (environment.make(config, training) for training in (True, False))
        plan = Plan(
            seed=config.seed,
            steps=config.training_steps,
            episodes=config.episodes,
            eval_episodes=config.eval_n_episodes,
            ends_at_lost_life=environment.ends_at_lost_life(config, game),
        )
        return Agent(PenalisedLearner(config, game), game, eval_game, plan)

    period = config.eval_after_n_steps if config.eval_n_episodes else None
    schedule = Schedule(unit="steps", length=config.training_steps, eval_every=period)
    return launch("examples.own_loss", config, make_agent, schedule, game=probe)


if __name__ == "__main__":
    cli.run(Config, main)
