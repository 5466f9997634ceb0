"""MuZero's loop: play when the ratio of updates to steps asks for it, and otherwise learn."""

import dataclasses
import functools
from pathlib import Path

import numpy as np

from common.config import reached
from common.envs.symmetries import find_symmetries
from common.evaluation.opponents import opponent_of
from common.play import Player
from common.randomness import stream
from common.run import console
from common.run.best import BestWeights
from common.run.checkpoint import State
from common.run.folder import RunFolder
from common.run.metrics import Row, Window
from common.search.search import Search
from common.workers.self_play import start_self_play
from muzero import environment
from muzero.config import Config
from muzero.evaluation import greedy_player
from muzero.learner import Learner
from muzero.model import LearntModel
from muzero.replay import Trajectory
from muzero.self_play import SelfPlay, Step, as_steps

LOG_EVERY = 10


class Agent:
    """A `common.run.agent.Agent` whose steps are the learner's."""

    def __init__(self, config: Config, folder: RunFolder) -> None:
        self._config, self._eval_game = config, environment.make(config)
        game = self._eval_game
        is_mirrored = game.has_two_players and config.use_symmetries
        symmetries = find_symmetries(game) if is_mirrored else None
        learner = Learner(config, game.spec, game.num_actions, game.mask_size, symmetries)
        self.learner = learner
        self._opponent = opponent_of(config, lambda: environment.make(config))
        self._actor_weights = learner.exporter.weights()
        games = functools.partial(SelfPlay, config, learner.exporter.layouts, self._actor_weights)
        self._self_play = start_self_play(config, games, self._actor_weights)
        self._best = BestWeights(learner.model, folder)
        self._window = Window()
        self._waiting: list[Step] = []  # Played, and not yet counted.
        # The temperature follows one of these lengths. A continued run keeps them.
        self._length, self._budget = config.num_training_steps, config.max_env_steps
        self._temperature, self._has_played = 1.0, False
        self._has_warned = False
        self.steps = self.env_steps = 0
        self._stored_steps = 0  # Those of the trajectories that have ended.

    @property
    def finished(self) -> bool:
        return reached(self.steps, self._config.num_training_steps)

    def advance(self) -> Row:
        if not self._waiting:
            if not self._needs_data():
                return self._learn()
            steps = self._self_play.collect(self._actor_weights, self._temperature)
            self._waiting = as_steps(steps)
        trajectory, episode = self._waiting.pop(0)
        self.env_steps += 1
        if trajectory is not None:
            self._store(trajectory)
        return episode

    def _needs_data(self) -> bool:
        config, learner = self._config, self.learner
        if len(learner.replay) < config.min_buffer_length and not learner.replay.has_been_full:
            return True
        if config.replay_ratio:
            return learner.updates >= config.replay_ratio * self._stored_steps
        return not self._has_played

    def _store(self, trajectory: Trajectory) -> None:
        self._has_played = True
        self.learner.replay.add(trajectory)
        self._stored_steps += len(trajectory.actions) - 1
        policies = trajectory.policies[:-1]
        entropy = -(policies * np.log(np.maximum(policies, 1e-30))).sum(axis=1).mean()
        returns = {"returns": float(trajectory.rewards.sum())} if self._config.players == 1 else {}
        self._window.add(returns | {"policy_entropy": float(entropy)})

    def _learn(self) -> Row:
        config, learner = self._config, self.learner
        self.steps, self._has_played = self.steps + 1, False
        if self.steps % config.update_actor_params_every == 0:
            self._actor_weights = learner.exporter.weights()
        if self.steps % config.update_temperature_every == 0:
            done = self.steps if self._length else self.env_steps
            self._temperature = config.temperature(done, self._length or self._budget or 1)
        if self.steps % config.train_agent_every == 0:
            self._window.add(statistics := learner.update(self.steps))
            if statistics["clipped_targets"] and not self._has_warned:
                self._has_warned = True
                console.warn(
                    "returns are clipped to the value support; --cat_min and --cat_max widen it"
                )
        if self.steps % LOG_EVERY:
            return {}
        return self._window.take() | {
            "ts": self.steps,
            "updates_per_step": learner.updates / self._stored_steps,
            "temperature": self._temperature,
            "buffer_size": len(learner.replay),
        }

    def player(self) -> Player:
        model = LearntModel(self.learner.exporter.layouts, self.learner.exporter.weights())
        player = greedy_player(self._eval_game, model, Search.of(self._config))
        return dataclasses.replace(player, opponent=self._opponent)

    def evaluate(self) -> Row:
        rng = stream(self._config.seed, "evaluation", self.steps)
        row = self.player().evaluate(self._config.num_evals, rng)
        self._best.offer(row["eval_return"])
        return row

    def save_weights(self, path: Path) -> None:
        self.learner.model.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self.learner.load_weights(path)
        self._actor_weights = self.learner.exporter.weights()

    def close(self) -> None:
        self._self_play.close()

    def get_state(self) -> State:
        return {
            "counters": (self.steps, self._stored_steps, self._length, self._has_played),
            "env_steps": self.env_steps,
            "budget": self._budget,
            "sent": (self._actor_weights, self._temperature),
            "learner": self.learner.get_state(),
            "self_play": self._self_play.get_state(),
            "best": self._best.get_state(),
            "window": self._window.get_state(),
            "waiting": self._waiting,
        }

    def set_state(self, state: State) -> None:
        self.steps, self._stored_steps, self._length, self._has_played = state["counters"]
        self.env_steps, self._budget = state["env_steps"], state.get("budget")
        self._actor_weights, self._temperature = state["sent"]
        self.learner.set_state(state["learner"])
        self._self_play.set_state(state["self_play"])
        self._best.set_state(state["best"])
        self._window.set_state(state["window"])
        unlogged = [(None, row) for row in state.get("episodes", ())]  # As 0.2.1 saved them.
        self._waiting = as_steps(state.get("waiting", unlogged))
