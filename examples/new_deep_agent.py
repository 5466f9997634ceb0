"""A new agent with a network, Double DQN: python -m examples.new_deep_agent --env=CartPole-v1"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from common import cli
from common.config import DeepConfig, option
from common.envs.check import check_game
from common.envs.factory import game_of
from common.envs.playthrough import Playthrough
from common.flags import options
from common.inference import acting
from common.learning.distributions import among_legal
from common.learning.replay import FrameStore, Ring
from common.nets import backend, optimizers, torsos, trained, trainer
from common.nets.initialisers import glorot
from common.play import Player, random_policy
from common.qlearning.targets import double_q_value, pick
from common.randomness import stream
from common.run.folder import RunFolder
from common.run.launch import launch
from common.run.schedule import Callback, Schedule

BATCH, REPLAY, WARM_UP, EXPLORING_STEPS = 64, 50_000, 200, 5000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(DeepConfig):
    max_env_steps: int | None = options.length(30_000, "Length of the run, in steps of the game.")
    eval_every_env_steps: int | None = option(2000, "Steps between evaluations.", at_least=1)
    lr: float = option(5e-4, "Learning rate.", above=0)
    gamma: float = option(0.99, "Discount of one step.", at_least=0, at_most=1)


class DoubleDQN:
    finished = False  # The runner ends the run at --max_env_steps.
    env_steps = property(lambda self: self.steps)

    def __init__(self, config: Config, folder: RunFolder) -> None:
        backend.start_tensorflow(folder.threads)
        self.config, self.rng, self.steps = config, stream(config.seed, "agent"), 0
        self.play = Playthrough(game := game_of(config), stream(config.seed, "reset"))
        x = observation = keras.Input(game.spec.shape)
        if torso := torsos.users_torso(config, game.spec):
            x = torso(x)
        else:
            x = keras.layers.Flatten()(x / 255 if game.spec.dtype == np.uint8 else x)
            for _ in range(2):
                x = keras.layers.Dense(64, "relu", kernel_initializer=glorot(self.rng))(x)
        q = keras.layers.Dense(game.num_actions, kernel_initializer=glorot(self.rng))(x)
        model, optimizer = keras.Model(observation, q), optimizers.choose(config.optimizer)
        self.q = trained.Trained(model, config.lr, optimizer=optimizer)
        self.acting = acting.ActingNetworks({"q": model}, game.spec.history)
        self.trainer = trainer.Trainer([self.q], self.acting, self.step)
        self.frames = FrameStore(game.spec, most=2 * REPLAY + 2)  # An episode has one frame more.
        self.replay = Ring(REPLAY, references=2, width=3 + game.num_actions)
        self.parts: list = [self.trainer, self.play, self.frames, self.replay]  # Each has a state.

    def greedy(self, play: Playthrough, rng: np.random.Generator) -> int:
        return int(among_legal(self.acting.predict("q", play.frames), play.mask).argmax())

    def advance(self) -> dict[str, float]:
        play, replay, rng = self.play, self.replay, self.rng
        if play.needs_start:
            play.start()
            self.frames.add(play.frames[-1], first=True)
        explores = rng.random() < max(1 - self.steps / EXPLORING_STEPS, 0.05)
        outcome = play.step(action := (random_policy if explores else self.greedy)(play, rng))
        frame, self.steps = self.frames.add(outcome.frame, first=False), self.steps + 1
        legal = np.ones(play.game.num_actions) if play.mask is None else play.mask
        replay.add((frame - 1, frame), (action, outcome.reward, outcome.terminated, *legal))
        self.frames.release_before(replay.oldest_reference)
        if self.steps > WARM_UP:
            rows = rng.integers(len(replay), size=BATCH)
            seen = self.frames.observations(replay.references[rows].T).astype(np.float32)
            self.trainer.update(seen[0], seen[1], replay.values[rows])
        return play.episode_row() if play.over else {}

    def step(self, state: tf.Tensor, after: tf.Tensor, values: tf.Tensor) -> dict[str, tf.Tensor]:
        action, reward, terminated = tf.unstack(values[:, :3], axis=1)
        legal_q = tf.where(values[:, 3:] > 0, self.q.model(after), -np.inf)
        value = double_q_value(legal_q, self.q.target(after))
        target = reward + self.config.gamma * (1 - terminated) * value
        loss = self.q.minimise(lambda: tf.reduce_mean((pick(self.q(state), action) - target) ** 2))
        self.q.move_target(0.01)
        return {"loss": loss}

    def player(self) -> Player:
        return Player(game_of(self.config, for_evaluation=True), self.greedy)

    def save_weights(self, path: Path) -> None:
        self.q.model.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self.trainer.load_weights(self.q.model, path)

    def get_state(self) -> dict:
        parts = [part.get_state() for part in self.parts]
        return {"steps": self.steps, "stream": self.rng.bit_generator.state, "parts": parts}

    def set_state(self, state: dict) -> None:
        self.steps, self.rng.bit_generator.state = state["steps"], state["stream"]
        for part, saved in zip(self.parts, state["parts"], strict=True):
            part.set_state(saved)


def main(config: Config, callbacks: Sequence[Callback] = ()) -> Path:
    game, make = check_game(lambda: game_of(config)), lambda folder: DoubleDQN(config, folder)
    schedule = Schedule(unit="steps", length=None, warm_up=WARM_UP)
    return launch("examples.new_deep_agent", config, make, schedule, game=game, callbacks=callbacks)


if __name__ == "__main__":
    cli.run(Config, main)
