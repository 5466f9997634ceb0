"""The tabular agents' schedule, evaluation and files. Nothing here imports TensorFlow."""

from pathlib import Path

import gymnasium as gym
import h5py
import numpy as np

from common.config import reached
from common.envs.factory import game_of
from common.envs.game import SHARED_CAP, Game
from common.envs.playthrough import Playthrough, last_numbers
from common.errors import UsageError
from common.play import Player
from common.randomness import draw_seed, stream
from common.run import console
from common.run.checkpoint import State
from common.run.metrics import Row
from temporl import grids
from temporl.config import TabularConfig
from temporl.policies import SkippingPolicy
from temporl.tables import Tables, decide, play_episode

MAX_ENTRIES = 100_000_000
_LAST_LOG_EPSILON = 1e-6


def epsilon(config: TabularConfig, done: int, length: int) -> float:
    """The chance of a random choice after `done` of the schedule's `length` episodes or steps."""
    progress = min(done, length - 1) / max(length - 1, 1)
    if config.agent_eps_decay == "linear":
        return config.agent_eps * (1 - progress)
    if config.agent_eps_decay == "log":
        return config.agent_eps ** (1 - progress) * _LAST_LOG_EPSILON**progress
    return config.agent_eps


def _make_game(config: TabularConfig) -> grids.Grid | Game:
    if grid := grids.make_grid(
        config.env, config.max_episode_steps or SHARED_CAP, config.stochasticity
    ):
        if config.env_kwargs.keys() - {"render_mode"}:
            raise UsageError(f"{config.env} takes no --env_kwargs")
        return grid
    if config.env.lower().startswith("lava"):
        raise UsageError(
            f"unknown grid {config.env!r}; use lava, lava2 or lava3, plain or with _ng or _perc"
        )
    if config.stochasticity:
        raise UsageError("--stochasticity is for the lava grids")
    game = game_of(config)
    if not isinstance(space := game.env.observation_space, gym.spaces.Discrete):
        raise UsageError(
            f"a table needs Discrete observations, and {config.env} shows a {type(space).__name__}"
        )
    return game


def make_gymnasium_game(config: TabularConfig) -> Game:
    game = _make_game(config)
    return game if isinstance(game, Game) else Game(config.env, grids.GridEnv(game), game.max_steps)


class TabularAgent:
    """A `common.run.agent.Agent` whose steps are episodes."""

    def __init__(self, config: TabularConfig) -> None:
        self._config = config
        self._game, self._eval_game = _make_game(config), _make_game(config)
        game = self._game
        shape = (
            (game.spec.shape[0], game.num_actions)
            if isinstance(game, Game)
            else (len(game.cells), 4)
        )
        max_skip = config.max_skips if config.agent == "sq" else 1
        if shape[0] * shape[1] * max_skip > MAX_ENTRIES:
            raise UsageError(f"the tables for {config.env} would have over {MAX_ENTRIES:,} entries")
        q, skip = np.zeros(shape), np.zeros((*shape, max_skip))
        self.tables = Tables(q, skip, config.discount, config.learning_rate)
        self._shown_game = make_gymnasium_game(config)
        self._path = np.zeros((self._shown_game.step_limit or SHARED_CAP) + 1, np.int64)
        self._rng = stream(config.seed, "exploration")
        # The length of the epsilon schedule, in one unit or the other. A continued run keeps it.
        self._episodes, self._budget = config.episodes, config.max_env_steps
        self.steps = self.env_steps = 0

    @property
    def finished(self) -> bool:
        return reached(self.steps - 1, self._config.episodes)

    def advance(self) -> Row:
        config = self._config
        done = self.steps if self._episodes else self.env_steps
        exploration = epsilon(config, done, self._episodes or self._budget or 1)
        path = self._path[: config.max_env_steps and config.max_env_steps - self.env_steps + 1]
        total, steps, decisions, is_over = self._play(
            self._game, path, exploration, True, self._rng
        )
        self.steps, self.env_steps = self.steps + 1, self.env_steps + steps
        if not is_over:  # The budget has cut it short.
            return {}
        game = self._game
        return (last_numbers(game, game.last_info) if isinstance(game, Game) else {}) | {
            "episode_return": total,
            "episode_length": steps,
            "episode_decisions": decisions,
            "training_steps": self.env_steps,
        }

    def evaluate(self) -> Row:
        game, rng = self._eval_game, stream(self._config.seed, "evaluation", self.steps)
        total, steps, decisions, _ = self._play(game, self._path, 0.0, False, rng)
        if isinstance(game, grids.Grid) and not self._config.no_render:
            heading = f"After episode {self.steps - 1}: {steps} steps, {decisions} decisions"
            console.say(f"{heading}\n{grids.draw(game, self._path[: steps + 1].tolist())}")
        return {
            "eval_return": total,
            "avg_num_steps_per_eval_ep": steps,
            "avg_num_decs_per_eval_ep": decisions,
        }

    def player(self) -> Player:
        """Greedy, by the tables as they are now."""
        tables = self.tables._replace(q=self.tables.q.copy(), skip=self.tables.skip.copy())

        def greedy(play: Playthrough, rng: np.random.Generator) -> tuple[int, int]:
            return decide(tables, int(play.frames[-1].argmax()), 0.0, False, rng, play.mask)

        return Player(self._shown_game, SkippingPolicy(greedy))

    def _play(
        self,
        game: grids.Grid | Game,
        path: np.ndarray,
        exploration: float,
        learn: bool,
        rng: np.random.Generator,
    ) -> tuple[float, int, int, bool]:
        play, path[0] = play_episode, 0  # Every grid starts at its top left.
        if isinstance(game, Game):
            play, path[0] = play_episode.py_func, game.reset(draw_seed(rng)).frame.argmax()
        total, steps, decisions, is_over = play(self.tables, game, path, exploration, learn, rng)
        return float(total), steps, decisions, is_over

    def save_weights(self, path: Path) -> None:
        """Writes Q and the skip-Q as Keras would write a model with those two weights."""
        with path.open("w+b") as stream_, h5py.File(stream_, "w") as file:
            file["vars/0"], file["vars/1"] = self.tables[:2]

    def load_weights(self, path: Path) -> None:
        with h5py.File(path, "r") as file:
            for index, table in enumerate(self.tables[:2]):
                saved = file[f"vars/{index}"]
                if saved.shape != table.shape:
                    raise ValueError(f"a table has the shape {saved.shape}, not {table.shape}")
                table[...] = saved

    def get_state(self) -> State:
        return {
            "counters": (self.steps, self.env_steps, self._episodes),
            "budget": self._budget,
            "tables": self.tables[:2],
            "stream": self._rng.bit_generator.state,
        }

    def set_state(self, state: State) -> None:
        self.steps, self.env_steps, self._episodes = state["counters"]
        self._budget = state.get("budget")
        self.tables.q[...], self.tables.skip[...] = state["tables"]
        self._rng.bit_generator.state = state["stream"]
