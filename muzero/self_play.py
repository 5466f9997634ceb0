"""Plays several games in lockstep, with one search for all. Needs no TensorFlow."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from common.envs.playthrough import Playthrough
from common.nets.layout import Layout, Weights
from common.randomness import stream
from common.run.metrics import Row
from muzero import environment
from muzero.config import Config
from muzero.model import Inputs, LearntModel
from muzero.replay import Trajectory
from muzero.search.search import Result, Search


class Finished(NamedTuple):
    trajectory: Trajectory
    episode: Row  # Empty unless the whole game ended too.


class _Seat:
    """One game, and the trajectory that it is in."""

    def __init__(self, config: Config, index: int) -> None:
        game = environment.make(config, training=True)
        self.play = Playthrough(game, stream(config.seed, "reset", index), game.is_atari)
        self._clips = config.clip_rewards
        self.entries: dict[str, list] = {}

    def start(self) -> None:
        self.play.start()
        first: dict[str, list] = {
            "frames": [self.play.frames[-1]],
            "actions": [0],
            "rewards": [0.0],
        }
        self.entries = {**first, "policies": [], "values": []}

    def note_search(self, policy: np.ndarray, value: float) -> None:
        self.entries["policies"].append(policy)
        self.entries["values"].append(value)

    def step(self, action: int) -> bool:
        """Returns whether the trajectory terminated."""
        frame, reward, terminated, _, _ = self.play.step(action)
        self.entries["frames"].append(frame)
        self.entries["actions"].append(action)
        self.entries["rewards"].append(np.sign(reward) if self._clips else reward)
        return terminated

    def finish(self, terminated: bool) -> Finished:
        play, arrays = self.play, self.arrays()
        self.entries = {}
        episode = {"episode_return": play.score, "episode_length": play.game.elapsed}
        return Finished(Trajectory(**arrays, terminated=terminated), episode if play.over else {})

    def arrays(self) -> dict[str, Any]:
        return {name: np.array(values) for name, values in self.entries.items()}


class SelfPlay:
    """The games of one worker."""

    def __init__(
        self, config: Config, layouts: Sequence[Layout], weights: Weights, worker: int = 0
    ) -> None:
        games = range(worker, max(config.num_actors, config.workers), config.workers)
        self._seats = [_Seat(config, index) for index in games]
        self._model, self._search = LearntModel(layouts, weights), Search.of(config)
        self._rng = stream(config.seed, "search", worker)

    def collect(self, weights: Weights, temperature: float) -> list[Finished]:
        """Plays until a trajectory ends. The others go on at the next call."""
        self._model.load(weights)
        finished: list[Finished] = []
        while not finished:
            for seat in self._seats:
                if seat.play.needs_start:
                    seat.start()
            result = self._think(self._seats, temperature)
            for seat, action in zip(self._seats, result.action.tolist(), strict=True):
                if terminated := seat.step(action):
                    seat.note_search(np.zeros(result.policy.shape[1]), 0.0)
                elif seat.play.needs_start:  # A time limit: the targets bootstrap from here.
                    self._think([seat], temperature)
                if seat.play.needs_start:
                    finished.append(seat.finish(terminated))
        return finished

    def _think(self, seats: Sequence[_Seat], temperature: float) -> Result:
        inputs = Inputs.of([(seat.play.frames, seat.entries["actions"]) for seat in seats])
        result = self._search(self._model.functions, inputs, self._rng, temperature)
        for seat, policy, value in zip(seats, result.policy, result.value.tolist(), strict=True):
            seat.note_search(policy, value)
        return result

    def get_state(self) -> dict[str, Any]:
        return {
            "seats": [(seat.play.get_state(), seat.arrays()) for seat in self._seats],
            "stream": self._rng.bit_generator.state,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        for seat, (play, entries) in zip(self._seats, state["seats"], strict=True):
            seat.play.set_state(play)
            seat.entries = {name: list(values) for name, values in entries.items()}
        self._rng.bit_generator.state = state["stream"]

    def close(self) -> None:
        for seat in self._seats:
            seat.play.game.close()
