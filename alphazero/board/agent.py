"""The loop of self-play: move in all games, and make some updates for each that has ended."""

import functools
from pathlib import Path

from alphazero import environment
from alphazero.board.learner import BoardLearner
from alphazero.board.rules import Rules
from alphazero.board.self_play import Move, SelfPlay
from alphazero.config import Config
from common.config import reached
from common.evaluation.opponents import opponent_of
from common.play import Player
from common.randomness import stream
from common.run.checkpoint import State
from common.run.metrics import Row, Window
from common.workers.self_play import start_self_play

# Self-play keeps its weights for this long, and with them what it remembers of positions.
UPDATES_PER_NETWORK = 50


class BoardAgent:
    """A `common.run.agent.Agent` whose steps are the traces of its self-play."""

    def __init__(self, config: Config) -> None:
        self._config, self._game = config, environment.make(config)
        self.learner = learner = BoardLearner(config, self._game)
        self._rules = Rules(config, learner.layout)
        self._opponent = opponent_of(config, lambda: environment.make(config))
        games = functools.partial(SelfPlay, config, learner.layout)
        self._self_play = start_self_play(config, games, learner.weights)
        self._playing = learner.weights  # Those of self-play.
        self._waiting: list[Move] = []  # Played, and not yet counted.
        self._window = Window()
        self.env_steps = self.simulator_calls = self.episodes = self._updates = 0

    @property
    def steps(self) -> int:
        return self.env_steps * self._config.n_mcts

    @property
    def finished(self) -> bool:
        return reached(self.episodes, self._config.n_ep)

    def advance(self) -> Row:
        config, learner = self._config, self.learner
        if self._updates < config.updates_per_game * self.episodes:
            self._window.add(learner.update(self._updates))
            self._updates += 1
            if self._updates % UPDATES_PER_NETWORK == 0:
                self._playing = learner.weights
            return {}
        if not self._waiting:
            self._waiting = self._self_play.collect(self._playing, config.temp)
        calls, targets, episode = self._waiting.pop(0)
        self.env_steps, self.simulator_calls = self.env_steps + 1, self.simulator_calls + calls
        if targets is None:
            return {}
        learner.add(targets)
        self.episodes += 1
        return episode | {"episodes": self.episodes, "updates": self._updates} | self._window.take()

    def player(self, searches: bool = True) -> Player:
        rules = self._rules
        rules.network.load(self.learner.weights)
        policy = rules.act if searches else rules.network.act
        return Player(self._game, policy, opponent=self._opponent)

    def evaluate(self) -> Row:
        rng = stream(self._config.seed, "evaluation", self.episodes)
        row = self.player(self._config.eval_search).evaluate(self._config.eval_episodes, rng)
        return row | {"episodes": self.episodes}

    def save_weights(self, path: Path) -> None:
        self.learner.model.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self.learner.load_weights(path)
        self._playing = self.learner.weights

    def close(self) -> None:
        self._self_play.close()

    def get_state(self) -> State:
        return {
            "counters": (self.env_steps, self.simulator_calls, self.episodes, self._updates),
            "learner": self.learner.get_state(),
            "self_play": self._self_play.get_state(),
            "playing": self._playing,
            "waiting": self._waiting,
            "window": self._window.get_state(),
        }

    def set_state(self, state: State) -> None:
        self.env_steps, self.simulator_calls, self.episodes, self._updates = state["counters"]
        self.learner.set_state(state["learner"])
        self._self_play.set_state(state["self_play"])
        self._playing, self._waiting = state["playing"], state["waiting"]
        self._window.set_state(state["window"])
