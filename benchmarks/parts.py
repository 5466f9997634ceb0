"""Times what is no training run: single searches, classical planning, and plotting."""

import csv
import dataclasses
import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from alphazero import environment
from alphazero.board.self_play import SelfPlay
from alphazero.config import Config as AlphaZeroConfig
from alphazero.planning.planner import Options
from alphazero.planning.planners import make_planner
from benchmarks import blocks_table
from benchmarks.references import ask_peer, bare_loop, calls_per_second
from benchmarks.training import time_command, timed
from common.envs.game import make_game
from common.learning.support import Support
from common.nets.backend import start_tensorflow
from common.run.folder import METRICS_FILE
from common.run.record import CONFIG_FILE, FORMAT_VERSION
from common.search.search import Search
from muzero.config import Config
from muzero.model import Inputs, LearntModel

SEARCH_SECONDS, SELF_PLAY_SECONDS = 2.0, 10.0


@dataclasses.dataclass(frozen=True)
class Searching:
    """The `small` model with random weights and four actions. Both sides must find one value."""

    trees: int
    state_units: int
    hidden_units: int
    program = "muzero.search"

    @property
    def flags(self) -> str:
        return f"trees={self.trees} state_units={self.state_units} hidden_units={self.hidden_units}"

    def measure(self, swap: bool) -> dict[str, Any]:
        start_tensorflow(threads=None)
        from muzero.export import ModelExporter
        from muzero.networks import build_networks

        sizes: Any = {"state_units": self.state_units, "hidden_units": self.hidden_units}
        config, rng = Config(q_norm="siblings", **sizes), np.random.default_rng(0)
        networks = build_networks(config, make_game(config.env, {}).spec, 4)
        support = Support(config.cat_min, config.cat_max, config.num_cat)
        observations = rng.normal(size=(self.trees, 4)).astype(np.float32)
        shared: dict[str, Any] = {"atoms": support.points.astype(np.float32), "gamma": config.gamma}
        for network in networks[:5]:
            weights = [rng.normal(0, 0.1, w.shape).astype(np.float32) for w in network.weights]
            network.set_weights(weights)
            shared |= {f"{network.name}{index}": w for index, w in enumerate(weights)}
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            np.savez(file.name, observations=observations, simulations=50, **shared)
            peer_rate, peer_value = ask_peer("mctx_peer.py", file.name)
        exporter, search = ModelExporter(networks, support), Search.of(config)
        model = LearntModel(exporter.layouts, exporter.weights()).functions
        inputs = Inputs(observations, np.zeros((self.trees, 1), int))
        if not math.isclose(search(model, inputs, rng).value.mean(), peer_value, abs_tol=0.01):
            sys.exit("error: the two searches disagree")
        searches = calls_per_second(lambda: search(model, inputs, rng), SEARCH_SECONDS)
        rate = searches * self.trees * config.num_simulations
        return {"way": "API", "rate": rate, "reference": ("mctx", peer_rate)}


@dataclasses.dataclass(frozen=True)
class SelfPlaying:
    """AlphaZero's self-play at its defaults, without the updates. The rate is of simulations."""

    env: str
    peers_game: str
    program = "alphazero.board"

    @property
    def flags(self) -> str:
        return f"env={self.env}"

    def measure(self, swap: bool) -> dict[str, Any]:
        start_tensorflow(threads=None)
        from alphazero.board.agent import UPDATES_PER_NETWORK
        from alphazero.board.learner import BoardLearner

        config = AlphaZeroConfig(env=self.env)
        sizes = [config.n_hidden_units, config.n_hidden_layers, config.n_mcts]
        (peer_rate,) = ask_peer("open_spiel_peer.py", json.dumps([self.peers_game, *sizes]))
        learner = BoardLearner(config, environment.make(config))
        games, ended = SelfPlay(config, learner.layout, 0), 0

        def move() -> None:
            """The weights change as often as in training, so that positions are forgotten."""
            nonlocal ended
            version = ended * config.updates_per_game // UPDATES_PER_NETWORK
            weights = [weight + np.float32(1e-4 * version) for weight in learner.weights]
            ended += sum(bool(move.targets) for move in games.collect(weights, config.temp))

        move()  # Compiles.
        rate = calls_per_second(move, SELF_PLAY_SECONDS) * config.num_actors * config.n_mcts
        return {"way": "API", "rate": rate, "reference": ("OpenSpiel", peer_rate)}


@dataclasses.dataclass(frozen=True)
class Planning:
    """One decision on CartPole, 50 steps ahead. The rate is of simulator calls."""

    planner: str
    budget: int
    program = "alphazero.planning"

    @property
    def flags(self) -> str:
        return f"planner={self.planner} budget={self.budget}"

    def measure(self, swap: bool) -> dict[str, Any]:
        real, rng = make_game("CartPole-v1", {}), np.random.default_rng(0)
        planner = make_planner(self.planner, make_game("CartPole-v1", {}), Options())
        frame = real.reset(0).frame
        planner.search(real, frame, 50, 100, rng)  # Compiles.
        planner.tree.clear()
        before = planner.world.calls
        seconds = timed(lambda: planner.search(real, frame, 50, self.budget, rng))
        rate = (planner.world.calls - before) / seconds
        return {"way": "API", "rate": rate, "reference": bare_loop("CartPole-v1")}


@dataclasses.dataclass(frozen=True)
class Solving:
    """The rate is of nodes, within the searches."""

    problem: str
    program = "hiw.classical"

    @property
    def flags(self) -> str:
        return f"problem=blocks-{self.problem}"

    def measure(self, swap: bool) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            problem, out = blocks_table.write_problem(Path(folder), self.problem), Path(folder, "a")
            files = [f"--domain={blocks_table.DOMAIN}", f"--problem={problem}", f"--run_dir={out}"]
            seconds = time_command(self.program, *files)
            with (out / "goals.csv").open() as file:
                rows = [(int(row["nodes"]), float(row["time"])) for row in csv.DictReader(file)]
        nodes, searching = np.sum(rows, axis=0)
        return {"way": "CLI", "start": seconds - searching, "rate": nodes / searching}


@dataclasses.dataclass(frozen=True)
class Plotting:
    """The rate is of rows, over the whole command."""

    runs: int
    rows: int
    program = "common.plot"

    @property
    def flags(self) -> str:
        return f"runs={self.runs} rows={self.rows}"

    def measure(self, swap: bool) -> dict[str, Any]:
        keys = ("seconds", "episode_return", "episode_length", "loss")
        numbers = enumerate(np.random.default_rng(0).random((self.rows, len(keys))).tolist())
        rows = ({"step": step, **dict(zip(keys, row, strict=True))} for step, row in numbers)
        text = "".join(json.dumps(row) + "\n" for row in rows)
        with tempfile.TemporaryDirectory() as root:
            for seed in range(self.runs):
                record = {"program": "muzero.main", "format_version": FORMAT_VERSION, "threads": 1}
                (folder := Path(root, str(seed))).mkdir()
                (folder / CONFIG_FILE).write_text(json.dumps(record | {"batch_size": seed % 5}))
                (folder / METRICS_FILE).write_text(text)
            seconds = time_command(self.program, root, f"--out={root}/curves.png")
        return {"way": "CLI", "rate": self.runs * self.rows / seconds}
