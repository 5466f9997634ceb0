"""The loop of every planner: evaluate when it is due, and with a network, play and learn."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alphazero import drawing, environment
from alphazero.config import Config
from alphazero.evaluation import Evaluation, Played
from alphazero.policies import SearchPolicy
from alphazero.replay import BEST_EPISODE_FILE
from common.config import reached
from common.envs.playthrough import warn_unrepeatable
from common.play import Episode, Player, summarise
from common.randomness import stream
from common.run.checkpoint import State
from common.run.folder import RunFolder
from common.run.metrics import Row
from common.run.signals import interruptible

if TYPE_CHECKING:  # It imports TensorFlow, which the other planners do without.
    from alphazero.learner import EpochLearner


class PlanningAgent:
    """A `common.run.agent.Agent` that only evaluates. Its steps are simulator calls."""

    def __init__(
        self, config: Config, folder: RunFolder, layout: Any = None, weights: Any = ()
    ) -> None:
        self._config, self._folder = config, folder
        self._evaluation = Evaluation(config, layout, weights)
        self._evaluated: list[Episode] = []  # Those of the evaluation that is under way.
        self.steps = self.episodes = self._evaluations = 0
        self.env_steps = self.simulator_calls = 0
        self._cut_steps = self._cut_calls = 0  # Of an episode that the budget has cut short.

    @property
    def finished(self) -> bool:
        return reached(self._evaluations * self._config.eval_freq, self._config.n_ep)

    @property
    def _weights(self) -> Any:
        return ()

    def advance(self) -> Row:
        config = self._config
        if len(self._evaluated) == config.eval_episodes:
            row = self._finish_evaluation()
            return {} if config.eval_every_env_steps else row
        # A run that goes on with a larger budget plays that episode again.
        env_steps, before = self.env_steps - self._cut_steps, self.steps - self._cut_calls
        left = config.max_env_steps and config.max_env_steps - env_steps
        episode, calls, _ = self._play_evaluation_episode(left)
        self.steps = self.simulator_calls = before + calls
        if episode is None:
            self._cut_steps, self._cut_calls = left or 0, calls
            self.env_steps = env_steps + self._cut_steps
            return {}
        self._cut_steps = self._cut_calls = 0
        self.env_steps, self.episodes = env_steps + len(episode.actions), self.episodes + 1
        return self._describe(episode) | {"episode_simulator_calls": calls}

    def evaluate(self) -> Row:
        """The run's final evaluation. It plays the episodes that the next regular one would."""
        first, count = self._evaluations * self._config.eval_episodes, self._config.eval_episodes
        numbers = range(first + len(self._evaluated), first + count)
        more = [self._evaluation.play(self._weights, n, first + count).episode for n in numbers]
        return summarise([*self._evaluated, *filter(None, more)])

    def _play_evaluation_episode(self, most_steps: int | None = None) -> Played:
        first = self._evaluations * self._config.eval_episodes
        number, end = first + len(self._evaluated), first + self._config.eval_episodes
        with interruptible():
            played = self._evaluation.play(self._weights, number, end, most_steps)
        if played.episode is not None:
            self._evaluated.append(played.episode)
            self._draw(played.first_tree, f"evaluation_{number}")
        return played

    def _finish_evaluation(self) -> Row:
        tested, self._evaluated, self._evaluations = self._evaluated, [], self._evaluations + 1
        return summarise(tested)

    def _describe(self, episode: Episode) -> Row:
        return episode.row() | {
            "episodes": self.episodes,
            "discounted_reward": episode.discounted(self._config.gamma),
            "pit_count": episode.actions.count(0),
        }

    def _draw(self, tree: drawing.Sketch, name: str) -> None:
        if tree:
            title = f"{self._config.planner} on {self._config.env}, {name.replace('_', ' ')}"
            self._folder.write(f"trees/{name}.png", lambda path: drawing.draw(tree, title, path))

    def player(self) -> Player:
        self._evaluation.tester.load(self._weights)
        return self._evaluation.tester.player

    def close(self) -> None:
        self._evaluation.close()

    def get_state(self) -> State:
        return {
            "counters": (self.steps, self.episodes, self._evaluations),
            "env_steps": self.env_steps,
            "simulator_calls": self.simulator_calls,
            "cut": (self._cut_steps, self._cut_calls),
            "tested": self._evaluated,
        }

    def set_state(self, state: State) -> None:
        self.steps, self.episodes, self._evaluations = state["counters"]
        self.env_steps = state["env_steps"]
        self.simulator_calls = state.get("simulator_calls", self.steps)
        self._cut_steps, self._cut_calls = state.get("cut", (0, 0))
        self._evaluated = [Episode(*episode) for episode in state["tested"]]


class LearningAgent(PlanningAgent):
    """AlphaZero. Its steps are the traces of its training episodes."""

    def __init__(self, config: Config, folder: RunFolder, learner: EpochLearner) -> None:
        super().__init__(config, folder, learner.layout, learner.weights)
        self.learner, self._policy = learner, SearchPolicy(config, learner.layout)
        self._policy.explores = True
        self._training_player = Player(environment.make(config), self._policy)
        self._moves: Iterator[Episode | None] | None = None  # Of the episode under way,
        self._moves_made = 0  # which follows from its number and the weights.
        self._best: dict[str, Any] = {}

    @property
    def finished(self) -> bool:
        return reached(self.episodes, self._config.n_ep)

    @property
    def _weights(self) -> Any:
        return self.learner.weights

    def advance(self) -> Row:
        config = self._config
        evaluates = config.eval_freq and not config.eval_every_env_steps
        if evaluates and self._evaluations * config.eval_freq <= self.episodes:
            self._play_evaluation_episode()
            return self._finish_evaluation() if len(self._evaluated) == config.eval_episodes else {}
        with interruptible():
            episode, calls = self._move()
        self.steps, self.env_steps = self.steps + config.n_mcts, self.env_steps + 1
        self.simulator_calls, self._moves_made = self.simulator_calls + calls, self._moves_made + 1
        return {} if episode is None else self._learn_from(episode)

    def _move(self) -> tuple[Episode | None, int]:
        if self._moves is None:
            assert self._policy.network is not None
            self._policy.network.load(self.learner.weights)
            self._rng = stream(self._config.seed, "episode", self.episodes)
            self._moves = self._training_player.moves(self._rng)
            for ended in filter(None, itertools.islice(self._moves, self._moves_made)):
                warn_unrepeatable(self._config.env)  # A resumed run searches those moves again.
                return ended, 0
        world = self._policy.planner.world
        before = world.calls
        return next(self._moves), world.calls - before

    def _learn_from(self, episode: Episode) -> Row:
        self._draw(self._policy.first_tree, f"episode_{self.episodes}")
        self._moves, self._moves_made, self.episodes = None, 0, self.episodes + 1
        if not self._best or episode.score > self._best["R_best"]:
            self._save_best(
                {"R_best": episode.score, "seed_best": episode.seed, "a_best": episode.actions}
            )
        return self._describe(episode) | self.learner.learn(self._policy.targets, self._rng)

    def _save_best(self, best: dict[str, Any]) -> None:
        self._best = best
        if best:
            self._folder.write(BEST_EPISODE_FILE, lambda path: path.write_text(json.dumps(best)))

    def save_weights(self, path: Path) -> None:
        self.learner.model.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self.learner.load_weights(path)

    def get_state(self) -> State:
        own = {"learner": self.learner.get_state(), "best": self._best, "moves": self._moves_made}
        return super().get_state() | own

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.learner.set_state(state["learner"])
        self._moves_made = state.get("moves", 0)
        self._save_best(state["best"])
