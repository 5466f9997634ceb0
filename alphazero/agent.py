"""The loop of every planner: evaluate when it is due, and with a network, play and learn."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alphazero import drawing, environment
from alphazero.config import Config
from alphazero.evaluation import Evaluation
from alphazero.policies import SearchPolicy
from alphazero.replay import BEST_EPISODE_FILE
from common.play import Episode, Player, summarise
from common.randomness import stream
from common.run.checkpoint import State
from common.run.folder import RunFolder
from common.run.metrics import Row

if TYPE_CHECKING:  # It imports TensorFlow, which the other planners do without.
    from alphazero.learner import Learner


class PlanningAgent:
    """A `common.run.runner.Agent` that only evaluates. Its steps are simulator calls."""

    def __init__(
        self, config: Config, folder: RunFolder, layout: Any = None, weights: Any = ()
    ) -> None:
        self._config, self._folder = config, folder
        self._evaluation = Evaluation(config, layout, weights)
        self._tested: list[Episode] = []  # Those of the evaluation that is under way.
        self.steps = self.episodes = self._evaluations = 0

    @property
    def finished(self) -> bool:
        return self._evaluations * self._config.eval_freq >= self._config.n_ep

    def advance(self) -> Row:
        if len(self._tested) == self._config.eval_episodes:
            return self._conclude()
        episode, calls = self._test(())
        self.steps, self.episodes = self.steps + calls, self.episodes + 1
        return self._describe(episode) | {"simulator_calls": calls}

    def _test(self, weights: Any) -> tuple[Episode, int]:
        first = self._evaluations * self._config.eval_episodes
        number, end = first + len(self._tested), first + self._config.eval_episodes
        episode, calls, tree = self._evaluation.play(weights, number, end)
        self._tested.append(episode)
        self._draw(tree, f"evaluation_{number}")
        return episode, calls

    def _conclude(self) -> Row:
        tested, self._tested, self._evaluations = self._tested, [], self._evaluations + 1
        return summarise(tested)

    def _describe(self, episode: Episode) -> Row:
        return {
            "episodes": self.episodes,
            "episode_return": episode.score,
            "episode_length": len(episode.actions),
            "discounted_reward": episode.discounted(self._config.gamma),
            "pit_count": episode.actions.count(0),
        }

    def _draw(self, tree: drawing.Sketch, name: str) -> None:
        if tree:
            title = f"{self._config.planner} on {self._config.env}, {name.replace('_', ' ')}"
            self._folder.write(f"trees/{name}.png", lambda path: drawing.draw(tree, title, path))

    def player(self) -> Player:
        return self._evaluation.tester.player

    def close(self) -> None:
        self._evaluation.close()

    def get_state(self) -> State:
        return {"counters": (self.steps, self.episodes, self._evaluations), "tested": self._tested}

    def set_state(self, state: State) -> None:
        self.steps, self.episodes, self._evaluations = state["counters"]
        self._tested = [Episode(*episode) for episode in state["tested"]]


class LearningAgent(PlanningAgent):
    """AlphaZero. Its steps are the traces of its training episodes."""

    def __init__(self, config: Config, folder: RunFolder, learner: "Learner") -> None:
        super().__init__(config, folder, learner.layout, learner.weights)
        self.learner, self._policy = learner, SearchPolicy(config, learner.layout)
        self._policy.explores = True
        self._trainee = Player(environment.make(config, config.max_ep_len), self._policy)
        self._best: dict[str, Any] = {}

    @property
    def finished(self) -> bool:
        return self.episodes >= self._config.n_ep

    def advance(self) -> Row:
        config = self._config
        if config.eval_freq and self._evaluations * config.eval_freq <= self.episodes:
            self._test(self.learner.weights)
            return self._conclude() if len(self._tested) == config.eval_episodes else {}
        assert self._policy.network is not None
        self._policy.network.load(self.learner.weights)
        rng = stream(config.seed, "episode", self.episodes)
        episode = self._trainee.play(rng)
        self._draw(self._policy.first_tree, f"episode_{self.episodes}")
        self.steps += config.n_mcts * len(episode.actions)
        self.episodes += 1
        if not self._best or episode.score > self._best["R_best"]:
            self._keep(
                {"R_best": episode.score, "seed_best": episode.seed, "a_best": episode.actions}
            )
        return self._describe(episode) | self.learner.learn(self._policy.targets, rng)

    def _keep(self, best: dict[str, Any]) -> None:
        self._best = best
        if best:
            self._folder.write(BEST_EPISODE_FILE, lambda path: path.write_text(json.dumps(best)))

    def player(self) -> Player:
        self._evaluation.tester.load(self.learner.weights)
        return super().player()

    def save_weights(self, path: Path) -> None:
        self.learner.model.save_weights(path)

    def get_state(self) -> State:
        return super().get_state() | {"learner": self.learner.get_state(), "best": self._best}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.learner.set_state(state["learner"])
        self._keep(state["best"])
