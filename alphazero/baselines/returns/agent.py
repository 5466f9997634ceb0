"""Applies the explorers' gradients, updates the target network, and evaluates."""

import functools
import math
from pathlib import Path

import numpy as np
import tensorflow as tf

from alphazero.baselines.returns import drawing, environment, worker
from alphazero.baselines.returns.config import Config, Progress
from alphazero.baselines.returns.explorer import Explorer, Report
from alphazero.baselines.returns.model import Model
from alphazero.baselines.returns.policies import ExploringPolicy
from alphazero.games.chains import NeedleChain, SpreadToy
from common.config import reached
from common.nets.graph import Graph
from common.nets.optimizers import choose
from common.nets.update import assign_variables, read_variables
from common.play import Player
from common.randomness import stream
from common.run.checkpoint import State
from common.run.folder import RunFolder
from common.run.metrics import Row
from common.run.signals import interruptible
from common.workers.start import start_pool
from common.workers.task_queue import TaskQueue

PLOTS = 10


class Agent:
    """A `common.run.agent.Agent` whose steps are those of all workers' games."""

    def __init__(self, config: Config, folder: RunFolder) -> None:
        self._config, self._folder, self._game = config, folder, environment.make(config, True)
        self.model = model = Model(config, self._game)
        self._online = self._target = model.flat.read()
        self._theta = tf.Variable(self._online)
        self._optimizer = choose(config.optimizer)([self._theta], config.lr)
        self._apply = Graph(self._optimizer_step, [model.flat.spec, tf.TensorSpec([])])
        self._progress = Progress(0, 0, config.t_max or config.max_env_steps, config.max_ep)
        is_drawable = isinstance(self._game.env.unwrapped, NeedleChain | SpreadToy)
        self._visits = np.zeros((self._game.spec.shape[0] * is_drawable, 2), int)
        self._waiting: list[Row] = []  # Rows that have not been logged. {} is an evaluation.
        self.steps = self.episodes = 0  # As far as they have been.
        self._explorer: Explorer | TaskQueue
        if config.workers == 1:
            self._explorer = Explorer(config, model=model)
        else:
            factory = functools.partial(worker.start_explorer, config)
            pool = start_pool(factory, config.workers, [self._online] * 2, 1, config.ray_address)
            self._explorer = TaskQueue(pool, config.workers)

    @property
    def finished(self) -> bool:
        config = self._config
        is_over = reached(self.steps, config.t_max) or reached(self.episodes - 1, config.max_ep)
        return is_over and not self._waiting

    @property
    def env_steps(self) -> int:
        return self.steps

    def advance(self) -> Row:
        if not self._waiting:
            self._absorb(self._iterate())
        if not self._waiting[0]:
            with interruptible():
                self._waiting[0] = self.evaluate()
        row = self._waiting.pop(0)
        self.steps += int(row.pop("cut_steps", 0))
        if "episode_length" in row:
            self.steps, self.episodes = self.steps + int(row["episode_length"]), self.episodes + 1
        return {"episodes": self.episodes} | row

    def evaluate(self) -> Row:
        rng = stream(self._config.seed, "evaluation", self._progress.steps)
        return self.player().evaluate(self._config.n_eval, rng)

    def _iterate(self) -> Report:
        explorer, weights = self._explorer, [self._online, self._target]
        if isinstance(explorer, Explorer):
            return explorer.iterate(weights, self._progress, self._descend)
        while len(explorer) < self._config.workers:
            explorer.submit("iterate", weights, self._progress)
        return Report(*explorer.take())

    def _absorb(self, report: Report) -> None:
        config, before = self._config, self._progress
        for gradient in report.gradients:
            self._descend(gradient)
        if report.posterior:
            self.model.flat.write(self._online)
            self.model.network.posterior_mean.assign(report.posterior[0])
            self.model.network.posterior_root.assign(report.posterior[1])
            self._adopt_weights()
        for row, actions, states in report.episodes:
            if not isinstance(row, dict):  # A checkpoint of 0.2.1 holds just the return.
                row = {"episode_return": row, "episode_length": len(actions)}
            left = (config.max_env_steps or math.inf) - self._progress.steps
            if not row or len(actions) > left:  # A worker may not have known how few were left.
                row = {"cut_steps": min(len(actions), left)}
            self._progress = self._progress.after(int(min(len(actions), left)), 1)
            self._waiting.append(row)
            if len(self._visits):
                np.add.at(self._visits, (states, actions), 1)
        self._waiting[-1] |= report.statistics

        def is_due(per_run: int) -> bool:
            return self._progress.moments(per_run) > before.moments(per_run)

        if is_due(config.store_copy_freq):
            self._target = self._online
        if config.n_eval and is_due(config.evaluate_freq) and not config.eval_every_env_steps:
            self._waiting.append({})
        if config.visualize and len(self._visits) and is_due(PLOTS):
            self._folder.write(f"plots/{self._progress.steps}.png", self._draw)

    def _descend(self, gradient: np.ndarray) -> np.ndarray:
        (self._online,) = self._apply(gradient, self._config.rate(self._progress))
        return self._online

    def _optimizer_step(self, gradient: tf.Tensor, rate: tf.Tensor) -> list[tf.Tensor]:
        self._optimizer.apply([gradient], rate)
        return [self._theta.read_value()]

    def _adopt_weights(self) -> None:
        self._online = self.model.flat.read()
        self._theta.assign(self._online)

    def _draw(self, path: Path) -> None:
        states, rng = np.eye(len(self._visits))[:-1], stream(self._config.seed, "plot")
        shown = np.unique(np.linspace(0, len(states) - 1, drawing.MOST_STATES).round().astype(int))
        draws = [
            self.model.predict(self._online, states[shown], rng).draws[0]
            for _ in range(drawing.DRAWS)
        ]
        title = f"{self._config.env} after {self._progress.episodes:,} episodes"
        drawing.draw(shown, np.array(draws), self._visits[:-1], title, path)

    def player(self) -> Player:
        return Player(self._game, ExploringPolicy(self._config, self.model, self._online))

    def save_weights(self, path: Path) -> None:
        self.model.flat.write(self._online)
        self.model.network.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self.model.network.load_weights(path)
        self._adopt_weights()
        self._target = self._online

    def close(self) -> None:
        if isinstance(self._explorer, TaskQueue):
            self._explorer.close()

    def get_state(self) -> State:
        return {
            "counters": (self.steps, self.episodes, self._progress, self._visits),
            "variables": read_variables([self._theta, *self._optimizer.variables]),
            "target": self._target,
            "explorer": self._explorer.get_state(),
            "waiting": self._waiting,
        }

    def set_state(self, state: State) -> None:
        self.steps, self.episodes, progress, self._visits = state["counters"]
        assign_variables([self._theta, *self._optimizer.variables], state["variables"])
        self._online, self._target = state["variables"][0], state["target"]
        self._explorer.set_state(state["explorer"])
        self._progress, self._waiting = Progress(*progress), state["waiting"]
